use std::f32::consts::TAU;

use anechoic::statistics::{Densities, Matrix, Mixture, Moments, kmeans, normalise};

use crate::{assert_close, random_rows};

/// Rows of unit variance around 0, 20 and 40 in turn.
fn three_clusters() -> Matrix {
    let scatter = random_rows(1, 900, 2);
    Matrix::from_fn(900, 2, |row, column| 20.0 * (row % 3) as f32 + scatter.row(row)[column])
}

#[test]
fn products_are_the_plain_sums() {
    for (rows, inner, columns) in [(0, 1, 1), (1, 1, 1), (5, 7, 16), (9, 20, 35)] {
        let (left, right) = (random_rows(1, rows, inner), random_rows(2, inner, columns));
        let plain = Matrix::from_fn(rows, columns, |i, j| (0..inner).map(|k| left.row(i)[k] * right.row(k)[j]).sum());
        assert_close(left.times(&right).values(), plain.values(), 1e-4);
    }
}

#[test]
fn densities_and_their_shares_are_the_plain_formulas() {
    for components in [1, 16, 37] {
        let (means, frame) = (random_rows(1, components, 5), [0.1, -0.4, 1.0, 0.0, 0.7]);
        let variances = Matrix::from_fn(components, 5, |k, d| 0.5 + ((k + d) % 4) as f32);
        let term =
            |k, d: usize| (frame[d] - means.row(k)[d]).powi(2) / variances.row(k)[d] + (TAU * variances.row(k)[d]).ln();
        let plain: Vec<_> = (0..components).map(|k| -0.5 * (0..5).map(|d| term(k, d)).sum::<f32>()).collect();
        let mut found = vec![0.0; components];
        Densities::new(&means, &variances).evaluate(&frame, &mut found);
        assert_close(&found, &plain, 1e-4);
        let total: f32 = plain.iter().map(|log| log.exp()).sum();
        assert_close(&[normalise(&mut found)], &[total.ln()], 1e-4);
        assert_close(&found, &plain.iter().map(|log| log.exp() / total).collect::<Vec<_>>(), 1e-5);
    }
}

#[test]
fn kmeans_finds_clusters_and_survives_identical_rows() {
    let found = kmeans(&three_clusters(), 3, 7).unwrap();
    assert_close(&[found.distortion], &[2.0], 0.2);
    assert!(found.labels.chunks(3).all(|labels| labels == &found.labels[..3]));
    assert_eq!(kmeans(&Matrix::zeros(2, 3), 4, 0).unwrap().distortion, 0.0);
    assert!(kmeans(&Matrix::zeros(0, 3), 4, 0).is_err());
}

#[test]
fn em_never_lowers_the_likelihood_and_adaptation_needs_evidence() {
    let data = three_clusters();
    let likelihoods = [0, 1, 2, 8].map(|rounds| Mixture::train(&data, 5, rounds, 0).unwrap().likelihood(&data));
    assert!(likelihoods.is_sorted() && likelihoods[0] < likelihoods[3], "{likelihoods:?}");

    let (mixture, other) = (Mixture::train(&data, 3, 5, 0).unwrap(), Matrix::from_fn(16, 2, |_, _| 1.0));
    assert_eq!(mixture.adapted(&Moments::new(3, 2), 16.0), mixture);
    let adapted = mixture.adapted(&mixture.expect(&other).0, 16.0);
    let near = mixture.means.iter().position(|mean| mean[0] < 10.0).unwrap();
    assert_close(&[adapted.means.row(near)[0]], &[(mixture.means.row(near)[0] + 1.0) / 2.0], 1e-4);
}
