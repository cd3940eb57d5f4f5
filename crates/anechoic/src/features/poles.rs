//! The poles of a predictor's filter `1 / A(z)`.

use std::f64::consts::TAU;

use crate::signal::Complex64;

/// The roots of `A(z)`, in no order, by the iteration of Aberth and Ehrlich.
pub fn poles(predictor: &[f64]) -> Vec<Complex64> {
    let order = predictor.iter().rposition(|&a| a != 0.0).map_or(0, |last| last + 1);
    // The start is turned a little, since points that mirror each other in the real axis can never part onto it.
    let start = |index: usize| Complex64::from_polar(0.9, TAU * (index as f64 + 0.35) / order as f64);
    let mut roots: Vec<_> = (0..order).map(start).collect();
    for _ in 0..100 {
        let mut largest = 0.0f64;
        for index in 0..order {
            let (z, mut value, mut slope) = (roots[index], Complex64::ONE, Complex64::ZERO);
            for a in &predictor[..order] {
                (value, slope) = (value * z - a, slope * z + value);
            }
            let repulsion: Complex64 = roots.iter().filter(|&&other| other != z).map(|other| (z - other).inv()).sum();
            let step = value / (slope - value * repulsion);
            if step.is_finite() {
                roots[index] -= step;
                largest = largest.max(step.norm_sqr());
            }
        }
        if largest < 1e-14 {
            break;
        }
    }
    roots.resize(predictor.len(), Complex64::ZERO);
    roots
}

/// Reflects the poles outside the unit circle into it, and returns the factor on `G` that keeps the magnitude response.
pub fn stabilise(predictor: &mut [f64]) -> f64 {
    if is_stable(predictor) {
        return 1.0;
    }
    let (mut polynomial, mut gain) = (vec![Complex64::ONE], 1.0);
    for mut pole in poles(predictor) {
        if pole.norm() > 1.0 {
            gain /= pole.norm();
            pole = pole.conj().inv();
        }
        polynomial.push(Complex64::ZERO);
        for index in (1..polynomial.len()).rev() {
            polynomial[index] = polynomial[index] - pole * polynomial[index - 1];
        }
    }
    predictor.iter_mut().zip(&polynomial[1..]).for_each(|(a, coefficient)| *a = -coefficient.re);
    gain
}

/// Whether every reflection coefficient is under 1, by Levinson's recursion run backward.
fn is_stable(predictor: &[f64]) -> bool {
    let mut rest = predictor.to_vec();
    while let Some(reflection) = rest.pop() {
        if reflection.abs() >= 1.0 {
            return false;
        }
        let lowered = |(a, mirror): (&f64, &f64)| (a + reflection * mirror) / (1.0 - reflection * reflection);
        rest = rest.iter().zip(rest.iter().rev()).map(lowered).collect();
    }
    true
}

/// Fills `cepstra`, from `n = 1`, as if the poles beyond `radius` lay at it (Naik, 1995).
pub fn filtered_cepstrum(predictor: &[f64], radius: f64, cepstra: &mut [f64]) {
    cepstra.fill(0.0);
    for pole in poles(predictor) {
        let pole = if pole.norm() > radius { pole * (radius / pole.norm()) } else { pole };
        let mut power = Complex64::ONE;
        for (index, value) in cepstra.iter_mut().enumerate() {
            power *= pole;
            *value += power.re / (index + 1) as f64;
        }
    }
}
