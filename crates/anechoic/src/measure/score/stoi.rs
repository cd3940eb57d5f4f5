//! STOI (Taal, Hendriks, Heusdens and Jensen, 2011) and ESTOI (Jensen and Taal, 2016).

use std::f64::consts::PI;
use std::ops::Range;

use rayon::prelude::*;

use crate::measure::spectrum::{Spectrum, hanning};
use crate::measure::unit_gain;
use crate::signal::simd::{Pack, Simd, WithSimd, autovectorise, dispatch};

const RATE: usize = 10_000;
const FRAME: usize = 256;
const HOP: usize = FRAME / 2;
const BANDS: usize = 15;
/// The frames over which envelopes are correlated: 384 ms.
const SEGMENT: usize = 30;
/// Frames of the reference with less than this share of its loudest one's energy (-40 dB) are pauses.
const PAUSE: f32 = 1e-4;
/// An envelope is cut off at this multiple of the reference's: a distortion 15 dB above it.
const CEILING: f64 = 6.623_413_251_903_491;
const LANES: usize = 16;
/// Segments that one thread takes at a time.
const SEGMENTS_A_TASK: usize = 2048;

/// The two measures, which share nearly all their work.
#[derive(Clone, Copy)]
pub(super) struct Intelligibility {
    pub plain: f64,
    pub extended: f64,
}

/// Compares equally long signals; `None` if the reference has less than one segment of sound.
pub(super) fn stoi(samples: &[f32], reference: &[f32], rate: u32) -> Option<Intelligibility> {
    let resampler = Resampler::new(rate as usize);
    let (samples, reference) = (resampler.apply(samples), resampler.apply(reference));
    let window = hanning(FRAME);
    let kept = sounding_frames(&reference, &window);
    let segments = kept.len().checked_sub(SEGMENT).filter(|&segments| segments > 0)?;
    let spectrum = Spectrum::new(window.clone(), 2 * FRAME);
    let task = |first: usize| {
        let frames = first..segments.min(first + SEGMENTS_A_TASK) + SEGMENT - 1;
        let [own, clean] =
            [&samples, &reference].map(|signal| envelopes(signal, &kept, frames.clone(), &window, &spectrum));
        dispatch(Correlations { own: &own, clean: &clean, segments: frames.len() + 1 - SEGMENT })
    };
    let sums: Vec<_> = (0..segments).into_par_iter().step_by(SEGMENTS_A_TASK).map(task).collect();
    let mean =
        |which: usize, terms: usize| sums.iter().map(|sums| sums[which]).sum::<f64>() / (segments * terms) as f64;
    Some(Intelligibility { plain: mean(0, BANDS), extended: mean(1, SEGMENT) })
}

/// Where the frames start that are not pauses.
fn sounding_frames(reference: &[f32], window: &[f32]) -> Vec<usize> {
    let starts = (0..reference.len().saturating_sub(FRAME)).step_by(HOP);
    let energy = |start: usize| {
        let (frame, mut sums) = (&reference[start..][..FRAME], [0.0; LANES]);
        for (samples, weights) in frame.as_chunks::<LANES>().0.iter().zip(window.as_chunks::<LANES>().0) {
            (0..LANES).for_each(|lane| sums[lane] += (samples[lane] * weights[lane]).powi(2));
        }
        sums.iter().sum()
    };
    let energies: Vec<f32> = starts.clone().map(energy).collect();
    let threshold = PAUSE * energies.iter().copied().fold(0.0, f32::max);
    starts.zip(energies).filter(|&(_, energy)| energy > threshold).map(|(start, _)| start).collect()
}

/// The magnitude of each one-third octave in `frames` of the signal that the `kept` frames make when they are
/// windowed and overlapped. Each row ends in a pack of zeros.
fn envelopes(
    signal: &[f32],
    kept: &[usize],
    frames: Range<usize>,
    window: &[f32],
    spectrum: &Spectrum,
) -> [Vec<f32>; BANDS] {
    let edge = |band: usize| (150.0 * 2f64.powf((band as f64 - 0.5) / 3.0) * (2 * FRAME) as f64 / RATE as f64).round();
    let edges: [usize; BANDS + 1] = std::array::from_fn(|band| edge(band) as usize);
    let mut rows = std::array::from_fn(|_| vec![0.0; frames.len() + LANES]);
    let (mut spectrum, mut joined, mut power) = (spectrum.clone(), [0.0; FRAME], [0.0; FRAME]);
    let (rising, falling) = (&window[..HOP], &window[HOP..FRAME]);
    autovectorise(
        #[inline(always)]
        || {
            for (column, frame) in frames.enumerate() {
                for half in 0..2 {
                    let begins = &signal[kept[frame + half]..][..HOP];
                    let before = (frame + half).checked_sub(1);
                    let ends = before.map_or(&[0.0; HOP][..], |before| &signal[kept[before] + HOP..]);
                    let (ends, joined) = (&ends[..HOP], &mut joined[half * HOP..][..HOP]);
                    for n in 0..HOP {
                        joined[n] = begins[n] * rising[n] + ends[n] * falling[n];
                    }
                }
                let cells = &spectrum.of(&joined, 1.0)[..FRAME];
                for bin in 0..FRAME {
                    power[bin] = cells[bin].re * cells[bin].re + cells[bin].im * cells[bin].im;
                }
                for band in 0..BANDS {
                    rows[band][column] = power[edges[band]..edges[band + 1]].iter().sum::<f32>().sqrt();
                }
            }
        },
    );
    rows
}

/// Sums the correlations of STOI and of ESTOI, with neighbouring segments in the lanes.
struct Correlations<'a> {
    own: &'a [Vec<f32>; BANDS],
    clean: &'a [Vec<f32>; BANDS],
    segments: usize,
}

impl WithSimd for Correlations<'_> {
    type Output = [f64; 2];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> [f64; 2] {
        let zero = Pack::<S, f32>::zero(simd);
        let (mut own, mut clean) = ([[zero; SEGMENT]; BANDS], [[zero; SEGMENT]; BANDS]);
        let mut totals = [0.0; 2];
        for first in (0..self.segments).step_by(LANES) {
            let mut sums = [zero; 2];
            for band in 0..BANDS {
                let (own, clean) = (&mut own[band], &mut clean[band]);
                for frame in 0..SEGMENT {
                    own[frame] = load(simd, &self.own[band][first + frame..]);
                    clean[frame] = load(simd, &self.clean[band][first + frame..]);
                }
                // Scaling the ceiling to the envelope, rather than the reverse, gives the same correlation.
                let ceiling = Pack::splat(simd, CEILING) * norm(simd, own) / norm(simd, clean);
                let mut limited = *own;
                for frame in 0..SEGMENT {
                    limited[frame] = -(-own[frame]).max(-(ceiling * clean[frame]));
                }
                standardise(simd, &mut limited);
                standardise(simd, own);
                standardise(simd, clean);
                sums[0] += inner(simd, &limited, clean);
            }
            for frame in 0..SEGMENT {
                let (mut own_column, mut clean_column) = ([zero; BANDS], [zero; BANDS]);
                for band in 0..BANDS {
                    (own_column[band], clean_column[band]) = (own[band][frame], clean[band][frame]);
                }
                standardise(simd, &mut own_column);
                standardise(simd, &mut clean_column);
                sums[1] += inner(simd, &own_column, &clean_column);
            }
            for (total, sum) in totals.iter_mut().zip(&sums) {
                *total += f64::from(sum.lanes().iter().take(self.segments - first).sum::<f32>());
            }
        }
        totals
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, values: &[f32]) -> Pack<S, f32> {
    let mut pack = Pack::zero(simd);
    pack.lanes_mut().copy_from_slice(&values[..LANES]);
    pack
}

#[inline(always)]
fn inner<S: Simd>(simd: S, a: &[Pack<S, f32>], b: &[Pack<S, f32>]) -> Pack<S, f32> {
    let mut sum = Pack::zero(simd);
    for index in 0..a.len() {
        sum = sum.plus_product(a[index], b[index]);
    }
    sum
}

/// The Euclidean length, which is never quite 0.
#[inline(always)]
fn norm<S: Simd>(simd: S, values: &[Pack<S, f32>]) -> Pack<S, f32> {
    inner(simd, values, values).max(Pack::splat(simd, 1e-30)).map(f64::sqrt)
}

/// Gives `values` a mean of 0 and a length of 1.
#[inline(always)]
fn standardise<S: Simd>(simd: S, values: &mut [Pack<S, f32>]) {
    let mut sum = Pack::zero(simd);
    for &value in values.iter() {
        sum += value;
    }
    let mean = sum * Pack::splat(simd, 1.0 / values.len() as f64);
    for value in values.iter_mut() {
        *value = *value - mean;
    }
    let scale = Pack::splat(simd, 1.0) / norm(simd, values);
    for value in values.iter_mut() {
        *value = *value * scale;
    }
}

/// Converts to 10 kHz with the Kaiser-windowed filter of Octave's `resample`, as pystoi does. The highest band reaches
/// into the filter's slope when the rate is low, so another filter would give another score.
struct Resampler {
    up: usize,
    down: usize,
    /// The taps on each side of the filter's centre, at `up` times the input's rate.
    half: usize,
    /// Taps for each of the `up` phases, a multiple of [`LANES`].
    width: usize,
    /// `[phase][tap]`, with the tap for the latest sample last.
    taps: Vec<f32>,
}

impl Resampler {
    fn new(rate: usize) -> Self {
        const REJECTION_DB: f64 = 60.0;
        let common = (1..=RATE).rev().find(|&n| RATE.is_multiple_of(n) && rate.is_multiple_of(n)).unwrap_or(1);
        let (up, down) = (RATE / common, rate / common);
        let cutoff = 0.5 / up.max(down) as f64;
        let half = ((REJECTION_DB - 8.0) / (28.714 * cutoff / 10.0)).ceil() as usize;
        let width = (2 * half + 1).div_ceil(up).next_multiple_of(LANES);
        let (mut taps, mut sum) = (vec![0.0; up * width], 0.0);
        for index in 0..=2 * half {
            let time = index as f64 - half as f64;
            let angle = 2.0 * PI * cutoff * time;
            let window = bessel_i0(0.1102 * (REJECTION_DB - 8.7) * (1.0 - (time / half as f64).powi(2)).sqrt());
            let tap = window * if index == half { 1.0 } else { angle.sin() / angle };
            taps[index % up * width + width - 1 - index / up] = tap as f32;
            sum += tap;
        }
        taps.iter_mut().for_each(|tap| *tap *= (up as f64 / sum) as f32);
        Self { up, down, half, width, taps }
    }

    /// `samples` at 10 kHz, with a root mean square near 1.
    fn apply(&self, samples: &[f32]) -> Vec<f32> {
        const OUTPUTS_A_TASK: usize = 1 << 13;
        let gain = unit_gain(samples);
        let mut output = vec![0.0; (samples.len() as u64 * self.up as u64).div_ceil(self.down as u64) as usize];
        output.par_chunks_mut(OUTPUTS_A_TASK).enumerate().for_each(|(task, output)| {
            let place = (task * OUTPUTS_A_TASK) as u64 * self.down as u64 + self.half as u64;
            let (end, phase) = ((place / self.up as u64) as usize + 1, (place % self.up as u64) as usize);
            let mut input = vec![0.0; self.width + output.len() * self.down / self.up + 1];
            let known = samples.iter().skip(end.saturating_sub(self.width));
            let places = input[self.width.saturating_sub(end)..].iter_mut();
            places.zip(known).for_each(|(place, sample)| *place = sample * gain);
            dispatch(Polyphase { resampler: self, input: &input, phase, output });
        });
        output
    }
}

struct Polyphase<'a> {
    resampler: &'a Resampler,
    /// Starts with the samples under the first output's taps.
    input: &'a [f32],
    phase: usize,
    output: &'a mut [f32],
}

impl WithSimd for Polyphase<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let &Resampler { up, down, width, ref taps, .. } = self.resampler;
        let (mut start, mut phase, step, turn) = (0, self.phase, down / up, down % up);
        for value in self.output {
            let samples = S::as_simd_f32s(&self.input[start..start + width]).0;
            let taps = &S::as_simd_f32s(&taps[phase * width..][..width]).0[..samples.len()];
            let mut sum = simd.splat_f32s(0.0);
            for index in 0..samples.len() {
                sum = simd.mul_add_e_f32s(samples[index], taps[index], sum);
            }
            *value = simd.reduce_sum_f32s(sum);
            (start, phase) =
                if phase + turn < up { (start + step, phase + turn) } else { (start + step + 1, phase + turn - up) };
        }
    }
}

/// The modified Bessel function of order 0, for arguments up to about 6.
fn bessel_i0(x: f64) -> f64 {
    (1..=16).rev().fold(1.0, |rest, k| 1.0 + rest * (x / f64::from(2 * k)).powi(2))
}
