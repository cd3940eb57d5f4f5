//! The noise, learned from the recording itself: a slowly moving floor, and a model of the bursts above it.

use std::f32::consts::FRAC_PI_4;

use super::bands::{BANDS, BINS, Bands, HOP_SECONDS, MEL};
use super::filter::POWER_OVER_SPECTRUM;
use super::{Estimate, Filter, Hmm, Model, Subject};
use crate::denoise::TINY_POWER;
use crate::denoise::tracker::{NoiseTracker, track_noise};
use crate::signal::Grid;
use crate::signal::simd::autovectorise;
use crate::statistics::{Matrix, Mixture};

/// A floor that starts too high keeps the soft speech that it has taken for noise, while one too low recovers.
const CAUTION: f32 = 0.8;
/// Makes up for the tracker's low estimate, in the bins that are not refined.
const BIAS: f32 = 1.3;

impl Model {
    /// A model of how any noise moves around its tracked floor. The states are: on the floor, a little above it, a
    /// burst in the treble, and a burst in the bass.
    pub fn around_floor() -> Self {
        const STATES: usize = 4;
        /// The chances, in a frame, that each kind of burst starts and that a burst ends.
        const STARTS: f32 = 0.003;
        const ENDS: f32 = 0.2;
        let lifts: [Bands; STATES] = std::array::from_fn(|state| {
            std::array::from_fn(|band| {
                let height = 2.0 * band as f32 / (BANDS - 1) as f32;
                [0.0, 0.3, 1.5 * (height - 0.5).clamp(0.0, 1.0), 0.5 * (1.0 - height).max(0.0)][state]
            })
        });
        let mean = |state: usize, band: usize| 0.5 * (FRAC_PI_4.ln() - MEL.chance[band]) + lifts[state][band];
        let variance = |state: usize, band: usize| MEL.chance[band] + 0.05 + 0.1 * lifts[state][band];
        let gaussians = Mixture {
            weights: vec![1.0; STATES],
            means: Matrix::from_fn(STATES, BANDS, mean),
            variances: Matrix::from_fn(STATES, BANDS, variance),
        };
        let mut spectra = Matrix::zeros(STATES, BINS);
        for (row, lifts) in spectra.iter_mut().zip(&lifts) {
            MEL.power_factors(lifts, row);
            row.iter_mut().for_each(|power| *power /= POWER_OVER_SPECTRUM);
        }
        let transitions = Matrix::from_fn(STATES, STATES, |from, to| match (from, to) {
            (0, 0) => 1.0 - STARTS * (STATES - 1) as f32,
            (0, _) => STARTS,
            (_, 0) => ENDS,
            _ if from == to => 1.0 - ENDS,
            _ => 0.0,
        });
        let (initial, landmark) = (transitions.row(0).to_vec(), gaussians.means.row(0).to_vec());
        Self { subject: Subject::Noise, hmm: Hmm { initial, transitions, gaussians }, spectra, landmark }
    }
}

/// The geometric mean of the noise tracked forward and backward in time, of which the lowest `bins` will be refined.
pub(super) fn first_guess(power: &Grid, bins: usize) -> Grid {
    let mut reversed = power.clone();
    reversed.rows_mut().zip(power.rows().rev()).for_each(|(to, from)| to.copy_from_slice(from));
    let backward = track_noise(&reversed, HOP_SECONDS);
    drop(reversed);
    let mut floor = track_noise(power, HOP_SECONDS);
    for (floor, backward) in floor.rows_mut().zip(backward.rows().rev()) {
        for (bin, (floor, backward)) in floor.iter_mut().zip(backward).enumerate() {
            *floor = if bin < bins { CAUTION } else { BIAS } * floor.sqrt() * backward.sqrt();
        }
    }
    floor
}

/// Sets the lowest `bins` of `floor` to the mean power around each cell, trusting most the cells in which `estimate`
/// expects no speech.
pub(super) fn refine(floor: &mut Grid, power: &Grid, estimate: &Estimate, bins: usize) {
    let (frames, bins) = (power.frames(), bins.min(power.bins()));
    let (mut sums, mut running) = (vec![[0.0f32; 2]; frames * bins], vec![[0.0f32; 2]; bins]);
    autovectorise(
        #[inline(always)]
        || {
            for (step, frame) in (0..frames).chain((0..frames).rev()).enumerate() {
                if step == frames {
                    running.fill([0.0; 2]);
                }
                let Filter { gains, noise } = estimate.filter(frame);
                average(&mut running, power.row(frame), Filter { gains: &gains[..bins], noise });
                for (sums, running) in sums[frame * bins..].iter_mut().zip(&running) {
                    *sums = [sums[0] + running[0], sums[1] + running[1]];
                }
            }
        },
    );
    for (floor, sums) in floor.rows_mut().zip(sums.chunks_exact(bins)) {
        floor.iter_mut().zip(sums).for_each(|(floor, [total, trust])| *floor = total / trust);
    }
}

/// Adds a frame to each bin's `running` sums: of its noise times the trust in it, and of that trust.
#[inline(always)]
fn average(running: &mut [[f32; 2]], power: &[f32], filter: Filter) {
    /// A time constant of half a second.
    const MEMORY: f32 = 0.97;
    /// No cell counts for more than this many times the expected noise.
    const OUTLIER: f32 = 5.0;
    for ((running, power), (gain, noise)) in running.iter_mut().zip(power).zip(filter.gains.iter().zip(filter.noise)) {
        let noise_share = 1.0 - gain;
        let trust = noise_share.max(0.1).powi(8) + 1e-6;
        let value = (power * noise_share).min(OUTLIER * noise) + TINY_POWER;
        *running = [MEMORY * running[0] + trust * value, MEMORY * running[1] + trust];
    }
}

/// The floor from the past alone: the average of [`refine`], held near a tracker that follows jumps.
#[derive(Clone, Debug)]
pub(super) struct RunningFloor {
    tracker: NoiseTracker,
    running: Vec<[f32; 2]>,
    floor: Vec<f32>,
}

impl RunningFloor {
    pub fn new(bins: usize, hop_seconds: f64) -> Self {
        let tracker = NoiseTracker::new(vec![0.0; bins], hop_seconds);
        Self { tracker, running: vec![[0.0; 2]; bins], floor: vec![0.0; bins] }
    }

    pub fn reset(&mut self) {
        self.tracker.restart();
        self.running.fill([0.0; 2]);
    }

    /// The floor under the next frame's `power`. The lowest `bins` are the refined ones.
    pub fn next(&mut self, power: &[f32], bins: usize) -> &[f32] {
        /// How far the average may lie from the tracker, as a ratio of powers.
        const LEASH: f32 = 2.0;
        let tracked = self.tracker.update(power);
        for (bin, ((floor, &tracked), &[total, trust])) in
            self.floor.iter_mut().zip(tracked).zip(&self.running).enumerate()
        {
            *floor = match (bin < bins, trust > 0.0) {
                (true, true) => (total / trust).max(tracked / LEASH).min(LEASH * tracked),
                (true, false) => CAUTION * tracked,
                (false, _) => BIAS * tracked,
            };
        }
        &self.floor
    }

    /// Learns from the `filter` that the models made of that frame.
    pub fn refine(&mut self, power: &[f32], filter: Filter) {
        autovectorise(
            #[inline(always)]
            || average(&mut self.running, power, filter),
        );
    }
}
