//! The weighted correlations that make up WPE's normal equations.
//!
//! Every entry has the form `sum_t w[t] a[t - i] conj(b[t - i - lag])` for two microphones `a` and `b`. Entries with the
//! same lag share the product `a conj(b)` and differ only in the shift `i` of the real weight, so each costs two real
//! multiplications where a matrix product spends four; and only one triangle is needed.

use std::ops::Range;

use bytemuck::Zeroable;

use super::predictor::Equations;
use crate::signal::Band;
use crate::signal::simd::{ComplexPack, Pack, Real, Simd, vectorise};

/// Frames summed in the working precision before the sum moves to `f64`. A tile also fits the first-level cache.
const TILE: usize = 128;

/// One band of all microphones, with enough zeros before the first frame for the longest delay.
pub(super) struct Observation<S: Simd, T: Real> {
    pub simd: S,
    pub taps: usize,
    pub delay: usize,
    channels: Vec<Vec<ComplexPack<S, T>>>,
}

impl<S: Simd, T: Real> Observation<S, T> {
    #[inline(always)]
    pub fn load(simd: S, band: &Band, taps: usize, delay: usize) -> Self {
        let mut channels = Vec::with_capacity(band.channels);
        for channel in 0..band.channels {
            channels.push(band.load(simd, channel, delay + taps));
        }
        Self { simd, taps, delay, channels }
    }

    /// Element `t` is the channel's frame `t - frames`, for a delay of up to `delay + taps` frames.
    #[inline(always)]
    pub fn delayed(&self, channel: usize, frames: usize) -> &[ComplexPack<S, T>] {
        &self.channels[channel][self.delay + self.taps - frames..]
    }

    /// The equations for predicting `frames`, each with its entry of `weights`.
    pub fn correlate(&self, weights: &[Pack<S, T>], frames: Range<usize>) -> Equations<S> {
        let Self { simd, taps, delay, .. } = *self;
        let (microphones, reach) = (self.channels.len(), delay + taps);
        // The sums run over the frame `s = t - i` of `a`; zero weights on both sides keep `t` inside `frames`.
        let start = frames.start.saturating_sub(reach);
        let mut padded = vec![Pack::zero(simd); frames.end + reach - start];
        padded[frames.start - start..][..frames.len()].copy_from_slice(&weights[frames.clone()]);

        let mut equations = Equations::zeros(simd, microphones, taps);
        let mut shifts = Vec::with_capacity(taps + 1);
        let mut sums = vec![ComplexPack::<S, T>::zero(simd); taps + 1];
        for (a, b) in (0..microphones).flat_map(|a| (0..microphones).map(move |b| (a, b))) {
            for tile in (start..frames.end).step_by(TILE) {
                let length = TILE.min(frames.end - tile);
                for lag in usize::from(a > b)..reach {
                    let between_taps = taps.saturating_sub(lag);
                    shifts.clear();
                    shifts.extend(delay..delay + between_taps);
                    shifts.extend((lag >= delay).then_some(0));
                    let (early, late) =
                        (&self.delayed(b, lag)[tile..][..length], &self.delayed(a, 0)[tile..][..length]);
                    vectorise(
                        simd,
                        #[inline(always)]
                        || {
                            lag_sums(simd, early, late, &padded[tile - start..], &shifts, &mut sums);
                            for (tap, sum) in sums[..between_taps].iter().enumerate() {
                                equations.add_covariance((tap + lag) * microphones + b, tap * microphones + a, sum);
                            }
                            if lag >= delay {
                                equations.add_target(a, (lag - delay) * microphones + b, &sums[between_taps]);
                            }
                        },
                    );
                }
            }
        }
        equations
    }
}

/// `sums[k] = sum_s weights[s + shifts[k]] early[s] conj(late[s])`, as many at a time as the registers hold.
#[inline(always)]
fn lag_sums<S: Simd, T: Real>(
    simd: S,
    early: &[ComplexPack<S, T>],
    late: &[ComplexPack<S, T>],
    weights: &[Pack<S, T>],
    shifts: &[usize],
    sums: &mut [ComplexPack<S, T>],
) {
    let most = if S::REGISTER_COUNT >= 32 { 10 } else { 5 };
    let at_once = shifts.len().div_ceil(shifts.len().div_ceil(most).max(1)).max(1);
    for (shifts, sums) in shifts.chunks(at_once).zip(sums.chunks_mut(at_once)) {
        macro_rules! with_count {
            ($($count:literal)*) => {
                match shifts.len() {
                    $($count if $count <= most => in_registers::<S, T, $count>(simd, early, late, weights, shifts, sums),)*
                    _ => unreachable!("chunks hold at most `most` shifts"),
                }
            };
        }
        with_count!(1 2 3 4 5 6 7 8 9 10);
    }
}

#[inline(always)]
fn in_registers<S: Simd, T: Real, const COUNT: usize>(
    simd: S,
    early: &[ComplexPack<S, T>],
    late: &[ComplexPack<S, T>],
    weights: &[Pack<S, T>],
    shifts: &[usize],
    sums: &mut [ComplexPack<S, T>],
) {
    let length = early.len();
    let late = &late[..length];
    let mut shifted = [&weights[..length]; COUNT];
    for k in 0..COUNT {
        shifted[k] = &weights[shifts[k]..][..length];
    }
    for part in 0..Pack::<S, T>::PARTS {
        let mut re = [T::Register::<S>::zeroed(); COUNT];
        let mut im = re;
        for s in 0..length {
            let (early_re, early_im) = (early[s].re.part(part), early[s].im.part(part));
            let (late_re, late_im) = (late[s].re.part(part), late[s].im.part(part));
            let product_re = T::plus_product(simd, early_re, late_re, T::mul(simd, early_im, late_im));
            let product_im = T::minus_product(simd, early_re, late_im, T::mul(simd, early_im, late_re));
            for k in 0..COUNT {
                let weight = shifted[k][s].part(part);
                re[k] = T::plus_product(simd, weight, product_re, re[k]);
                im[k] = T::plus_product(simd, weight, product_im, im[k]);
            }
        }
        for k in 0..COUNT {
            sums[k].re.set_part(part, re[k]);
            sums[k].im.set_part(part, im[k]);
        }
    }
}
