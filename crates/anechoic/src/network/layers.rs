//! The network's blocks. Each can `run` over all the frames of a recording, or `step` through a stream.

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

/// What a block remembers of a stream: its last few input rows, and room to work in.
pub(super) struct Memory {
    rows: Frames,
    newest: usize,
    spare: Vec<f32>,
}

impl Memory {
    fn new(past: usize, width: usize, spare: usize) -> Self {
        Self { rows: Frames::zeros(past + 1, width), newest: 0, spare: vec![0.0; spare] }
    }

    pub fn clear(&mut self) {
        self.rows.values.fill(0.0);
    }

    fn push(&mut self, row: &[f32]) -> &mut [f32] {
        self.newest = (self.newest + 1) % self.rows.count();
        let slot = &mut self.rows.values[self.newest * row.len()..][..row.len()];
        slot.copy_from_slice(row);
        slot
    }

    /// The rows that a causal convolution sees, the oldest first, and the room to work in.
    fn taps<const TAPS: usize>(&mut self, dilation: usize) -> ([&[f32]; TAPS], &mut [f32]) {
        let (rows, oldest) = (&self.rows, self.newest + 1);
        (std::array::from_fn(|tap| rows.row((oldest + tap * dilation) % rows.count())), &mut self.spare)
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
        output.tasks().for_each(|(first, rows)| {
            let mut inner = vec![0.0; input.width + 2 * self.time.outputs()];
            for (frame, row) in (first..).zip(rows.chunks_exact_mut(input.width)) {
                row.copy_from_slice(input.row(frame));
                self.add([0, 1, 2].map(|tap| input.tapped(frame, tap, self.now, self.dilation)), &mut inner, row);
            }
        });
    }

    pub fn memory(&self, width: usize) -> Memory {
        Memory::new(2 * self.dilation, width, width + 2 * self.time.outputs())
    }

    pub fn step(&self, memory: &mut Memory, row: &mut [f32]) {
        memory.push(row);
        let (taps, inner) = memory.taps(self.dilation);
        self.add(taps, inner, row);
    }

    /// `inner` is as wide as `row`, with a position of zeros at each end.
    fn add(&self, taps: [&[f32]; 3], inner: &mut [f32], row: &mut [f32]) {
        let channels = self.time.outputs();
        self.time.apply(&taps, &mut inner[channels..][..row.len()], Store::Set);
        silu(inner);
        self.frequency.apply(&[0, 1, 2].map(|tap| &inner[tap * channels..]), row, Store::Add);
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
                self.mix([0, 1, 2, 3, 4].map(|tap| normal.tapped(frame, tap, self.now, self.dilation)), mixed);
            }
            self.add(&mixed, &mut hidden, rows);
        });
    }

    fn memory(&self) -> Memory {
        Memory::new(4 * self.dilation, self.down.outputs(), self.down.outputs() + self.up.outputs())
    }

    fn step(&self, memory: &mut Memory, row: &mut [f32]) {
        normalise(memory.push(row), row.len());
        let (taps, spare) = memory.taps(self.dilation);
        let (mixed, hidden) = spare.split_at_mut(row.len());
        self.mix(taps, mixed);
        self.add(mixed, hidden, row);
    }

    fn mix(&self, taps: [&[f32]; 5], mixed: &mut [f32]) {
        mixed.fill(0.0);
        for (weights, values) in self.taps.chunks_exact(mixed.len()).zip(taps) {
            mixed.iter_mut().zip(weights.iter().zip(values)).for_each(|(sum, (weight, value))| *sum += weight * value);
        }
    }

    fn add(&self, mixed: &[f32], hidden: &mut [f32], rows: &mut [f32]) {
        self.up.apply(&[mixed], hidden, Store::Set);
        silu(hidden);
        self.down.apply(&[hidden], rows, Store::Add);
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
        let spare = |full: &[f32]| vec![0.0; full.len() / self.gather.outputs() * self.spare()];
        let tasks = local.tasks().zip(full.tasks());
        tasks.for_each(|((_, local), (_, full))| self.gather(local, &mut spare(full), full));
        self.blocks.iter().for_each(|block| block.run(full));
        let tasks = local.tasks().zip(full.tasks());
        tasks.for_each(|((_, local), (_, full))| self.scatter(full, &mut spare(full), local));
    }

    /// The values that one frame needs to work in.
    pub fn spare(&self) -> usize {
        self.scatter.outputs() + self.gather.outputs()
    }

    pub fn memories(&self) -> Vec<Memory> {
        self.blocks.iter().map(FullBlock::memory).collect()
    }

    pub fn step(&self, memories: &mut [Memory], spare: &mut [f32], local: &mut [f32], full: &mut [f32]) {
        self.gather(local, spare, full);
        self.blocks.iter().zip(memories).for_each(|(block, memory)| block.step(memory, full));
        self.scatter(full, spare, local);
    }

    fn gather(&self, local: &[f32], spare: &mut [f32], full: &mut [f32]) {
        let flat = &mut spare[full.len()..];
        self.squeeze.apply(&[local], flat, Store::Set);
        self.gather.apply(&[flat], full, Store::Add);
    }

    fn scatter(&self, full: &[f32], spare: &mut [f32], local: &mut [f32]) {
        let (normal, flat) = spare.split_at_mut(full.len());
        normal.copy_from_slice(full);
        normalise(normal, self.gather.outputs());
        self.scatter.apply(&[normal], flat, Store::Set);
        self.widen.apply(&[flat], local, Store::Add);
    }
}
