//! What each pair of a speech and a noise Gaussian predicts, by the vector Taylor series of Moreno, Raj and Stern (1996).

#![allow(clippy::needless_range_loop, reason = "loops over lanes vectorise best with indices")]

use std::f32::consts::TAU;

use super::Model;
use super::adaptation::{Evidence, Offsets};
use super::bands::{BANDS, Bands, MEL, padded};
use crate::signal::math::{exp, ln};
use crate::signal::simd::autovectorise;

const LANES: usize = 16;
type Lanes = [f32; LANES];

/// The distribution of a log-magnitude.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gaussian {
    /// Its mean.
    pub mean: f32,
    /// Its variance.
    pub variance: f32,
}

/// The distribution of the log-magnitude of speech plus noise.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Combined {
    /// Its mean.
    pub mean: f32,
    /// Its variance.
    pub variance: f32,
    /// The slope of the mean against the speech's. Against the noise's it is the rest of 1.
    pub speech_share: f32,
}

/// Expands `exp(2 y) = exp(2 s) + exp(2 d)` to first order about the two means.
///
/// `chance` is the variance that the random phase between the two causes: that of the band in Gaussian noise.
#[inline(always)]
pub fn combine(speech: Gaussian, noise: Gaussian, chance: f32) -> Combined {
    let lead = speech.mean - noise.mean;
    let total = 1.0 + exp(-2.0 * lead.abs().min(10.0));
    let (louder, share) = if lead > 0.0 { (speech.mean, 1.0 / total) } else { (noise.mean, 1.0 - 1.0 / total) };
    let rest = 1.0 - share;
    Combined {
        mean: louder + 0.5 * ln(total),
        variance: share * share * speech.variance + rest * rest * noise.variance + 2.0 * share * rest * chance,
        speech_share: share,
    }
}

/// The pairs whose weights, laid out `[noise][speech]`, lie above `threshold`, as `(speech, noise, excess weight)`.
///
/// The excess lets a pair fade in, so that the result is continuous in the input.
#[inline(always)]
pub(super) fn probable(weights: &[f32], width: usize, threshold: f32) -> impl Iterator<Item = (usize, usize, f32)> {
    let above = weights.iter().enumerate().filter(move |(_, weight)| **weight > threshold);
    above.map(move |(pair, weight)| (pair % width, pair / width, weight - threshold))
}

/// One band of neighbouring speech Gaussians, or of their pairs with one noise Gaussian.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(64))]
struct Cell {
    means: Lanes,
    /// Variances of the speech; inverse variances of pairs.
    spreads: Lanes,
}

#[derive(Clone, Debug)]
struct Component {
    means: Bands,
    variances: Bands,
}

/// The Gaussians of all pairs, laid out `[noise][speech]`.
#[derive(Clone, Debug)]
pub(super) struct Pairs {
    bands: usize,
    /// How many of the lowest of those bands count. After a change, the pairs must be combined anew.
    pub heard: usize,
    speech: Vec<Component>,
    noise: Vec<Component>,
    /// The speech again, with a Gaussian in each lane: groups by bands.
    groups: Vec<Cell>,
    /// Noise by groups by bands.
    combined: Vec<Cell>,
    /// Noise by groups: the log-densities at the means.
    peaks: Vec<Lanes>,
}

impl Pairs {
    /// Only the lowest `bands` bands are heard. Call [`recombine`](Self::recombine) before anything else.
    pub fn new(speech: &Model, noise: &Model, bands: usize) -> Self {
        let [speech, noise] = [speech, noise].map(|model| {
            let rows = model.hmm.gaussians.means.iter().zip(model.hmm.gaussians.variances.iter());
            rows.map(|(means, variances)| Component { means: padded(means), variances: padded(variances) })
                .collect::<Vec<_>>()
        });
        let cell = |group: &[Component], band: usize| Cell {
            means: std::array::from_fn(|lane| group[lane % group.len()].means[band]),
            spreads: std::array::from_fn(|lane| group[lane % group.len()].variances[band]),
        };
        let groups: Vec<_> =
            speech.chunks(LANES).flat_map(|group| (0..bands).map(move |band| cell(group, band))).collect();
        let combined = vec![Cell::default(); groups.len() * noise.len()];
        Self { bands, heard: bands, speech, noise, groups, peaks: vec![[0.0; LANES]; combined.len() / bands], combined }
    }

    /// Combines the models, each moved by its `offsets`.
    pub fn recombine(&mut self, offsets: &Offsets) {
        let (bands, heard, chance) = (self.bands, self.heard.min(self.bands), &MEL.chance);
        let mut targets = self.combined.chunks_exact_mut(bands).zip(&mut self.peaks);
        autovectorise(
            #[inline(always)]
            || {
                for noise in &self.noise {
                    for (group, (cells, peaks)) in self.groups.chunks_exact(bands).zip(&mut targets) {
                        // Five variances at a time are multiplied, which saves logarithms and cannot overflow.
                        let (mut logs, mut products) = ([heard as f32 * TAU.ln(); LANES], [1.0; LANES]);
                        for band in 0..heard {
                            let (own, mut cell) = (group[band], Cell::default());
                            let noise = Gaussian {
                                mean: noise.means[band] + offsets.noise[band],
                                variance: noise.variances[band],
                            };
                            let (offset, chance) = (offsets.speech[band], chance[band]);
                            for lane in 0..LANES {
                                let speech = Gaussian { mean: own.means[lane] + offset, variance: own.spreads[lane] };
                                let pair = combine(speech, noise, chance);
                                (cell.means[lane], cell.spreads[lane]) = (pair.mean, 1.0 / pair.variance);
                                products[lane] *= pair.variance;
                            }
                            cells[band] = cell;
                            if band % 5 == 4 || band + 1 == heard {
                                for lane in 0..LANES {
                                    logs[lane] += ln(products[lane]);
                                }
                                products = [1.0; LANES];
                            }
                        }
                        *peaks = logs.map(|log| -0.5 * log);
                    }
                }
            },
        );
    }

    /// Fills `logs` with `exponent` times each pair's log-density at `features`.
    pub fn evaluate(&self, features: &Bands, exponent: f32, logs: &mut [f32]) {
        let groups = logs.chunks_exact_mut(self.speech.len()).flat_map(|row| row.chunks_mut(LANES));
        autovectorise(
            #[inline(always)]
            || {
                for (logs, (cells, peaks)) in groups.zip(self.combined.chunks_exact(self.bands).zip(&self.peaks)) {
                    let mut sums = [0.0; LANES];
                    for (cell, feature) in cells.iter().zip(&features[..self.heard]) {
                        for lane in 0..LANES {
                            let residual = feature - cell.means[lane];
                            sums[lane] += residual * residual * cell.spreads[lane];
                        }
                    }
                    let values: Lanes = std::array::from_fn(|lane| exponent * (peaks[lane] - 0.5 * sums[lane]));
                    logs.copy_from_slice(&values[..logs.len()]);
                }
            },
        );
    }

    /// What `features` say about the two models' levels, given the pairs' `weights`.
    pub fn evidence(&self, features: &Bands, offsets: &Offsets, weights: &[f32]) -> Evidence {
        /// A less probable pair is not worth hearing.
        const LEAST_WEIGHT: f32 = 0.01;
        let (mut sums, chance, mut total) = (Evidence::NONE, MEL.chance, f32::MIN_POSITIVE);
        let heard: Bands = std::array::from_fn(|band| if band < self.heard { 1.0 } else { 0.0 });
        autovectorise(
            #[inline(always)]
            || {
                for (speech, noise, weight) in probable(weights, self.speech.len(), LEAST_WEIGHT) {
                    let (speech, noise) = (&self.speech[speech], &self.noise[noise]);
                    total += weight;
                    for band in 0..BANDS {
                        let moved = |own: &Component, offsets: &Bands| Gaussian {
                            mean: own.means[band] + offsets[band],
                            variance: own.variances[band],
                        };
                        let pair = combine(moved(speech, &offsets.speech), moved(noise, &offsets.noise), chance[band]);
                        let (share, rest) = (pair.speech_share, 1.0 - pair.speech_share);
                        let precision = weight * heard[band] / pair.variance;
                        let pull = precision * (features[band] - pair.mean);
                        sums.slope.speech[band] += share * pull;
                        sums.slope.noise[band] += rest * pull;
                        sums.curvature.speech[band] += share * share * precision;
                        sums.curvature.noise[band] += rest * rest * precision;
                        sums.overlap[band] += share * rest * precision;
                        sums.departure.speech[band] += share * pull * speech.variances[band];
                        sums.departure.noise[band] += rest * pull * noise.variances[band];
                    }
                }
            },
        );
        sums.departure = Offsets::ZERO.plus(&sums.departure, [total.recip(); 2]);
        sums
    }
}
