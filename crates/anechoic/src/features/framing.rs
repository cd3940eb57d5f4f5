//! Cutting samples into emphasised, windowed frames.

use std::f64::consts::TAU;

use rayon::prelude::*;

use crate::signal::Window;
use crate::signal::simd::autovectorise;
use crate::statistics::{Matrix, fold};

/// Frames that one thread takes at a time.
const FRAMES_A_TASK: usize = 256;

#[derive(Clone, Copy)]
pub(super) enum Taper {
    Flat,
    /// Periodic.
    Hann,
    /// Symmetric.
    Hamming,
    /// Kaldi's: the symmetric Hann window to the power 0.85.
    Povey,
}

impl Taper {
    pub fn values(self, length: usize) -> Vec<f32> {
        let cosines = (0..length).map(|n| (TAU * n as f64 / (length - 1) as f64).cos());
        match self {
            Self::Flat => vec![1.0; length],
            Self::Hann => Window::Hann.values(length),
            Self::Hamming => cosines.map(|cosine| (0.54 - 0.46 * cosine) as f32).collect(),
            Self::Povey => cosines.map(|cosine| (0.5 - 0.5 * cosine).powf(0.85) as f32).collect(),
        }
    }
}

pub(super) struct Framing {
    pub window: Vec<f32>,
    pub hop: usize,
    pub emphasis: f32,
    /// What a sample at full scale counts as.
    pub scale: f32,
    /// Whether frame `t` is centred on sample `t * hop`, with zeros outside, rather than starting there.
    pub centred: bool,
    /// Whether each frame loses its mean.
    pub removes_offset: bool,
}

impl Framing {
    pub fn length(&self) -> usize {
        self.window.len()
    }

    /// The zeros that are imagined at each end.
    pub fn padding(&self) -> usize {
        if self.centred { self.length() / 2 } else { 0 }
    }

    pub fn count(&self, samples: usize) -> usize {
        (samples + 2 * self.padding()).checked_sub(self.length()).map_or(0, |spare| 1 + spare / self.hop)
    }

    /// One row of `columns` a frame, and each frame's energy before emphasis and window.
    ///
    /// Each thread gets its function from `worker`. That takes a frame, padded with zeros to `size`, and fills a row.
    pub fn map<W: FnMut(&mut [f32], &mut [f32])>(
        &self,
        samples: &[f32],
        size: usize,
        columns: usize,
        worker: impl Fn() -> W + Sync,
    ) -> (Matrix, Vec<f32>) {
        let count = self.count(samples.len());
        let (mut rows, mut energies) = (Matrix::zeros(count, columns), vec![0.0; count]);
        let tasks = rows.values_mut().par_chunks_mut(FRAMES_A_TASK * columns);
        tasks.zip(energies.par_chunks_mut(FRAMES_A_TASK)).enumerate().for_each(|(task, (rows, energies))| {
            let (mut work, mut frame, mut edge) = (worker(), vec![0.0; size], Vec::new());
            for (index, row) in rows.chunks_exact_mut(columns).enumerate() {
                let bare = self.cut(samples, task * FRAMES_A_TASK + index, &mut edge);
                energies[index] = self.shape(bare, &mut frame);
                work(&mut frame, row);
            }
        });
        (rows, energies)
    }

    /// The samples of frame `index`, which are copied to `edge` if it overhangs the signal.
    fn cut<'a>(&self, samples: &'a [f32], index: usize, edge: &'a mut Vec<f32>) -> &'a [f32] {
        let (start, end) = (index * self.hop, index * self.hop + self.length() - self.padding());
        let inside = &samples[start.saturating_sub(self.padding()).min(samples.len())..end.min(samples.len())];
        if inside.len() == self.length() {
            return inside;
        }
        edge.clear();
        edge.resize(self.padding().saturating_sub(start), 0.0);
        edge.extend_from_slice(inside);
        edge.resize(self.length(), 0.0);
        edge
    }

    fn shape(&self, bare: &[f32], frame: &mut [f32]) -> f32 {
        let (length, emphasis, scale) = (bare.len(), self.emphasis, self.scale);
        let (frame, padding) = frame.split_at_mut(length);
        padding.fill(0.0);
        autovectorise(
            #[inline(always)]
            || {
                let mean = if self.removes_offset { fold(bare, 0.0, |x| x, |a, b| a + b) / length as f32 } else { 0.0 };
                frame[0] = scale * self.window[0] * (1.0 - emphasis) * (bare[0] - mean);
                let (rest, window) = (&mut frame[1..length], &self.window[1..length]);
                let (now, before) = (&bare[1..length], &bare[..length - 1]);
                for n in 0..length - 1 {
                    rest[n] = scale * window[n] * ((now[n] - mean) - emphasis * (before[n] - mean));
                }
                scale * scale * fold(bare, 0.0, |x| (x - mean) * (x - mean), |a, b| a + b)
            },
        )
    }
}
