//! The short-time Fourier transform and its exact inverse.

use std::f64::consts::TAU;
use std::sync::Arc;

use rayon::prelude::*;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};

use super::{Complex32, Spectrogram};
use crate::{Audio, Error, Result};

/// Frames that one thread takes at a time.
const FRAMES_A_TASK: usize = 128;

/// A periodic analysis window. The synthesis window is whichever makes the inverse exact.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Window {
    /// The raised cosine.
    Hann,
    /// Its square root, which is its own synthesis window at half overlap.
    SqrtHann,
    /// The window of nara_wpe.
    Blackman,
}

impl Window {
    /// The window's `size` values.
    pub fn values(self, size: usize) -> Vec<f32> {
        let value = |n: usize| {
            let angle = TAU * n as f64 / size as f64;
            match self {
                Self::Hann => 0.5 - 0.5 * angle.cos(),
                Self::SqrtHann => (angle / 2.0).sin(),
                Self::Blackman => 0.42 - 0.5 * angle.cos() + 0.08 * (2.0 * angle).cos(),
            }
        };
        (0..size).map(|n| value(n) as f32).collect()
    }
}

/// A planned STFT, which threads can share.
///
/// Frame `t` ends just before sample `(t + 1) * hop`, with zeros outside the signal, so every sample lies under the same
/// number of frames. The forward transform is not normalised.
#[derive(Clone)]
pub struct Stft {
    hop: usize,
    analysis: Arc<[f32]>,
    synthesis: Arc<[f32]>,
    forward: Arc<dyn RealToComplex<f32>>,
    inverse: Arc<dyn ComplexToReal<f32>>,
}

impl Stft {
    /// Frames of `size` samples, one every `hop`.
    ///
    /// # Errors
    /// Unless `hop` is between 1 and half of `size`.
    pub fn new(size: usize, hop: usize, window: Window) -> Result<Self> {
        if hop == 0 || hop > size / 2 {
            return Err(Error::Usage(format!("the hop is {hop}; it must be from 1 to half the window of {size}")));
        }
        Ok(Self::plan(size, hop, window))
    }

    /// Frames of about `milliseconds`, `overlap` (at least 2) of which cover each sample.
    ///
    /// The size is the nearest one that transforms fast: 32 ms is 512 samples at 16 kHz and 1408 at 44.1 kHz.
    pub fn for_rate(rate: u32, milliseconds: f64, overlap: usize, window: Window) -> Self {
        let overlap = overlap.max(2);
        let wanted = f64::from(rate) * milliseconds / 1000.0;
        let step = if 16usize.is_multiple_of(overlap) { 16 } else { 2 * overlap };
        let size = (1..=2 * wanted as usize / step + 1)
            .map(|count| count * step)
            .filter(|&size| has_small_factors(size / step))
            .min_by(|&a, &b| (a as f64 - wanted).abs().total_cmp(&(b as f64 - wanted).abs()))
            .unwrap_or(step);
        Self::plan(size, size / overlap, window)
    }

    fn plan(size: usize, hop: usize, window: Window) -> Self {
        let analysis = window.values(size);
        let cover = |n: usize| analysis[n % hop..].iter().step_by(hop).map(|w| w * w).sum::<f32>();
        let synthesis = (0..size).map(|n| analysis[n] / (cover(n) * size as f32)).collect();
        let mut planner = RealFftPlanner::new();
        let (forward, inverse) = (planner.plan_fft_forward(size), planner.plan_fft_inverse(size));
        Self { hop, analysis: analysis.into(), synthesis, forward, inverse }
    }

    /// Samples a frame.
    pub fn size(&self) -> usize {
        self.analysis.len()
    }

    /// Samples from one frame to the next.
    pub fn hop(&self) -> usize {
        self.hop
    }

    /// Bins a frame.
    pub fn bins(&self) -> usize {
        self.size() / 2 + 1
    }

    /// The frames that `samples` samples make.
    pub fn frames(&self, samples: usize) -> usize {
        (samples + self.size() - self.hop).div_ceil(self.hop)
    }

    /// Transforms every channel.
    pub fn analyse(&self, audio: &Audio) -> Spectrogram {
        self.analyse_channels(audio.channels(), self.bins())
    }

    /// Transforms equally long `channels`, and keeps the lowest `bins` bins.
    pub fn analyse_channels(&self, channels: &[impl AsRef<[f32]> + Sync], bins: usize) -> Spectrogram {
        let (size, bins) = (self.size(), bins.clamp(1, self.bins()));
        let frames = self.frames(channels.first().map_or(0, |channel| channel.as_ref().len()));
        let mut spectra = Spectrogram::zeros(channels.len(), frames, bins);
        spectra.cells_mut().par_chunks_exact_mut(frames * bins).zip(channels).for_each(|(cells, samples)| {
            let samples = samples.as_ref();
            cells.par_chunks_mut(FRAMES_A_TASK * bins).enumerate().for_each(|(task, cells)| {
                let mut transform = self.frame_transform();
                for (index, row) in cells.chunks_exact_mut(bins).enumerate() {
                    let end = (task * FRAMES_A_TASK + index + 1) * self.hop;
                    let inside = &samples[end.saturating_sub(size).min(samples.len())..end.min(samples.len())];
                    transform.analyse(inside, size.saturating_sub(end), row);
                }
            });
        });
        spectra
    }

    /// Transforms back to `samples` samples a channel. Bins and frames that `spectra` lacks count as zero.
    pub fn synthesise(&self, spectra: &Spectrogram, rate: u32, samples: usize) -> Audio {
        let (size, hop, bins) = (self.size(), self.hop, spectra.bins().min(self.bins()));
        let mut audio = Audio::silence(rate, spectra.channels(), samples);
        audio.channels_mut().collect::<Vec<_>>().into_par_iter().enumerate().for_each(|(channel, samples)| {
            samples.par_chunks_mut(FRAMES_A_TASK * hop).enumerate().for_each(|(task, samples)| {
                let (mut transform, first) = (self.frame_transform(), task * FRAMES_A_TASK);
                for index in first..spectra.frames().min(first + self.frames(samples.len())) {
                    let end = (index - first + 1) * hop;
                    let start = end.saturating_sub(size).min(samples.len());
                    let cells = &spectra.row(channel, index)[..bins];
                    transform.add_inverse(cells, size.saturating_sub(end), &mut samples[start..]);
                }
            });
        });
        audio
    }

    /// Transforms back to the rate and length of `original`.
    pub fn synthesise_like(&self, spectra: &Spectrogram, original: &Audio) -> Audio {
        self.synthesise(spectra, original.rate(), original.frames())
    }

    pub(crate) fn frame_transform(&self) -> FrameTransform {
        FrameTransform {
            frame: vec![0.0; self.size()],
            spectrum: vec![Complex32::ZERO; self.bins()],
            scratch: vec![Complex32::ZERO; self.forward.get_scratch_len().max(self.inverse.get_scratch_len())],
            stft: self.clone(),
        }
    }
}

/// Transforms one frame at a time, without allocating.
pub(crate) struct FrameTransform {
    stft: Stft,
    frame: Vec<f32>,
    spectrum: Vec<Complex32>,
    scratch: Vec<Complex32>,
}

impl FrameTransform {
    /// Fills `cells` with the lowest bins of a frame that has `lead` zeros, then `samples`, then zeros.
    pub fn analyse(&mut self, samples: &[f32], lead: usize, cells: &mut [Complex32]) {
        if samples.len() < self.frame.len() {
            self.frame.fill(0.0);
        }
        let windowed = self.frame[lead..].iter_mut().zip(&self.stft.analysis[lead..]);
        windowed.zip(samples).for_each(|((value, weight), sample)| *value = weight * sample);
        let done = self.stft.forward.process_with_scratch(&mut self.frame, &mut self.spectrum, &mut self.scratch);
        done.expect("the buffers have the plan's sizes");
        cells.copy_from_slice(&self.spectrum[..cells.len()]);
    }

    /// Adds to `samples` the frame whose lowest bins are `cells`, less its first `lead` samples.
    pub fn add_inverse(&mut self, cells: &[Complex32], lead: usize, samples: &mut [f32]) {
        self.spectrum[..cells.len()].copy_from_slice(cells);
        self.spectrum[cells.len()..].fill(Complex32::ZERO);
        self.spectrum[0].im = 0.0;
        if self.frame.len().is_multiple_of(2) {
            self.spectrum[self.frame.len() / 2].im = 0.0;
        }
        let done = self.stft.inverse.process_with_scratch(&mut self.spectrum, &mut self.frame, &mut self.scratch);
        done.expect("the buffers have the plan's sizes, and the end bins are real");
        let windowed = self.frame[lead..].iter().zip(&self.stft.synthesis[lead..]);
        samples.iter_mut().zip(windowed).for_each(|(sample, (value, weight))| *sample += value * weight);
    }
}

fn has_small_factors(mut number: usize) -> bool {
    for factor in [2, 3, 5, 7, 11] {
        while number.is_multiple_of(factor) {
            number /= factor;
        }
    }
    number == 1
}
