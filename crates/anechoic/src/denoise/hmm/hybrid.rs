//! The models' filter, joined with one that sees finer detail.

use super::Filter;
use crate::denoise::suppressor::{Rule, Suppression, Suppressor};

/// The geometric mean of the Wiener gain, which knows the envelope, and the log-spectral amplitude gain, which sees the
/// noise between harmonics. It allocates nothing after construction.
#[derive(Clone, Debug)]
pub struct Hybrid(Suppressor);

impl Hybrid {
    /// For frames of `bins` bins, `bin_hertz` apart, one every `hop_seconds`.
    pub fn new(bins: usize, hop_seconds: f64, bin_hertz: f64) -> Self {
        let suppression = Suppression { smoothing: 0.95, floor: 0.03, ..Suppression::new(Rule::Lsa) };
        Self(Suppressor::new(suppression, bins, hop_seconds, bin_hertz))
    }

    /// Fills `gains` for the next frame, from its `power` and the models' `filter`.
    pub fn next(&mut self, power: &[f32], filter: Filter, gains: &mut [f32]) {
        for ((gain, own), wiener) in gains.iter_mut().zip(self.0.next(power, filter.noise)).zip(filter.gains) {
            *gain = (own * wiener).sqrt();
        }
    }

    /// Forgets the frames so far.
    pub fn reset(&mut self) {
        self.0.reset();
    }
}
