//! The model's parameters in one band of bins: their start, the M-step and the cure for their ambiguous gain.

use super::posterior::Posterior;
use super::{Filter, Kemd, Variance};
use crate::signal::simd::{ComplexPack, Pack, Simd, conj_dot};
use crate::signal::{Band, Complex64};

/// The speech's variance stays above this share of the reference microphone's power.
const VARIANCE_FLOOR: f64 = 1e-8;
/// The noise stays above this share of its microphone's power.
const NOISE_FLOOR: f64 = 1e-6;
/// The power that stands in for none at all, so that every floor is positive.
pub(super) const SILENT: f64 = 1e-60;
/// Frames that stay in the first-level cache while all taps pass over them.
const TILE: usize = 96;

/// One band of all microphones.
pub(super) struct Heard<S: Simd> {
    pub simd: S,
    pub frames: usize,
    /// One pack a frame, then `taps` zeros.
    pub channels: Vec<Vec<ComplexPack<S, f64>>>,
    /// Each microphone's mean power.
    pub power: Vec<Pack<S, f64>>,
}

impl<S: Simd> Heard<S> {
    #[inline(always)]
    pub fn load(simd: S, band: &Band, taps: usize) -> Self {
        let (mut channels, mut power) = (Vec::new(), Vec::new());
        for channel in 0..band.channels {
            let mut cells = band.load(simd, channel, taps);
            cells.rotate_left(taps);
            let mean = conj_dot(simd, &cells, &cells).re / Pack::splat(simd, band.frames as f64);
            power.push(mean.max(Pack::splat(simd, SILENT)));
            channels.push(cells);
        }
        Self { simd, frames: band.frames, channels, power }
    }
}

/// What EM estimates.
pub(super) struct Model<S: Simd> {
    taps: usize,
    /// `[microphone][tap]`
    pub filters: Vec<ComplexPack<S, f64>>,
    /// Of each microphone's noise.
    pub noise: Vec<Pack<S, f64>>,
    /// Of the speech in each frame.
    pub variance: Vec<Pack<S, f64>>,
}

impl<S: Simd> Model<S> {
    #[inline(always)]
    pub fn start(settings: &Kemd, band: &Band, heard: &Heard<S>) -> Self {
        let (simd, taps, reference) = (heard.simd, settings.taps, &heard.channels[0][..heard.frames]);
        let mut filters = vec![ComplexPack::zero(simd); band.channels * taps];
        let mut noise = Vec::with_capacity(band.channels);
        for (microphone, filter) in filters.chunks_exact_mut(taps).enumerate() {
            match settings.filter {
                Filter::Equal => filter[0] = ComplexPack::real(Pack::splat(simd, 1.0)),
                Filter::Aligned => {
                    let energy = heard.power[0] * Pack::splat(simd, heard.frames as f64);
                    filter[0] = conj_dot(simd, reference, &heard.channels[microphone]).scale(energy.inverse_or_zero());
                }
                Filter::Known(known) => {
                    for (tap, value) in filter.iter_mut().enumerate().take(known.frames()) {
                        for (lane, cell) in known.row(microphone, tap)[band.bins.clone()].iter().enumerate() {
                            value.set_lane(lane, Complex64::new(cell.re.into(), cell.im.into()));
                        }
                    }
                }
            }
            noise.push(heard.power[microphone] * Pack::splat(simd, settings.noise_start.max(NOISE_FLOOR)));
        }
        let mut variance: Vec<_> = match settings.variance {
            Variance::Input => reference.iter().map(|cell| cell.norm_sqr()).collect(),
            Variance::Initial(given) | Variance::Fixed(given) => given.load(simd, band.bins.clone()),
        };
        let floor = heard.power[0] * Pack::splat(simd, VARIANCE_FLOOR);
        for value in &mut variance {
            *value = value.max(floor);
        }
        Self { taps, filters, noise, variance }
    }

    /// The M-step for the filters and the noise.
    #[inline(always)]
    pub fn fit_room(&mut self, heard: &Heard<S>, posterior: &Posterior<S>) {
        let (simd, taps) = (heard.simd, self.taps);
        let factors = posterior.state_correlation().factorise();
        for (microphone, channel) in heard.channels.iter().enumerate() {
            let mut cross = vec![ComplexPack::zero(simd); taps];
            for (tile, mean) in posterior.mean[..heard.frames].chunks(TILE).enumerate() {
                for (tap, sum) in cross.iter_mut().enumerate() {
                    *sum = *sum + conj_dot(simd, &channel[tile * TILE + tap..][..mean.len()], mean);
                }
            }
            let filter = &mut self.filters[microphone * taps..][..taps];
            filter.copy_from_slice(&cross);
            factors.solve(filter);
            let explained = conj_dot(simd, filter, &cross).re / Pack::splat(simd, heard.frames as f64);
            let power = heard.power[microphone];
            self.noise[microphone] = (power - explained).max(power * Pack::splat(simd, NOISE_FLOOR));
            for tap in filter {
                *tap = tap.conj();
            }
        }
    }

    /// The M-step for the speech's variance.
    #[inline(always)]
    pub fn fit_variance(&mut self, heard: &Heard<S>, posterior: &Posterior<S>) {
        let floor = heard.power[0] * Pack::splat(heard.simd, VARIANCE_FLOOR);
        for (frame, variance) in self.variance.iter_mut().enumerate() {
            *variance = posterior.moment(frame, 0).re.max(floor);
        }
    }

    /// Gives the speech the reference microphone's power. The likelihood stays as it is.
    #[inline(always)]
    pub fn keep_power(&mut self, heard: &Heard<S>) {
        let mut total = Pack::zero(heard.simd);
        for &variance in &self.variance {
            total += variance;
        }
        let gain = heard.power[0] * Pack::splat(heard.simd, heard.frames as f64) / total;
        for variance in &mut self.variance {
            *variance = *variance * gain;
        }
        let inverse_amplitude = gain.map(f64::sqrt).inverse_or_zero();
        for tap in &mut self.filters {
            *tap = tap.scale(inverse_amplitude);
        }
    }

    /// Makes the reference microphone's first tap real, which puts the speech in phase with the direct sound there.
    #[inline(always)]
    pub fn anchor_phase(&mut self) {
        let first = self.filters[0];
        let turn = first.conj().scale(first.norm_sqr().map(f64::sqrt).inverse_or_zero());
        for tap in &mut self.filters {
            *tap = *tap * turn;
        }
    }
}
