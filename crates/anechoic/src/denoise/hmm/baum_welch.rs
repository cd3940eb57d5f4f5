//! An ergodic hidden Markov model with Gaussian mixtures, and its training.

use std::ops::ControlFlow;

use rayon::prelude::*;

use super::chain::{Chain, Direction, NEGLIGIBLE, add_scaled, backwards, observe, revise, surprise};
use crate::signal::simd::autovectorise;
use crate::statistics::{Codebook, Densities, Matrix, Mixture, Moments, kmeans};
use crate::{Error, Result};

const LEAST_VARIANCE: f32 = 0.01;
/// k-means hears about this many frames a cluster.
const FRAMES_A_CLUSTER: usize = 200;
/// The sequences are shared out in this many parts, whatever the number of threads.
const PARTS: usize = 32;

/// Told the log-likelihood of a frame after each round; breaks to stop with [`Error::Interrupted`].
pub type Watcher<'a> = &'a mut dyn FnMut(f64) -> ControlFlow<()>;

/// States that follow each other by chance, each of which emits from equally many diagonal Gaussians.
#[derive(Clone, Debug, PartialEq)]
pub struct Hmm {
    /// The probability of starting in each state.
    pub initial: Vec<f32>,
    /// States by states: a row for each origin.
    pub transitions: Matrix,
    /// The Gaussians of all states, state after state. The weights of each state sum to 1.
    pub gaussians: Mixture,
}

/// The size of a model, and how it is trained.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Training {
    /// The number of states.
    pub states: usize,
    /// Gaussians a state.
    pub mixtures: usize,
    /// The most rounds of Baum-Welch.
    pub rounds: usize,
    /// Training stops when the log-likelihood of a frame gains less than this.
    pub tolerance: f64,
    /// Added to the count of every transition.
    pub pseudo_count: f64,
    /// A Gaussian that gathers fewer frames is replaced by a half of the largest.
    pub least_frames: f64,
    /// Seeds k-means.
    pub seed: u64,
}

/// What the E step gathers.
struct Expectation {
    moments: Moments,
    /// Components by components.
    transitions: Vec<f64>,
    likelihood: f64,
}

impl Training {
    /// The usual settings for a model with one Gaussian in each of its `states`.
    pub fn new(states: usize) -> Self {
        Self { states, mixtures: 1, rounds: 20, tolerance: 1e-4, pseudo_count: 0.1, least_frames: 10.0, seed: 0 }
    }

    /// Fits a model to `sequences` of frames by dimensions, from a start by k-means.
    ///
    /// # Errors
    /// If there are no frames or no Gaussians, or the sequences differ in their dimensions.
    pub fn fit(&self, sequences: &[Matrix], watcher: Watcher) -> Result<Hmm> {
        let frames: usize = sequences.iter().map(Matrix::rows).sum();
        if frames == 0 || self.states == 0 || self.mixtures == 0 {
            return Err(Error::Input("training needs at least one frame, one state and one Gaussian".into()));
        }
        if sequences.iter().any(|sequence| sequence.columns() != sequences[0].columns()) {
            return Err(Error::Input("the sequences to train on differ in their dimensions".into()));
        }
        let (mut hmm, mut before) = (self.first_guess(sequences, frames)?, f64::MIN);
        for _ in 0..self.rounds {
            let expectation = hmm.expect(sequences, sequences);
            let likelihood = expectation.likelihood / frames as f64;
            self.maximise(&mut hmm, &expectation);
            if watcher(likelihood).is_break() {
                return Err(Error::Interrupted);
            }
            if (likelihood - before).abs() < self.tolerance {
                break;
            }
            before = likelihood;
        }
        Ok(hmm)
    }

    fn first_guess(&self, sequences: &[Matrix], frames: usize) -> Result<Hmm> {
        let (dimensions, components) = (sequences[0].columns(), self.states * self.mixtures);
        let stride = frames.div_ceil(FRAMES_A_CLUSTER * components);
        let sample = Matrix::from_rows(dimensions, sequences.iter().flat_map(Matrix::iter).step_by(stride));
        let states = kmeans(&sample, self.states, self.seed)?;
        let mut centres = Matrix::zeros(0, dimensions);
        for (state, centre) in states.centres.iter().enumerate() {
            let members = sample.iter().zip(&states.labels).filter(|(_, label)| **label == state).map(|(row, _)| row);
            let members = Matrix::from_rows(dimensions, members.chain([centre]));
            kmeans(&members, self.mixtures, self.seed)?.centres.iter().for_each(|centre| centres.push(centre));
        }

        let (codebook, mut counted) = (Codebook::new(&centres), Expectation::new(components, dimensions));
        for sequence in sequences {
            let labels = codebook.quantise(sequence);
            sequence.iter().zip(&labels).for_each(|(frame, label)| counted.moments.add_to(label.0, 1.0, frame));
            labels.windows(2).for_each(|pair| counted.transitions[pair[0].0 * components + pair[1].0] += 1.0);
        }
        let variances = Matrix::from_fn(components, dimensions, |_, _| 1.0);
        let mut hmm = Hmm {
            initial: vec![0.0; self.states],
            transitions: Matrix::zeros(self.states, self.states),
            gaussians: Mixture { weights: vec![0.0; components], means: centres, variances },
        };
        // A transition that starts at zero could never be learned.
        Self { pseudo_count: self.pseudo_count.max(0.1), ..*self }.maximise(&mut hmm, &counted);
        Ok(hmm)
    }

    fn maximise(&self, hmm: &mut Hmm, expectation: &Expectation) {
        let Hmm { initial, transitions, gaussians } = hmm;
        gaussians.maximise(&expectation.moments, &vec![LEAST_VARIANCE; gaussians.means.columns()]);
        self.reseed(gaussians, expectation.moments.counts().to_vec());
        // A recording can start anywhere, so a state starts as often as it occurs.
        for (initial, weights) in initial.iter_mut().zip(gaussians.weights.chunks_exact_mut(self.mixtures)) {
            *initial = weights.iter().sum();
            weights.iter_mut().for_each(|weight| *weight /= *initial);
        }
        let origins = expectation.transitions.chunks_exact(gaussians.components() * self.mixtures);
        for (row, origin) in transitions.iter_mut().zip(origins) {
            let mut counts = vec![self.pseudo_count.max(1e-9); self.states];
            origin.iter().enumerate().for_each(|(to, count)| counts[to / self.mixtures % self.states] += count);
            let total: f64 = counts.iter().sum();
            row.iter_mut().zip(counts).for_each(|(probability, count)| *probability = (count / total) as f32);
        }
    }

    fn reseed(&self, gaussians: &mut Mixture, mut counts: Vec<f64>) {
        /// The two halves move apart by this many standard deviations each.
        const PUSH: f32 = 0.2;
        for starved in 0..counts.len() {
            let largest = (0..counts.len()).max_by(|&a, &b| counts[a].total_cmp(&counts[b])).unwrap_or(starved);
            if counts[starved] >= self.least_frames || counts[largest] < 4.0 * self.least_frames {
                continue;
            }
            for dimension in 0..gaussians.means.columns() {
                let (mean, variance) =
                    (gaussians.means.row(largest)[dimension], gaussians.variances.row(largest)[dimension]);
                gaussians.means.row_mut(largest)[dimension] = mean + PUSH * variance.sqrt();
                gaussians.means.row_mut(starved)[dimension] = mean - PUSH * variance.sqrt();
                gaussians.variances.row_mut(starved)[dimension] = variance;
            }
            let (count, weight) =
                (counts[largest] / 2.0, (gaussians.weights[largest] + gaussians.weights[starved]) / 2.0);
            for half in [starved, largest] {
                (counts[half], gaussians.weights[half]) = (count, weight);
            }
        }
    }
}

impl Expectation {
    fn new(components: usize, dimensions: usize) -> Self {
        let transitions = vec![0.0; components * components];
        Self { moments: Moments::new(components, dimensions), transitions, likelihood: 0.0 }
    }

    fn merge(mut self, other: Self) -> Self {
        self.moments.merge(&other.moments);
        self.transitions.iter_mut().zip(&other.transitions).for_each(|(own, other)| *own += other);
        self.likelihood += other.likelihood;
        self
    }

    /// Takes the occupancies of `sequence`, and adds up the frames of `parallel` by them.
    fn gather(&mut self, chain: &Chain, densities: &Densities, sequence: &Matrix, parallel: &Matrix) {
        let size = chain.len();
        let (mut occupancies, likelihood) = forward(chain, densities, sequence);
        let (mut ratios, mut later, mut arrivals) = (vec![0.0; size], vec![0.0; size], Matrix::zeros(size, size));
        backwards(&mut occupancies, |now, next| {
            chain.step(Direction::Forward, now, &mut ratios);
            surprise(&mut ratios, next);
            autovectorise(
                #[inline(always)]
                || {
                    for (arrivals, &ratio) in arrivals.iter_mut().zip(&ratios) {
                        if ratio > NEGLIGIBLE {
                            add_scaled(arrivals, now, ratio);
                        }
                    }
                },
            );
            chain.step(Direction::Backward, &ratios, &mut later);
            revise(now, &later);
        });
        for (from, counts) in self.transitions.chunks_exact_mut(size).enumerate() {
            for (to, count) in counts.iter_mut().enumerate() {
                *count += f64::from(arrivals.row(to)[from]) * f64::from(chain.transition(from, to));
            }
        }
        parallel.iter().zip(occupancies.iter()).for_each(|(frame, shares)| self.moments.add(frame, shares));
        self.likelihood += likelihood;
    }
}

/// Each component's probability given the frames so far, and the sequence's log-likelihood.
fn forward(chain: &Chain, densities: &Densities, sequence: &Matrix) -> (Matrix, f64) {
    let (mut probabilities, mut likelihood) = (Matrix::zeros(sequence.rows(), chain.len()), 0.0);
    let mut predicted = chain.initial.clone();
    for (frame, row) in sequence.iter().zip(probabilities.iter_mut()) {
        densities.evaluate(frame, row);
        likelihood += f64::from(observe(&predicted, row));
        chain.step(Direction::Forward, row, &mut predicted);
    }
    (probabilities, likelihood)
}

impl Hmm {
    /// The number of states.
    pub fn states(&self) -> usize {
        self.initial.len()
    }

    /// Gaussians a state.
    pub fn mixtures(&self) -> usize {
        self.gaussians.components() / self.states()
    }

    /// The log-likelihood of a `sequence` of frames with the model's dimensions.
    pub fn log_likelihood(&self, sequence: &Matrix) -> f64 {
        forward(&self.chain(), &self.densities(), sequence).1
    }

    fn densities(&self) -> Densities {
        Densities::new(&self.gaussians.means, &self.gaussians.variances)
    }

    /// The same model with a state for each Gaussian.
    pub(super) fn chain(&self) -> Chain {
        let (size, mixtures, weights) = (self.gaussians.components(), self.mixtures(), &self.gaussians.weights);
        Chain::new(
            (0..size).map(|to| self.initial[to / mixtures] * weights[to]).collect(),
            Matrix::from_fn(size, size, |from, to| self.transitions.row(from / mixtures)[to / mixtures] * weights[to]),
        )
    }

    /// Each Gaussian's share of the frames of `parallel`, which describe the same moments as those of `sequences`.
    pub(super) fn parallel_moments(&self, sequences: &[Matrix], parallel: &[Matrix]) -> Moments {
        self.expect(sequences, parallel).moments
    }

    fn expect(&self, sequences: &[Matrix], parallel: &[Matrix]) -> Expectation {
        let (chain, densities, share) = (self.chain(), self.densities(), sequences.len().div_ceil(PARTS));
        let gather = |(sequences, parallel): (&[Matrix], &[Matrix])| {
            let mut part = Expectation::new(chain.len(), parallel[0].columns());
            sequences.iter().zip(parallel).for_each(|(own, other)| part.gather(&chain, &densities, own, other));
            part
        };
        let parts: Vec<_> = sequences.par_chunks(share).zip(parallel.par_chunks(share)).map(gather).collect();
        parts.into_iter().reduce(Expectation::merge).expect("there are sequences")
    }
}
