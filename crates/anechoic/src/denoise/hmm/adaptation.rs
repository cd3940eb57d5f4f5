//! Follows the level and the spectral shape of the speech and of the noise, by recursive Gauss-Newton steps.

use super::bands::{BANDS, Bands};
use super::levels::level;

/// What is added to the log-magnitudes of each model.
#[derive(Clone, Copy, Debug)]
pub(super) struct Offsets {
    pub speech: Bands,
    pub noise: Bands,
}

impl Offsets {
    pub const ZERO: Self = Self { speech: [0.0; BANDS], noise: [0.0; BANDS] };

    /// `self + shares * other`, with one share for the speech and one for the noise.
    pub fn plus(&self, other: &Self, shares: [f32; 2]) -> Self {
        Self {
            speech: std::array::from_fn(|band| self.speech[band] + shares[0] * other.speech[band]),
            noise: std::array::from_fn(|band| self.noise[band] + shares[1] * other.noise[band]),
        }
    }
}

/// What one frame says about the offsets, band by band.
pub(super) struct Evidence {
    /// The gradient of the expected log-likelihood.
    pub slope: Offsets,
    /// The diagonal of its Fisher information.
    pub curvature: Offsets,
    /// The information's term between the speech and the noise.
    pub overlap: Bands,
    /// How far this frame's speech and noise are expected to lie from their Gaussians' means.
    pub departure: Offsets,
}

impl Evidence {
    pub const NONE: Self =
        Self { slope: Offsets::ZERO, curvature: Offsets::ZERO, overlap: [0.0; BANDS], departure: Offsets::ZERO };
}

/// How readily something follows the evidence.
#[derive(Clone, Copy)]
struct Pace {
    /// The share of the gathered information that the next frame keeps.
    memory: f32,
    /// Information that is always added, and damps the steps where little is heard.
    inertia: f32,
}

const SPEECH_GAIN: Pace = Pace { memory: 0.995, inertia: 2000.0 };
const NOISE_GAIN: Pace = Pace { memory: 0.98, inertia: 100.0 };
const SPEECH_SHAPE: Pace = Pace { memory: 0.98, inertia: 60.0 };
const NOISE_SHAPE: Pace = Pace { memory: 0.99, inertia: 100.0 };

/// One model's departure from its spectral shape.
#[derive(Clone, Debug)]
struct Shape {
    offsets: Bands,
    information: Bands,
}

impl Shape {
    const FLAT: Self = Self { offsets: [0.0; BANDS], information: [0.0; BANDS] };

    /// Takes one step in the lowest `bands` bands, and gives up the mean offset.
    fn update(&mut self, slope: &Bands, curvature: &Bands, bands: usize, Pace { memory, inertia }: Pace) -> f32 {
        for band in 0..bands {
            self.information[band] = memory * self.information[band] + curvature[band];
            let step = (slope[band] / (self.information[band] + inertia)).clamp(-0.05, 0.05);
            self.offsets[band] = (self.offsets[band] + step).clamp(-2.0, 2.0);
        }
        let mean = self.offsets[..bands].iter().sum::<f32>() / bands as f32;
        self.offsets[..bands].iter_mut().for_each(|offset| *offset -= mean);
        let last = self.offsets[bands - 1];
        self.offsets[bands..].fill(last);
        mean
    }
}

#[derive(Clone, Debug)]
pub(super) struct Adaptation {
    bands: usize,
    /// Of the speech and of the noise, as logarithms of amplitudes.
    gains: [f32; 2],
    /// The speech's, the noise's and their shared term.
    information: [f32; 3],
    speech: Shape,
    noise: Shape,
}

impl Adaptation {
    /// Gains stay within this, about 170 dB.
    const FURTHEST: f32 = 20.0;

    pub fn new(gains: [f32; 2], bands: usize) -> Self {
        let gains = gains.map(|gain| gain.clamp(-Self::FURTHEST, Self::FURTHEST));
        Self { bands, gains, information: [0.0; 3], speech: Shape::FLAT, noise: Shape::FLAT }
    }

    /// Adapts only the lowest `bands` from now on, and moves each model's [`level`] into its range. Returns the longer move.
    pub fn confine(&mut self, bands: usize, ranges: [[f32; 2]; 2]) -> f32 {
        let mut longest = 0f32;
        for ((gain, shape), [low, high]) in self.gains.iter_mut().zip([&self.speech, &self.noise]).zip(ranges) {
            let own = *gain + level(&shape.offsets, bands);
            let step = own.max(low).min(high) - own;
            (*gain, longest) = (*gain + step, longest.max(step.abs()));
        }
        self.bands = bands;
        longest
    }

    pub fn offsets(&self) -> Offsets {
        Offsets {
            speech: self.speech.offsets.map(|offset| offset + self.gains[0]),
            noise: self.noise.offsets.map(|offset| offset + self.gains[1]),
        }
    }

    pub fn update(&mut self, evidence: &Evidence) {
        let Evidence { slope, curvature, overlap, .. } = evidence;
        let total = |bands: &Bands| bands.iter().sum::<f32>();
        let [speech, noise, shared] = self.information;
        self.information = [
            SPEECH_GAIN.memory * speech + total(&curvature.speech),
            NOISE_GAIN.memory * noise + total(&curvature.noise),
            NOISE_GAIN.memory * shared + total(overlap),
        ];
        let [speech, noise, shared] = self.information;
        let (speech, noise) = (speech + SPEECH_GAIN.inertia, noise + NOISE_GAIN.inertia);
        let (pulls, determinant) = ([total(&slope.speech), total(&slope.noise)], speech * noise - shared * shared);
        let steps = [noise * pulls[0] - shared * pulls[1], speech * pulls[1] - shared * pulls[0]];
        let means = [
            self.speech.update(&slope.speech, &curvature.speech, self.bands, SPEECH_SHAPE),
            self.noise.update(&slope.noise, &curvature.noise, self.bands, NOISE_SHAPE),
        ];
        for ((gain, step), mean) in self.gains.iter_mut().zip(steps).zip(means) {
            *gain = (*gain + (step / determinant).clamp(-0.1, 0.1) + mean).clamp(-Self::FURTHEST, Self::FURTHEST);
        }
    }
}
