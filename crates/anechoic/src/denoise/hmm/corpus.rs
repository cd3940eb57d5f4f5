//! Recordings, as the two parallel descriptions that a model is trained on.

use super::bands::{BINS, HOP_SECONDS, LEAST_MAGNITUDE, LEVEL, MEL, bands_within, extremes, stft};
use super::{Model, Subject, Training, Watcher};
use crate::signal::Grid;
use crate::signal::math::ln;
use crate::statistics::Matrix;
use crate::{Audio, Error, Format, Result};

/// Recordings are cut into sequences of at most this many frames (33 s), which threads can share.
const LONGEST_SEQUENCE: usize = 2048;
/// A Gaussian needs about this many frames.
const FRAMES_A_GAUSSIAN: usize = 10;

/// The frames of the recordings that a [`Model`] will be trained on. An hour takes 270 MB.
#[derive(Clone, Debug)]
pub struct Corpus {
    subject: Subject,
    bins: usize,
    /// Sequences of frames by mel bands.
    features: Vec<Matrix>,
    /// The same frames by the log-magnitudes of bins.
    spectra: Vec<Matrix>,
}

impl Corpus {
    /// The most sound that a corpus holds, in seconds.
    pub const MAX_SECONDS: f64 = 4.0 * 3600.0;

    /// No recordings yet.
    pub fn new(subject: Subject) -> Self {
        Self { subject, bins: BINS, features: Vec::new(), spectra: Vec::new() }
    }

    /// Adds a recording, whatever its level. The powers of its channels are averaged, digital silence is left out, and
    /// samples that are not finite count as zero. A rate under 16 kHz narrows the band of the whole corpus.
    ///
    /// # Errors
    /// If the rate or the corpus is past its limit.
    pub fn add(&mut self, audio: &Audio) -> Result<()> {
        Format::new(audio.rate(), audio.channels().len()).check()?;
        Self::check_length(self.seconds() + audio.seconds())?;
        let stft = stft(audio.rate());
        let bins = self.bins.min(stft.bins());
        let power = stft.analyse_channels(&levelled(audio), bins).power();
        // A frame that is partly silence, or partly outside the recording, would pass for a quiet state.
        let sounds = |frame: usize| power.row(frame).iter().any(|&power| power > 0.0);
        let whole = |&frame: &usize| sounds(frame - 1) && sounds(frame) && sounds(frame + 1);
        let kept: Vec<_> = (1..power.frames().saturating_sub(2)).filter(whole).collect();
        self.add_frames(&power, &kept, bins);
        Ok(())
    }

    /// Adds the lowest `bins` bins of the frames `kept` of `power`, as one recording.
    pub(super) fn add_frames(&mut self, power: &Grid, kept: &[usize], bins: usize) {
        if !kept.is_empty() && bins < self.bins {
            self.narrow(bins);
        }

        let energy: f64 =
            kept.iter().flat_map(|&frame| power.row(frame).iter().take(bins)).map(|&power| f64::from(power)).sum();
        // By Parseval's theorem, the powers of a frame at 16 kHz sum to 256^2 times its mean square.
        let scale = ((LEVEL * (BINS - 1) as f64).powi(2) * kept.len() as f64 / energy).min(1e30) as f32;
        let (mut scaled, bands) = (vec![0.0; bins], bands_within(bins));
        for frames in kept.chunks(LONGEST_SEQUENCE) {
            let (mut features, mut spectra) = (Matrix::zeros(frames.len(), bands), Matrix::zeros(frames.len(), bins));
            for ((&frame, features), spectrum) in frames.iter().zip(features.iter_mut()).zip(spectra.iter_mut()) {
                for ((scaled, log), power) in scaled.iter_mut().zip(spectrum).zip(power.row(frame)) {
                    *scaled = scale * power;
                    *log = 0.5 * ln(scaled.max(LEAST_MAGNITUDE * LEAST_MAGNITUDE));
                }
                features.copy_from_slice(&MEL.features(&scaled)[..bands]);
            }
            self.features.push(features);
            self.spectra.push(spectra);
        }
    }

    /// Refuses more than [`MAX_SECONDS`](Self::MAX_SECONDS).
    pub fn check_length(seconds: f64) -> Result<()> {
        if seconds > Self::MAX_SECONDS {
            let hours = Self::MAX_SECONDS / 3600.0;
            return Err(Error::Limit(format!("the recordings to train on are past the limit of {hours} hours")));
        }
        Ok(())
    }

    fn narrow(&mut self, bins: usize) {
        self.bins = bins;
        for (sequences, columns) in [(&mut self.features, bands_within(bins)), (&mut self.spectra, bins)] {
            sequences.iter_mut().for_each(|sequence| *sequence = Matrix::from_rows(columns, sequence.iter()));
        }
    }

    /// The number of frames.
    pub fn frames(&self) -> usize {
        self.features.iter().map(Matrix::rows).sum()
    }

    /// The sound that the frames hold.
    pub fn seconds(&self) -> f64 {
        self.frames() as f64 * HOP_SECONDS
    }

    /// Settings that suit the subject and the amount of sound.
    pub fn training(&self) -> Training {
        let states = match self.subject {
            Subject::Speech if self.seconds() < 60.0 => 32,
            Subject::Speech => 64,
            Subject::Noise => 8,
        };
        Training::new(states.min(self.frames() / (3 * FRAMES_A_GAUSSIAN)).max(1))
    }

    /// As [`training`](Self::training), with `mixtures` Gaussians in each of the `states`, or of as many as suit.
    pub fn training_of_size(&self, states: Option<usize>, mixtures: usize) -> Training {
        let usual = self.training();
        let states = states.unwrap_or(usual.states.min(self.subject.max_gaussians() / mixtures.max(1)));
        Training { states, mixtures, ..usual }
    }

    /// Trains the model of the mel bands, and averages the bins' log-magnitudes by its occupancies.
    ///
    /// # Errors
    /// If the model is too large for its subject, or for the amount of sound.
    pub fn train(&self, training: &Training, watcher: Watcher) -> Result<Model> {
        let (subject, gaussians) = (self.subject, training.states.saturating_mul(training.mixtures));
        subject.check_size(gaussians).map_err(Error::Usage)?;
        if self.frames() < gaussians * FRAMES_A_GAUSSIAN {
            let (seconds, needed) = (self.seconds(), (gaussians * FRAMES_A_GAUSSIAN) as f64 * HOP_SECONDS);
            return Err(Error::Input(format!(
                "there are {seconds:.2} s of {subject} to learn from, and the model needs at least {needed:.2} s"
            )));
        }
        let hmm = training.fit(&self.features, watcher)?;
        let moments = hmm.parallel_moments(&self.features, &self.spectra);
        // The square of the mean of a log-normal magnitude.
        let power = |(mean, variance): (f64, f64)| (2.0 * mean + variance).exp().min(1e12) as f32;
        let powers = (0..gaussians).flat_map(|at| moments.mean(at).zip(moments.variance(at)).map(power));
        let [quiet, loud] = extremes(self.features.iter().flat_map(Matrix::iter), bands_within(self.bins));
        let landmark = if subject == Subject::Speech { loud } else { quiet };
        Ok(Model { subject, hmm, spectra: Matrix::new(self.bins, powers.collect())?, landmark })
    }
}

/// The channels with a peak of 1, so that no power overflows or vanishes.
fn levelled(audio: &Audio) -> Vec<Vec<f32>> {
    let finite = |sample: &f32| if sample.is_finite() { *sample } else { 0.0 };
    let peak = audio.channels().iter().flatten().map(|sample| finite(sample).abs()).fold(f32::MIN_POSITIVE, f32::max);
    audio.channels().iter().map(|channel| channel.iter().map(|sample| finite(sample) / peak).collect()).collect()
}
