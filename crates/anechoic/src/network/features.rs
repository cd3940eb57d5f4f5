//! What the network is shown of each cell. Nothing here depends on the level of the audio.

use std::ops::Range;

use rayon::prelude::*;

use super::{BINS, FRAMES_A_TASK};
use crate::signal::math::{exp, ln};
use crate::signal::simd::autovectorise;
use crate::signal::{Complex32, Spectrogram};

pub(super) const FEATURES: usize = 10;
/// Magnitudes are raised to this power, in the features and in the gains.
pub(super) const COMPRESSION: f32 = 0.3;
/// Added to compressed, levelled magnitudes before a logarithm.
const FLOOR: f32 = 0.05;
const TINY: f32 = 1e-30;

type Row<T = f32> = [T; BINS];

#[inline(always)]
fn compressed(power: f32) -> f32 {
    if power > TINY { exp(ln(power) * (COMPRESSION / 2.0)) } else { 0.0 }
}

/// The first channel's lowest bins, with zeros for those that a low rate lacks.
#[inline(always)]
fn cells(spectra: &Spectrogram, frame: usize) -> Row<Complex32> {
    let (mut cells, bins) = ([Complex32::ZERO; BINS], spectra.bins().min(BINS));
    cells[..bins].copy_from_slice(&spectra.row(0, frame)[..bins]);
    cells
}

/// What other frames need to know of a frame of the filtered spectra.
#[derive(Clone)]
struct Frame {
    power: Row,
    /// Compressed magnitudes, over their mean in the frames around.
    size: Row,
    log_size: Row,
    /// What the compressed magnitudes were multiplied by.
    scale: f32,
}

pub(super) struct Features<'a> {
    heard: &'a Spectrogram,
    filtered: &'a Spectrogram,
    frames: Vec<Frame>,
    past: usize,
    future: usize,
}

impl<'a> Features<'a> {
    /// Each frame's level and mean spectrum are taken over `past` frames before it and `future` after.
    pub fn new(heard: &'a Spectrogram, filtered: &'a Spectrogram, past: usize, future: usize) -> Self {
        let unlevelled = |index: usize| {
            let mut frame = Frame { power: [0.0; BINS], size: [0.0; BINS], log_size: [0.0; BINS], scale: 1.0 };
            autovectorise(
                #[inline(always)]
                || {
                    for (bin, cell) in cells(filtered, index).iter().enumerate() {
                        frame.power[bin] = cell.norm_sqr();
                        frame.size[bin] = compressed(cell.norm_sqr());
                    }
                },
            );
            let level = frame.size.iter().sum::<f32>() / BINS as f32;
            (frame, level)
        };
        let (mut frames, levels): (Vec<_>, Vec<_>) = (0..filtered.frames()).into_par_iter().map(unlevelled).unzip();
        frames.par_iter_mut().enumerate().with_min_len(FRAMES_A_TASK).for_each(|(index, frame)| {
            let around = &levels[index.saturating_sub(past)..levels.len().min(index + future + 1)];
            frame.scale = 1.0 / (around.iter().sum::<f32>() / around.len() as f32 + 1e-12);
            autovectorise(
                #[inline(always)]
                || {
                    for bin in 0..BINS {
                        frame.size[bin] *= frame.scale;
                        frame.log_size[bin] = ln(frame.size[bin] + FLOOR);
                    }
                },
            );
        });
        Self { heard, filtered, frames, past, future }
    }

    pub fn frames(&self) -> usize {
        self.frames.len()
    }

    /// Hands `take` the features of each of `frames`, as `[bin][feature]`, with the frame's place among them.
    pub fn each_frame(&self, frames: Range<usize>, mut take: impl FnMut(usize, &[f32])) {
        let mut features = [[0.0; FEATURES]; BINS];
        for (place, index) in frames.enumerate() {
            let planes = autovectorise(
                #[inline(always)]
                || self.planes(index),
            );
            for (bin, features) in features.iter_mut().enumerate() {
                *features = std::array::from_fn(|feature| planes[feature][bin]);
            }
            take(place, features.as_flattened());
        }
    }

    #[inline(always)]
    fn mean(&self, frames: Range<usize>, row: impl Fn(&Frame) -> &Row) -> Row {
        let frames = &self.frames[frames.start..frames.end.min(self.frames.len())];
        let (mut mean, share) = ([0.0; BINS], 1.0 / frames.len().max(1) as f32);
        for frame in frames {
            for (mean, value) in mean.iter_mut().zip(row(frame)) {
                *mean += share * value;
            }
        }
        mean
    }

    /// A frame's cells with their phase alone, which counts for less in weak cells.
    #[inline(always)]
    fn phases(&self, index: usize) -> Row<Complex32> {
        let (mut cells, frame) = (cells(self.filtered, index), &self.frames[index]);
        for (bin, cell) in cells.iter_mut().enumerate() {
            *cell *= (frame.size[bin].min(1.0) / (frame.power[bin] + TINY)).sqrt();
        }
        cells
    }

    #[inline(always)]
    fn planes(&self, index: usize) -> [Row; FEATURES] {
        let Frame { size, log_size, scale, .. } = &self.frames[index];
        let usual = self.mean(index.saturating_sub(self.past)..index + self.future + 1, |frame| &frame.log_size);
        let history = self.mean(index.saturating_sub(9)..index.saturating_sub(1), |frame| &frame.power);
        let (heard, filtered, phases) = (cells(self.heard, index), cells(self.filtered, index), self.phases(index));
        let earlier = if index > 0 { self.phases(index - 1) } else { [Complex32::ZERO; BINS] };
        let mut below = [Complex32::ZERO; BINS];
        below[1..].copy_from_slice(&phases[..BINS - 1]);

        let mut planes = [[0.0; BINS]; FEATURES];
        for bin in 0..BINS {
            // A steady tone at a bin's centre turns by half a circle times the bin's number in each hop.
            let advance = phases[bin] * earlier[bin].conj() * if bin % 2 == 0 { 1.0 } else { -1.0 };
            let delay = phases[bin] * below[bin].conj();
            let removed = compressed((heard[bin] - filtered[bin]).norm_sqr()) * scale;
            planes[0][bin] = size[bin] - 1.0;
            planes[1][bin] = 1.5 * log_size[bin];
            planes[2][bin] = 3.0 * (log_size[bin] - usual[bin]);
            planes[3][bin] = 2.0 * (log_size[bin] - ln(compressed(history[bin]) * scale + FLOOR));
            planes[4][bin] = advance.re;
            planes[5][bin] = advance.im;
            planes[6][bin] = delay.re;
            planes[7][bin] = delay.im;
            planes[8][bin] = 4.0 * (ln(compressed(heard[bin].norm_sqr()) * scale + FLOOR) - log_size[bin]);
            planes[9][bin] = 2.0 * removed / (removed + size[bin] + FLOOR);
        }
        planes
    }
}
