//! `hmm`: Wiener filters weighted by hidden Markov models of the speech and of the noise.

mod stream;

use std::borrow::Cow;
use std::ops::ControlFlow;

use super::statistical::{HARMONIC_PHASE, PITCH_SYNCHRONOUS, PitchPass};
use crate::denoise::hmm::{self, Corpus, Model, Settings, Subject};
use crate::features::pitch;
use crate::restore::method::{Block, Blocking, Channels, Estimate, Processor, Setup};
use crate::restore::{Kind, Method, Options, Parameter, Value};
use crate::signal::{Grid, Stft};
use crate::{Audio, Error, Result};

const NOISE_SAMPLE: Parameter =
    Parameter::new("noise-sample", Kind::Recording, "A recording of the noise alone, to learn the noise from");
const NOISE_MODEL: Parameter = Parameter::new("noise-model", Kind::Model, "A model of the noise, from `train hmm`");
const SPEECH_MODEL: Parameter =
    Parameter::new("speech-model", Kind::Model, "A model of speech from `train hmm`, in place of the built-in one");
const FILTER: Parameter = Parameter::new(
    "filter",
    Kind::Choice(&["hybrid", "wiener"]),
    "The models' Wiener filter joined with a log-spectral amplitude gain, or alone",
)
.or("hybrid");

/// Of a longer noise sample only this many seconds are heard, since it is learned anew for every recording.
const LONGEST_SAMPLE: f64 = 120.0;

pub(in crate::restore) const HMM: Method = Method {
    name: "hmm",
    summary: "Hidden Markov models of speech and noise: removes changing noise, given a sample of it",
    parameters: &[NOISE_SAMPLE, NOISE_MODEL, SPEECH_MODEL, FILTER, PITCH_SYNCHRONOUS, HARMONIC_PHASE],
    reverb: None,
    noise: Some(25.0),
    channels: Channels::Several,
    check: |options| stored(options, &SPEECH_MODEL, Subject::Speech).and(noise_model(options)).map(drop),
    build: |setup| Ok(Box::new(Denoiser::new(setup)?)),
    stream: Some(stream::build),
};

fn stored(options: &Options, parameter: &Parameter, subject: Subject) -> Result<Option<Model>> {
    match options.value(parameter) {
        Some(Value::Model(bytes)) => Model::from_bytes(&bytes, subject).map(Some),
        _ => Ok(None),
    }
}

fn noise_model(options: &Options) -> Result<Option<Model>> {
    let Some(Value::Recording(sample)) = options.value(&NOISE_SAMPLE) else {
        return stored(options, &NOISE_MODEL, Subject::Noise);
    };
    if options.value(&NOISE_MODEL).is_some() {
        return Err(Error::Usage("`noise-sample` and `noise-model` both describe the noise; give one".into()));
    }
    let frames = sample.frames().min((LONGEST_SAMPLE * f64::from(sample.rate())) as usize);
    let start =
        Audio::new(sample.rate(), sample.channels().iter().map(|channel| channel[..frames].to_vec()).collect())?;
    let mut corpus = Corpus::new(Subject::Noise);
    let model = corpus.add(&start).and_then(|()| corpus.train(&corpus.training(), &mut |_| ControlFlow::Continue(())));
    model.map(Some).map_err(|cause| Error::Input(format!("the noise sample cannot be used: {cause}")))
}

struct Denoiser {
    stft: Stft,
    speech: Cow<'static, Model>,
    noise: Option<Model>,
    hybrid: bool,
    floor: f32,
    pitch_pass: Option<PitchPass>,
    outputs: usize,
}

impl Denoiser {
    fn new(setup: &Setup) -> Result<Self> {
        let speech = stored(setup.options, &SPEECH_MODEL, Subject::Speech)?;
        Ok(Self {
            stft: hmm::stft(setup.rate),
            speech: speech.map_or_else(|| Cow::Borrowed(Model::speech()), Cow::Owned),
            noise: noise_model(setup.options)?,
            hybrid: setup.options.choice(&FILTER) == "hybrid",
            floor: setup.kept.noise,
            pitch_pass: PitchPass::new(setup)?,
            outputs: setup.outputs,
        })
    }

    fn gains(&self, estimate: &hmm::Estimate, power: &Grid, hop_seconds: f64, bin_hertz: f64) -> Grid {
        let mut gains =
            if self.hybrid { estimate.hybrid_gains(power, hop_seconds, bin_hertz) } else { estimate.wiener.clone() };
        gains.values_mut().iter_mut().for_each(|gain| *gain = gain.max(self.floor));
        gains
    }
}

impl Processor for Denoiser {
    /// Each block finds its own levels and noise, so blocks need not wait for each other.
    fn blocking(&self) -> Blocking {
        Blocking { length: 20.0, before: 1.5, after: 1.5, carries_state: false }
    }

    fn process(&mut self, block: &Block) -> Result<Estimate> {
        let (heard, rate) = (&block.audio.channels()[..self.outputs], f64::from(block.audio.rate()));
        let mut spectra = self.stft.analyse_channels(heard, self.stft.bins());
        let power = spectra.power();
        let pitch = pitch::track(&heard[0], block.audio.rate(), self.stft.hop());
        let estimate = hmm::estimate(&power, &pitch, &self.speech, self.noise.as_ref(), Settings::default());
        spectra.apply(&self.gains(&estimate, &power, self.stft.hop() as f64 / rate, rate / self.stft.size() as f64));
        let mut speech = self.stft.synthesise_like(&spectra, &block.audio);
        drop((spectra, power));

        if let Some(pass) = &self.pitch_pass {
            speech = pass.run(heard, &speech, |power| {
                let regrid = |values: &Grid, scale: f32| pass.stft.regrid(values, &self.stft, power.frames(), scale);
                // The pitch-synchronous spectra are divided by their window's energy.
                let noise = regrid(&estimate.noise, 2.0 / self.stft.size() as f32);
                let estimate = hmm::Estimate { wiener: regrid(&estimate.wiener, 1.0), noise, ..estimate };
                self.gains(&estimate, power, pass.stft.hop_seconds(), pass.stft.bin_hertz())
            });
        }
        let note = (self.noise.is_some() && !estimate.used_noise_model)
            .then_some("where the given noise did not fit, the noise was learned from the recording");
        Ok(Estimate { note, ..Estimate::finished(speech) })
    }
}
