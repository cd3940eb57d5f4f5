//! From the network's two gains to a frame of output: the user's caps, the voice's loudness and the band above 8 kHz.

use super::learned::upper_gain;
use crate::network::BINS;
use crate::restore::method::Kept;
use crate::signal::{Complex32, Spectrogram};

/// Bins below 100 Hz add little to loudness.
const FIRST_LOUD_BIN: usize = 3;
/// The voice is turned up by at most this much to make up for the room: 12 dB.
const LARGEST_LIFT: f32 = 4.0;

/// 0 up to `low`, rising to 1 at `high`.
pub(super) fn ramp(value: f32, low: f32, high: f32) -> f32 {
    ((value - low) / (high - low)).clamp(0.0, 1.0)
}

/// The gain that gives a voice its loudness back, from its weighted mean energy `before` and `after`, of about 1.
pub(super) fn lift(before: f32, after: f32) -> f32 {
    ((before + 1e-3) / (after + 1e-3)).sqrt().clamp(1.0, LARGEST_LIFT)
}

/// One frame of the linear stage's output, with the network's gains for it.
pub(super) struct Mix<'a> {
    pub kept: Kept,
    pub filtered: &'a Spectrogram,
    pub frame: usize,
    pub dry: &'a [f32],
    pub wet: &'a [f32],
}

impl Mix<'_> {
    /// The voice with the room that stays.
    fn voice(&self, dry: Complex32, wet: Complex32) -> Complex32 {
        dry + (wet - dry) * self.kept.reverb
    }

    /// The voice's energy with all of its room, and with what stays of it.
    pub fn energies(&self, heard: &Spectrogram) -> (f32, f32) {
        let (mut before, mut after) = (0.0, 0.0);
        for channel in 0..self.filtered.channels() {
            let cells = heard.row(channel, self.frame).iter().zip(self.filtered.row(channel, self.frame));
            for ((heard, filtered), (wet, dry)) in cells.zip(self.wet.iter().zip(self.dry)).skip(FIRST_LOUD_BIN) {
                before += (heard * wet).norm_sqr();
                after += self.voice(filtered * dry, heard * wet).norm_sqr();
            }
        }
        (before, after)
    }

    /// Hands `apply` each of one `channel`'s full-band `heard` cells, with what must be added to it.
    pub fn change(
        &self,
        channel: usize,
        heard: &mut [Complex32],
        lift: f32,
        apply: impl Fn(&mut Complex32, Complex32),
    ) {
        let change = |heard: Complex32, dry: Complex32, wet: f32| {
            let noise = (self.kept.noise - wet).max(0.0);
            self.voice(dry, heard * wet) * lift + heard * (noise - 1.0)
        };
        let (seen, above) = heard.split_at_mut(heard.len().min(BINS));
        let cells = seen.iter_mut().zip(self.filtered.row(channel, self.frame));
        for ((cell, filtered), (dry, wet)) in cells.zip(self.dry.iter().zip(self.wet)) {
            apply(cell, change(*cell, filtered * dry, *wet));
        }
        if !above.is_empty() {
            let [dry, wet] = [self.dry, self.wet].map(|gains| upper_gain(gains, self.filtered, self.frame));
            let gain = change(1.0.into(), dry.into(), wet).re;
            above.iter_mut().for_each(|cell| apply(cell, *cell * gain));
        }
    }
}
