//! How loud the last few seconds were, in their loud and their quiet frames.

use std::ops::Range;

/// About four seconds.
const FRAMES: usize = 256;
/// The bands from about 250 Hz to 3.2 kHz, which even a telephone carries.
const CORE: Range<usize> = 4..27;
/// The speech is taken to lie at most 6 dB under the loudest frame, and at least 9 dB over the quiet ones.
const UNDER_PEAK: f32 = 0.7;
const OVER_QUIET: f32 = 1.0;

/// The mean of log-magnitudes over the core of the lowest `bands` bands.
pub(super) fn level(logs: &[f32], bands: usize) -> f32 {
    mean(&logs[CORE.start..CORE.end.min(bands)])
}

/// The [`level`] of each recent frame.
#[derive(Clone, Debug)]
pub(super) struct RecentLevels {
    ring: [f32; FRAMES],
    heard: usize,
}

impl RecentLevels {
    pub const NONE: Self = Self { ring: [0.0; FRAMES], heard: 0 };

    pub fn push(&mut self, level: f32) {
        self.ring[self.heard % FRAMES] = level;
        // Once the ring is full, the count only marks a place in it.
        self.heard = if self.heard + 1 < 2 * FRAMES { self.heard + 1 } else { FRAMES };
    }

    /// The level of the quietest fifth of the frames, and that which the loudest fifth of the speech should have.
    pub fn extremes(&self) -> [f32; 2] {
        let (mut ring, count) = (self.ring, self.heard.clamp(1, FRAMES));
        let (levels, fifth) = (&mut ring[..count], count.div_ceil(5));
        levels.select_nth_unstable_by(fifth - 1, f32::total_cmp);
        let quiet = mean(&levels[..fifth]);
        levels.select_nth_unstable_by(count - fifth, f32::total_cmp);
        let loudest = &levels[count - fifth..];
        let peak = loudest.iter().copied().fold(f32::MIN, f32::max);
        [quiet, mean(loudest).max(peak - UNDER_PEAK).max(quiet + OVER_QUIET)]
    }
}

pub(super) fn mean(values: &[f32]) -> f32 {
    values.iter().sum::<f32>() / values.len() as f32
}
