//! Weights on cepstral coefficients.

use std::f64::consts::PI;

use super::Lifter;
use crate::statistics::Matrix;

impl Lifter {
    /// The weight of coefficient `n`, for a band-pass lifter of `length`.
    ///
    /// It is 1 for the level, `n = 0`, and for the inverse deviation, whose weights come from data.
    pub fn weight(self, n: usize, length: f64) -> f64 {
        match (self, n as f64) {
            (Self::Rectangular | Self::InverseDeviation, _) | (_, 0.0) => 1.0,
            (Self::Linear, n) => n,
            (Self::BandPass, n) => 1.0 + length / 2.0 * (PI * n / length).sin(),
            (Self::Postfilter, n) => 1.0 - 0.9f64.powf(n),
        }
    }
}

/// 1 over each column's standard deviation, which counts as at least 10^-6.
pub(crate) fn inverse_deviations(frames: &Matrix) -> Vec<f32> {
    frames.means_and_variances().1.iter().map(|variance| variance.sqrt().max(1e-6).recip() as f32).collect()
}

pub(crate) fn scale_columns(frames: &mut Matrix, weights: &[f32]) {
    frames.iter_mut().for_each(|row| row.iter_mut().zip(weights).for_each(|(value, weight)| *value *= weight));
}
