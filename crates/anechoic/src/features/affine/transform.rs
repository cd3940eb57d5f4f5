//! Fitting and applying `x = A y + b`.

use crate::features::{Named, named};
use crate::statistics::linear::{Cholesky, singular_values};
use crate::statistics::{Codebook, Matrix, kmeans};
use crate::{Error, Result};

/// The pull of the full form toward the identity, as a share of the mean variance.
pub(super) const RIDGE: f64 = 1e-3;
const CODEWORDS: usize = 128;
const MOST_ROUNDS: usize = 5;

named! {
    /// What the matrix may be.
    Form {
        /// Any matrix, by least squares.
        Full = "full",
        /// A slope for each coefficient, by least squares.
        Diagonal = "diagonal",
        /// A slope for each coefficient that restores its variance.
        ZScore = "z-score",
        /// The identity, which leaves a shift.
        Bias = "bias",
    }
}

/// `x = A y + b`.
#[derive(Clone, Debug, PartialEq)]
pub struct Transform {
    pub(super) matrix: Matrix,
    pub(super) bias: Vec<f32>,
}

impl Transform {
    /// The map of this `form` from the rows of `from` to those of `to`.
    ///
    /// The full and diagonal forms need rows that correspond. `ridge` pulls the full form toward the identity: it is a
    /// share of the mean variance, and 0 gives plain least squares.
    ///
    /// # Errors
    /// If the shapes differ, or the rows are too few or too much alike to determine the map.
    pub fn fit(from: &Matrix, to: &Matrix, form: Form, ridge: f64) -> Result<Self> {
        let (size, rows) = (from.columns(), from.rows().min(to.rows()));
        if to.columns() != size || (matches!(form, Form::Full | Form::Diagonal) && from.rows() != to.rows()) {
            let shape = |frames: &Matrix| format!("{} by {}", frames.rows(), frames.columns());
            return Err(Error::Input(format!("features of {} and of {} do not correspond", shape(from), shape(to))));
        }
        let needed = if form == Form::Full { 10 * (size + 1) } else { 20 };
        if rows < needed {
            let form = form.name();
            return Err(Error::Input(format!("a {form} map needs {needed} frames of speech, and there are {rows}")));
        }
        let ((from_means, from_variances), (to_means, to_variances)) =
            (from.means_and_variances(), to.means_and_variances());
        let diagonal = |slope: &dyn Fn(usize) -> f64| {
            let safe = |j: usize| if from_variances[j] > 1e-12 { slope(j) as f32 } else { 1.0 };
            Matrix::from_fn(size, size, |i, j| if i == j { safe(j) } else { 0.0 })
        };
        let matrix = match form {
            Form::Bias => diagonal(&|_| 1.0),
            Form::ZScore => diagonal(&|j| (to_variances[j] / from_variances[j]).sqrt()),
            Form::Diagonal => {
                let cross = covariances(to, &to_means, from, &from_means);
                diagonal(&|j| cross[j][j] / from_variances[j])
            }
            Form::Full => {
                let pull = ridge * from_variances.iter().sum::<f64>() / size as f64;
                let own = covariances(from, &from_means, from, &from_means);
                let factors = Cholesky::new(size, |i, j| own[i][j] + if i == j { pull } else { 0.0 });
                let factors = factors.ok_or_else(|| Error::Input("the features vary too little for a map".into()))?;
                let mut rows = covariances(to, &to_means, from, &from_means);
                for (i, row) in rows.iter_mut().enumerate() {
                    row[i] += pull;
                    factors.solve(row);
                }
                Matrix::from_fn(size, size, |i, j| rows[i][j] as f32)
            }
        };
        let mapped_mean = |row: &[f32]| row.iter().zip(&from_means).map(|(&a, mean)| f64::from(a) * mean).sum::<f64>();
        let bias = matrix.iter().zip(to_means).map(|(row, mean)| (mean - mapped_mean(row)) as f32).collect();
        Ok(Self { matrix, bias })
    }

    /// The map between rows that do not correspond, and the form that it has.
    ///
    /// The full and diagonal forms pair each mapped row with its nearest codeword of `to`, and fit again. That rewards
    /// squeezing all rows onto one codeword, so the z-score map is returned if under half of the variance is left.
    pub fn fit_unpaired(from: &Matrix, to: &Matrix, form: Form) -> Result<(Self, Form)> {
        if matches!(form, Form::ZScore | Form::Bias) {
            return Ok((Self::fit(from, to, form, RIDGE)?, form));
        }
        let start = Self::fit(from, to, Form::ZScore, RIDGE)?;
        let words = kmeans(to, CODEWORDS.min(to.rows() / 10), 0)?.centres;
        let (codebook, mut transform, mut before) = (Codebook::new(&words), start.clone(), f64::MAX);
        for _ in 0..MOST_ROUNDS {
            let nearest = codebook.quantise(&transform.apply(from)?);
            let distortion = nearest.iter().map(|&(_, distance)| f64::from(distance)).sum::<f64>();
            if distortion > 0.999 * before {
                break;
            }
            let partners = Matrix::from_rows(words.columns(), nearest.iter().map(|&(word, _)| words.row(word)));
            (transform, before) = (Self::fit(from, &partners, form, RIDGE)?, distortion);
        }
        let spread = |frames: &Matrix| frames.means_and_variances().1.iter().sum::<f64>();
        Ok(if spread(&transform.apply(from)?) < 0.5 * spread(to) { (start, Form::ZScore) } else { (transform, form) })
    }

    /// Maps every row.
    ///
    /// # Errors
    /// If the rows have another length than the map is for.
    pub fn apply(&self, frames: &Matrix) -> Result<Matrix> {
        let (size, columns) = (self.bias.len(), frames.columns());
        if columns != size {
            return Err(Error::Input(format!("the map is for {size} coefficients, not {columns}")));
        }
        let mut mapped = frames.times(&self.matrix.transposed());
        mapped.iter_mut().for_each(|row| row.iter_mut().zip(&self.bias).for_each(|(value, bias)| *value += bias));
        Ok(mapped)
    }

    /// `A`
    pub fn matrix(&self) -> &Matrix {
        &self.matrix
    }

    /// `b`
    pub fn bias(&self) -> &[f32] {
        &self.bias
    }

    /// The singular values of `A`, largest first. One near zero is a direction that the map discards.
    pub fn singular_values(&self) -> Vec<f64> {
        singular_values(&self.matrix)
    }
}

/// The covariance of each column of `a` with each column of `b`.
fn covariances(a: &Matrix, a_means: &[f64], b: &Matrix, b_means: &[f64]) -> Vec<Vec<f64>> {
    let (mut sums, mut centred) = (vec![vec![0.0; b.columns()]; a.columns()], Vec::new());
    for (a_row, b_row) in a.iter().zip(b.iter()) {
        centred.clear();
        centred.extend(b_row.iter().zip(b_means).map(|(&value, mean)| f64::from(value) - mean));
        for ((sums, &value), mean) in sums.iter_mut().zip(a_row).zip(a_means) {
            let weight = (f64::from(value) - mean) / a.rows() as f64;
            sums.iter_mut().zip(&centred).for_each(|(sum, other)| *sum += weight * other);
        }
    }
    sums
}
