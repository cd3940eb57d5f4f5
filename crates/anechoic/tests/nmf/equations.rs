//! The oracle's updates follow from its costs.

use anechoic::dereverb::nmf::Divergence;

use crate::oracle::{Deconvolving, Factor, Matrix, Problem, adjoint, convolve, lags, random, total, zip};

fn check_gradient<P: Clone>(
    problem: &P,
    factor: impl Fn(&mut P) -> &mut Matrix,
    cost: fn(&P) -> f64,
    parts: [Matrix; 2],
) {
    const STEP: f64 = 1e-5;
    let [falls, rises] = parts;
    for (row, column) in (0..falls.len()).flat_map(|row| (0..falls[0].len()).map(move |column| (row, column))) {
        let [above, below] = [STEP, -STEP].map(|step| {
            let mut moved = problem.clone();
            factor(&mut moved)[row][column] += step;
            cost(&moved)
        });
        let (falls, rises) = (falls[row][column], rises[row][column]);
        assert!(((above - below) / (2.0 * STEP) - (rises - falls)).abs() <= 1e-6 * (rises + falls) + 1e-8);
    }
}

#[test]
fn the_adjoints_are_adjoint() {
    for frames in [15, 2] {
        let (filter, speech, other) = (random(1, 6, 4), random(2, 6, frames), random(3, 6, frames));
        let inner = |a: &Matrix, b: &Matrix| total(&zip(a, b, |a, b| a * b));
        let product = inner(&convolve(&filter, &speech), &other);
        assert!((inner(&speech, &adjoint(&filter, &other)) - product).abs() < 1e-12);
        assert!((inner(&filter, &lags(&other, &speech, 4)) - product).abs() < 1e-12);
    }
}

#[test]
fn the_factorisations_gradients_are_finite_differences() {
    for problem in Problem::small() {
        for factor in Factor::ALL {
            check_gradient(&problem, |problem| problem.factor(factor), Problem::cost, problem.gradient(factor));
        }
    }
}

#[test]
fn the_deconvolutions_gradients_are_finite_differences() {
    for divergence in [Divergence::Euclidean, Divergence::KullbackLeibler] {
        let (heard, filter, speech) = (random(1, 6, 15), random(2, 6, 4), random(3, 6, 15));
        let problem = Deconvolving { divergence, penalty: 0.3, heard, filter, speech };
        check_gradient(&problem, |problem| &mut problem.speech, Deconvolving::cost, problem.by_speech());
        check_gradient(&problem, |problem| &mut problem.filter, Deconvolving::cost, problem.by_filter());
    }
}
