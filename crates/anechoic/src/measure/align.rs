//! Finding how far a recording lags its reference.

use realfft::RealFftPlanner;

use super::spectrum::{Spectrum, hanning};
use super::{dot, mean, unit_gain};
use crate::signal::Complex32;
use crate::simulate::convolve;

/// Envelope values a second, in the search over all delays.
const ENVELOPE_RATE: usize = 100;
/// The most blocks, spread over the recording, that the exact search looks at.
const MOST_BLOCKS: usize = 32;
/// A peak counts if it is this many times the correlation's typical size. Unrelated recordings reach about 7.
const SIGNIFICANT: f32 = 12.0;

/// How many samples later the same sound comes in `samples` than in `reference`, or `None` if they share none.
///
/// The envelopes give the delay roughly, whatever its size, and the whitened cross-correlation (Knapp and Carter, 1976)
/// gives it exactly. A recording that is aligned already stays so, even if an echo is stronger than its direct sound.
pub fn delay(samples: &[f32], reference: &[f32], rate: u32) -> Option<isize> {
    let block = (rate as usize / 2).next_power_of_two().max(1024);
    let rough = rough_delay(samples, reference, (rate as usize / ENVELOPE_RATE).max(1));
    let near = exact_delay(samples, reference, 0, block);
    let far = (rough.unsigned_abs() > block / 8).then(|| exact_delay(samples, reference, rough, block)).flatten();
    match (near, far) {
        (Some(near), Some(far)) if far.1 > 1.25 * near.1 => Some(far.0),
        _ => near.or(far).map(|(delay, _)| delay),
    }
}

/// How much the compressed energy rises at each `hop`, less the mean of that.
fn onsets(samples: &[f32], hop: usize) -> Vec<f32> {
    let gain = f64::from(unit_gain(samples)).powi(2);
    let levels: Vec<_> = samples.chunks(hop).map(|chunk| (dot(chunk, chunk) * gain).sqrt().sqrt() as f32).collect();
    let rises: Vec<_> = levels.windows(3).map(|levels| (levels[2] - levels[0]).max(0.0)).collect();
    let mean = mean(rises.iter().copied()).unwrap_or(0.0) as f32;
    rises.iter().map(|rise| rise - mean).collect()
}

fn rough_delay(samples: &[f32], reference: &[f32], hop: usize) -> isize {
    let (own, mut reversed) = (onsets(samples, hop), onsets(reference, hop));
    reversed.reverse();
    let correlation = convolve(&own, &reversed, 0..own.len() + reversed.len());
    let best = correlation.iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1));
    best.map_or(0, |(index, _)| (index as isize + 1 - reversed.len() as isize) * hop as isize)
}

/// The parts of `samples` and `reference` that hold the same sound, if the first lags by `delay`.
pub(super) fn overlap<'a>(samples: &'a [f32], reference: &'a [f32], delay: isize) -> (&'a [f32], &'a [f32]) {
    let from = |signal: &'a [f32], start: isize| &signal[(start.max(0) as usize).min(signal.len())..];
    let (samples, reference) = (from(samples, delay), from(reference, -delay));
    let length = samples.len().min(reference.len());
    (&samples[..length], &reference[..length])
}

/// The delay within half a `block` of `guess`, and the height of its peak.
fn exact_delay(samples: &[f32], reference: &[f32], guess: isize, block: usize) -> Option<(isize, f32)> {
    let (samples, reference) = overlap(samples, reference, guess);
    let (gain, reference_gain) = (unit_gain(samples), unit_gain(reference));
    let mut own = Spectrum::new(hanning(block.min(samples.len())), 2 * block);
    let mut other = own.clone();
    let mut cross = vec![Complex32::ZERO; block + 1];
    // The blocks lie wholly inside: an edge that both signals share would pass for a common sound.
    let starts = (0..=samples.len().saturating_sub(block)).step_by(block / 2);
    let mut starts: Vec<_> =
        starts.map(|start| (start, &reference[start..reference.len().min(start + block)])).collect();
    starts.retain(|(_, part)| dot(part, part) * f64::from(reference_gain).powi(2) > 0.1 * part.len() as f64);
    for &(start, part) in starts.iter().step_by(starts.len().div_ceil(MOST_BLOCKS).max(1)) {
        let cells = own.of(&samples[start..], gain).iter().zip(other.of(part, reference_gain));
        cross.iter_mut().zip(cells).for_each(|(sum, (own, other))| *sum += own * other.conj());
    }
    let size = |cell: &Complex32| cell.norm_sqr().sqrt();
    let floor = 1e-4 * mean(cross.iter().map(size)).filter(|&mean| mean > 0.0)? as f32;
    cross.iter_mut().for_each(|cell| *cell /= size(cell) + floor);
    (cross[0], cross[block]) = (Complex32::ZERO, Complex32::ZERO);
    let mut correlation = vec![0.0f32; 2 * block];
    RealFftPlanner::new().plan_fft_inverse(2 * block).process(&mut cross, &mut correlation).ok()?;

    let height = |lag: isize| correlation[lag.rem_euclid(2 * block as isize) as usize].abs();
    let reach = (block.min(samples.len()) / 2) as isize;
    let best = (-reach..=reach).max_by(|&a, &b| height(a).total_cmp(&height(b)))?;
    let typical = mean((best - reach / 4..=best + reach / 4).map(height))? as f32;
    let aligned = guess == 0 && height(0) >= height(-1).max(height(1)).max(0.4 * height(best));
    (height(best) > SIGNIFICANT * typical).then_some((if aligned { 0 } else { guess + best }, height(best)))
}
