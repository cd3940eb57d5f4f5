//! Keeps restored audio from clipping where the input did not.

use crate::Audio;

/// The time that the gain would take to go from 1 to 0, in seconds.
const RAMP: f32 = 0.05;

/// Turns `restored` down, in all channels alike, around each sample that passes both `ceiling` and the same sample of
/// `heard`. Audio that stays below the ceiling is not touched.
pub(super) fn limit(restored: &mut Audio, heard: &Audio, ceiling: f32) {
    let too_loud = |channel: &Vec<f32>| channel.iter().fold(false, |found, sample| found | (sample.abs() > ceiling));
    if !restored.channels().iter().any(too_loud) {
        return;
    }
    let mut gains = vec![1f32; restored.frames()];
    for (restored, heard) in restored.channels().iter().zip(heard.channels()) {
        for ((gain, restored), heard) in gains.iter_mut().zip(restored).zip(heard) {
            *gain = gain.min(ceiling.max(heard.abs()) / restored.abs());
        }
    }
    let slope = 1.0 / (RAMP * restored.rate() as f32);
    let ramp = |last: f32, gain: &mut f32| {
        *gain = gain.min(last + slope);
        *gain
    };
    gains.iter_mut().fold(1.0, ramp);
    gains.iter_mut().rev().fold(1.0, ramp);
    for channel in restored.channels_mut() {
        channel.iter_mut().zip(&gains).for_each(|(sample, gain)| *sample *= gain);
    }
}
