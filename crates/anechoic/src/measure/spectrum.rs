//! The spectrum of one frame at a time, for measures that fix their own window and padding.

use std::f64::consts::TAU;
use std::sync::Arc;

use realfft::{RealFftPlanner, RealToComplex};

use crate::signal::Complex32;

/// The Hann window without its zero ends, which the published measures use.
pub(super) fn hanning(size: usize) -> Vec<f32> {
    (1..=size).map(|n| (0.5 - 0.5 * (TAU * n as f64 / (size + 1) as f64).cos()) as f32).collect()
}

/// A window, a planned transform and their working memory. Each thread takes a clone.
#[derive(Clone)]
pub(super) struct Spectrum {
    window: Vec<f32>,
    transform: Arc<dyn RealToComplex<f32>>,
    frame: Vec<f32>,
    cells: Vec<Complex32>,
    scratch: Vec<Complex32>,
}

impl Spectrum {
    /// Frames are multiplied by `window` and padded to `size` samples.
    pub fn new(window: Vec<f32>, size: usize) -> Self {
        let transform = RealFftPlanner::new().plan_fft_forward(size);
        let (cells, scratch) = (transform.make_output_vec(), transform.make_scratch_vec());
        Self { window, frame: vec![0.0; size], transform, cells, scratch }
    }

    /// The transform of the frame at the start of `samples`, times `gain`. Samples that are missing count as zero.
    #[inline(always)]
    pub fn of(&mut self, samples: &[f32], gain: f32) -> &[Complex32] {
        let length = samples.len().min(self.window.len());
        let (frame, padding) = self.frame.split_at_mut(length);
        let (samples, window) = (&samples[..length], &self.window[..length]);
        for n in 0..length {
            frame[n] = samples[n] * gain * window[n];
        }
        padding.fill(0.0);
        let done = self.transform.process_with_scratch(&mut self.frame, &mut self.cells, &mut self.scratch);
        done.expect("the buffers have the plan's sizes");
        &self.cells
    }
}
