//! What a stream has held of late, going by the network's flags, and so what it needs. Spans are in frames of 16 ms.

use crate::network::Flags;
use crate::restore::methods::mix::{lift, ramp};

/// Music is let in and out over this span.
const MUSIC_FADE: f32 = 12.0;
/// Music plays alone once nobody has talked for this long.
const PAUSE: f32 = 90.0;
/// The voice's level falls by 5 dB a second.
const LEVEL_FALL: f32 = 0.982;
/// The lift follows this much speech.
const LIFT_SPAN: f32 = 300.0;

/// A weighted mean that forgets, and has no bias toward its start.
#[derive(Default)]
struct Recent {
    mean: f32,
    weight: f32,
}

impl Recent {
    /// Only what has weight makes it forget: after a total of `span`, older values count for a third.
    fn add(&mut self, value: f32, weight: f32, span: f32) {
        self.weight = (self.weight + weight).min(span);
        self.mean += weight / (self.weight + 1e-6) * (value + 1e-25 - self.mean);
    }
}

#[derive(Default)]
pub(super) struct Scene {
    clean: Recent,
    room: Recent,
    music: Recent,
    /// Frames until the last speech is a whole `PAUSE` ago.
    talking: f32,
    /// The share of the input that passes as music.
    interlude: f32,
    /// The voice's peak energy, falling slowly.
    level: f32,
    /// The voice's energy over its level, with all of its room and with what stays.
    before: Recent,
    after: Recent,
}

impl Scene {
    pub fn update(&mut self, flags: Flags, (before, after): (f32, f32)) {
        self.clean.add(flags.clean, 1.0, 60.0);
        self.room.add(flags.room, flags.speech, 60.0);
        self.music.add(flags.music, 1.0, 30.0);
        self.talking = if flags.speech > 0.6 { PAUSE } else { (self.talking - 1.0).max(0.0) };
        let plays = self.music.mean > 0.5 && self.talking == 0.0;
        self.interlude = (self.interlude + if plays { 1.0 } else { -1.0 } / MUSIC_FADE).clamp(0.0, 1.0);
        // Each stretch of speech counts alike, however soft.
        self.level = (self.level * LEVEL_FALL).max(before).max(1e-20);
        self.before.add(before / self.level, flags.speech, LIFT_SPAN);
        self.after.add((after / self.level).min(1.0), flags.speech, LIFT_SPAN);
    }

    /// How far WPE pays, from 0 to 1. On dry speech it only does harm.
    pub fn reverberant(&self) -> f32 {
        ramp(self.room.mean, 0.45, 0.7)
    }

    /// Whether there is surely no room, so that all that is not the direct sound is noise.
    pub fn is_dry(&self) -> bool {
        self.room.mean < 0.1
    }

    /// The gain that gives the voice the loudness it had with its room.
    pub fn lift(&self) -> f32 {
        lift(self.before.mean, self.after.mean)
    }

    /// The share of the input that passes as it is: all of clean speech, and of music that plays alone.
    pub fn untouched(&self) -> f32 {
        ramp(self.clean.mean, 0.1, 0.3).max(self.interlude)
    }
}
