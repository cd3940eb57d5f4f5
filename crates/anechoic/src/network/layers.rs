//! The network's blocks, run over all the frames of a recording.

use rayon::prelude::*;

use super::FRAMES_A_TASK;
use super::dense::{Dense, Store};
use super::weights::{Config, Tensors};
use crate::Result;
use crate::signal::math::sigmoid;
use crate::signal::simd::autovectorise;

/// One row of values a frame.
pub(super) struct Frames {
    width: usize,
    values: Vec<f32>,
}

impl Frames {
    pub fn zeros(count: usize, width: usize) -> Self {
        Self { width, values: vec![0.0; count * width] }
    }

    pub fn count(&self) -> usize {
        self.values.len() / self.width
    }

    pub fn values_mut(&mut self) -> &mut [f32] {
        &mut self.values
    }

    pub fn row(&self, frame: usize) -> &[f32] {
        &self.values[frame * self.width..][..self.width]
    }

    /// The row that tap `tap` of a convolution sees from `frame`, when tap `now` sees the frame itself. Outside the
    /// recording it is empty.
    fn tapped(&self, frame: usize, tap: usize, now: usize, dilation: usize) -> &[f32] {
        (frame + tap * dilation)
            .checked_sub(now * dilation)
            .filter(|&at| at < self.count())
            .map_or(&[], |at| self.row(at))
    }

    /// Runs of rows for threads to fill, each with the number of its first frame.
    pub fn tasks(&mut self) -> impl IndexedParallelIterator<Item = (usize, &mut [f32])> {
        self.values
            .par_chunks_mut(FRAMES_A_TASK * self.width)
            .enumerate()
            .map(|(task, rows)| (task * FRAMES_A_TASK, rows))
    }
}

fn silu(values: &mut [f32]) {
    autovectorise(
        #[inline(always)]
        || {
            for value in values {
                *value *= sigmoid(*value);
            }
        },
    );
}

/// Scales each row of `width` values to unit RMS.
pub(super) fn normalise(rows: &mut [f32], width: usize) {
    for row in rows.chunks_exact_mut(width) {
        let scale = (row.iter().map(|value| value * value).sum::<f32>() / width as f32 + 1e-5).sqrt().recip();
        row.iter_mut().for_each(|value| *value *= scale);
    }
}

/// Three taps in time, SiLU and three taps in frequency, added to the local stream.
pub(super) struct LocalBlock {
    time: Dense,
    frequency: Dense,
    dilation: usize,
    now: usize,
}

impl LocalBlock {
    pub fn read(tensors: &Tensors, name: &str, config: &Config, dilation: usize) -> Result<Self> {
        Ok(Self {
            time: tensors.convolution(&format!("{name}.time"), config.channels, [3, 1])?,
            frequency: tensors.convolution(&format!("{name}.frequency"), config.channels, [1, 3])?,
            dilation,
            now: config.present_tap(3),
        })
    }

    pub fn run(&self, input: &Frames, output: &mut Frames) {
        let (width, channels) = (input.width, self.time.outputs());
        output.tasks().for_each(|(first, rows)| {
            // A position of zeros stands at each end.
            let mut inner = vec![0.0; width + 2 * channels];
            for (frame, row) in (first..).zip(rows.chunks_exact_mut(width)) {
                let taps = [0, 1, 2].map(|tap| input.tapped(frame, tap, self.now, self.dilation));
                self.time.apply(&taps, &mut inner[channels..][..width], Store::Set);
                silu(&mut inner);
                row.copy_from_slice(input.row(frame));
                self.frequency.apply(&[0, 1, 2].map(|tap| &inner[tap * channels..]), row, Store::Add);
            }
        });
    }
}

/// RMS norm, five taps in time for each channel and a two-layer perceptron, added to the full-band stream.
struct FullBlock {
    /// `[tap][channel]`
    taps: Vec<f32>,
    up: Dense,
    down: Dense,
    dilation: usize,
    now: usize,
}

impl FullBlock {
    fn read(tensors: &Tensors, name: &str, config: &Config, dilation: usize) -> Result<Self> {
        Ok(Self {
            taps: tensors.values(&format!("{name}.taps"), &[5, config.width])?,
            up: tensors.dense(&format!("{name}.up"), config.width, config.hidden)?,
            down: tensors.dense(&format!("{name}.down"), config.hidden, config.width)?,
            dilation,
            now: config.present_tap(5),
        })
    }

    fn run(&self, full: &mut Frames) {
        let width = full.width;
        let mut normal = Frames { width, values: full.values.clone() };
        normal.tasks().for_each(|(_, rows)| normalise(rows, width));
        full.tasks().for_each(|(first, rows)| {
            let (mut mixed, mut hidden) = (vec![0.0; rows.len()], vec![0.0; rows.len() / width * self.up.outputs()]);
            for (frame, mixed) in (first..).zip(mixed.chunks_exact_mut(width)) {
                for (tap, weights) in self.taps.chunks_exact(width).enumerate() {
                    let terms = weights.iter().zip(normal.tapped(frame, tap, self.now, self.dilation));
                    mixed.iter_mut().zip(terms).for_each(|(sum, (weight, value))| *sum += weight * value);
                }
            }
            self.up.apply(&[&mixed], &mut hidden, Store::Set);
            silu(&mut hidden);
            self.down.apply(&[&hidden], rows, Store::Add);
        });
    }
}

/// Gathers the local stream into the full-band one, runs its blocks, and scatters the result back.
pub(super) struct FullStage {
    squeeze: Dense,
    gather: Dense,
    blocks: Vec<FullBlock>,
    scatter: Dense,
    widen: Dense,
}

impl FullStage {
    pub fn read(tensors: &Tensors, name: &str, config: &Config, dilations: &[usize]) -> Result<Self> {
        let flat = config.positions() * config.squeezed;
        let block = |(index, &dilation)| FullBlock::read(tensors, &format!("{name}.blocks.{index}"), config, dilation);
        Ok(Self {
            squeeze: tensors.dense(&format!("{name}.squeeze"), config.channels, config.squeezed)?,
            gather: tensors.dense(&format!("{name}.gather"), flat, config.width)?,
            blocks: dilations.iter().enumerate().map(block).collect::<Result<_>>()?,
            scatter: tensors.dense(&format!("{name}.scatter"), config.width, flat)?,
            widen: tensors.dense(&format!("{name}.widen"), config.squeezed, config.channels)?,
        })
    }

    pub fn run(&self, local: &mut Frames, full: &mut Frames) {
        let width = full.width;
        let flat = |full_rows: &[f32]| vec![0.0; full_rows.len() / width * self.scatter.outputs()];
        local.tasks().zip(full.tasks()).for_each(|((_, local), (_, full))| {
            let mut flat = flat(full);
            self.squeeze.apply(&[local], &mut flat, Store::Set);
            self.gather.apply(&[&flat], full, Store::Add);
        });
        self.blocks.iter().for_each(|block| block.run(full));
        local.tasks().zip(full.tasks()).for_each(|((_, local), (_, full))| {
            let (mut flat, mut normal) = (flat(full), full.to_vec());
            normalise(&mut normal, width);
            self.scatter.apply(&[&normal], &mut flat, Store::Set);
            self.widen.apply(&[&flat], local, Store::Add);
        });
    }
}
