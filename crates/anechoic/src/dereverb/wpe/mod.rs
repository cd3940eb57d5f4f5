//! Weighted prediction error (WPE) dereverberation.
//!
//! In each bin, the late reverberation is predicted from earlier frames of all microphones and subtracted. The
//! prediction error is weighted by the inverse of the speech's power, which is re-estimated from the result.
//! After Nakatani et al. (2010) and Yoshioka and Nakatani (2012).
//!
//! [`Wpe`] takes a whole recording, and [`RecursiveWpe`] a frame at a time. [`RecursiveFilter`] is the latter's core, for
//! other regressors and variances.

mod correlation;
mod least_squares;
mod past;
mod predictor;
mod recursive;
mod tracking;

use rayon::prelude::*;

use crate::signal::simd::{Pack, Real, Simd, WithSimd, dispatch, summed_power};
use crate::signal::{Band, Grid, Spectrogram};
use crate::{Error, Result};
use correlation::Observation;
pub use least_squares::{Memory, RecursiveFilter};
pub(crate) use past::Past;
pub use recursive::{Recursion, RecursiveWpe};

/// The power is floored this far below its peak in the bin, as in nara_wpe.
const POWER_FLOOR: f64 = 1e-10;
/// With fewer frames for each coefficient, the filter predicts the speech itself and cancels it.
const FRAMES_AN_UNKNOWN: usize = 4;
/// With fewer segments, a neighbourhood is hardly less than the whole.
const FEWEST_SEGMENTS: usize = 4;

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
    /// The most taps times microphones. Time grows with the cube of this.
    const MAX_UNKNOWNS: usize = 512;

    /// Refuses a filter that is too large to be estimated for this many `channels`.
    pub fn check_size(&self, channels: usize) -> Result<()> {
        let (taps, most) = (self.taps, Self::MAX_UNKNOWNS);
        if taps.saturating_mul(channels) > most {
            return Err(Error::Limit(format!("{taps} taps times {channels} channels is past the limit of {most}")));
        }
        Ok(())
    }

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
        self.run(spectra, None, 1)
    }

    /// As [`apply`](Self::apply), but the first iteration takes the speech's power from `variance`.
    pub fn apply_weighted(&self, spectra: &mut Spectrogram, variance: &Grid) -> Result<()> {
        spectra.check_fits(variance, "variance")?;
        self.run(spectra, Some(variance), 1)
    }

    /// As [`apply_weighted`](Self::apply_weighted), for a talker who may move. Each segment of about `segment` frames
    /// gets a filter of its own where that predicts better than the one filter of all the frames.
    pub fn apply_tracking(&self, spectra: &mut Spectrogram, variance: &Grid, segment: usize) -> Result<()> {
        spectra.check_fits(variance, "variance")?;
        let enough = self.taps.saturating_mul(spectra.channels() * FRAMES_AN_UNKNOWN).max(1);
        self.run(spectra, Some(variance), spectra.frames() / segment.max(enough))
    }

    fn run(&self, spectra: &mut Spectrogram, variance: Option<&Grid>, segments: usize) -> Result<()> {
        check_delay(self.delay)?;
        let settings = Self { taps: self.taps.min(spectra.frames().saturating_sub(self.delay)), ..*self };
        if settings.taps > 0 && settings.iterations > 0 {
            let bands = spectra.bands(f32::LANES).into_par_iter().with_max_len(1);
            bands.for_each(|band| dispatch(Task { settings, band, variance, segments }));
        }
        Ok(())
    }
}

fn check_delay(delay: usize) -> Result<()> {
    if delay == 0 {
        return Err(Error::Usage("WPE needs a delay of at least 1 frame, or it predicts the speech itself".into()));
    }
    Ok(())
}

struct Task<'a> {
    settings: Wpe,
    band: Band<'a>,
    variance: Option<&'a Grid>,
    segments: usize,
}

impl WithSimd for Task<'_> {
    type Output = ();

    /// Works in `f32` for as long as that is exact enough, and in `f64` from there.
    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { settings, mut band, variance, segments } = self;
        let power = variance.map(
            #[inline(always)]
            |variance| variance.load(simd, band.bins.clone()),
        );
        let Err((iterations, power)) = dereverberate::<S, f32>(simd, settings, segments, &mut band, power) else {
            return;
        };
        for (index, mut half) in band.split(f64::LANES).into_iter().enumerate() {
            let mut wide = vec![Pack::zero(simd); power.len()];
            for (wide, narrow) in wide.iter_mut().zip(&power) {
                for (wide, &narrow) in wide.lanes_mut().iter_mut().zip(&narrow.lanes()[index * f64::LANES..]) {
                    *wide = narrow.into();
                }
            }
            let finished =
                dereverberate::<S, f64>(simd, Wpe { iterations, ..settings }, segments, &mut half, Some(wide));
            debug_assert!(finished.is_ok());
        }
    }
}

/// One pack a frame.
type Power<S, T> = Vec<Pack<S, T>>;

/// If `T` is too coarse, leaves the band unchanged and returns the iterations left and the power to start them from.
#[inline(always)]
fn dereverberate<S: Simd, T: Real>(
    simd: S,
    settings: Wpe,
    segments: usize,
    band: &mut Band,
    mut given_power: Option<Power<S, T>>,
) -> Result<(), (usize, Power<S, T>)> {
    let heard = Observation::<S, T>::load(simd, band, settings.taps, settings.delay);
    let mut dry: Vec<_> = (0..band.channels).map(|channel| heard.delayed(channel, 0).to_vec()).collect();
    for left in (1..=settings.iterations).rev() {
        let power = match given_power.take() {
            Some(power) => power,
            None => summed_power(simd, &dry),
        };
        let weights = inverse_power(simd, power.clone(), settings.psd_context);
        let solved = if segments < FEWEST_SEGMENTS {
            let predictor = heard.correlate(&weights, 0..band.frames).solve::<T>();
            predictor.map(|predictor| predictor.subtract(&heard, 0..band.frames, &mut dry))
        } else {
            tracking::follow(&heard, &weights, segments, &mut dry)
        };
        solved.ok_or((left, power))?;
    }
    for (channel, dry) in dry.iter().enumerate() {
        band.store(channel, dry);
    }
    Ok(())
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
