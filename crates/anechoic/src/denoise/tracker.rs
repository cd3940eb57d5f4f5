//! Noise power tracking by speech presence probability, after Gerkmann and Hendriks (2012).

use super::{TINY_POWER, smoothing};
use crate::signal::Grid;
use crate::signal::math::exp;
use crate::signal::simd::autovectorise;

/// The SNR that speech is assumed to have where it is present: 15 dB.
const SPEECH_SNR: f32 = 31.622_776;
/// How much of a recording's start, in seconds, is heard backwards to find its first noise estimate.
const WARM_UP: f64 = 2.0;
/// A first estimate is the mean of this many frames.
const GUESS_FRAMES: usize = 5;

/// The probability that a cell holds speech, given its power over the noise's.
#[inline(always)]
pub fn speech_presence(posterior_snr: f32) -> f32 {
    1.0 / (1.0 + (1.0 + SPEECH_SNR) * exp(-posterior_snr * (SPEECH_SNR / (1.0 + SPEECH_SNR))))
}

/// Follows the noise power in each bin, a frame at a time. On steady noise it settles about 1.2 dB low.
#[derive(Clone, Debug)]
pub struct NoiseTracker {
    noise: Vec<f32>,
    mean_presence: Vec<f32>,
    noise_smoothing: f32,
    presence_smoothing: f32,
    /// How many of the next frames are taken to be noise.
    guessing: usize,
}

impl NoiseTracker {
    /// Starts from a first guess of the `noise` power in each bin.
    pub fn new(noise: Vec<f32>, hop_seconds: f64) -> Self {
        let (noise_smoothing, presence_smoothing) = (smoothing(0.8, hop_seconds), smoothing(0.9, hop_seconds));
        Self { mean_presence: vec![0.5; noise.len()], noise, noise_smoothing, presence_smoothing, guessing: 0 }
    }

    /// Forgets the noise, and takes the mean of the next few frames as its first guess. This is how a stream starts.
    pub fn restart(&mut self) {
        self.noise.fill(TINY_POWER);
        self.mean_presence.fill(0.5);
        self.guessing = GUESS_FRAMES;
    }

    /// A tracker ready for the first frame of `power`, even if the speech starts at once: it begins at the quietest
    /// moment of the first two seconds, and runs back from there.
    pub fn warmed_up(power: &Grid, hop_seconds: f64) -> Self {
        // The frames at the very ends lie partly outside the signal.
        let edge = if power.frames() >= 4 * GUESS_FRAMES { 2 } else { 0 };
        let rows: Vec<_> =
            power.rows().take(power.frames() - edge).take((WARM_UP / hop_seconds) as usize).skip(edge).collect();
        let totals: Vec<f32> = rows.iter().map(|row| row.iter().sum()).collect();
        let loudness = totals.windows(GUESS_FRAMES).map(|totals| totals.iter().sum::<f32>()).enumerate();
        let quietest = loudness.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(first, _)| first);
        let quiet = &rows[quietest..rows.len().min(quietest + GUESS_FRAMES)];
        let mean = |bin: usize| quiet.iter().map(|row| row[bin]).sum::<f32>() / quiet.len().max(1) as f32;
        let mut tracker = Self::new((0..power.bins()).map(mean).collect(), hop_seconds);
        for row in rows[..quietest].iter().rev() {
            tracker.update(row);
        }
        tracker
    }

    /// Takes one frame's `power` and returns the noise power. A frame of digital silence changes nothing.
    pub fn update(&mut self, power: &[f32]) -> &[f32] {
        let sounds = power.iter().any(|&power| power > 0.0);
        if sounds && self.guessing > 0 {
            self.guessing -= 1;
            let share = 1.0 / (GUESS_FRAMES - self.guessing) as f32;
            self.noise.iter_mut().zip(power).for_each(|(noise, power)| *noise += share * (power - *noise));
        } else if sounds {
            let Self { noise_smoothing, presence_smoothing, .. } = *self;
            autovectorise(
                #[inline(always)]
                || {
                    for ((noise, mean), &power) in self.noise.iter_mut().zip(&mut self.mean_presence).zip(power) {
                        let presence = speech_presence(power / noise.max(TINY_POWER));
                        *mean = presence + presence_smoothing * (*mean - presence);
                        // Without this cap, a lasting rise in the noise would pass for speech for ever.
                        let presence = if *mean > 0.99 { presence.min(0.99) } else { presence };
                        *noise =
                            (*noise + (1.0 - noise_smoothing) * (1.0 - presence) * (power - *noise)).max(TINY_POWER);
                    }
                },
            );
        }
        &self.noise
    }
}

/// The noise power in every cell of `power`.
pub fn track_noise(power: &Grid, hop_seconds: f64) -> Grid {
    let mut tracker = NoiseTracker::warmed_up(power, hop_seconds);
    let mut noise = power.clone();
    for row in noise.rows_mut() {
        let tracked = tracker.update(row);
        row.copy_from_slice(tracked);
    }
    noise
}
