//! The fast code against the oracle, and the invariants of multiplicative updates.

use anechoic::Error;
use anechoic::dereverb::nmf::{
    ActivationNmfd, Divergence, Free, Init, Nmf, Nmfd, Shape, Start, Synthesis, linear_decay,
};
use anechoic::signal::Grid;

use crate::oracle::{Deconvolving, Factor, Problem, assert_close, convolve, from_grid, random, table, to_grid, total};

const ALL: Free = Free { filter: true, bases: true, activations: true };

/// The small problems, some shorter than their filter, and some that fill several tiles, bands and stretches.
fn problems() -> impl Iterator<Item = Problem> {
    let sizes =
        [(1, 1, 2, 5, 1, 4), (3, 2, 2, 1, 3, 7), (5, 1, 1, 131, 300, 18), (45, 3, 2, 17, 65, 3), (2, 1, 1, 3, 2100, 2)];
    Problem::small().chain(sizes.map(|(rank, length, stack, bins, frames, taps)| {
        Problem::random(Shape { rank, length, stack }, bins, frames, taps, 0.25)
    }))
}

fn falls_steadily(costs: &[f64]) -> bool {
    costs.windows(2).all(|pair| pair[1] <= pair[0] * (1.0 + 1e-5)) && costs.last() < costs.first()
}

#[test]
fn each_update_is_the_oracles_and_lowers_the_cost() {
    for problem in problems() {
        for factor in Factor::ALL {
            let (factors, mut expected) = (problem.fit(factor.alone(), 1), problem.clone());
            expected.update(factor);
            assert_close(problem.with(&factors).factor(factor), expected.factor(factor), 1e-4);
            assert_close(&vec![factors.costs().to_vec()], &vec![vec![problem.cost(), expected.cost()]], 1e-2);
            assert!(expected.cost() <= problem.cost(), "{factor:?}");
        }
    }
}

#[test]
fn an_iteration_is_the_three_updates_and_normalising_leaves_the_model() {
    for problem in problems().filter(|problem| problem.heard[0].len() > 1) {
        for bases in [true, false] {
            let (found, mut expected) = (problem.with(&problem.fit(Free { bases, ..ALL }, 1)), problem.clone());
            Factor::ALL
                .into_iter()
                .filter(|&factor| bases || factor != Factor::Bases)
                .for_each(|factor| expected.update(factor));
            (0..problem.shape.stack).for_each(|place| assert_close(&found.model(place), &expected.model(place), 1e-4));
            assert!((total(&found.filter) / found.filter.len() as f64 - 1.0).abs() < 1e-5);
            if bases {
                let rank = problem.shape.rank;
                let basis_sum = |basis| found.bases.iter().flat_map(|row| row.iter().skip(basis).step_by(rank)).sum();
                let sums = (0..rank).map(basis_sum).chain(found.filter.iter().map(|taps| taps.iter().sum()));
                assert!(sums.into_iter().all(|sum: f64| (sum - 1.0).abs() < 1e-5));
            } else {
                assert!(found.bases == problem.bases);
            }
        }
    }
}

#[test]
fn without_a_penalty_the_cost_never_rises() {
    for problem in Problem::small().filter(|problem| problem.sparsity == 0.0) {
        let factors = problem.fit(ALL, 30);
        assert!(factors.costs().len() == 31 && falls_steadily(factors.costs()));
    }
}

#[test]
fn updates_balance_the_mass() {
    let row_sums = |matrix: &Vec<Vec<f64>>| vec![matrix.iter().map(|row| row.iter().sum()).collect()];
    for problem in Problem::small().filter(|problem| problem.shape.stack == 1) {
        for factor in [Factor::Filter, Factor::Bases] {
            let model = problem.with(&problem.fit(factor.alone(), 1)).model(0);
            assert_close(&row_sums(&model), &row_sums(&problem.heard), 1e-5);
        }
        let after = problem.with(&problem.fit(Factor::Activations.alone(), 1));
        let mass = total(&after.model(0)) + problem.sparsity * total(&after.activations);
        assert!((mass / total(&problem.heard) - 1.0).abs() < 1e-5);
    }
}

#[test]
fn an_exact_model_is_a_fixed_point() {
    for mut problem in Problem::small().filter(|problem| problem.shape.stack == 1 && problem.sparsity == 0.0) {
        problem.heard = problem.model(0);
        for factor in Factor::ALL {
            assert_close(problem.with(&problem.fit(factor.alone(), 3)).factor(factor), problem.factor(factor), 1e-5);
        }
    }
}

#[test]
fn the_general_model_reduces_to_the_plain_one() {
    let heard = to_grid(&random(1, 20, 70));
    let plain = Nmf { iterations: 5, ..Nmf::plain(3) };
    let expected = plain.fit(&heard, Start::default()).unwrap();
    assert_eq!(Nmf { iterations: 5, ..Nmf::convolutive(3, 1) }.fit(&heard, Start::default()).unwrap(), expected);
    // A second tap of zero takes the path for filters, where one tap takes a shorter one.
    let impulse = to_grid(&table(20, 2, |_, tap| f64::from(tap == 0)));
    let filtered = Nmf { taps: 2, ..plain }.fit(&heard, Start { filter: Some(&impulse), ..Start::default() }).unwrap();
    assert_close(&from_grid(filtered.activations()), &from_grid(expected.activations()), 1e-4);

    for (length, stack) in [(1, 1), (3, 1), (1, 2)] {
        let mut problem = Problem::random(Shape { rank: 44, length, stack }, 18, 70, 1, 0.5);
        problem.filter = table(18, 1, |_, _| 1.0);
        let found = problem.with(&problem.fit(Free { filter: false, ..ALL }, 1));
        [Factor::Bases, Factor::Activations].into_iter().for_each(|factor| problem.update(factor));
        assert_close(&found.model(0), &problem.model(0), 1e-4);
    }
}

#[test]
fn the_parts_realign_the_stack_and_give_the_three_gains() {
    for problem in Problem::small() {
        let (parts, stack) = (problem.fit(ALL, 0).parts(), problem.shape.stack);
        let places: Vec<_> = (0..stack).map(|place| problem.speech(place)).collect();
        let speech = table(6, 15, |k, t| (0..stack.min(t + 1)).map(|b| places[b][k][t - b] / stack as f64).sum());
        let model = convolve(&problem.filter, &speech);
        let gains = |synthesis| from_grid(&parts.clone().gains(synthesis, &to_grid(&problem.heard)));
        assert_close(&gains(Synthesis::Direct), &table(6, 15, |k, t| speech[k][t] / problem.heard[k][t]), 1e-5);
        assert_close(&gains(Synthesis::Ratio), &table(6, 15, |k, t| speech[k][t] / model[k][t]), 1e-5);
        let first_tap = table(6, 15, |k, t| problem.filter[k][0] * speech[k][t] / model[k][t]);
        assert_close(&gains(Synthesis::FirstTap), &first_tap, 1e-5);
    }
}

#[test]
fn deconvolution_is_the_oracles() {
    for (bins, frames, taps) in [(6, 15, 4), (3, 2, 4), (35, 130, 19)] {
        for (divergence, shared, sparsity) in [
            (Divergence::Euclidean, false, 0.0),
            (Divergence::Euclidean, true, 0.25),
            (Divergence::KullbackLeibler, false, 0.25),
            (Divergence::KullbackLeibler, true, 0.0),
        ] {
            let heard = random(1, bins, frames);
            let settings = Nmfd { taps, iterations: 3, sparsity, divergence, shared, history: true };
            let found = settings.fit(&to_grid(&heard), None).unwrap();
            let euclidean = divergence == Divergence::Euclidean;
            let penalty = f64::from(sparsity) * if euclidean { total(&heard) / (bins * frames) as f64 } else { 1.0 };
            let filter = from_grid(&linear_decay(taps, bins));
            let mut expected = Deconvolving { divergence, penalty, filter, speech: heard.clone(), heard };
            (0..3).for_each(|_| expected.iterate(shared));
            assert_close(&from_grid(found.speech()), &expected.speech, 1e-4);
            assert_close(&from_grid(found.filter()), &expected.filter, 1e-4);
            let cost = expected.cost() * if euclidean { 2.0 } else { 1.0 };
            assert_close(&vec![vec![found.costs()[3]]], &vec![vec![cost]], 1e-2);
            assert!(sparsity > 0.0 || falls_steadily(found.costs()));
        }
    }
}

#[test]
fn a_known_filter_is_recovered() {
    let mut problem = Problem::random(Shape::plain(2), 12, 300, 4, 0.0);
    problem.filter = table(12, 4, |bin, tap| (0.2 + 0.04 * bin as f64).powi(tap as i32));
    problem.activations.iter_mut().flatten().for_each(|value| *value = value.powi(20));
    let fit =
        Nmf { iterations: 500, ..Nmf::reverberant(2, 4) }.fit(&to_grid(&problem.model(0)), Start::default()).unwrap();
    for (found, truth) in from_grid(fit.filter()).iter().zip(&problem.filter) {
        assert!((found[1] / found[0] - truth[1]).abs() < 0.1, "{found:?} is not like {truth:?}");
    }
}

#[test]
fn activation_deconvolution_filters_the_activations() {
    let fit = ActivationNmfd::new(3, 4).fit(&to_grid(&random(1, 6, 15)), Start::default()).unwrap();
    let (filter, activations) = (from_grid(fit.deconvolution().filter()), from_grid(fit.activations()));
    assert!(filter.len() == 3 && filter.iter().all(|taps| *taps == filter[0]));
    let (bases, reverberant) = (from_grid(fit.factors().bases().values()), convolve(&filter, &activations));
    let model = table(6, 15, |k, t| (0..3).map(|r| bases[k][r] * reverberant[r][t]).sum());
    assert_close(&from_grid(&fit.parts().model), &model, 1e-5);
}

#[test]
fn silence_and_no_frames_give_finite_factors() {
    for frames in [0, 1, 9] {
        let silence = Grid::filled(frames, 5, 0.0);
        let nmf = Nmf { shape: Shape { rank: 2, length: 2, stack: 3 }, history: true, ..Nmf::reverberant(2, 4) };
        let all_parts = [
            nmf.fit(&silence, Start::default()).unwrap().parts(),
            Nmf { init: Init::Frames, ..nmf }.fit(&silence, Start::default()).unwrap().parts(),
            Nmfd::new(4).fit(&silence, None).unwrap().parts(),
            ActivationNmfd::new(2, 4).fit(&silence, Start::default()).unwrap().parts(),
        ];
        for parts in all_parts {
            assert!(parts.model.frames() == frames && parts.model.values().iter().all(|value| *value < 1e-6));
        }
    }
}

#[test]
fn unsuitable_input_is_refused() {
    let heard = Grid::filled(9, 5, 1.0);
    let refusal = |model: Nmf, heard: &Grid, start| model.fit(heard, start).unwrap_err();
    for bad in [-1.0, f32::NAN, f32::INFINITY] {
        assert!(matches!(refusal(Nmf::plain(2), &Grid::filled(9, 5, bad), Start::default()), Error::Input(_)));
    }
    for model in
        [Nmf::plain(0), Nmf::convolutive(2, 99), Nmf::reverberant(2, 0), Nmf { sparsity: -1.0, ..Nmf::plain(2) }]
    {
        assert!(matches!(refusal(model, &heard, Start::default()), Error::Usage(_)));
    }
    let other = Nmf::plain(3).fit(&heard, Start::default()).unwrap();
    let none = Start::default();
    for start in [
        Start { filter: Some(&heard), ..none },
        Start { activations: Some(&heard), ..none },
        Start { bases: Some(other.bases()), ..none },
    ] {
        assert!(matches!(refusal(Nmf::plain(2), &heard, start), Error::Input(_)));
    }
}
