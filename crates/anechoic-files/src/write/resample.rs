//! Streaming rate conversion, for Opus, which takes only a few rates.

use anechoic::{Format, Result};
use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Fft, FixedSync, Resampler as _, WindowFunction};

use crate::error::bad;

pub(super) struct Resampler {
    inner: Fft<f32>,
    channels: usize,
    pending: Vec<f32>,
    /// Samples of delay that are still to be dropped.
    late: usize,
}

impl Resampler {
    pub fn new(from: Format, to: u32) -> Result<Self> {
        let [rate, to] = [from.rate, to].map(|rate| rate as usize);
        // An even number of frames a chunk at both rates makes the delay a whole number.
        let period = (1..=rate).find(|&frames| (frames * to).is_multiple_of(rate)).unwrap_or(1);
        let chunk = (rate / 16).next_multiple_of(2 * period);
        let inner =
            Fft::new_custom(rate, to, chunk, 1, from.channels, WindowFunction::BlackmanHarris2, FixedSync::Both);
        let inner = inner.map_err(bad)?;
        Ok(Self { late: inner.output_delay() * from.channels, inner, channels: from.channels, pending: Vec::new() })
    }

    /// Takes interleaved samples, and appends as many converted ones as are ready.
    pub fn push(&mut self, samples: &[f64], output: &mut Vec<f32>) -> Result<()> {
        self.pending.extend(samples.iter().map(|&sample| sample as f32));
        let (taken, given) = (self.inner.input_frames_next(), self.inner.output_frames_next());
        let mut converted = vec![0.0; given * self.channels];
        for chunk in self.pending.chunks_exact(taken * self.channels) {
            let from = InterleavedSlice::new(chunk, self.channels, taken).map_err(bad)?;
            let mut to = InterleavedSlice::new_mut(&mut converted, self.channels, given).map_err(bad)?;
            self.inner.process_into_buffer(&from, &mut to, None).map_err(bad)?;
            let late = self.late.min(converted.len());
            output.extend(&converted[late..]);
            self.late -= late;
        }
        self.pending.drain(..self.pending.len() - self.pending.len() % (taken * self.channels));
        Ok(())
    }
}
