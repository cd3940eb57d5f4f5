//! A trained model, and its file.

use std::fmt::{self, Display};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::Hmm;
use super::bands::{BIN_HERTZ, BINS, FEWEST_BINS, HOP_SECONDS, LEVEL, MEL, WINDOW_MILLISECONDS, bands_within};
use crate::features::mel::MelDesign;
use crate::statistics::{Matrix, Mixture};
use crate::store::StoredFormat;
use crate::{Error, Result};

const FORMAT: StoredFormat = StoredFormat { name: "anechoic-hmm", version: 1, noun: "hidden Markov model" };

/// What a model describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Subject {
    /// Clean speech, with its pauses.
    Speech,
    /// A noise alone.
    Noise,
}

impl Subject {
    /// The most Gaussians in a model. Restoring takes time in proportion to the product of the two models' numbers.
    pub fn max_gaussians(self) -> usize {
        match self {
            Self::Speech => 512,
            Self::Noise => 32,
        }
    }

    /// Says why a model cannot have so many `gaussians`.
    pub fn check_size(self, gaussians: usize) -> Result<(), String> {
        let most = self.max_gaussians();
        if !(1..=most).contains(&gaussians) {
            return Err(format!("states times mixtures is {gaussians}; a model of {self} has 1 to {most}"));
        }
        Ok(())
    }
}

impl Display for Subject {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(if *self == Self::Speech { "speech" } else { "noise" })
    }
}

/// A hidden Markov model of log-magnitudes in mel bands, with a full spectrum for each of its Gaussians.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub(super) subject: Subject,
    pub(super) hmm: Hmm,
    pub(super) spectra: Matrix,
    /// The mean features of the loudest fifth of the speech, or the quietest fifth of the noise, to match levels by.
    pub(super) landmark: Vec<f32>,
}

#[derive(Serialize, Deserialize)]
struct Config {
    subject: Subject,
    states: usize,
    mixtures: usize,
    bins: usize,
    analysis: Analysis,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Analysis {
    window: String,
    window_ms: f64,
    hop_ms: f64,
    level: f64,
    mel: MelDesign,
}

impl Analysis {
    fn current() -> Self {
        let (window_ms, hop_ms) = (WINDOW_MILLISECONDS, 1000.0 * HOP_SECONDS);
        Self { window: "sqrt-hann".into(), window_ms, hop_ms, level: LEVEL, mel: MEL.design }
    }
}

impl Model {
    /// The built-in model of speech, trained on LibriSpeech (Panayotov, Chen, Povey and Khudanpur, 2015; CC BY 4.0).
    pub fn speech() -> &'static Self {
        static SPEECH: LazyLock<Model> = LazyLock::new(|| {
            Model::from_bytes(include_bytes!("speech.hmm"), Subject::Speech).expect("the built-in model is sound")
        });
        &SPEECH
    }

    /// What it describes.
    pub fn subject(&self) -> Subject {
        self.subject
    }

    /// The model of the mel bands.
    pub fn hmm(&self) -> &Hmm {
        &self.hmm
    }

    /// Gaussians by bins: the square of the mean magnitude, which for Gaussian noise is 0.72 dB under the mean power.
    pub fn spectra(&self) -> &Matrix {
        &self.spectra
    }

    /// Where the model's band ends, in Hz.
    pub fn bandwidth(&self) -> f64 {
        (self.spectra.columns() - 1) as f64 * BIN_HERTZ
    }

    /// The contents of a model file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let Self { subject, hmm, spectra, landmark } = self;
        let (states, mixtures, bins) = (hmm.states(), hmm.mixtures(), spectra.columns());
        let Mixture { weights, means, variances } = &hmm.gaussians;
        let matrices =
            [("transitions", &hmm.transitions), ("means", means), ("variances", variances), ("spectra", spectra)];
        let matrices = matrices.map(|(name, matrix)| (name, vec![matrix.rows(), matrix.columns()], matrix.values()));
        let vectors = [("initial", &hmm.initial), ("weights", weights), ("landmark", landmark)];
        let vectors = vectors.map(|(name, values)| (name, vec![values.len()], values.as_slice()));
        let config = Config { subject: *subject, states, mixtures, bins, analysis: Analysis::current() };
        FORMAT.write(&config, matrices.into_iter().chain(vectors))
    }

    /// Opens the contents of a model file.
    ///
    /// # Errors
    /// If it is damaged, describes something other than `wanted`, or was made with another analysis.
    pub fn from_bytes(bytes: &[u8], wanted: Subject) -> Result<Self> {
        let (Config { subject, states, mixtures, bins, analysis }, stored) = FORMAT.read(bytes)?;
        if subject != wanted {
            return Err(Error::Input(format!("a model of {subject} was given where one of {wanted} is needed")));
        }
        if analysis != Analysis::current() {
            let [found, own] = [analysis, Analysis::current()].map(|analysis| serde_json::json!(analysis));
            return Err(Error::Input(format!("the {subject} model was made with the analysis {found}, not {own}")));
        }
        let gaussians = states.saturating_mul(mixtures);
        subject.check_size(gaussians).map_err(|cause| FORMAT.damaged(cause))?;
        if !(FEWEST_BINS..=BINS).contains(&bins) {
            return Err(FORMAT.damaged(format!("it has {bins} bins")));
        }
        let within = |name: &str, shape: &[usize], low: f32, high: f32| {
            let values = stored.values(name, shape)?;
            match values.iter().find(|value| !(low..=high).contains(value)) {
                Some(value) => Err(FORMAT.damaged(format!("{name} holds {value}"))),
                None => Ok(values),
            }
        };
        let probabilities = |name: &str, shape: &[usize], group: usize| {
            let values = within(name, shape, 0.0, 1.001)?;
            let whole = values.chunks(group).all(|group| (group.iter().sum::<f32>() - 1.0).abs() < 0.01);
            if whole { Ok(values) } else { Err(FORMAT.damaged(format!("{name} does not sum to 1"))) }
        };
        let bands = bands_within(bins);
        let hmm = Hmm {
            initial: probabilities("initial", &[states], states)?,
            transitions: Matrix::new(states, probabilities("transitions", &[states, states], states)?)?,
            gaussians: Mixture {
                weights: probabilities("weights", &[gaussians], mixtures)?,
                means: Matrix::new(bands, within("means", &[gaussians, bands], -30.0, 30.0)?)?,
                variances: Matrix::new(bands, within("variances", &[gaussians, bands], 1e-3, 1e3)?)?,
            },
        };
        let spectra = Matrix::new(bins, within("spectra", &[gaussians, bins], 1e-20, 1e12)?)?;
        Ok(Self { subject, hmm, spectra, landmark: within("landmark", &[bands], -30.0, 30.0)? })
    }
}
