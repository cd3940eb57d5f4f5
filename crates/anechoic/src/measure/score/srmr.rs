//! The speech-to-reverberation modulation energy ratio (Falk, Zheng and Chan, 2010), in its original form.
//!
//! Filtering and the Hilbert transform commute, so the analytic signal is made once, before the gammatone filters,
//! rather than once a band. The bands then fill the SIMD lanes.

use std::f64::consts::{PI, SQRT_2, TAU};
use std::ops::Range;

use crate::Result;
use crate::measure::spectrum::hanning;
use crate::measure::stretches::{Stretch, Stretches};
use crate::signal::Complex64;
use crate::signal::simd::{Pack, Simd, WithSimd, dispatch};
use crate::simulate::convolve;

const BANDS: usize = 23;
const LOWEST_BAND: f64 = 125.0;
/// The equivalent rectangular bandwidth is `hertz / EAR_Q + NARROWEST` (Glasberg and Moore).
const EAR_Q: f64 = 9.26449;
const NARROWEST: f64 = 24.7;
const MODULATIONS: usize = 8;
/// This many of the slowest modulations stand for speech.
const OF_SPEECH: usize = 4;
const MODULATION_Q: f64 = 2.0;
/// Seconds that one thread takes at a time, and the seconds before them in which its filters settle.
const TASK: usize = 32;
const SETTLING: usize = 2;
const LANES: usize = 16;
/// Samples that go through one bank of filters before the next.
const BLOCK: usize = 256;

type Energies = [[f64; MODULATIONS]; BANDS];

/// `None` for silence, or for less than one frame of 256 ms.
pub(super) fn srmr(channel: Stretches) -> Result<Option<f64>> {
    let (rate, hertz, gain) = (channel.rate as usize, f64::from(channel.rate), channel.gain);
    let Some(frames) = Frames::new(channel.frames, hertz).filter(|_| gain > 0.0) else { return Ok(None) };
    let hilbert = hilbert_filter(rate / 16, gain);
    let task = |stretch: Stretch| {
        let heard = stretch.block.start.saturating_sub(SETTLING * rate)..stretch.block.end;
        let centred = heard.start - stretch.start + hilbert.len() / 2;
        let imaginary = convolve(stretch.samples, &hilbert, centred..centred + heard.len());
        // Noise 120 dB down keeps the filters off subnormal numbers, which are slow, in digital silence.
        let dither = |n: usize| ((n as u32).wrapping_mul(n as u32).wrapping_mul(0x9e37_79b9) as i32) as f32 * 1e-15;
        let real: Vec<_> = heard.clone().zip(stretch.at(&heard)).map(|(n, sample)| sample * gain + dither(n)).collect();
        let weights = frames.weights(heard, stretch.block);
        dispatch(Filters { real: &real, imaginary: &imaginary, weights: &weights, hertz })
    };
    Ok(ratio(&channel.map(TASK * rate, SETTLING * rate + hilbert.len(), task)?, hertz))
}

fn ratio(parts: &[Energies], hertz: f64) -> Option<f64> {
    let energy = |bands: Range<usize>, modulations: Range<usize>| -> f64 {
        parts.iter().flat_map(|part| &part[bands.clone()]).flat_map(|band| &band[modulations.clone()]).sum()
    };

    // A band cannot be modulated faster than it is wide, so the band that completes 90% of the energy sets the limit.
    let total = energy(0..BANDS, 0..MODULATIONS);
    let highest = (0..BANDS).find(|&band| energy(0..band + 1, 0..MODULATIONS) > 0.9 * total)?;
    let width = centre(highest, hertz) / EAR_Q + NARROWEST;
    let lower_edge =
        |index: usize| modulation(index) - (PI * modulation(index) / hertz).tan() / MODULATION_Q * hertz / TAU;
    let reached = (0..MODULATIONS).filter(|&index| lower_edge(index) < width).count();
    Some(energy(0..BANDS, 0..OF_SPEECH) / energy(0..BANDS, OF_SPEECH..reached.max(OF_SPEECH + 1)))
}

/// The centre of a gammatone filter in Hz: evenly spaced on the ERB scale, from 125 Hz to one step below half the rate.
fn centre(band: usize, hertz: f64) -> f64 {
    let offset = EAR_Q * NARROWEST;
    (LOWEST_BAND + offset) * ((hertz / 2.0 + offset) / (LOWEST_BAND + offset)).powf(band as f64 / BANDS as f64) - offset
}

/// The centre of a modulation filter, from 4 to 128 Hz.
fn modulation(index: usize) -> f64 {
    4.0 * 32f64.powf(index as f64 / (MODULATIONS - 1) as f64)
}

/// A windowed Hilbert transformer with `half` taps on each side of its centre.
fn hilbert_filter(half: usize, gain: f32) -> Vec<f32> {
    let tap = |time: isize| if time % 2 == 0 { 0.0 } else { (2.0 / (PI * time as f64)) as f32 };
    hanning(2 * half + 1).iter().zip(-(half as isize)..).map(|(weight, time)| gain * weight * tap(time)).collect()
}

/// Hamming windows of 256 ms, one every 64 ms.
struct Frames {
    squared_window: Vec<f32>,
    hop: usize,
    count: usize,
}

impl Frames {
    fn new(samples: usize, hertz: f64) -> Option<Self> {
        let (size, hop) = ((0.256 * hertz).ceil() as usize, (0.064 * hertz).ceil() as usize);
        let count = 1 + samples.checked_sub(size)? / hop;
        let squared = |n: usize| (0.54 - 0.46 * (TAU * n as f64 / size as f64).cos()).powi(2) as f32;
        Some(Self { squared_window: (0..size).map(squared).collect(), hop, count })
    }

    /// How much each of the samples `heard` weighs in the frames' summed energy; 0 before those `counted`.
    fn weights(&self, heard: Range<usize>, counted: Range<usize>) -> Vec<f32> {
        let mut weights = vec![0.0; heard.len()];
        let first = counted.start.saturating_sub(self.squared_window.len()) / self.hop;
        for start in (first..self.count).map(|frame| frame * self.hop).take_while(|&start| start < counted.end) {
            let window = &self.squared_window[counted.start.saturating_sub(start).min(self.squared_window.len())..];
            let covered = weights[start.max(counted.start) - heard.start..].iter_mut();
            covered.zip(window).for_each(|(sum, weight)| *sum += weight);
        }
        weights
    }
}

/// Slaney's (1993) gammatone filters, one a lane: four sections that share their poles.
struct Gammatones<S: Simd> {
    feedback: [Pack<S, f32>; 2],
    zeros: [Pack<S, f32>; 4],
    gain: Pack<S, f32>,
}

impl<S: Simd> Gammatones<S> {
    /// The bands from `first` on. Lanes past the last band repeat it.
    #[inline(always)]
    fn new(simd: S, first: usize, hertz: f64) -> Self {
        let zero = Pack::zero(simd);
        let mut bank = Self { feedback: [zero; 2], zeros: [zero; 4], gain: zero };
        for lane in 0..LANES {
            let centre = centre((first + lane).min(BANDS - 1), hertz);
            let (angle, radius) = (TAU * centre / hertz, (-1.019 * TAU * (centre / EAR_Q + NARROWEST) / hertz).exp());
            let feedback = [2.0 * radius * angle.cos(), -radius * radius];
            let zeros = [SQRT_2 + 1.0, -SQRT_2 - 1.0, SQRT_2 - 1.0, 1.0 - SQRT_2];
            let zeros = zeros.map(|weight| radius * (angle.cos() + weight * angle.sin()));
            let delay = Complex64::cis(-angle);
            let poles = 1.0 - delay * (feedback[0] + delay * feedback[1]);
            let response: Complex64 = zeros.iter().map(|zero| (1.0 - delay * zero) / poles).product();
            let values = feedback.into_iter().chain(zeros).chain([response.norm().recip()]);
            for (pack, value) in bank.feedback.iter_mut().chain(&mut bank.zeros).chain([&mut bank.gain]).zip(values) {
                pack.lanes_mut()[lane] = value as f32;
            }
        }
        bank
    }

    #[inline(always)]
    fn step(&self, input: Pack<S, f32>, states: &mut [[Pack<S, f32>; 2]; 4]) -> Pack<S, f32> {
        let mut value = input * self.gain;
        for (section, state) in states.iter_mut().enumerate() {
            let output = value + state[0];
            let carried = state[1].minus_product(self.zeros[section], value);
            *state = [carried.plus_product(self.feedback[0], output), self.feedback[1] * output];
            value = output;
        }
        value
    }
}

/// Sums the weighted energy of each modulation of each band of an analytic signal.
struct Filters<'a> {
    real: &'a [f32],
    imaginary: &'a [f32],
    weights: &'a [f32],
    hertz: f64,
}

impl WithSimd for Filters<'_> {
    type Output = Energies;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Energies {
        let zero = Pack::<S, f32>::zero(simd);
        // The band-pass filters are in state-variable form, which keeps 4 Hz exact in `f32` at any rate.
        let (mut slopes, mut scales) = ([zero; MODULATIONS], [zero; MODULATIONS]);
        for index in 0..MODULATIONS {
            let slope = (PI * modulation(index) / self.hertz).tan();
            slopes[index] = Pack::splat(simd, slope);
            scales[index] = Pack::splat(simd, 1.0 / (1.0 + slope * (slope + 1.0 / MODULATION_Q)));
        }
        let mut energies = [[0.0; MODULATIONS]; BANDS];
        for first in (0..BANDS).step_by(LANES) {
            let bank = Gammatones::new(simd, first, self.hertz);
            let (mut real, mut imaginary) = ([[zero; 2]; 4], [[zero; 2]; 4]);
            let (mut band_pass, mut low_pass) = ([zero; MODULATIONS], [zero; MODULATIONS]);
            let mut envelope = [zero; BLOCK];
            for start in (0..self.real.len()).step_by(BLOCK) {
                let envelope = &mut envelope[..BLOCK.min(self.real.len() - start)];
                for (n, envelope) in envelope.iter_mut().enumerate() {
                    let re = bank.step(Pack::splat(simd, self.real[start + n].into()), &mut real);
                    let im = bank.step(Pack::splat(simd, self.imaginary[start + n].into()), &mut imaginary);
                    *envelope = (re * re).plus_product(im, im).map(f64::sqrt);
                }
                let mut sums = [zero; MODULATIONS];
                for (n, &envelope) in envelope.iter().enumerate() {
                    let weight = Pack::splat(simd, self.weights[start + n].into());
                    for index in 0..MODULATIONS {
                        let output =
                            band_pass[index].plus_product(slopes[index], envelope - low_pass[index]) * scales[index];
                        let doubled = output + output;
                        band_pass[index] = doubled - band_pass[index];
                        low_pass[index] = low_pass[index].plus_product(slopes[index], doubled);
                        sums[index] = sums[index].plus_product(weight, output * output);
                    }
                }
                for (index, sums) in sums.iter().enumerate() {
                    for (band, &sum) in energies[first..].iter_mut().zip(sums.lanes()) {
                        band[index] += f64::from(sum);
                    }
                }
            }
        }
        energies
    }
}
