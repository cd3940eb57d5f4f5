//! Dense complex matrices, as plain as can be, for the oracles.

use std::ops::{Add, Index, Mul, Sub};

use anechoic::signal::Complex64;

#[derive(Clone, Debug)]
pub struct Matrix {
    pub rows: usize,
    pub columns: usize,
    values: Vec<Complex64>,
}

impl Matrix {
    pub fn from_fn<V: Into<Complex64>>(rows: usize, columns: usize, value: impl Fn(usize, usize) -> V) -> Self {
        Self { rows, columns, values: (0..rows * columns).map(|n| value(n / columns, n % columns).into()).collect() }
    }

    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self::from_fn(rows, columns, |_, _| 0.0)
    }

    pub fn diagonal(values: &[f64]) -> Self {
        Self::from_fn(values.len(), values.len(), |row, column| if row == column { values[row] } else { 0.0 })
    }

    /// The top left corner, with zeros where this matrix is smaller.
    pub fn resized(&self, rows: usize, columns: usize) -> Self {
        Self::from_fn(rows, columns, |r, c| if r < self.rows && c < self.columns { self[(r, c)] } else { 0.0.into() })
    }

    pub fn column(&self, column: usize) -> Self {
        Self::from_fn(self.rows, 1, |row, _| self[(row, column)])
    }

    pub fn row(&self, row: usize) -> Self {
        Self::from_fn(1, self.columns, |_, column| self[(row, column)])
    }

    pub fn adjoint(&self) -> Self {
        Self::from_fn(self.columns, self.rows, |row, column| self[(column, row)].conj())
    }

    pub fn scaled(&self, factor: impl Into<Complex64> + Copy) -> Self {
        Self::from_fn(self.rows, self.columns, |row, column| self[(row, column)] * factor.into())
    }

    pub fn norm(&self) -> f64 {
        self.values.iter().map(Complex64::norm_sqr).sum::<f64>().sqrt()
    }

    pub fn trace(&self) -> Complex64 {
        (0..self.rows).map(|n| self[(n, n)]).sum()
    }

    /// `sum_t weights[t] z_t z_t^H` over the columns `z_t`.
    pub fn covariance(&self, weights: &[f64]) -> Self {
        &Self::from_fn(self.rows, self.columns, |row, column| self[(row, column)] * weights[column]) * &self.adjoint()
    }

    pub fn inverse(&self) -> Self {
        self.inverse_and_log_determinant().0
    }

    /// By Gauss-Jordan elimination, for a positive definite matrix.
    pub fn inverse_and_log_determinant(&self) -> (Self, f64) {
        let (size, mut log_determinant) = (self.rows, 0.0);
        let (mut left, mut right) = (self.clone(), Self::diagonal(&vec![1.0; size]));
        for step in 0..size {
            let (pivot, factors) = (left[(step, step)], left.column(step));
            log_determinant += pivot.re.ln();
            [left, right] = [left, right].map(|side| {
                Self::from_fn(size, size, |row, column| {
                    let unit = side[(step, column)] / pivot;
                    if row == step { unit } else { side[(row, column)] - factors[(row, 0)] * unit }
                })
            });
        }
        (right, log_determinant)
    }
}

impl Index<(usize, usize)> for Matrix {
    type Output = Complex64;

    fn index(&self, (row, column): (usize, usize)) -> &Complex64 {
        &self.values[row * self.columns + column]
    }
}

impl Add for &Matrix {
    type Output = Matrix;

    fn add(self, other: Self) -> Matrix {
        assert_eq!((self.rows, self.columns), (other.rows, other.columns));
        Matrix::from_fn(self.rows, self.columns, |row, column| self[(row, column)] + other[(row, column)])
    }
}

impl Sub for &Matrix {
    type Output = Matrix;

    fn sub(self, other: Self) -> Matrix {
        self + &other.scaled(-1.0)
    }
}

impl Mul for &Matrix {
    type Output = Matrix;

    fn mul(self, other: Self) -> Matrix {
        assert_eq!(self.columns, other.rows);
        let entry = |row, column| (0..self.columns).map(|k| self[(row, k)] * other[(k, column)]).sum::<Complex64>();
        Matrix::from_fn(self.rows, other.columns, entry)
    }
}
