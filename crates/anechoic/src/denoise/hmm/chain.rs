//! The forward and backward recursions, for one Markov chain and for two that run side by side.
//!
//! The backward pass revises the forward probabilities, so it needs no densities: with `p` the prediction made from
//! frame `t`, the smoothed probabilities are `forward_t * A (smoothed_{t+1} / p)`.

use crate::signal::math::ln;
use crate::signal::simd::autovectorise;
use crate::statistics::{Matrix, normalise};

/// A probability below this is not worth passing on.
pub(super) const NEGLIGIBLE: f32 = 1e-8;
/// No state is ever predicted with less.
const LEAST_PREDICTION: f32 = 1e-12;

#[derive(Clone, Copy)]
pub(super) enum Direction {
    Forward,
    Backward,
}

/// A Markov chain over the components of a model.
#[derive(Clone, Debug)]
pub(super) struct Chain {
    pub initial: Vec<f32>,
    /// The transitions, a row for each origin, and their transpose.
    matrices: [Matrix; 2],
}

impl Chain {
    pub fn new(initial: Vec<f32>, transitions: Matrix) -> Self {
        let transposed = Matrix::from_fn(initial.len(), initial.len(), |to, from| transitions.row(from)[to]);
        Self { initial, matrices: [transitions, transposed] }
    }

    pub fn len(&self) -> usize {
        self.initial.len()
    }

    pub fn transition(&self, from: usize, to: usize) -> f32 {
        self.matrices[0].row(from)[to]
    }

    /// Moves the probabilities `from` one frame on or back.
    pub fn step(&self, direction: Direction, from: &[f32], to: &mut [f32]) {
        blend(self.matrices[direction as usize].values(), from, to);
    }
}

/// Sets `sum` to the sum of `rows`, each times its weight.
fn blend(rows: &[f32], weights: &[f32], sum: &mut [f32]) {
    sum.fill(0.0);
    autovectorise(
        #[inline(always)]
        || {
            for (row, &weight) in rows.chunks_exact(sum.len()).zip(weights) {
                if weight > NEGLIGIBLE {
                    add_scaled(sum, row, weight);
                }
            }
        },
    );
}

#[inline(always)]
pub(super) fn add_scaled(sum: &mut [f32], row: &[f32], weight: f32) {
    for (sum, value) in sum.iter_mut().zip(row) {
        *sum += weight * value;
    }
}

/// Turns a frame's log-densities into its probabilities, and returns its log-likelihood.
pub(super) fn observe(predicted: &[f32], logs: &mut [f32]) -> f32 {
    autovectorise(
        #[inline(always)]
        || {
            for (log, predicted) in logs.iter_mut().zip(predicted) {
                *log += ln(predicted.max(LEAST_PREDICTION));
            }
        },
    );
    normalise(logs)
}

/// Replaces each of `predicted` by how many times more probable it turned out to be.
pub(super) fn surprise(predicted: &mut [f32], smoothed: &[f32]) {
    for (predicted, &smoothed) in predicted.iter_mut().zip(smoothed) {
        *predicted = if smoothed > NEGLIGIBLE { smoothed } else { 0.0 } / predicted.max(LEAST_PREDICTION);
    }
}

/// Multiplies forward `probabilities` by what the `later` frames say.
pub(super) fn revise(probabilities: &mut [f32], later: &[f32]) {
    for (probability, later) in probabilities.iter_mut().zip(later) {
        *probability = if *probability > NEGLIGIBLE { *probability } else { 0.0 } * later;
    }
}

/// Calls `visit` with each row of `frames` and the one after it, from the end to the start.
pub(super) fn backwards(frames: &mut Matrix, mut visit: impl FnMut(&mut [f32], &[f32])) {
    let mut rows = frames.iter_mut().rev();
    let Some(mut next) = rows.next() else { return };
    for row in rows {
        visit(row, next);
        next = row;
    }
}

/// The chain of all pairs, laid out `[noise][speech]`. Its Kronecker matrix is never built.
#[derive(Clone, Debug)]
pub(super) struct PairChain {
    speech: Chain,
    noise: Chain,
    halfway: Vec<f32>,
}

impl PairChain {
    pub fn new(speech: Chain, noise: Chain) -> Self {
        Self { halfway: vec![0.0; speech.len() * noise.len()], speech, noise }
    }

    pub fn len(&self) -> usize {
        self.halfway.len()
    }

    pub fn start(&self, predicted: &mut [f32]) {
        predicted.fill(0.0);
        for (row, &noise) in predicted.chunks_exact_mut(self.speech.len()).zip(&self.noise.initial) {
            add_scaled(row, &self.speech.initial, noise);
        }
    }

    pub fn step(&mut self, direction: Direction, from: &[f32], to: &mut [f32]) {
        let width = self.speech.len();
        for (from, halfway) in from.chunks_exact(width).zip(self.halfway.chunks_exact_mut(width)) {
            self.speech.step(direction, from, halfway);
        }
        for (to, weights) in to.chunks_exact_mut(width).zip(self.noise.matrices[1 - direction as usize].iter()) {
            blend(&self.halfway, weights, to);
        }
    }

    /// Turns the forward probabilities of all `frames` into those given the whole recording.
    pub fn smooth(&mut self, frames: &mut Matrix) {
        let (mut ratios, mut later) = (vec![0.0; self.len()], vec![0.0; self.len()]);
        backwards(frames, |now, next| {
            self.step(Direction::Forward, now, &mut ratios);
            surprise(&mut ratios, next);
            self.step(Direction::Backward, &ratios, &mut later);
            revise(now, &later);
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_factored_step_equals_the_kronecker_one() {
        let chain = |size: usize| {
            let transitions = Matrix::from_fn(size, size, |from, to| ((from * 7 + to * 3) % 5 + 1) as f32 / 10.0);
            Chain::new(vec![0.0; size], transitions)
        };
        let (speech, noise) = (chain(5), chain(3));
        let whole = |from: usize, to: usize| speech.transition(from % 5, to % 5) * noise.transition(from / 5, to / 5);
        let kronecker = Chain::new(vec![0.0; 15], Matrix::from_fn(15, 15, whole));
        let from: Vec<_> = (0..15).map(|pair| (pair * pair % 7) as f32 / 30.0).collect();
        for direction in [Direction::Forward, Direction::Backward] {
            let (mut factored, mut plain) = ([0.0; 15], [0.0; 15]);
            PairChain::new(speech.clone(), noise.clone()).step(direction, &from, &mut factored);
            kronecker.step(direction, &from, &mut plain);
            assert!(factored.iter().zip(plain).all(|(a, b)| (a - b).abs() < 1e-6));
        }
    }
}
