//! Candidate periods from YIN's cumulative mean normalised difference, on a low-passed and decimated copy.

use std::f64::consts::{PI, TAU};

use rayon::prelude::*;

use crate::signal::simd::autovectorise;

/// Candidates kept a frame.
pub(super) const CANDIDATES: usize = 5;
/// The span of the difference's sum, in seconds.
const WINDOW: f64 = 0.032;
/// The low-pass filter's cut-off, in multiples of the highest fundamental frequency.
const CUT_OFF: f64 = 3.0;
/// Samples that decimation leaves in the shortest period, so that a parabola fits its dip.
const SHORTEST_PERIOD: f32 = 16.0;
/// Multiples of a period repeat as well as the period does, so each doubling costs this much aperiodicity.
const OCTAVE_COST: f32 = 0.05;
const LANES: usize = 16;

/// A dip of the difference function.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    /// The base-2 logarithm of the frequency in Hz.
    pub octave: f32,
    /// The depth of the dip: 0 for exact repetition, about 1 for noise.
    pub aperiodicity: f32,
    /// The aperiodicity with the handicap of long periods; infinite in an empty place.
    pub cost: f32,
}

const NONE: Candidate = Candidate { octave: 0.0, aperiodicity: 1.0, cost: f32::INFINITY };

pub(super) struct Yin {
    /// The decimated signal, with `margin` zeros on each side.
    signal: Vec<f32>,
    margin: usize,
    factor: usize,
    rate: f32,
    window: usize,
    shortest: usize,
    longest: usize,
}

/// The plain and the normalised difference at each lag.
pub(super) struct Scratch(Vec<f32>, Vec<f32>);

impl Yin {
    pub fn new(samples: &[f32], rate: u32, lowest: f32, highest: f32) -> Self {
        let factor = ((rate as f32 / (SHORTEST_PERIOD * highest)) as usize).max(1);
        let cut_off = (CUT_OFF * f64::from(highest) / f64::from(rate)).min(0.45);
        let rate = rate as f32 / factor as f32;
        let (shortest, longest) = ((rate / highest) as usize, (rate / lowest).ceil() as usize);
        let window = ((WINDOW * f64::from(rate)) as usize).max(longest).next_multiple_of(LANES);
        let margin = window + longest;
        let mut signal = vec![0.0; samples.len().div_ceil(factor) + 2 * margin];
        decimate(samples, factor, cut_off, &mut signal[margin..][..samples.len().div_ceil(factor)]);
        Self { signal, margin, factor, rate, window, shortest, longest }
    }

    pub fn scratch(&self) -> Scratch {
        Scratch(vec![0.0; self.longest + 2], vec![1.0; self.longest + 2])
    }

    /// The best dips of the frame centred on sample `centre` of the original, cheapest first.
    pub fn candidates(&self, centre: usize, Scratch(plain, normalised): &mut Scratch) -> [Candidate; CANDIDATES] {
        let centre = self.margin + (centre + self.factor / 2) / self.factor;
        autovectorise(
            #[inline(always)]
            || {
                for (lag, difference) in plain.iter_mut().enumerate().skip(1) {
                    let span = &self.signal[centre - (self.window + lag) / 2..][..self.window + lag];
                    *difference = sum_over(&span[..self.window], &span[lag..], |a, b| (a - b) * (a - b));
                }
            },
        );
        let mut sum = 0.0;
        for lag in 1..plain.len() {
            sum += plain[lag];
            normalised[lag] = if sum > 0.0 { lag as f32 * plain[lag] / sum } else { 1.0 };
        }

        let mut best = [NONE; CANDIDATES];
        for lag in self.shortest..=self.longest {
            let depth = normalised[lag];
            if depth < 0.8 && depth < normalised[lag - 1] && depth <= normalised[lag + 1] {
                let octave = (self.rate / (lag as f32 + vertex(&plain[lag - 1..]).0)).log2();
                let aperiodicity = vertex(&normalised[lag - 1..]).1.max(0.0);
                let cost = aperiodicity - OCTAVE_COST * octave;
                if let Some(place) = best.iter().position(|other| cost < other.cost) {
                    best[place..].rotate_right(1);
                    best[place] = Candidate { octave, aperiodicity, cost };
                }
            }
        }
        // The handicap only ranks a frame's dips: it must not make low voices less voiced.
        let offset = OCTAVE_COST * best[0].octave;
        best.map(|candidate| Candidate { cost: candidate.cost + offset, ..candidate })
    }
}

/// The offset from the middle point, within ±1, and the value of the lowest point of the parabola through three.
fn vertex(points: &[f32]) -> (f32, f32) {
    let (slope, curve) = ((points[2] - points[0]) / 2.0, points[0] - 2.0 * points[1] + points[2]);
    let offset = if curve > 0.0 { (-slope / curve).clamp(-1.0, 1.0) } else { 0.0 };
    (offset, points[1] + offset * (slope + offset * curve / 2.0))
}

/// The sum of `term` over two slices whose length is a multiple of [`LANES`].
#[inline(always)]
fn sum_over(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let mut sums = [0.0; LANES];
    for (a, b) in a.as_chunks::<LANES>().0.iter().zip(b.as_chunks::<LANES>().0) {
        for lane in 0..LANES {
            sums[lane] += term(a[lane], b[lane]);
        }
    }
    sums.iter().sum()
}

/// Low-passes at `cut_off` cycles a sample, with no delay, and keeps every `factor`th sample.
fn decimate(samples: &[f32], factor: usize, cut_off: f64, output: &mut [f32]) {
    const TASK: usize = 4096;
    let reach = ((2.0 / cut_off) as usize).next_multiple_of(LANES / 2);
    let tap = |index: usize| {
        let time = index as f64 - reach as f64;
        let sinc = if time == 0.0 { 2.0 * cut_off } else { (TAU * cut_off * time).sin() / (PI * time) };
        (sinc * (0.5 + 0.5 * (PI * time / reach as f64).cos())) as f32
    };
    let taps: Vec<_> = (0..2 * reach).map(tap).collect();
    output.par_chunks_mut(TASK).enumerate().for_each(|(task, output)| {
        let first = task * TASK * factor;
        let mut padded = vec![0.0; reach.saturating_sub(first)];
        padded.extend(samples[first.saturating_sub(reach)..].iter().take(TASK * factor + taps.len()));
        padded.resize(TASK * factor + taps.len(), 0.0);
        autovectorise(
            #[inline(always)]
            || {
                for (value, span) in output.iter_mut().zip(padded.windows(taps.len()).step_by(factor)) {
                    *value = sum_over(&taps, span, |tap, sample| tap * sample);
                }
            },
        );
    });
}
