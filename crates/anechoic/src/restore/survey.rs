//! One cheap pass over a recording: its length, its levels and how its channels relate.

use super::Progress;
use crate::signal::simd::autovectorise;
use crate::{Error, Format, Result, Source};

/// The length of the slices whose levels are compared, in seconds.
const SLICE: f64 = 0.1;
/// Beyond this a sample is damage, not sound, even in a floating-point file.
pub(super) const LARGEST_SAMPLE: f64 = 1e15;
/// Level differences between two channels are counted in steps of 1 dB, up to this many each way.
const WIDEST_DIFFERENCE: usize = 60;

/// A run of zeros this long, in seconds, is digital silence.
pub(super) const SHORTEST_SILENCE: f64 = 0.01;

/// Replaces samples that are not usable numbers with zero, and counts them.
pub(super) fn repair(samples: &mut [f64]) -> u64 {
    autovectorise(
        #[inline(always)]
        || {
            let mut repaired = 0;
            for sample in samples {
                let usable = sample.abs() <= LARGEST_SAMPLE;
                repaired += u64::from(!usable);
                *sample = if usable { *sample } else { 0.0 };
            }
            repaired
        },
    )
}

/// What was measured of one channel. Digital silence enters none of the means.
#[derive(Clone, Debug, Default)]
pub struct ChannelSurvey {
    /// The largest magnitude of a sample.
    pub peak: f64,
    /// The sum of the squared samples.
    pub energy: f64,
    /// Samples that are not zero.
    pub sounding: u64,
    /// The sum of the squared steps from one sample to the next: nothing for a constant, little for a rumble.
    pub(super) step_energy: f64,
    /// Moments of the slices' levels in dB: count, sum, sum of squares.
    levels: [f64; 3],
}

impl ChannelSurvey {
    /// The root mean square of the samples that are not zero.
    pub fn rms(&self) -> f64 {
        (self.energy / self.sounding.max(1) as f64).sqrt()
    }

    /// The standard deviation of the level over time, in dB: several for speech, about none for steady noise.
    pub(super) fn modulation(&self) -> f64 {
        let [count, sum, squares] = self.levels;
        (squares / count - (sum / count).powi(2)).max(0.0).sqrt()
    }
}

#[derive(Clone)]
struct Pair {
    product: f64,
    /// Over slices in which both sound: count, the sums of each level, of their squares and of their product.
    levels: [f64; 6],
    /// The two channels' energies, summed by the slice's level difference.
    by_difference: Vec<[f64; 2]>,
}

/// What one pass over a recording found.
pub struct Survey {
    /// The recording's shape.
    pub format: Format,
    /// Its length.
    pub frames: u64,
    /// Samples that were NaN, infinite or absurdly large, and count as zero.
    pub damaged_samples: u64,
    /// Each channel's levels.
    pub channels: Vec<ChannelSurvey>,
    /// For channels `a > b`, at `a (a - 1) / 2 + b`.
    pairs: Vec<Pair>,
}

impl Survey {
    /// Reads `source` to its end.
    pub fn of(source: &mut dyn Source, progress: Progress) -> Result<Self> {
        let format = source.format();
        format.check()?;
        let count = format.channels;
        let pair = Pair { product: 0.0, levels: [0.0; 6], by_difference: vec![[0.0; 2]; 2 * WIDEST_DIFFERENCE + 1] };
        let (channels, pairs) = (vec![ChannelSurvey::default(); count], vec![pair; count * (count - 1) / 2]);
        let mut survey = Self { format, frames: 0, damaged_samples: 0, channels, pairs };
        let slice = format.frames_in(SLICE) * count;
        let (mut samples, mut planar) = (Vec::new(), vec![Vec::new(); count]);
        loop {
            let ended = source.read(&mut samples)? == 0;
            let whole = if ended { samples.len() } else { samples.len() / slice * slice };
            for slice in samples[..whole].chunks_mut(slice) {
                survey.damaged_samples += repair(slice);
                for (index, channel) in planar.iter_mut().enumerate() {
                    channel.clear();
                    channel.extend(slice.chunks_exact(count).map(|frame| frame[index]));
                }
                autovectorise(
                    #[inline(always)]
                    || survey.add(&planar),
                );
            }
            samples.drain(..whole);
            if ended {
                return Ok(survey);
            }
            if progress(survey.frames).is_break() {
                return Err(Error::Interrupted);
            }
        }
    }

    #[inline(always)]
    fn add(&mut self, slice: &[Vec<f64>]) {
        self.frames += slice[0].len() as u64;
        let mut pairs = self.pairs.iter_mut();
        let mut steps = Vec::with_capacity(slice.len());
        for (samples, channel) in slice.iter().zip(&mut self.channels) {
            // Levels are taken from the steps, in which an offset or a rumble weighs little.
            let step_energy = sum_over(samples, &samples[1..], |a, b| (a - b) * (a - b));
            let level = 10.0 * step_energy.log10();
            channel.peak =
                f64::from_bits(samples.iter().fold(channel.peak.to_bits(), |peak, x| peak.max(x.abs().to_bits())));
            channel.energy += sum_over(samples, samples, |a, b| a * b);
            channel.sounding += samples.iter().filter(|&&sample| sample != 0.0).count() as u64;
            channel.step_energy += step_energy;
            if level.is_finite() {
                channel.levels.iter_mut().zip([1.0, level, level * level]).for_each(|(sum, term)| *sum += term);
            }
            for ((other, &(other_energy, other_level)), pair) in slice.iter().zip(&steps).zip(&mut pairs) {
                pair.product += sum_over(samples, other, |a, b| a * b);
                let difference: f64 = level - other_level;
                if difference.is_finite() {
                    let terms =
                        [1.0, level, other_level, level * level, other_level * other_level, level * other_level];
                    pair.levels.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
                }
                let step = ((difference + WIDEST_DIFFERENCE as f64).round() as usize).min(2 * WIDEST_DIFFERENCE);
                pair.by_difference[step][0] += step_energy;
                pair.by_difference[step][1] += other_energy;
            }
            steps.push((step_energy, level));
        }
    }

    fn pair(&self, a: usize, b: usize) -> &Pair {
        let (later, earlier) = (a.max(b), a.min(b));
        &self.pairs[later * (later - 1) / 2 + earlier]
    }

    /// The sum of the products of two channels' samples.
    pub(super) fn product(&self, a: usize, b: usize) -> f64 {
        if a == b { self.channels[a].energy } else { self.pair(a, b).product }
    }

    /// The correlation of two channels' samples, from -1 to 1; 0 if either is silent.
    pub fn correlation(&self, a: usize, b: usize) -> f64 {
        let scale = self.channels[a].energy.sqrt() * self.channels[b].energy.sqrt();
        if scale > 0.0 { self.product(a, b) / scale } else { 0.0 }
    }

    /// The correlation of two different channels' levels over time, or `None` if a level hardly changes.
    pub(super) fn level_correlation(&self, a: usize, b: usize) -> Option<f64> {
        let [count, sums @ ..] = self.pair(a, b).levels;
        let [x, y, xx, yy, xy] = sums.map(|sum| sum / count);
        let (spread_x, spread_y) = (xx - x * x, yy - y * y);
        (count >= 10.0 && spread_x.max(spread_y) > 4.0).then(|| (xy - x * y) / (spread_x * spread_y).sqrt().max(1e-9))
    }

    /// How much the balance of two different channels swings, in dB, between the sound that fills one of them and the
    /// sound that fills the other: a few for one scene, tens for two talkers with a microphone each.
    pub(super) fn balance_swing(&self, a: usize, b: usize) -> f64 {
        let steps = &self.pair(a, b).by_difference;
        let quantile = |side: usize, share: f64| {
            let mut left = share * steps.iter().map(|energies| energies[side]).sum::<f64>();
            let reached = steps.iter().position(|energies| {
                left -= energies[side];
                left < 0.0
            });
            reached.unwrap_or(WIDEST_DIFFERENCE) as f64
        };
        quantile(0, 0.6) - quantile(1, 0.4)
    }
}

/// `sum term(a[n], b[n])` over the shorter length, in 16 running sums so that it vectorises.
#[inline(always)]
fn sum_over(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let length = a.len().min(b.len());
    let ((a, a_rest), (b, b_rest)) = (a[..length].as_chunks::<16>(), b[..length].as_chunks::<16>());
    let mut sums = [0.0; 16];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..16 {
            sums[lane] += term(a[lane], b[lane]);
        }
    }
    sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b)).sum::<f64>()
}
