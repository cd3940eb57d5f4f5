//! What a block holds, going by the network's flags, and so what it needs. Spans are in frames of 16 ms.

use crate::network::{Flags, Prediction};
use crate::restore::methods::mix::ramp;
use crate::signal::Spectrogram;

/// Frames that must clearly be speech before a block counts as having any.
const LEAST_SPEECH: usize = 12;
/// Music is let in and out over about twice this span.
const MUSIC_FADE: usize = 12;

pub(super) struct Scene {
    flags: Vec<Flags>,
    /// The share of the power above 60 Hz that the network would remove.
    removed: f32,
}

/// The mean of those `values` that lie within `reach` of each.
pub(super) fn smoothed(values: &[f32], reach: usize) -> Vec<f32> {
    let mean = |index: usize| {
        let around = &values[index.saturating_sub(reach)..values.len().min(index + reach + 1)];
        around.iter().sum::<f32>() / around.len() as f32
    };
    (0..values.len()).map(mean).collect()
}

impl Scene {
    pub fn new(heard: &Spectrogram, prediction: &Prediction) -> Self {
        let (mut removed, mut all) = (0.0, 1e-20);
        for (powers, gains) in heard.power().rows().zip(prediction.dry.rows()) {
            let cells = || powers.iter().zip(gains).skip(2);
            removed += cells().map(|(power, gain)| power * (1.0 - gain).powi(2)).sum::<f32>();
            all += cells().map(|(power, _)| power).sum::<f32>();
        }
        Self { flags: prediction.flags.clone(), removed: removed / all }
    }

    fn each(&self, value: impl Fn(&Flags) -> f32) -> Vec<f32> {
        self.flags.iter().map(value).collect()
    }

    /// For each frame, the probability that someone talks.
    pub fn speech(&self) -> Vec<f32> {
        self.each(|flags| flags.speech)
    }

    pub fn has_speech(&self) -> bool {
        self.flags.iter().filter(|flags| flags.speech > 0.8).count() >= LEAST_SPEECH
    }

    fn reverberant_share(&self) -> f32 {
        self.each(|flags| flags.speech * flags.room).iter().sum::<f32>() / self.speech().iter().sum::<f32>().max(1e-9)
    }

    /// Whether WPE pays. On dry speech it only does harm.
    pub fn is_reverberant(&self) -> bool {
        self.has_speech() && self.reverberant_share() > 0.25
    }

    /// Whether there is surely no room, so that all that is not the direct sound is noise.
    pub fn is_dry(&self) -> bool {
        self.reverberant_share() < 0.1
    }

    /// For each frame, the share of the input that passes as it is: all of clean speech, and of music that plays alone.
    pub fn untouched(&self) -> Vec<f32> {
        let alone = smoothed(&self.speech(), 20).into_iter().map(|speech| speech < 0.5);
        let music = smoothed(&self.each(|flags| flags.music), 60).into_iter().map(|music| music > 0.4);
        let interludes: Vec<_> = music.zip(alone).map(|(music, alone)| f32::from(music && alone)).collect();
        // With under -22 dB to remove, a wrong edit costs more than a missed one, so less evidence is asked for.
        let (doubtful, sure) = if self.removed < 0.006 { (0.02, 0.08) } else { (0.2, 0.4) };
        let clean = smoothed(&self.each(|flags| flags.clean), 90).into_iter().map(|clean| ramp(clean, doubtful, sure));
        smoothed(&interludes, MUSIC_FADE).into_iter().zip(clean).map(|(music, clean)| music.max(clean)).collect()
    }
}
