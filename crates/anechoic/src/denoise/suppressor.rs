//! Frame-by-frame suppression gains, with the decision-directed a-priori SNR of Ephraim and Malah (1984).

use std::f32::consts::LOG10_E;

use super::gain::{log_spectral_amplitude, wiener};
use super::{TINY_POWER, smoothing};
use crate::signal::math::{exp, ln};
use crate::signal::simd::autovectorise;
use crate::signal::{Grid, Window};

/// Makes up for the tracker's low estimate, where OM-LSA expects an unbiased one.
const TRACKER_BIAS: f32 = 1.3;
/// OM-LSA judges a whole frame by the bins below this frequency, in Hz.
const SPEECH_BAND: f64 = 8000.0;

/// How SNRs become a gain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// The Wiener filter.
    Wiener,
    /// The log-spectral amplitude estimator of Ephraim and Malah (1985).
    Lsa,
    /// The optimally modified LSA of Cohen and Berdugo (2001), which also weighs whether speech is present.
    OmLsa,
}

/// The settings of a [`Suppressor`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Suppression {
    /// The gain rule.
    pub rule: Rule,
    /// The weight of the last frame in the a-priori SNR, at a hop of 16 ms.
    pub smoothing: f64,
    /// The lowest a-priori SNR, as a ratio of powers.
    pub min_prior_snr: f32,
    /// The lowest gain, as a ratio of amplitudes.
    pub floor: f32,
}

impl Suppression {
    /// The published settings for `rule`, with a floor of -20 dB.
    pub fn new(rule: Rule) -> Self {
        let smoothing = if rule == Rule::OmLsa { 0.92 } else { 0.98 };
        Self { rule, smoothing, min_prior_snr: 10f32.powf(-2.5), floor: 0.1 }
    }

    /// The gain of every cell, from its `power` and its `noise` power, which have the same shape.
    pub fn gains(&self, power: &Grid, noise: &Grid, hop_seconds: f64, bin_hertz: f64) -> Grid {
        let mut suppressor = Suppressor::new(*self, power.bins(), hop_seconds, bin_hertz);
        let mut gains = Grid::filled(power.frames(), power.bins(), 1.0);
        for ((gains, power), noise) in gains.rows_mut().zip(power.rows()).zip(noise.rows()) {
            gains.copy_from_slice(suppressor.next(power, noise));
        }
        gains
    }
}

/// Gives each frame's gains in turn. It allocates nothing after construction.
#[derive(Clone, Debug)]
pub struct Suppressor {
    settings: Suppression,
    smoothing: f32,
    /// The last frame's estimated speech power over its noise power.
    last_snr: Vec<f32>,
    prior: Vec<f32>,
    posterior: Vec<f32>,
    gains: Vec<f32>,
    absence: Absence,
}

impl Suppressor {
    /// For frames of `bins` bins, `bin_hertz` apart, one every `hop_seconds`.
    pub fn new(settings: Suppression, bins: usize, hop_seconds: f64, bin_hertz: f64) -> Self {
        Self {
            settings,
            smoothing: smoothing(settings.smoothing, hop_seconds),
            last_snr: vec![1.0; bins],
            prior: vec![0.0; bins],
            posterior: vec![0.0; bins],
            gains: vec![1.0; bins],
            absence: Absence::new(bins, hop_seconds, bin_hertz),
        }
    }

    /// Forgets the frames so far.
    pub fn reset(&mut self) {
        self.last_snr.fill(1.0);
        self.absence.snr.fill(0.0);
        (self.absence.frame_snr, self.absence.peak_snr) = (0.0, 1.0);
    }

    /// Changes the lowest gain.
    pub fn set_floor(&mut self, floor: f32) {
        self.settings.floor = floor;
    }

    /// The gains for the next frame, from its `power` and its `noise` power.
    pub fn next(&mut self, power: &[f32], noise: &[f32]) -> &[f32] {
        autovectorise(
            #[inline(always)]
            || self.advance(power, noise),
        );
        &self.gains
    }

    #[inline(always)]
    fn advance(&mut self, power: &[f32], noise: &[f32]) {
        let Suppression { rule, min_prior_snr, floor, .. } = self.settings;
        let (bias, smoothing) = (if rule == Rule::OmLsa { TRACKER_BIAS } else { 1.0 }, self.smoothing);
        for ((posterior, power), noise) in self.posterior.iter_mut().zip(power).zip(noise) {
            *posterior = (power / (bias * noise.max(TINY_POWER))).clamp(1e-9, 1e9);
        }
        for ((prior, posterior), last) in self.prior.iter_mut().zip(&self.posterior).zip(&self.last_snr) {
            *prior = (smoothing * last + (1.0 - smoothing) * (posterior - 1.0).max(0.0)).max(min_prior_snr);
        }
        let cells = self.gains.iter_mut().zip(self.prior.iter().zip(&self.posterior));
        for ((gain, (&prior, &posterior)), last) in cells.zip(&mut self.last_snr) {
            *gain = if rule == Rule::Wiener { wiener(prior) } else { log_spectral_amplitude(prior, posterior) };
            *last = *gain * *gain * posterior;
        }
        if rule == Rule::OmLsa {
            let log_floor = ln(floor);
            let cells = self.gains.iter_mut().zip(self.prior.iter().zip(&self.posterior));
            for ((gain, (&prior, &posterior)), absence) in cells.zip(self.absence.next(&self.prior)) {
                let presence =
                    1.0 / (1.0 + absence / (1.0 - absence) * (1.0 + prior) * exp(-posterior * wiener(prior)));
                *gain = exp(log_floor + presence * (ln(*gain) - log_floor));
            }
        }
        for gain in &mut self.gains {
            *gain = gain.max(floor);
        }
    }
}

/// OM-LSA's prior probability that a cell holds no speech, from the SNR of its neighbours and of its frame.
#[derive(Clone, Debug)]
struct Absence {
    smoothing: f32,
    speech_bins: usize,
    /// The smoothed a-priori SNR, with the end values repeated `REACH` times.
    snr: Vec<f32>,
    windows: [Vec<f32>; 2],
    averaged: Vec<f32>,
    absence: Vec<f32>,
    frame_snr: f32,
    peak_snr: f32,
}

/// Bins on each side in the wider of the two averages.
const REACH: usize = 15;

/// 0 up to an SNR of -10 dB, rising to 1 at -5 dB.
#[inline(always)]
fn likelihood(snr: f32) -> f32 {
    (2.0 * LOG10_E * ln(snr) + 2.0).clamp(0.0, 1.0)
}

impl Absence {
    fn new(bins: usize, hop_seconds: f64, bin_hertz: f64) -> Self {
        let window =
            |reach: usize| Window::Hann.values(2 * reach + 2)[1..].iter().map(|w| w / (reach + 1) as f32).collect();
        Self {
            smoothing: smoothing(0.49, hop_seconds),
            speech_bins: bins.min((SPEECH_BAND / bin_hertz) as usize + 1),
            snr: vec![0.0; bins + 2 * REACH],
            windows: [window(1), window(REACH)],
            averaged: vec![0.0; bins],
            absence: vec![0.0; bins],
            frame_snr: 0.0,
            peak_snr: 1.0,
        }
    }

    #[inline(always)]
    fn next(&mut self, prior: &[f32]) -> &[f32] {
        for (snr, prior) in self.snr[REACH..].iter_mut().zip(prior) {
            *snr = prior + self.smoothing * (*snr - prior);
        }
        let (first, last) = (self.snr[REACH], self.snr[REACH + prior.len() - 1]);
        self.snr[..REACH].fill(first);
        self.snr[REACH + prior.len()..].fill(last);

        let frame_snr = self.snr[REACH..][..self.speech_bins].iter().sum::<f32>() / self.speech_bins as f32;
        let in_frame = if frame_snr <= 0.1 {
            0.0
        } else if frame_snr > self.frame_snr {
            self.peak_snr = frame_snr.clamp(1.0, 10.0);
            1.0
        } else {
            likelihood(frame_snr / self.peak_snr)
        };
        self.frame_snr = frame_snr;

        let presence = &mut self.absence;
        presence.fill(in_frame);
        for window in &self.windows {
            self.averaged.fill(0.0);
            for (tap, weight) in window.iter().enumerate() {
                for (sum, snr) in self.averaged.iter_mut().zip(&self.snr[REACH - window.len() / 2 + tap..]) {
                    *sum += weight * snr;
                }
            }
            for (presence, &snr) in presence.iter_mut().zip(&self.averaged) {
                *presence *= likelihood(snr);
            }
        }
        for value in presence {
            *value = (1.0 - *value).min(0.95);
        }
        &self.absence
    }
}
