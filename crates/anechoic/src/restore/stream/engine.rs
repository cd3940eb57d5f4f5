//! From samples to STFT frames and back, around a method that takes one frame at a time.
//!
//! Only what the method changed is transformed back, and it is added to the delayed input. So audio that the method
//! leaves alone comes out exactly.

use crate::restore::limiter::{Limiter, ceiling};
use crate::restore::method::{FrameProcessor, Kept, Setup};
use crate::restore::survey::{LARGEST_SAMPLE, SHORTEST_SILENCE};
use crate::signal::{FrameTransform, Spectrogram};

/// A frame that stays below this, -200 dB, is not shown to the method.
const FAINTEST: f32 = 1e-10;
/// The limiter sees only one hop ahead, so its gain could fall from 1 to 0 in this many seconds.
const ATTACK: f32 = 0.004;

pub(super) struct Engine {
    pub kept: Kept,
    processor: Box<dyn FrameProcessor>,
    transform: FrameTransform,
    limiter: Limiter,
    /// One STFT frame of each input. Its last hop is being filled.
    heard: Vec<Vec<f32>>,
    /// How much of that hop is there.
    filled: usize,
    /// For each sample of that frame, whether it lies in digital silence.
    silent: Vec<bool>,
    /// How many samples in a row were zero in all channels, and how many make digital silence.
    zeros: usize,
    shortest_silence: usize,
    before: Spectrogram,
    after: Spectrogram,
    /// For each output, the changes to the samples in `heard` so far.
    changes: Vec<Vec<f32>>,
    /// For each output, the hop that is being handed out.
    finished: Vec<Vec<f32>>,
}

impl Engine {
    pub fn new(processor: Box<dyn FrameProcessor>, setup: &Setup) -> Self {
        let stft = processor.stft().clone();
        let shortest_silence = (SHORTEST_SILENCE * f64::from(setup.rate)).round() as usize;
        let mut engine = Self {
            kept: setup.kept,
            processor,
            transform: stft.frame_transform(),
            limiter: Limiter::new(stft.hop(), setup.rate, ATTACK),
            heard: vec![vec![0.0; stft.size()]; setup.inputs],
            filled: 0,
            silent: vec![true; stft.size()],
            zeros: 0,
            shortest_silence: shortest_silence.min(stft.size() - stft.hop()),
            before: Spectrogram::zeros(setup.inputs, 1, stft.bins()),
            after: Spectrogram::zeros(setup.inputs, 1, stft.bins()),
            changes: vec![vec![0.0; stft.size()]; setup.outputs],
            finished: vec![vec![0.0; stft.hop()]; setup.outputs],
        };
        engine.reset();
        engine
    }

    /// A sample is finished once the last sample of the last frame over it has come.
    pub fn latency(&self) -> usize {
        self.silent.len() - 1
    }

    pub fn inputs(&self) -> usize {
        self.heard.len()
    }

    pub fn outputs(&self) -> usize {
        self.finished.len()
    }

    pub fn reset(&mut self) {
        self.heard.iter_mut().chain(&mut self.changes).chain(&mut self.finished).for_each(|samples| samples.fill(0.0));
        self.silent.fill(true);
        (self.filled, self.zeros) = (0, 0);
        self.limiter.reset();
        self.processor.reset();
    }

    /// Fills the interleaved `output`. Where `input` has ended, zeros come in.
    pub fn process(&mut self, input: &[f32], output: &mut [f32]) {
        let (size, hop) = (self.silent.len(), self.finished[0].len());
        let mut frames = input.chunks_exact(self.inputs());
        for output in output.chunks_exact_mut(self.outputs()) {
            self.take(frames.next().unwrap_or(&[]), size - hop + self.filled);
            self.filled += 1;
            if self.filled == hop {
                let peak = self.heard.iter().flatten().fold(0f32, |peak, sample| sample.abs().max(peak));
                if peak >= FAINTEST {
                    self.restore_frame();
                }
                self.finish_hop(hop, peak);
                self.filled = 0;
            }
            output.iter_mut().zip(&self.finished).for_each(|(sample, finished)| *sample = finished[self.filled]);
        }
    }

    fn take(&mut self, frame: &[f32], at: usize) {
        let mut sounds = false;
        for (heard, &sample) in self.heard.iter_mut().zip(frame.iter().chain(std::iter::repeat(&0.0))) {
            heard[at] = if sample.abs() <= LARGEST_SAMPLE as f32 { sample } else { 0.0 };
            sounds |= heard[at] != 0.0;
        }
        self.zeros = if sounds { 0 } else { self.zeros.saturating_add(1) };
        self.silent[at] = self.zeros >= self.shortest_silence;
        if self.zeros == self.shortest_silence {
            self.silent[at + 1 - self.zeros..at].fill(true);
        }
    }

    fn restore_frame(&mut self) {
        for (channel, heard) in self.heard.iter().enumerate() {
            self.transform.analyse(heard, 0, self.before.row_mut(channel, 0));
        }
        self.after.cells_mut().copy_from_slice(self.before.cells());
        // It listens even when the caps let it remove nothing, so as to be ready when they change.
        self.processor.process(&mut self.after, self.kept);
        if !self.after.cells().iter().fold(true, |finite, cell| finite & cell.norm_sqr().is_finite()) {
            return self.processor.reset();
        }
        for (channel, changes) in self.changes.iter_mut().enumerate().filter(|_| self.kept.lets_remove()) {
            let cells = self.after.row_mut(channel, 0);
            cells.iter_mut().zip(self.before.row(channel, 0)).for_each(|(after, before)| *after -= before);
            self.transform.add_inverse(cells, 0, changes);
        }
    }

    fn finish_hop(&mut self, hop: usize, peak: f32) {
        for ((finished, heard), changes) in self.finished.iter_mut().zip(&self.heard).zip(&self.changes) {
            for (((finished, heard), change), &silent) in finished.iter_mut().zip(heard).zip(changes).zip(&self.silent)
            {
                *finished = if silent { 0.0 } else { heard + change };
            }
        }
        let ceiling = ceiling(peak.into(), 1.0) as f32;
        self.limiter.limit(&mut self.finished, &self.heard, ceiling);
        for samples in self.heard.iter_mut().chain(&mut self.changes) {
            let kept = samples.len() - hop;
            samples.copy_within(hop.., 0);
            samples[kept..].fill(0.0);
        }
        self.silent.copy_within(hop.., 0);
    }
}
