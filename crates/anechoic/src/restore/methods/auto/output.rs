//! The last step: a block's gains, mixed as the caps ask and at the voice's loudness.

use rayon::prelude::*;

use super::scene::{Scene, smoothed};
use crate::network::Prediction;
use crate::restore::method::Kept;
use crate::restore::methods::mix::{Mix, lift};
use crate::signal::Spectrogram;

/// The lift is averaged twice over this many frames each way, which reaches 4 s.
const LIFT_REACH: usize = 120;

pub(super) struct Output<'a> {
    pub kept: Kept,
    pub filtered: &'a Spectrogram,
    pub prediction: &'a Prediction,
}

impl Output<'_> {
    fn mix(&self, frame: usize) -> Mix<'_> {
        let Self { kept, filtered, prediction } = *self;
        Mix { kept, filtered, frame, dry: prediction.dry.row(frame), wet: prediction.wet.row(frame) }
    }

    /// For each frame, the gain that gives the voice the loudness it had with its room. It changes only over seconds.
    pub fn loudness(&self, heard: &Spectrogram, scene: &Scene) -> Vec<f32> {
        let frames = (0..heard.frames()).into_par_iter().with_min_len(64);
        let (before, after): (Vec<f32>, Vec<f32>) = frames.map(|frame| self.mix(frame).energies(heard)).unzip();
        // Each stretch of speech counts alike, however soft.
        let level = smoothed(&before, 40);
        let weights: Vec<_> =
            smoothed(&scene.speech(), 20).iter().zip(level).map(|(speech, level)| speech / (level + 1e-20)).collect();
        let [before, after] = [before, after].map(|energies| {
            let weighted: Vec<_> = energies.iter().zip(&weights).map(|(energy, weight)| energy * weight).collect();
            smoothed(&smoothed(&weighted, LIFT_REACH), LIFT_REACH)
        });
        before.into_iter().zip(after).map(|(before, after)| lift(before, after)).collect()
    }

    /// Replaces the full-band `heard` spectra with what must be added to them.
    pub fn change(&self, heard: &mut Spectrogram, loudness: &[f32], untouched: &[f32]) {
        let (frames, bins) = (heard.frames(), heard.bins());
        heard.cells_mut().par_chunks_exact_mut(bins).enumerate().with_min_len(64).for_each(|(index, row)| {
            let (channel, frame) = (index / frames, index % frames);
            let share = 1.0 - untouched[frame];
            self.mix(frame).change(channel, row, loudness[frame], |cell, change| *cell = change * share);
        });
    }
}
