//! The E-step, as a banded solve.
//!
//! The posterior of the speech has a Hermitian precision matrix with `taps - 1` subdiagonals. Its `L D L^H` factors give
//! the mean by substitution, and the same band of the covariance by Takahashi's recursion. That equals the Kalman
//! smoother's result at `O(taps^2)` a frame instead of `O(taps^3)`.

use std::f64::consts::PI;

use super::model::{Heard, Model};
use crate::signal::hermitian::Hermitian;
use crate::signal::simd::{ComplexPack, Pack, Simd, conj_dot, vectorise};

/// The recursions are compiled once more with this length as a constant, which lets their short loops unroll.
const USUAL_TAPS: usize = 12;
/// Determinant factors multiplied before their logarithm is taken.
const FACTORS_A_LOGARITHM: usize = 8;

/// The distribution of the speech, given what was heard and a [`Model`].
pub(super) struct Posterior<S: Simd> {
    simd: S,
    taps: usize,
    frames: usize,
    /// One pack a frame, then `taps` zeros.
    pub mean: Vec<ComplexPack<S, f64>>,
    /// `[t][d]` is the covariance of frames `t + d` and `t`; then `taps` rows of zeros. In the course of an update it
    /// holds the factors instead, with `1 / D` in column 0.
    band: Vec<ComplexPack<S, f64>>,
    /// For each `d`, the sum of [`moment`](Self::moment) over all but the last `taps` frames.
    early_moments: Vec<ComplexPack<S, f64>>,
}

impl<S: Simd> Posterior<S> {
    pub fn new(simd: S, taps: usize, frames: usize) -> Self {
        let zeros = |length| vec![ComplexPack::zero(simd); length];
        let (mean, band, early_moments) = (zeros(frames + taps), zeros((frames + taps) * taps), zeros(taps));
        Self { simd, taps, frames, mean, band, early_moments }
    }

    /// Conditions on `heard`, and returns its log-likelihood under `model`.
    pub fn update(&mut self, heard: &Heard<S>, model: &Model<S>) -> Pack<S, f64> {
        let simd = self.simd;
        let mut log_likelihood = vectorise(
            simd,
            #[inline(always)]
            || match self.taps {
                USUAL_TAPS => self.forward(USUAL_TAPS, heard, model),
                taps => self.forward(taps, heard, model),
            },
        );
        vectorise(
            simd,
            #[inline(always)]
            || match self.taps {
                USUAL_TAPS => self.backward(USUAL_TAPS),
                taps => self.backward(taps),
            },
        );
        for (&noise, &power) in model.noise.iter().zip(&heard.power) {
            let each_frame = noise.map(|noise| (PI * noise).ln()) + power / noise;
            log_likelihood = log_likelihood.minus_product(each_frame, Pack::splat(simd, self.frames as f64));
        }
        log_likelihood
    }

    /// The expected `x[frame + lag] conj(x[frame])`.
    #[inline(always)]
    pub fn moment(&self, frame: usize, lag: usize) -> ComplexPack<S, f64> {
        self.band[frame * self.taps + lag].plus_conj_product(self.mean[frame], self.mean[frame + lag])
    }

    /// The expected `sum_t s_t s_t^H` of the states `s_t = (x[t], ..., x[t - taps + 1])`.
    #[inline(always)]
    pub fn state_correlation(&self) -> Hermitian<S> {
        let mut correlation = Hermitian::zeros(self.simd, self.taps);
        for (lag, &early) in self.early_moments.iter().enumerate() {
            let mut sum = early;
            for row in (lag..self.taps).rev() {
                if let Some(frame) = self.frames.checked_sub(row + 1) {
                    sum = sum + self.moment(frame, lag);
                }
                *correlation.at(row, row - lag) = sum.conj();
            }
        }
        correlation
    }

    /// Factorises the precision and substitutes forwards. Returns the log-likelihood's terms that depend on them.
    #[inline(always)]
    fn forward(&mut self, taps: usize, heard: &Heard<S>, model: &Model<S>) -> Pack<S, f64> {
        let Self { simd, frames, .. } = *self;
        let (band, means) = (&mut self.band[..], &mut self.mean[..]);
        let (zero, one) = (ComplexPack::zero(simd), Pack::splat(simd, 1.0));
        let mut matched = model.filters.clone();
        for (filter, &noise) in matched.chunks_exact_mut(taps).zip(&model.noise) {
            for tap in filter {
                *tap = tap.scale(one / noise);
            }
        }
        // Row `k` is the precision that the microphones give a frame which is heard through `k + 1` taps.
        let mut gram = vec![zero; taps * taps];
        for last in 0..taps {
            for lag in 0..=last {
                let mut sum = if last > 0 { gram[(last - 1) * taps + lag] } else { zero };
                for (matched, filter) in matched.chunks_exact(taps).zip(model.filters.chunks_exact(taps)) {
                    sum = sum.plus_conj_product(matched[last - lag], filter[last]);
                }
                gram[last * taps + lag] = sum;
            }
        }

        let (mut log_likelihood, mut determinant) = (Pack::zero(simd), one);
        let (mut pivots, mut scaled) = (vec![one; frames], vec![zero; taps]);
        for frame in 0..frames {
            let mut value = zero;
            for (microphone, channel) in heard.channels.iter().enumerate() {
                value = value + conj_dot(simd, &matched[microphone * taps..][..taps], &channel[frame..]);
            }
            let (done, column) = band.split_at_mut(frame * taps);
            let column = &mut column[..taps];
            let (given, reach) = (&gram[(taps.min(frames - frame) - 1) * taps..][..taps], taps.min(frame + 1));
            for back in (1..reach).rev() {
                let factor = done[(frame - back) * taps + back];
                value = value.minus_product(factor, means[frame - back]);
                scaled[back] = factor.scale(pivots[frame - back]);
            }
            for lag in 0..taps {
                let mut entry = given[lag];
                for back in (1..reach.min(taps - lag)).rev() {
                    entry = entry.minus_conj_product(scaled[back], done[(frame - back) * taps + back + lag]);
                }
                column[lag] = entry;
            }
            // Exact arithmetic never takes a pivot below the prior's precision.
            let pivot = column[0].re.max(zero.re) + one / model.variance[frame];
            let inverse = one / pivot;
            for entry in &mut column[1..] {
                *entry = entry.scale(inverse);
            }
            (column[0], pivots[frame], means[frame]) = (ComplexPack::real(inverse), pivot, value);

            log_likelihood = log_likelihood.plus_product(value.norm_sqr(), inverse);
            determinant = determinant * (pivot * model.variance[frame]);
            if (frames - 1 - frame).is_multiple_of(FACTORS_A_LOGARITHM) {
                (log_likelihood, determinant) = (log_likelihood - determinant.map(f64::ln), one);
            }
        }
        log_likelihood
    }

    /// Turns the factors into the mean and the covariance.
    #[inline(always)]
    fn backward(&mut self, taps: usize) {
        let Self { simd, frames, .. } = *self;
        let (band, means, early_moments) = (&mut self.band[..], &mut self.mean[..], &mut self.early_moments[..taps]);
        let zero = ComplexPack::zero(simd);
        early_moments.fill(zero);
        let mut factors = vec![zero; taps];
        for frame in (0..frames).rev() {
            let (column, later) = band[frame * taps..].split_at_mut(taps);
            let (factors, later_means) = (&mut factors[..taps], &means[frame..][..taps]);
            factors.copy_from_slice(column);
            let mut mean = later_means[0].scale(factors[0].re);
            for ahead in (1..taps).rev() {
                let (known, factor) = (&later[(ahead - 1) * taps..][..taps - ahead], factors[ahead]);
                mean = mean.minus_conj_product(factor, later_means[ahead]);
                let mut own = factor.scale(-known[0].re);
                let (entries, others) = (&mut column[ahead..taps], &factors[ahead..taps]);
                for lag in 1..others.len() {
                    entries[lag] = entries[lag].minus_product(known[lag], factor);
                    own = own.minus_conj_product(known[lag], others[lag]);
                }
                column[ahead] = own;
            }
            let variance = factors[0].re - conj_dot(simd, &factors[1..], &column[1..]).re;
            (column[0], means[frame]) = (ComplexPack::real(variance), mean);

            if frame + taps < frames {
                for (lag, sum) in early_moments.iter_mut().enumerate() {
                    *sum = *sum + column[lag].plus_conj_product(mean, means[frame + lag]);
                }
            }
        }
    }
}
