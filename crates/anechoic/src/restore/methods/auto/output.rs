//! From the network's two gains to the output: the user's caps, the voice's loudness and the band above 8 kHz.

use rayon::prelude::*;

use super::scene::{Scene, smoothed};
use crate::network::{BINS, Prediction};
use crate::restore::methods::learned::upper_gain;
use crate::signal::{Complex32, Spectrogram};

/// Bins below 100 Hz add little to loudness.
const FIRST_LOUD_BIN: usize = 3;
/// The voice is turned up by at most this much to make up for the room: 12 dB.
const LARGEST_LIFT: f32 = 4.0;
/// The lift is averaged twice over this many frames each way, which reaches 4 s.
const LIFT_REACH: usize = 120;

/// The shares of the reverberation's and the noise's amplitude that stay.
#[derive(Clone, Copy)]
pub(super) struct Mix {
    pub reverb_kept: f32,
    pub noise_kept: f32,
}

impl Mix {
    /// The voice with the room that stays.
    fn voice(self, dry: Complex32, wet: Complex32) -> Complex32 {
        dry + (wet - dry) * self.reverb_kept
    }

    /// For each frame, the gain that gives the voice the loudness it had with its room. It changes only over seconds.
    pub fn loudness(
        self,
        heard: &Spectrogram,
        filtered: &Spectrogram,
        prediction: &Prediction,
        scene: &Scene,
    ) -> Vec<f32> {
        let energies = |frame: usize| {
            let (mut before, mut after) = (0.0, 0.0);
            for channel in 0..heard.channels() {
                let cells = heard.row(channel, frame).iter().zip(filtered.row(channel, frame));
                let gains = prediction.wet.row(frame).iter().zip(prediction.dry.row(frame));
                for ((heard, filtered), (wet, dry)) in cells.zip(gains).skip(FIRST_LOUD_BIN) {
                    before += (heard * wet).norm_sqr();
                    after += self.voice(filtered * dry, heard * wet).norm_sqr();
                }
            }
            (before, after)
        };
        let (before, after): (Vec<f32>, Vec<f32>) =
            (0..heard.frames()).into_par_iter().with_min_len(64).map(energies).unzip();
        // Each stretch of speech counts alike, however soft.
        let level = smoothed(&before, 40);
        let weights: Vec<_> =
            smoothed(&scene.speech(), 20).iter().zip(level).map(|(speech, level)| speech / (level + 1e-20)).collect();
        let [before, after] = [before, after].map(|energies| {
            let weighted: Vec<_> = energies.iter().zip(&weights).map(|(energy, weight)| energy * weight).collect();
            smoothed(&smoothed(&weighted, LIFT_REACH), LIFT_REACH)
        });
        before
            .iter()
            .zip(after)
            .map(|(before, after)| ((before + 1e-3) / (after + 1e-3)).sqrt().clamp(1.0, LARGEST_LIFT))
            .collect()
    }

    /// Replaces the full-band `heard` spectra with what must be added to them.
    pub fn change(
        self,
        heard: &mut Spectrogram,
        filtered: &Spectrogram,
        prediction: &Prediction,
        loudness: &[f32],
        untouched: &[f32],
    ) {
        let (frames, bins) = (heard.frames(), heard.bins());
        heard.cells_mut().par_chunks_exact_mut(bins).enumerate().with_min_len(64).for_each(|(index, row)| {
            let (channel, frame) = (index / frames, index % frames);
            let (dry, wet) = (prediction.dry.row(frame), prediction.wet.row(frame));
            let (lift, share) = (loudness[frame], 1.0 - untouched[frame]);
            let change = |heard: Complex32, dry: Complex32, wet: f32| {
                let noise = (self.noise_kept - wet).max(0.0);
                (self.voice(dry, heard * wet) * lift + heard * (noise - 1.0)) * share
            };
            let (seen, above) = row.split_at_mut(bins.min(BINS));
            for ((cell, filtered), (dry, wet)) in
                seen.iter_mut().zip(filtered.row(channel, frame)).zip(dry.iter().zip(wet))
            {
                *cell = change(*cell, filtered * dry, *wet);
            }
            if !above.is_empty() {
                let [dry, wet] = [dry, wet].map(|gains| upper_gain(gains, filtered, frame));
                let gain = change(1.0.into(), dry.into(), wet).re;
                above.iter_mut().for_each(|cell| *cell *= gain);
            }
        });
    }
}
