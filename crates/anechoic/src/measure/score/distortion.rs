//! Cepstral distance, log-likelihood ratio and frequency-weighted segmental SNR, as the REVERB challenge defines them
//! (Kinoshita et al., 2016, after Hu and Loizou, 2008).

use std::f64::consts::{LN_10, TAU};

use rayon::prelude::*;

use crate::Result;
use crate::features::lpc;
use crate::features::mel::{MelBank, MelDesign, Triangles};
use crate::measure::spectrum::{Spectrum, hanning};
use crate::measure::{mean, unit_gain};
use crate::signal::math::{exp, ln};
use crate::signal::simd::autovectorise;

/// The frame and the hop, in milliseconds.
const FRAME: usize = 25;
const HOP: usize = 10;
/// `c0` to `c24`, and the same rounded up to whole SIMD registers.
const CEPSTRA: usize = 25;
const PADDED: usize = 32;
/// Magnitudes count as no less than this share (-100 dB) of the signal's largest.
const FLOOR: f32 = 1e-5;
const PREDICTOR_ORDER: usize = 12;
/// The share of the frames, with the lowest ratios, that the log-likelihood ratio averages.
const LOWEST: f64 = 0.95;
const MEL_BANDS: usize = 23;
const DECIBELS: f32 = (10.0 / LN_10) as f32;

/// The means over the frames; `None` if there are none to go by.
pub(super) struct Distortion {
    pub cepstral_distance: Option<f64>,
    pub log_likelihood_ratio: Option<f64>,
    pub weighted_snr: Option<f64>,
}

/// What one frame gives. The ratios are undefined where the reference is digital silence.
struct Frame {
    cepstral_difference: [f32; CEPSTRA],
    log_likelihood_ratio: Option<f32>,
    weighted_snr: Option<f32>,
}

/// Compares equally long signals.
pub(super) fn distortion(samples: &[f32], reference: &[f32], rate: u32) -> Result<Distortion> {
    let (size, hop) = (rate as usize * FRAME / 1000, rate as usize * HOP / 1000);
    let starts = || (0..(reference.len() + 1).saturating_sub(size)).into_par_iter().step_by(hop).with_min_len(256);
    let padded = size.next_power_of_two();
    let (window, bins) = (hanning(size), padded / 2 + 1);
    let spectrum = Spectrum::new(window.clone(), padded);
    let signals = [samples, reference].map(|samples| {
        let gain = unit_gain(samples);
        let largest = |spectrum: &mut Spectrum, start: usize| {
            autovectorise(
                #[inline(always)]
                || spectrum.of(&samples[start..], gain).iter().map(|cell| cell.norm_sqr().to_bits()).fold(0, u32::max),
            )
        };
        let largest = f32::from_bits(starts().map_init(|| spectrum.clone(), largest).max().unwrap_or(0));
        Signal { samples, gain, floor: (FLOOR * largest.sqrt()).max(f32::MIN_POSITIVE) }
    });
    let cosines = |bin: usize| {
        let weight = if bin == 0 || bin == bins - 1 { 1.0 } else { 2.0 } / padded as f64;
        std::array::from_fn(|order| (weight * (TAU * (bin * order) as f64 / padded as f64).cos()) as f32)
    };
    let design = MelDesign { triangles: Triangles::Hertz, ..MelDesign::htk(MEL_BANDS, 0.0, f64::from(rate) / 2.0) };
    let analysis = Analysis {
        signals,
        window: &window,
        cosines: &(0..bins).map(cosines).collect::<Vec<_>>(),
        mel: &MelBank::new(&design, rate, padded)?,
        spectrum,
        magnitudes: [vec![0.0; bins], vec![0.0; bins]],
        windowed: vec![0.0; size],
    };
    let frame = |analysis: &mut Analysis, start: usize| {
        autovectorise(
            #[inline(always)]
            || analysis.frame(start),
        )
    };
    let frames: Vec<_> = starts().map_init(|| analysis.clone(), frame).collect();

    let offset = |order: usize| mean(frames.iter().map(|frame| frame.cepstral_difference[order])).unwrap_or(0.0) as f32;
    let offsets: [f32; CEPSTRA] = std::array::from_fn(offset);
    let distance = |frame: &Frame| {
        let square = |order: usize| (frame.cepstral_difference[order] - offsets[order]).powi(2);
        (DECIBELS * (square(0) + 2.0 * (1..CEPSTRA).map(square).sum::<f32>()).sqrt()).min(10.0)
    };
    let mut ratios: Vec<_> = frames.iter().filter_map(|frame| frame.log_likelihood_ratio).collect();
    ratios.sort_unstable_by(f32::total_cmp);
    ratios.truncate((ratios.len() as f64 * LOWEST).ceil() as usize);
    Ok(Distortion {
        cepstral_distance: mean(frames.iter().map(distance)),
        log_likelihood_ratio: mean(ratios.iter().map(|ratio| ratio.clamp(0.0, 2.0))),
        weighted_snr: mean(frames.iter().filter_map(|frame| frame.weighted_snr).map(|snr| snr.clamp(-10.0, 35.0))),
    })
}

#[derive(Clone, Copy)]
struct Signal<'a> {
    samples: &'a [f32],
    /// Gives both signals the same energy.
    gain: f32,
    floor: f32,
}

/// One thread's view of the two signals. Pairs hold the recording first and the reference second.
#[derive(Clone)]
struct Analysis<'a> {
    signals: [Signal<'a>; 2],
    window: &'a [f32],
    /// What each bin's log magnitude adds to each cepstral coefficient.
    cosines: &'a [[f32; PADDED]],
    mel: &'a MelBank,
    spectrum: Spectrum,
    magnitudes: [Vec<f32>; 2],
    windowed: Vec<f64>,
}

impl Analysis<'_> {
    #[inline(always)]
    fn frame(&mut self, start: usize) -> Frame {
        let (mut lags, mut bands) = ([[0.0; PREDICTOR_ORDER + 1]; 2], [[0.0; MEL_BANDS]; 2]);
        for (side, Signal { samples, gain, .. }) in self.signals.into_iter().enumerate() {
            let samples = &samples[start..][..self.window.len()];
            let (cells, windowed) = (self.spectrum.of(samples, gain), &mut self.windowed[..samples.len()]);
            let magnitudes = &mut self.magnitudes[side][..cells.len()];
            for bin in 0..cells.len() {
                magnitudes[bin] = (cells[bin].re * cells[bin].re + cells[bin].im * cells[bin].im).sqrt();
            }
            for n in 0..samples.len() {
                windowed[n] = f64::from(samples[n]) * f64::from(self.window[n]);
            }
            self.mel.apply(magnitudes, &mut bands[side]);
            lpc::autocorrelation(windowed, &mut lags[side]);
        }
        Frame {
            cepstral_difference: self.cepstral_difference(),
            log_likelihood_ratio: log_likelihood_ratio(&lags),
            weighted_snr: weighted_snr(&bands),
        }
    }

    /// Uses up the magnitudes.
    #[inline(always)]
    fn cepstral_difference(&mut self) -> [f32; CEPSTRA] {
        let [own, clean] = &mut self.magnitudes;
        let (own, clean) = (&mut own[..self.cosines.len()], &clean[..self.cosines.len()]);
        let (own_floor, clean_floor) = (self.signals[0].floor, self.signals[1].floor);
        for bin in 0..own.len() {
            own[bin] = ln(own[bin].max(own_floor)) - ln(clean[bin].max(clean_floor));
        }
        let mut sums = [0.0; PADDED];
        for (bin, cosines) in self.cosines.iter().enumerate() {
            for order in 0..PADDED {
                sums[order] += own[bin] * cosines[order];
            }
        }
        std::array::from_fn(|order| sums[order])
    }
}

/// How much worse the recording's predictor does on the reference than the reference's own.
fn log_likelihood_ratio([own, clean]: &[[f64; PREDICTOR_ORDER + 1]; 2]) -> Option<f32> {
    let [own_error, least_error] = [own, clean].map(|lags| {
        let mut filter = [-1.0; PREDICTOR_ORDER + 1];
        lpc::levinson(lags, &mut filter[1..]);
        let term = |lag: usize| clean[lag] * (lag..filter.len()).map(|n| filter[n] * filter[n - lag]).sum::<f64>();
        term(0) + 2.0 * (1..filter.len()).map(term).sum::<f64>()
    });
    Some((own_error / least_error).ln() as f32).filter(|ratio| ratio.is_finite())
}

#[inline(always)]
fn weighted_snr([own, clean]: &[[f32; MEL_BANDS]; 2]) -> Option<f32> {
    let (mut weights, mut terms) = ([0.0; MEL_BANDS], [0.0; MEL_BANDS]);
    for band in 0..MEL_BANDS {
        let level = ln(clean[band]);
        weights[band] = exp(0.2 * level);
        terms[band] = weights[band] * (level - ln((own[band] - clean[band]).abs()));
    }
    let sounds = clean.iter().any(|&band| band > 0.0);
    sounds.then(|| 2.0 * DECIBELS * terms.iter().sum::<f32>() / weights.iter().sum::<f32>())
}
