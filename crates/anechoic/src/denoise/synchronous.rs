//! An STFT whose window spans a whole number of pitch periods, so that each harmonic falls on a zero of the others'
//! window responses.
//!
//! Frames stay on a fixed grid of 8 ms and transforms at one size, so bins and time constants are the same throughout.

use std::f64::consts::TAU;
use std::sync::Arc;

use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};

use crate::signal::{Complex64, Grid, Spectrogram, Stft, Window};
use crate::{Audio, Format, Result};

/// The window's length when unvoiced, and the length that it keeps close to, in seconds.
const USUAL_WINDOW: f64 = 0.032;
const FEWEST_PERIODS: f64 = 3.0;

/// A planned pitch-synchronous STFT.
///
/// Frame `t` is centred on sample `t * hop`, which its phases refer to. Each is divided by the root of its window's
/// energy, so the power of a noise does not depend on the pitch. A pitch track holds one value in Hz a frame, as from
/// [`pitch::track`](crate::features::pitch::track); frames past its end are unvoiced.
#[derive(Clone)]
pub struct PitchStft {
    rate: u32,
    size: usize,
    forward: Arc<dyn RealToComplex<f32>>,
    inverse: Arc<dyn ComplexToReal<f32>>,
}

impl PitchStft {
    /// Transforms of about 64 ms at `rate`.
    ///
    /// # Errors
    /// If the rate is past the limits.
    pub fn new(rate: u32) -> Result<Self> {
        Format::new(rate, 1).check()?;
        let (size, mut planner) =
            (2 * Stft::for_rate(rate, 1000.0 * USUAL_WINDOW, 4, Window::Hann).size(), RealFftPlanner::new());
        Ok(Self { rate, size, forward: planner.plan_fft_forward(size), inverse: planner.plan_fft_inverse(size) })
    }

    /// Samples from one frame to the next.
    pub fn hop(&self) -> usize {
        self.size / 8
    }

    /// Seconds from one frame to the next.
    pub fn hop_seconds(&self) -> f64 {
        self.hop() as f64 / f64::from(self.rate)
    }

    /// Hz from one bin to the next.
    pub fn bin_hertz(&self) -> f64 {
        f64::from(self.rate) / self.size as f64
    }

    /// The length in samples, not always whole, of the Hann window for a frame of this `pitch`.
    pub fn window_length(&self, pitch: Option<f32>) -> f64 {
        let periods = |hertz: f64| (USUAL_WINDOW * hertz).round().max(FEWEST_PERIODS);
        let length = pitch.map(f64::from).map(|hertz| periods(hertz) * f64::from(self.rate) / hertz);
        // Whatever the track holds, windows overlap and fit the transform.
        let fits = |length: &f64| (3.0 * self.hop() as f64..=self.size as f64).contains(length);
        length.filter(fits).unwrap_or(self.size as f64 / 2.0)
    }

    /// Fills `half` with a frame's window from its centre outward, and returns the root of the whole one's energy.
    fn window(&self, pitch: &[Option<f32>], frame: usize, half: &mut Vec<f32>) -> f32 {
        let length = self.window_length(pitch.get(frame).copied().flatten());
        let turn = Complex64::cis(TAU / length);
        let turns = std::iter::successors(Some(Complex64::ONE), |at| Some(at * turn));
        half.clear();
        half.extend(turns.take((length / 2.0).ceil() as usize).map(|at| (0.5 + 0.5 * at.re) as f32));
        (2.0 * half.iter().map(|weight| weight * weight).sum::<f32>() - 1.0).sqrt()
    }

    /// Each sample under a frame, as its place in the signal, its place in the transform and its weight.
    fn taps(&self, frame: usize, half: &[f32], samples: usize) -> impl Iterator<Item = (usize, usize, f32)> {
        let (centre, size) = (frame * self.hop(), self.size);
        let before = (centre.saturating_sub(half.len() - 1)..centre.min(samples))
            .map(move |at| (at, size - (centre - at), half[centre - at]));
        before.chain((centre..samples.min(centre + half.len())).map(move |at| (at, at - centre, half[at - centre])))
    }

    /// Transforms equally long `channels` into `samples / hop + 1` frames.
    pub fn analyse(&self, channels: &[impl AsRef<[f32]>], pitch: &[Option<f32>]) -> Spectrogram {
        let frames = channels.first().map_or(0, |channel| channel.as_ref().len()) / self.hop() + 1;
        let mut spectra = Spectrogram::zeros(channels.len(), frames, self.size / 2 + 1);
        let (mut half, mut buffer, mut scratch) = (Vec::new(), vec![0.0; self.size], self.forward.make_scratch_vec());
        for frame in 0..frames {
            let scale = self.window(pitch, frame, &mut half).recip();
            for (channel, samples) in channels.iter().map(AsRef::as_ref).enumerate() {
                buffer.fill(0.0);
                self.taps(frame, &half, samples.len())
                    .for_each(|(at, to, weight)| buffer[to] = scale * weight * samples[at]);
                let done =
                    self.forward.process_with_scratch(&mut buffer, spectra.row_mut(channel, frame), &mut scratch);
                done.expect("the buffers have the plan's sizes");
            }
        }
        spectra
    }

    /// Transforms back to `samples` samples a channel. With the same `pitch`, this inverts [`analyse`](Self::analyse).
    pub fn synthesise(&self, spectra: &Spectrogram, pitch: &[Option<f32>], samples: usize) -> Audio {
        let (mut audio, mut cover) = (Audio::silence(self.rate, spectra.channels(), samples), vec![0.0; samples]);
        let (mut half, mut buffer, mut scratch) = (Vec::new(), vec![0.0; self.size], self.inverse.make_scratch_vec());
        let mut spectrum = self.inverse.make_input_vec();
        let bins = spectra.bins().min(spectrum.len());
        for frame in 0..spectra.frames() {
            let scale = self.window(pitch, frame, &mut half) / self.size as f32;
            self.taps(frame, &half, samples).for_each(|(at, _, weight)| cover[at] += weight * weight);
            for (channel, output) in audio.channels_mut().enumerate() {
                spectrum[..bins].copy_from_slice(&spectra.row(channel, frame)[..bins]);
                spectrum[bins..].fill(0.0.into());
                (spectrum[0].im, spectrum[self.size / 2].im) = (0.0, 0.0);
                let done = self.inverse.process_with_scratch(&mut spectrum, &mut buffer, &mut scratch);
                done.expect("the buffers have the plan's sizes, and the end bins are real");
                self.taps(frame, &half, samples)
                    .for_each(|(at, from, weight)| output[at] += scale * weight * buffer[from]);
            }
        }
        for output in audio.channels_mut() {
            output.iter_mut().zip(&cover).for_each(|(sample, cover)| *sample /= cover.max(f32::MIN_POSITIVE));
        }
        audio
    }

    /// Interpolates `values` on the cells of `stft`, times `scale`, onto `frames` frames of this transform's cells.
    pub(crate) fn regrid(&self, values: &Grid, stft: &Stft, frames: usize, scale: f32) -> Grid {
        let between = |place: f64, count: usize| {
            let below = (place as usize).min(count - 1);
            (below, (below + 1).min(count - 1), place.fract() as f32)
        };
        let bin = |bin: usize| between((bin * stft.size()) as f64 / self.size as f64, values.bins());
        let bins: Vec<_> = (0..=self.size / 2).map(bin).collect();
        let mut grid = Grid::filled(frames, bins.len(), 0.0);
        for (frame, row) in grid.rows_mut().enumerate() {
            let place = (frame * self.hop() + stft.size() / 2 - stft.hop()) as f64 / stft.hop() as f64;
            let (earlier, later, lateness) = between(place, values.frames());
            for (source, weight) in [(values.row(earlier), 1.0 - lateness), (values.row(later), lateness)] {
                for (value, &(below, above, share)) in row.iter_mut().zip(&bins) {
                    *value += scale * weight * (source[below] + share * (source[above] - source[below]));
                }
            }
        }
        grid
    }
}
