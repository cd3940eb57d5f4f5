//! `omlsa`, `lsa` and `wiener`: a noise tracker and a gain rule.

use super::WINDOW;
use crate::Result;
use crate::denoise::suppressor::{Rule, Suppression};
use crate::denoise::tracker::track_noise;
use crate::restore::method::{Block, Blocking, Channels, Estimate, Processor, Setup};
use crate::restore::{Kind, Method, Parameter};
use crate::signal::{Stft, Window};

const SMOOTHING: Parameter = Parameter::new(
    "smoothing",
    Kind::Number(0.0, 0.999),
    "Weight of the last frame in the a-priori SNR: 0.92 for omlsa, otherwise 0.98",
);
const MIN_SNR: Parameter =
    Parameter::new("min-snr", Kind::Number(-60.0, 0.0), "The lowest a-priori SNR, in dB").or("-25");

const OMLSA: Method = Method {
    name: "omlsa",
    summary: "Optimally modified log-spectral amplitude: removes steady noise",
    parameters: &[SMOOTHING, MIN_SNR, WINDOW],
    reverb: None,
    noise: Some(20.0),
    channels: Channels::Several,
    check: |_| Ok(()),
    build: |setup| build(setup, Rule::OmLsa),
};
const LSA: Method = Method {
    name: "lsa",
    summary: "Log-spectral amplitude estimator: removes steady noise",
    build: |setup| build(setup, Rule::Lsa),
    ..OMLSA
};
const WIENER: Method = Method {
    name: "wiener",
    summary: "Decision-directed Wiener filter: removes steady noise",
    build: |setup| build(setup, Rule::Wiener),
    ..OMLSA
};

pub(in crate::restore) const ROWS: &[Method] = &[OMLSA, LSA, WIENER];

struct Denoiser {
    stft: Stft,
    suppression: Suppression,
    outputs: usize,
}

fn build(setup: &Setup, rule: Rule) -> Result<Box<dyn Processor>> {
    let options = setup.options;
    let suppression = Suppression {
        rule,
        smoothing: options.optional_number(&SMOOTHING).unwrap_or(Suppression::new(rule).smoothing),
        min_prior_snr: 10f64.powf(options.number(&MIN_SNR) / 10.0) as f32,
        floor: setup.noise_kept,
    };
    let stft = Stft::for_rate(setup.rate, options.number(&WINDOW), 2, Window::SqrtHann);
    Ok(Box::new(Denoiser { stft, suppression, outputs: setup.outputs }))
}

impl Processor for Denoiser {
    /// The tracker forgets within the context, so blocks need not wait for each other.
    fn blocking(&self) -> Blocking {
        Blocking { length: 15.0, before: 2.0, after: 0.3, carries_state: false }
    }

    fn process(&mut self, block: &Block) -> Result<Estimate> {
        let rate = f64::from(block.audio.rate());
        let (hop_seconds, bin_hertz) = (self.stft.hop() as f64 / rate, rate / self.stft.size() as f64);
        let mut spectra = self.stft.analyse_channels(&block.audio.channels()[..self.outputs], self.stft.bins());
        let power = spectra.power();
        spectra.apply(&self.suppression.gains(&power, &track_noise(&power, hop_seconds), hop_seconds, bin_hertz));
        Ok(Estimate::finished(self.stft.synthesise_like(&spectra, &block.audio)))
    }
}
