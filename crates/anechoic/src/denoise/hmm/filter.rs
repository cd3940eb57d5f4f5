//! The weighted sum of the pairs' Wiener filters.

use super::Model;
use super::adaptation::Offsets;
use super::bands::MEL;
use super::chain::add_scaled;
use super::levels::mean;
use super::pairs::probable;
use crate::signal::simd::autovectorise;
use crate::statistics::Matrix;

/// The mean power of Gaussian noise over a model's spectrum of it.
pub(super) const POWER_OVER_SPECTRUM: f32 = 1.18;

/// What the models make of one frame, in the bins that they cover.
#[derive(Clone, Copy, Debug)]
pub struct Filter<'a> {
    /// The weighted Wiener gain, from 0 to 1.
    pub gains: &'a [f32],
    /// The expected power of the noise.
    pub noise: &'a [f32],
}

impl Filter<'_> {
    /// Copies its lowest `bins` into whole rows. Above them the `gains` continue at the mean of the top fifth, and the
    /// `noise` stays as it is.
    pub(super) fn spread(self, bins: usize, gains: &mut [f32], noise: &mut [f32]) {
        let bins = bins.min(gains.len());
        gains[..bins].copy_from_slice(&self.gains[..bins]);
        noise[..bins].copy_from_slice(&self.noise[..bins]);
        gains[bins..].fill(mean(&self.gains[bins * 4 / 5..bins]));
    }
}

#[derive(Clone, Debug)]
pub(super) struct Filters {
    speech: Matrix,
    noise: Matrix,
    /// What multiplies the noise's spectra, and that over what multiplies the speech's.
    noise_factors: Vec<f32>,
    ratios: Vec<f32>,
    gains: Vec<f32>,
    noise_power: Vec<f32>,
}

impl Filters {
    pub fn new(speech: &Model, noise: &Model, bins: usize) -> Self {
        let [speech, noise] = [speech, noise].map(|model| Matrix::from_rows(bins, model.spectra.iter()));
        let zeros = || vec![0.0; bins];
        Self { speech, noise, noise_factors: zeros(), ratios: zeros(), gains: zeros(), noise_power: zeros() }
    }

    /// The filter that changes nothing.
    pub fn none(&mut self) -> Filter<'_> {
        self.gains.fill(1.0);
        self.noise_power.fill(0.0);
        Filter { gains: &self.gains, noise: &self.noise_power }
    }

    /// The filter for the pairs' `weights`. The noise's spectra are relative to `floor`, if there is one.
    pub fn weighted(&mut self, weights: &[f32], offsets: &Offsets, floor: Option<&[f32]>) -> Filter<'_> {
        let Self { speech, noise, noise_factors, ratios, gains, noise_power } = self;
        // Some pair always lies above the mean weight.
        let threshold = (0.5 / weights.len() as f32).min(1e-3);
        gains.fill(0.0);
        noise_power.fill(0.0);
        autovectorise(
            #[inline(always)]
            || {
                MEL.power_factors(&offsets.noise, noise_factors);
                MEL.power_factors(&offsets.speech, ratios);
                for (factor, floor) in noise_factors.iter_mut().zip(floor.unwrap_or_default()) {
                    *factor *= floor;
                }
                for (ratio, noise) in ratios.iter_mut().zip(noise_factors.iter()) {
                    *ratio = (noise / *ratio).clamp(1e-15, 1e15);
                }
                let mut total = f32::MIN_POSITIVE;
                for (weights, noise) in weights.chunks_exact(speech.rows()).zip(noise.iter()) {
                    let mut share = 0.0;
                    for (component, _, weight) in probable(weights, weights.len(), threshold) {
                        let cells = speech.row(component).iter().zip(noise.iter().zip(ratios.iter()));
                        for (gain, (speech, (noise, ratio))) in gains.iter_mut().zip(cells) {
                            *gain += weight * speech / (speech + noise * ratio);
                        }
                        share += weight;
                    }
                    add_scaled(noise_power, noise, share);
                    total += share;
                }
                for ((gain, power), factor) in gains.iter_mut().zip(noise_power.iter_mut()).zip(noise_factors.iter()) {
                    *gain = (*gain / total).min(1.0);
                    *power *= POWER_OVER_SPECTRUM / total * factor;
                }
            },
        );
        Filter { gains, noise: noise_power }
    }
}
