//! What the network is shown of each cell. Nothing here depends on the level of the audio.

use std::collections::VecDeque;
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
/// A bin's recent past starts this many frames ago.
const HISTORY: usize = 9;

type Row<T = f32> = [T; BINS];

#[inline(always)]
fn compressed(power: f32) -> f32 {
    if power > TINY { exp(ln(power) * (COMPRESSION / 2.0)) } else { 0.0 }
}

/// The lowest bins of a frame, with zeros for those that a low rate lacks.
#[inline(always)]
fn lowest(frame: &[Complex32]) -> Row<Complex32> {
    let (mut cells, bins) = ([Complex32::ZERO; BINS], frame.len().min(BINS));
    cells[..bins].copy_from_slice(&frame[..bins]);
    cells
}

/// The features of one frame, as `[bin][feature]`.
pub(super) type Cells = Row<[f32; FEATURES]>;

/// What other frames need to know of a frame of the filtered spectra.
#[derive(Clone)]
struct Frame {
    power: Row,
    /// Compressed magnitudes, over their mean in the frames around.
    size: Row,
    log_size: Row,
    /// The mean of the compressed magnitudes, and what they were multiplied by.
    level: f32,
    scale: f32,
}

impl Frame {
    fn unlevelled(filtered: &[Complex32]) -> Self {
        let (mut power, mut size) = ([0.0; BINS], [0.0; BINS]);
        autovectorise(
            #[inline(always)]
            || {
                for (bin, cell) in lowest(filtered).iter().enumerate() {
                    power[bin] = cell.norm_sqr();
                    size[bin] = compressed(cell.norm_sqr());
                }
            },
        );
        Self { power, size, log_size: [0.0; BINS], level: size.iter().sum::<f32>() / BINS as f32, scale: 1.0 }
    }

    /// Divides by the mean level of the frames around.
    fn level_by(&mut self, mean_level: f32) {
        self.scale = 1.0 / (mean_level + 1e-12);
        autovectorise(
            #[inline(always)]
            || {
                for bin in 0..BINS {
                    self.size[bin] *= self.scale;
                    self.log_size[bin] = ln(self.size[bin] + FLOOR);
                }
            },
        );
    }

    /// The frame's `filtered` cells with their phase alone, which counts for less in weak cells.
    #[inline(always)]
    fn phases(&self, filtered: &[Complex32]) -> Row<Complex32> {
        let mut cells = lowest(filtered);
        for (bin, cell) in cells.iter_mut().enumerate() {
            *cell *= (self.size[bin].min(1.0) / (self.power[bin] + TINY)).sqrt();
        }
        cells
    }
}

/// The frames before and after each frame over which its level and mean spectrum are taken.
#[derive(Clone, Copy)]
pub(super) struct Reach {
    pub past: usize,
    pub future: usize,
}

impl Reach {
    fn around(self, index: usize, frames: usize) -> Range<usize> {
        index.saturating_sub(self.past)..frames.min(index + self.future + 1)
    }
}

#[inline(always)]
fn mean<'a>(rows: impl ExactSizeIterator<Item = &'a Row>) -> Row {
    let (mut mean, share) = ([0.0; BINS], 1.0 / rows.len().max(1) as f32);
    for row in rows {
        for (mean, value) in mean.iter_mut().zip(row) {
            *mean += share * value;
        }
    }
    mean
}

/// The features of the frame `index`, from its own cells and the filtered ones of the frame before, if there is one.
fn cells(frames: &VecDeque<Frame>, index: usize, reach: Reach, [heard, filtered, before]: [&[Complex32]; 3]) -> Cells {
    let mut planes = [[0.0; BINS]; FEATURES];
    autovectorise(
        #[inline(always)]
        || {
            let frame @ Frame { size, log_size, scale, .. } = &frames[index];
            let usual = mean(frames.range(reach.around(index, frames.len())).map(|frame| &frame.log_size));
            let recent = frames.range(index.saturating_sub(HISTORY)..index.saturating_sub(1));
            let history = mean(recent.map(|frame| &frame.power));
            let (phases, earlier) = (frame.phases(filtered), frames[index.saturating_sub(1)].phases(before));
            let (heard, filtered, mut below) = (lowest(heard), lowest(filtered), [Complex32::ZERO; BINS]);
            below[1..].copy_from_slice(&phases[..BINS - 1]);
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
        },
    );
    std::array::from_fn(|bin| std::array::from_fn(|feature| planes[feature][bin]))
}

/// The features of the first channel of a recording.
pub(super) struct Features<'a> {
    heard: &'a Spectrogram,
    filtered: &'a Spectrogram,
    frames: VecDeque<Frame>,
    reach: Reach,
}

impl<'a> Features<'a> {
    pub fn new(heard: &'a Spectrogram, filtered: &'a Spectrogram, reach: Reach) -> Self {
        let indices = (0..filtered.frames()).into_par_iter();
        let mut frames: Vec<_> = indices.map(|index| Frame::unlevelled(filtered.row(0, index))).collect();
        let levels: Vec<_> = frames.iter().map(|frame| frame.level).collect();
        frames.par_iter_mut().enumerate().with_min_len(FRAMES_A_TASK).for_each(|(index, frame)| {
            let around = &levels[reach.around(index, levels.len())];
            frame.level_by(around.iter().sum::<f32>() / around.len() as f32);
        });
        Self { heard, filtered, frames: frames.into(), reach }
    }

    pub fn of_frame(&self, index: usize) -> Cells {
        let before = index.checked_sub(1).map_or(&[][..], |before| self.filtered.row(0, before));
        cells(&self.frames, index, self.reach, [self.heard.row(0, index), self.filtered.row(0, index), before])
    }
}

/// The features of a stream, for a [`Reach`] without a future.
pub(super) struct StreamFeatures {
    frames: VecDeque<Frame>,
    before: Row<Complex32>,
    reach: Reach,
}

impl StreamFeatures {
    pub fn new(reach: Reach) -> Self {
        Self { frames: VecDeque::with_capacity(reach.past.max(HISTORY) + 1), before: [Complex32::ZERO; BINS], reach }
    }

    pub fn clear(&mut self) {
        self.frames.clear();
        self.before.fill(Complex32::ZERO);
    }

    pub fn next(&mut self, heard: &[Complex32], filtered: &[Complex32]) -> Cells {
        if self.frames.len() > self.reach.past.max(HISTORY) {
            self.frames.pop_front();
        }
        let index = self.frames.len();
        self.frames.push_back(Frame::unlevelled(filtered));
        let around = self.reach.around(index, index + 1);
        let mean_level = self.frames.range(around.clone()).map(|frame| frame.level).sum::<f32>() / around.len() as f32;
        self.frames[index].level_by(mean_level);
        let before = std::mem::replace(&mut self.before, lowest(filtered));
        cells(&self.frames, index, self.reach, [heard, filtered, &before])
    }
}
