//! Small dense real algebra.

use super::Matrix;

/// The lower factor of a symmetric positive definite matrix.
pub(crate) struct Cholesky {
    size: usize,
    lower: Vec<f64>,
}

impl Cholesky {
    /// Factorises the matrix whose lower triangle is `entry(row, column)`; `None` if it is nearly singular.
    pub fn new(size: usize, entry: impl Fn(usize, usize) -> f64) -> Option<Self> {
        let mut lower = vec![0.0; size * size];
        for row in 0..size {
            for column in 0..=row {
                let rest = entry(row, column) - dot(&lower[row * size..][..column], &lower[column * size..]);
                lower[row * size + column] = if column < row {
                    rest / lower[column * size + column]
                } else if rest > 1e-11 * entry(row, row).abs() {
                    rest.sqrt()
                } else {
                    return None;
                };
            }
        }
        Some(Self { size, lower })
    }

    /// Turns a right-hand side into the solution.
    pub fn solve(&self, values: &mut [f64]) {
        let Self { size, ref lower } = *self;
        for row in 0..size {
            values[row] = (values[row] - dot(&lower[row * size..][..row], values)) / lower[row * size + row];
        }
        for row in (0..size).rev() {
            let known: f64 = (row + 1..size).map(|later| lower[later * size + row] * values[later]).sum();
            values[row] = (values[row] - known) / lower[row * size + row];
        }
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The singular values of a square matrix, largest first: its rows' lengths once Jacobi rotations make them orthogonal.
pub(crate) fn singular_values(matrix: &Matrix) -> Vec<f64> {
    let mut rows: Vec<Vec<f64>> = matrix.iter().map(|row| row.iter().map(|&value| value.into()).collect()).collect();
    for _ in 0..60 {
        let mut turned = false;
        for second in 1..rows.len() {
            let (earlier, later) = rows.split_at_mut(second);
            let b = &mut later[0];
            for a in earlier {
                let (aa, bb, ab) = (dot(a, a), dot(b, b), dot(a, b));
                if ab.abs() > 1e-12 * (aa * bb).sqrt() {
                    let (sine, cosine) = (0.5 * (2.0 * ab).atan2(aa - bb)).sin_cos();
                    for (a, b) in a.iter_mut().zip(b.iter_mut()) {
                        (*a, *b) = (cosine * *a + sine * *b, cosine * *b - sine * *a);
                    }
                    turned = true;
                }
            }
        }
        if !turned {
            break;
        }
    }
    let mut lengths: Vec<_> = rows.iter().map(|row| dot(row, row).sqrt()).collect();
    lengths.sort_by(|a, b| b.total_cmp(a));
    lengths
}
