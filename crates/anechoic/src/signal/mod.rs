//! Building blocks shared by all methods: the STFT, SIMD arithmetic and small Hermitian solves.

pub(crate) mod hermitian;
pub(crate) mod math;
mod resample;
pub(crate) mod simd;
mod spectrogram;
mod stft;

pub use num_complex::{Complex32, Complex64};
pub use resample::resample;
pub(crate) use spectrogram::Band;
pub use spectrogram::{Grid, Spectrogram};
pub(crate) use stft::FrameTransform;
pub use stft::{Stft, Window};

/// The amplitude ratio that `decibels` stands for.
pub fn amplitude(decibels: f64) -> f64 {
    10f64.powf(decibels / 20.0)
}
