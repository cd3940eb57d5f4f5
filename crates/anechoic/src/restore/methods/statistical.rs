//! `omlsa`, `lsa` and `wiener`: a noise tracker and a gain rule.

use super::WINDOW;
use crate::denoise::phase::reconstruct;
use crate::denoise::suppressor::{Rule, Suppression, Suppressor};
use crate::denoise::synchronous::PitchStft;
use crate::denoise::tracker::{NoiseTracker, track_noise};
use crate::features::pitch;
use crate::restore::method::{Block, Blocking, Channels, Estimate, FrameProcessor, Kept, Processor, Setup};
use crate::restore::{Kind, Method, Parameter};
use crate::signal::{Grid, Spectrogram, Stft, Window};
use crate::{Audio, Result};

const SMOOTHING: Parameter = Parameter::new(
    "smoothing",
    Kind::Number(0.0, 0.999),
    "Weight of the last frame in the a-priori SNR: 0.92 for omlsa, otherwise 0.98",
);
const MIN_SNR: Parameter =
    Parameter::new("min-snr", Kind::Number(-60.0, 0.0), "The lowest a-priori SNR, in dB").or("-25");
pub(super) const PITCH_SYNCHRONOUS: Parameter =
    Parameter::new("pitch-synchronous", Kind::Flag, "Filter with windows that span whole pitch periods");
pub(super) const HARMONIC_PHASE: Parameter =
    Parameter::new("harmonic-phase", Kind::Flag, "Rebuild the phase of voiced speech from its pitch");

pub(in crate::restore) const OMLSA: Method = Method {
    name: "omlsa",
    summary: "Optimally modified log-spectral amplitude: removes steady noise",
    parameters: &[SMOOTHING, MIN_SNR, WINDOW, PITCH_SYNCHRONOUS, HARMONIC_PHASE],
    reverb: None,
    noise: Some(20.0),
    channels: Channels::Several,
    check: |_| Ok(()),
    build: |setup| build(setup, Rule::OmLsa),
    stream: Some(|setup| stream(setup, Rule::OmLsa)),
};
pub(in crate::restore) const LSA: Method = Method {
    name: "lsa",
    summary: "Log-spectral amplitude estimator: removes steady noise",
    build: |setup| build(setup, Rule::Lsa),
    stream: Some(|setup| stream(setup, Rule::Lsa)),
    ..OMLSA
};
pub(in crate::restore) const WIENER: Method = Method {
    name: "wiener",
    summary: "Decision-directed Wiener filter: removes steady noise",
    build: |setup| build(setup, Rule::Wiener),
    stream: Some(|setup| stream(setup, Rule::Wiener)),
    ..OMLSA
};

/// A second pass over a block, guided by the pitch of the first pass's result.
pub(super) struct PitchPass {
    pub stft: PitchStft,
    synchronous: bool,
    harmonic_phase: bool,
}

impl PitchPass {
    /// `None` unless an option asks for it.
    pub fn new(setup: &Setup) -> Result<Option<Self>> {
        let (synchronous, harmonic_phase) =
            (setup.options.flag(&PITCH_SYNCHRONOUS), setup.options.flag(&HARMONIC_PHASE));
        let pass = |stft| Self { stft, synchronous, harmonic_phase };
        (synchronous || harmonic_phase).then(|| PitchStft::new(setup.rate).map(pass)).transpose()
    }

    /// Refuses the options that ask for it.
    pub fn refuse_in_stream(setup: &Setup) -> Result<()> {
        setup.options.refuse_in_stream(&[PITCH_SYNCHRONOUS, HARMONIC_PHASE])
    }

    /// Filters the channels `heard` by the `gains` for their power.
    pub fn run(&self, heard: &[Vec<f32>], first: &Audio, gains: impl FnOnce(&Grid) -> Grid) -> Audio {
        let pitch = pitch::track(&first.channels()[0], first.rate(), self.stft.hop());
        let windows = if self.synchronous { &pitch[..] } else { &[] };
        let mut spectra = self.stft.analyse(heard, windows);
        let gains = gains(&spectra.power());
        if self.harmonic_phase {
            reconstruct(&mut spectra, &self.stft, &pitch, windows, &gains);
        }
        spectra.apply(&gains);
        self.stft.synthesise(&spectra, windows, first.frames())
    }
}

struct Denoiser {
    pitch_pass: Option<PitchPass>,
    stft: Stft,
    suppression: Suppression,
    outputs: usize,
}

fn settings(setup: &Setup, rule: Rule) -> (Stft, Suppression) {
    let options = setup.options;
    let suppression = Suppression {
        rule,
        smoothing: options.optional_number(&SMOOTHING).unwrap_or(Suppression::new(rule).smoothing),
        min_prior_snr: 10f64.powf(options.number(&MIN_SNR) / 10.0) as f32,
        floor: setup.kept.noise,
    };
    (Stft::for_rate(setup.rate, options.number(&WINDOW), 2, Window::SqrtHann), suppression)
}

fn build(setup: &Setup, rule: Rule) -> Result<Box<dyn Processor>> {
    let (stft, suppression) = settings(setup, rule);
    Ok(Box::new(Denoiser { pitch_pass: PitchPass::new(setup)?, stft, suppression, outputs: setup.outputs }))
}

impl Processor for Denoiser {
    /// The tracker forgets within the context, so blocks need not wait for each other.
    fn blocking(&self) -> Blocking {
        Blocking { length: 15.0, before: 2.0, after: 0.3, carries_state: false }
    }

    fn process(&mut self, block: &Block) -> Result<Estimate> {
        let rate = f64::from(block.audio.rate());
        let gains = |power: &Grid, hop_seconds: f64, bin_hertz: f64| {
            self.suppression.gains(power, &track_noise(power, hop_seconds), hop_seconds, bin_hertz)
        };
        let heard = &block.audio.channels()[..self.outputs];
        let mut spectra = self.stft.analyse_channels(heard, self.stft.bins());
        spectra.apply(&gains(&spectra.power(), self.stft.hop() as f64 / rate, rate / self.stft.size() as f64));
        let speech = self.stft.synthesise_like(&spectra, &block.audio);
        drop(spectra);
        Ok(Estimate::finished(match &self.pitch_pass {
            Some(pass) => {
                pass.run(heard, &speech, |power| gains(power, pass.stft.hop_seconds(), pass.stft.bin_hertz()))
            }
            None => speech,
        }))
    }
}

struct StreamDenoiser {
    stft: Stft,
    power: Vec<f32>,
    tracker: NoiseTracker,
    suppressor: Suppressor,
}

fn stream(setup: &Setup, rule: Rule) -> Result<Box<dyn FrameProcessor>> {
    PitchPass::refuse_in_stream(setup)?;
    let ((stft, suppression), rate) = (settings(setup, rule), f64::from(setup.rate));
    let hop_seconds = stft.hop() as f64 / rate;
    Ok(Box::new(StreamDenoiser {
        power: vec![0.0; stft.bins()],
        tracker: NoiseTracker::new(vec![0.0; stft.bins()], hop_seconds),
        suppressor: Suppressor::new(suppression, stft.bins(), hop_seconds, rate / stft.size() as f64),
        stft,
    }))
}

impl FrameProcessor for StreamDenoiser {
    fn stft(&self) -> &Stft {
        &self.stft
    }

    fn process(&mut self, frame: &mut Spectrogram, kept: Kept) {
        frame.frame_power(0, &mut self.power);
        self.suppressor.set_floor(kept.noise);
        frame.apply_to_frame(0, self.suppressor.next(&self.power, self.tracker.update(&self.power)));
    }

    fn reset(&mut self) {
        self.tracker.restart();
        self.suppressor.reset();
    }
}
