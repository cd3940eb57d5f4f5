//! Weighted prediction error (WPE) dereverberation.
//!
//! In each bin, the late reverberation is predicted from earlier frames of all microphones and subtracted. The
//! prediction error is weighted by the inverse of the speech's power, which is re-estimated from the result.
//! After Nakatani et al. (2010) and Yoshioka and Nakatani (2012).

mod correlation;
mod predictor;

use rayon::prelude::*;

use crate::signal::simd::{ComplexPack, Pack, Real, Simd, WithSimd, dispatch};
use crate::signal::{Band, Grid, Spectrogram};
use crate::{Error, Result};
use correlation::Observation;

/// The power is floored this far below its peak in the bin, as in nara_wpe.
const POWER_FLOOR: f64 = 1e-10;
/// With fewer frames for each coefficient, the filter predicts the speech itself and cancels it.
const FRAMES_AN_UNKNOWN: usize = 4;

/// The settings of WPE.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wpe {
    /// Past frames of each microphone that predict the present one.
    pub taps: usize,
    /// Frames between the present one and the nearest that predicts it; at least 1.
    pub delay: usize,
    /// How many times the filter is estimated.
    pub iterations: usize,
    /// The power is averaged over this many frames on each side.
    pub psd_context: usize,
}

impl Wpe {
    /// The usual settings at a hop of 8 ms: 37 taps for one microphone, 20 for two and 10 for up to eight.
    pub fn for_channels(channels: usize) -> Self {
        let taps = match channels {
            0 | 1 => 37,
            2 => 20,
            _ => (80 / channels).clamp(2, 10),
        };
        Self { taps, delay: 3, iterations: 3, psd_context: 0 }
    }

    /// The same settings with no more taps than `spectra` is long enough to estimate, which may be none.
    pub fn limited_to(self, spectra: &Spectrogram) -> Self {
        Self { taps: self.taps.min(spectra.frames() / (FRAMES_AN_UNKNOWN * spectra.channels())), ..self }
    }

    /// Dereverberates every channel in place.
    pub fn apply(&self, spectra: &mut Spectrogram) -> Result<()> {
        self.run(spectra, None)
    }

    /// As [`apply`](Self::apply), but the first iteration takes the speech's power from `variance`.
    pub fn apply_weighted(&self, spectra: &mut Spectrogram, variance: &Grid) -> Result<()> {
        spectra.check_fits(variance, "variance")?;
        self.run(spectra, Some(variance))
    }

    fn run(&self, spectra: &mut Spectrogram, variance: Option<&Grid>) -> Result<()> {
        if self.delay == 0 {
            return Err(Error::Usage("WPE needs a delay of at least 1 frame, or it predicts the speech itself".into()));
        }
        let settings = Self { taps: self.taps.min(spectra.frames().saturating_sub(self.delay)), ..*self };
        if settings.taps > 0 && settings.iterations > 0 {
            let bands = spectra.bands(f32::LANES).into_par_iter().with_max_len(1);
            bands.for_each(|band| dispatch(Task { settings, band, variance }));
        }
        Ok(())
    }
}

struct Task<'a> {
    settings: Wpe,
    band: Band<'a>,
    variance: Option<&'a Grid>,
}

impl WithSimd for Task<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        if dereverberate::<S, f32>(simd, self.settings, &mut self.band, self.variance).is_none() {
            for mut half in self.band.split(f64::LANES) {
                dereverberate::<S, f64>(simd, self.settings, &mut half, self.variance);
            }
        }
    }
}

/// Returns `None`, with the band unchanged, if `T` is too coarse for the band's equations.
#[inline(always)]
fn dereverberate<S: Simd, T: Real>(simd: S, settings: Wpe, band: &mut Band, variance: Option<&Grid>) -> Option<()> {
    let heard = Observation::<S, T>::load(simd, band, settings.taps, settings.delay);
    let mut dry: Vec<_> = (0..band.channels).map(|channel| heard.delayed(channel, 0).to_vec()).collect();
    for iteration in 0..settings.iterations {
        let power = match variance {
            Some(variance) if iteration == 0 => variance.load(simd, band.bins.clone()),
            _ => summed_power(simd, &dry),
        };
        let weights = inverse_power(simd, power, settings.psd_context);
        let predictor = heard.correlate(&weights, 0..band.frames).solve::<T>()?;
        predictor.subtract(&heard, 0..band.frames, &mut dry);
    }
    for (channel, dry) in dry.iter().enumerate() {
        band.store(channel, dry);
    }
    Some(())
}

#[inline(always)]
fn summed_power<S: Simd, T: Real>(simd: S, channels: &[Vec<ComplexPack<S, T>>]) -> Vec<Pack<S, T>> {
    let mut power = vec![Pack::zero(simd); channels[0].len()];
    for channel in channels {
        for (sum, cell) in power.iter_mut().zip(channel) {
            *sum += cell.norm_sqr();
        }
    }
    power
}

/// The weight of each frame: the peak power over the frame's own, after averaging over `context` frames each way.
#[inline(always)]
fn inverse_power<S: Simd, T: Real>(simd: S, mut power: Vec<Pack<S, T>>, context: usize) -> Vec<Pack<S, T>> {
    if context > 0 {
        let raw = power.clone();
        for (frame, mean) in power.iter_mut().enumerate() {
            let around =
                &raw[frame.saturating_sub(context)..raw.len().min(frame.saturating_add(context).saturating_add(1))];
            let mut sum = Pack::zero(simd);
            for &value in around {
                sum += value;
            }
            *mean = sum / Pack::splat(simd, around.len() as f64);
        }
    }
    let mut peak = Pack::splat(simd, 1e-25);
    for &value in &power {
        peak = peak.max(value);
    }
    let floor = peak * Pack::splat(simd, POWER_FLOOR);
    for value in &mut power {
        *value = peak / value.max(floor);
    }
    power
}
