//! The noise, learned from the recording itself: a slowly moving floor, and a model of the bursts above it.

use std::f32::consts::FRAC_PI_4;

use super::bands::{BANDS, BINS, Bands, HOP_SECONDS, MEL};
use super::filter::POWER_OVER_SPECTRUM;
use super::{Estimate, Hmm, Model, Subject};
use crate::denoise::TINY_POWER;
use crate::denoise::tracker::track_noise;
use crate::signal::Grid;
use crate::signal::simd::autovectorise;
use crate::statistics::{Matrix, Mixture};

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
    /// A floor that starts too high keeps the soft speech that it has taken for noise, while one too low recovers.
    const CAUTION: f32 = 0.8;
    /// Makes up for the tracker's low estimate, in the bins that stay as they are.
    const BIAS: f32 = 1.3;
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
    /// A time constant of half a second.
    const MEMORY: f32 = 0.97;
    /// No cell counts for more than this many times the expected noise.
    const OUTLIER: f32 = 5.0;
    let (frames, bins) = (power.frames(), bins.min(power.bins()));
    let (mut sums, mut running) = (vec![[0.0f32; 2]; frames * bins], vec![[0.0f32; 2]; bins]);
    autovectorise(
        #[inline(always)]
        || {
            for (step, frame) in (0..frames).chain((0..frames).rev()).enumerate() {
                if step == frames {
                    running.fill([0.0; 2]);
                }
                let [power, wiener, noise] =
                    [power, &estimate.wiener, &estimate.noise].map(|grid| &grid.row(frame)[..bins]);
                let (sums, running) = (&mut sums[frame * bins..][..bins], &mut running[..bins]);
                for bin in 0..bins {
                    let noise_share = 1.0 - wiener[bin];
                    let trust = noise_share.max(0.1).powi(8) + 1e-6;
                    let value = (power[bin] * noise_share).min(OUTLIER * noise[bin]) + TINY_POWER;
                    running[bin] = [MEMORY * running[bin][0] + trust * value, MEMORY * running[bin][1] + trust];
                    sums[bin] = [sums[bin][0] + running[bin][0], sums[bin][1] + running[bin][1]];
                }
            }
        },
    );
    for (floor, sums) in floor.rows_mut().zip(sums.chunks_exact(bins)) {
        floor.iter_mut().zip(sums).for_each(|(floor, [total, trust])| *floor = total / trust);
    }
}
