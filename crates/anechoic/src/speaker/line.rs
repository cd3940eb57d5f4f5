//! A recording's line: the gain and the noise, band by band, that lie between a clean voice and what is heard.
//!
//! In log-mel terms `y = ln(exp(x + gain) + exp(noise))`. The gain is the one under which a mixture of clean spectra
//! explains the recording best, found as in the vector Taylor series method of Moreno, Raj and Stern (1996).

use std::ops::{Range, RangeInclusive};

use crate::features::activity::{quantile, smoothed, speech_frames};
use crate::features::{Kind, Settings, Slopes, with_deltas};
use crate::signal::math;
use crate::signal::simd::autovectorise;
use crate::statistics::{Matrix, Mixture, Moments};

/// Mel bands a frame. Frames here hold this many log powers, and then their deltas.
pub(super) const BANDS: usize = 48;
/// The frequencies that they cover, in Hz.
pub(super) const SPAN: RangeInclusive<f64> = 60.0..=7600.0;
/// Power this far under that of the strongest band counts as noise, be it leakage, dither or nothing: -55 dB.
const DEPTH: f32 = 3e-6;
/// The share of the frames, the quietest, that stands for the noise.
const QUIET_SHARE: f64 = 0.1;
/// Widens the knee between speech and noise, since a model's mean stands for spectra that scatter around it.
const SOFTNESS: f32 = 1.2;
/// Rounds of EM for the gain.
const ROUNDS: usize = 3;
/// A band is used if speech stands over the noise in it at least this share as often as in the best band.
const AUDIBLE: f32 = 0.15;
/// The bands on either side that the gain's running median takes in.
const REACH: usize = 4;

/// The spectra that the adapting models work on. Databases depend on every value.
pub(super) fn analysis() -> Settings {
    Settings {
        kind: Some(Kind::LogMel),
        rate: Some(16_000),
        frame: Some(32.0),
        hop: Some(10.0),
        emphasis: Some(0.97),
        bands: Some(BANDS),
        low: Some(*SPAN.start()),
        high: Some(*SPAN.end()),
        ..Settings::default()
    }
}

/// A recording's quietest frames.
#[derive(Clone, Debug)]
pub(super) struct Noise(pub Matrix);

pub(super) fn powers(mut logs: Matrix) -> Matrix {
    logs.values_mut().iter_mut().for_each(|value| *value = math::exp(*value));
    logs
}

/// From frames by bands of power: the log powers and their deltas, which frames hold speech, and the noise.
pub(super) fn listen(mut powers: Matrix) -> (Matrix, Vec<bool>, Noise) {
    let strongest = powers.means_and_variances().0.into_iter().fold(1e-20, f64::max) as f32;
    powers.values_mut().iter_mut().for_each(|power| *power = *power / strongest + DEPTH);
    let mut logs = powers.clone();
    logs.values_mut().iter_mut().for_each(|value| *value = math::ln(*value));

    let mean = |row: &[f32]| row.iter().sum::<f32>() / row.len() as f32;
    let levels = smoothed(&logs.iter().map(|row| mean(row).exp()).collect::<Vec<_>>());
    let limit = quantile(&levels, QUIET_SHARE);
    let quiet: Vec<_> = levels.iter().map(|&level| level <= limit).collect();
    let noise_powers = powers.select(&quiet).means_and_variances().0;
    let over_noise = |row: &[f32]| row.iter().zip(&noise_powers).map(|(power, &noise)| power / noise as f32).sum();
    let spoken = speech_frames(&powers.iter().map(over_noise).collect::<Vec<_>>());

    let frames = with_deltas(logs, 1, Slopes::Repeated);
    let noise = Noise(frames.select(&quiet));
    (frames, spoken, noise)
}

/// The logarithms of a gain and of a noise power for each band.
#[derive(Clone)]
pub(super) struct Line {
    gain: Vec<f32>,
    noise: Vec<f32>,
}

/// Frames as the components of a mixture share them: all that fitting a line needs.
pub(super) struct Sharing {
    pub moments: Moments,
    /// Components by bands, as heard.
    pub variances: Matrix,
}

impl Line {
    /// The line of `frames` in this `noise`, given a mixture of `clean` log-mel spectra without deltas.
    pub fn estimate(frames: &Matrix, noise: &Noise, clean: &Mixture) -> (Self, Sharing) {
        let heard = frames.part(0..BANDS);
        let (noise, scatter) = noise.0.part(0..BANDS).means_and_variances();
        let gain = first_gain(&heard, &noise, clean);
        let mut line = Self { gain, noise: noise.iter().map(|&level| level as f32).collect() };
        let mut round = || {
            let (means, slopes) = line.carry(&clean.means);
            let variances = Matrix::from_fn(means.rows(), BANDS, |component, band| {
                let share = slopes.row(component)[band].powi(2);
                share * clean.variances.row(component)[band] + (1.0 - share) * (scatter[band] as f32).max(0.05)
            });
            let model = Mixture { weights: clean.weights.clone(), means, variances };
            let sharing = Sharing { moments: model.expect(&heard).0, variances: model.variances };
            line.step(&clean.means, &sharing);
            sharing
        };
        (1..ROUNDS).for_each(|_| drop(round()));
        let sharing = round();
        (line, sharing)
    }

    /// The line with the gain under which the `clean` means fit best. What is left over is no fault of the channel.
    pub fn refitted(&self, clean: &Matrix, sharing: &Sharing) -> Self {
        let mut line = self.clone();
        line.step(clean, sharing);
        line.gain = without_ripple(&line.gain);
        line
    }

    /// One Gauss-Newton step of the gain.
    fn step(&mut self, clean: &Matrix, Sharing { moments, variances }: &Sharing) {
        let ((heard, slopes), mut pulls, mut weights) = (self.carry(clean), [0.0; BANDS], [1.0; BANDS]);
        for (component, &count) in moments.counts().iter().enumerate() {
            let (heard, slopes) = (&heard.row(component)[..BANDS], &slopes.row(component)[..BANDS]);
            let (sums, variances) = (&moments.sum(component)[..BANDS], &variances.row(component)[..BANDS]);
            for band in 0..BANDS {
                let leverage = slopes[band] / variances[band];
                pulls[band] += leverage * (sums[band] as f32 - count as f32 * heard[band]);
                weights[band] += leverage * count as f32 * slopes[band];
            }
        }
        for (band, gain) in self.gain.iter_mut().enumerate() {
            *gain += (pulls[band] / weights[band]).clamp(-2.0, 2.0);
        }
    }

    /// The bands from the first to the last in which `clean` speech, shared out by `counts`, stands over the noise.
    pub fn passband(&self, clean: &Matrix, counts: &[f64]) -> Range<usize> {
        let slopes = self.carry(clean).1;
        let audible = |band: usize| slopes.iter().zip(counts).map(|(row, &count)| row[band] * count as f32).sum();
        let audible: Vec<f32> = (0..self.gain.len()).map(audible).collect();
        let least = AUDIBLE * audible.iter().copied().fold(0.0, f32::max);
        let stands_out = |&frames: &f32| frames >= least;
        let (first, last) = (audible.iter().position(stands_out), audible.iter().rposition(stands_out));
        first.unwrap_or(0)..last.map_or(audible.len(), |last| last + 1)
    }

    /// Clean spectra, with or without deltas, as they are heard; and the slope of each value against its clean one.
    pub fn carry(&self, clean: &Matrix) -> (Matrix, Matrix) {
        let (mut heard, mut slopes) = (clean.clone(), clean.clone());
        let (gain, noise) = (&self.gain[..BANDS], &self.noise[..BANDS]);
        autovectorise(
            #[inline(always)]
            || {
                for (heard, slopes) in heard.iter_mut().zip(slopes.iter_mut()) {
                    let ((levels, deltas), (slopes, delta_slopes)) =
                        (heard.split_at_mut(BANDS), slopes.split_at_mut(BANDS));
                    for band in 0..BANDS {
                        let odds = math::exp((levels[band] + gain[band] - noise[band]) / SOFTNESS);
                        levels[band] = noise[band] + SOFTNESS * math::ln(1.0 + odds);
                        slopes[band] = odds / (1.0 + odds);
                    }
                    for band in 0..deltas.len() {
                        deltas[band] *= slopes[band];
                    }
                    delta_slopes.copy_from_slice(&slopes[..deltas.len()]);
                }
            },
        );
        (heard, slopes)
    }
}

/// The gain that gives `clean` spectra the mean power that the `heard` ones have over the noise.
fn first_gain(heard: &Matrix, noise: &[f64], clean: &Mixture) -> Vec<f32> {
    // Cube roots of power, so that neither the few loudest frames nor the pauses decide.
    let loudness = |level: f32| math::exp(level / 3.0);
    let gain = |band: usize| {
        let floor = (noise[band] as f32).exp();
        let over_noise = |row: &[f32]| loudness(math::ln((math::exp(row[band]) - 2.0 * floor).max(0.01 * floor)));
        let found = heard.iter().map(over_noise).sum::<f32>() / heard.rows().max(1) as f32;
        let expected: f32 =
            clean.means.iter().zip(&clean.weights).map(|(row, weight)| weight * loudness(row[band])).sum();
        3.0 * math::ln(found / expected)
    };
    (0..heard.columns()).map(gain).collect()
}

/// A running median. It keeps a channel's slopes and edges, and leaves narrow peaks, which are the voice's own, out.
pub(super) fn without_ripple(gain: &[f32]) -> Vec<f32> {
    let median = |band: usize| {
        let reach = REACH.min(band).min(gain.len() - 1 - band);
        *gain[band - reach..=band + reach].to_vec().select_nth_unstable_by(reach, f32::total_cmp).1
    };
    (0..gain.len()).map(median).collect()
}
