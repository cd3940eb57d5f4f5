//! Which frames hold speech, going by their power.

/// Speech is at least this many times the power of the pauses: 4 dB.
const OVER_PAUSES: f32 = 2.5;
/// Speech is at least this share of the power of the loud frames: -30 dB.
const UNDER_LOUD: f32 = 1e-3;

/// The value under which this `share` of the positive `values` lies, or 0 if there are none.
pub(crate) fn quantile(values: &[f32], share: f64) -> f32 {
    let mut positive: Vec<_> = values.iter().copied().filter(|&value| value > 0.0).collect();
    match positive.len() {
        0 => 0.0,
        count => *positive.select_nth_unstable_by((share * (count - 1) as f64) as usize, f32::total_cmp).1,
    }
}

/// Each value averaged with two neighbours on either side.
pub(crate) fn smoothed(values: &[f32]) -> Vec<f32> {
    let mean = |near: &[f32]| near.iter().sum::<f32>() / near.len() as f32;
    (0..values.len()).map(|index| mean(&values[index.saturating_sub(2)..(index + 3).min(values.len())])).collect()
}

/// Marks the frames whose `powers` stand out from the pauses and are near the loudest. Steady sound has none.
pub(crate) fn speech_frames(powers: &[f32]) -> Vec<bool> {
    let mut levels = smoothed(powers);
    levels.iter_mut().zip(powers).filter(|(_, power)| **power <= 0.0).for_each(|(level, _)| *level = 0.0);
    let threshold = (OVER_PAUSES * quantile(&levels, 0.05)).max(UNDER_LOUD * quantile(&levels, 0.98));
    levels.iter().map(|&level| level > threshold).collect()
}
