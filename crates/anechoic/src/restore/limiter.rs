//! Keeps restored audio from clipping where the input did not.

/// Restored samples stay below this, unless the input's own were higher.
const CEILING: f64 = 0.985;
/// The time that the gain would take to return from 0 to 1, in seconds.
pub(super) const RELEASE: f32 = 0.05;

/// The limit for audio of this `peak`, which will be multiplied by at most `gain`.
pub(super) fn ceiling(peak: f64, gain: f64) -> f64 {
    // Floating-point audio may lie above full scale; it then keeps to its own peak.
    if peak * gain > 1.0 { peak } else { CEILING / gain }
}

/// Limits one stretch of audio after another.
pub(super) struct Limiter {
    gains: Vec<f32>,
    /// The gain at the end of the last stretch.
    last: f32,
    /// The most that the gain changes from one sample to the next.
    fall: f32,
    rise: f32,
}

impl Limiter {
    /// For stretches of `frames` frames. The gain could fall from 1 to 0 in `attack` seconds.
    pub fn new(frames: usize, rate: u32, attack: f32) -> Self {
        let [fall, rise] = [attack, RELEASE].map(|seconds| 1.0 / (seconds * rate as f32));
        Self { gains: vec![0.0; frames], last: 1.0, fall, rise }
    }

    pub fn reset(&mut self) {
        self.last = 1.0;
    }

    /// Turns `restored` down, in all channels alike, around each sample that passes both `ceiling` and the same sample
    /// of `heard`. Audio that stays below the ceiling is not touched.
    pub fn limit(&mut self, restored: &mut [Vec<f32>], heard: &[Vec<f32>], ceiling: f32) {
        let too_loud =
            |channel: &Vec<f32>| channel.iter().fold(false, |found, sample| found | (sample.abs() > ceiling));
        if self.last == 1.0 && !restored.iter().any(too_loud) {
            return;
        }
        self.gains.fill(1.0);
        for (restored, heard) in restored.iter().zip(heard) {
            for ((gain, restored), heard) in self.gains.iter_mut().zip(restored).zip(heard) {
                *gain = gain.min(ceiling.max(heard.abs()) / restored.abs());
            }
        }
        let ramp = |slope: f32| {
            move |last: f32, gain: &mut f32| {
                *gain = gain.min(last + slope);
                *gain
            }
        };
        self.last = self.gains.iter_mut().fold(self.last, ramp(self.rise));
        self.gains.iter_mut().rev().fold(1.0, ramp(self.fall));
        for channel in restored {
            channel.iter_mut().zip(&self.gains).for_each(|(sample, gain)| *sample *= gain);
        }
    }
}
