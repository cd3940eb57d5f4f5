//! Rows of numbers.

use std::ops::Range;
use std::slice::{ChunksExact, ChunksExactMut};

use super::Moments;
use crate::{Error, Result};

/// Equally long rows, usually one a frame, stored one after the other. There is at least one column.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix {
    columns: usize,
    values: Vec<f32>,
}

impl Matrix {
    /// Takes `values` as rows of `columns`.
    ///
    /// # Errors
    /// If they do not make whole rows.
    pub fn new(columns: usize, values: Vec<f32>) -> Result<Self> {
        if columns == 0 || !values.len().is_multiple_of(columns) {
            return Err(Error::Input(format!("{} values do not make rows of {columns}", values.len())));
        }
        Ok(Self { columns, values })
    }

    /// All zeros.
    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self { columns: columns.max(1), values: vec![0.0; rows * columns.max(1)] }
    }

    /// Takes each value from `value(row, column)`.
    pub fn from_fn(rows: usize, columns: usize, mut value: impl FnMut(usize, usize) -> f32) -> Self {
        let mut matrix = Self::zeros(rows, columns);
        for (index, row) in matrix.iter_mut().enumerate() {
            row.iter_mut().enumerate().for_each(|(column, cell)| *cell = value(index, column));
        }
        matrix
    }

    /// Copies `rows`, each of which holds `columns` values.
    pub fn from_rows<R: AsRef<[f32]>>(columns: usize, rows: impl IntoIterator<Item = R>) -> Self {
        let mut matrix = Self::zeros(0, columns);
        rows.into_iter().for_each(|row| matrix.push(row.as_ref()));
        matrix
    }

    /// The rows of all `parts`, or `None` if there are no parts.
    pub fn stack(parts: &[Self]) -> Option<Self> {
        Some(Self::from_rows(parts.first()?.columns, parts.iter().flat_map(Self::iter)))
    }

    /// Appends a row, cut or padded with zeros to the number of columns.
    pub fn push(&mut self, row: &[f32]) {
        let end = self.values.len() + self.columns;
        self.values.extend_from_slice(row);
        self.values.resize(end, 0.0);
    }

    /// The number of rows.
    #[inline]
    pub fn rows(&self) -> usize {
        self.values.len() / self.columns
    }

    /// The length of a row.
    #[inline]
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// One row.
    #[inline]
    pub fn row(&self, index: usize) -> &[f32] {
        &self.values[index * self.columns..][..self.columns]
    }

    /// One row.
    #[inline]
    pub fn row_mut(&mut self, index: usize) -> &mut [f32] {
        &mut self.values[index * self.columns..][..self.columns]
    }

    /// The rows in turn.
    #[inline]
    pub fn iter(&self) -> ChunksExact<'_, f32> {
        self.values.chunks_exact(self.columns)
    }

    /// The rows in turn.
    #[inline]
    pub fn iter_mut(&mut self) -> ChunksExactMut<'_, f32> {
        self.values.chunks_exact_mut(self.columns)
    }

    /// All values, row after row.
    #[inline]
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// All values, row after row.
    #[inline]
    pub fn values_mut(&mut self) -> &mut [f32] {
        &mut self.values
    }

    /// Gives up the values.
    pub fn into_values(self) -> Vec<f32> {
        self.values
    }

    /// A copy of the rows for which `keep` is true.
    pub fn select(&self, keep: &[bool]) -> Self {
        Self::from_rows(self.columns, self.iter().zip(keep).filter_map(|(row, keep)| keep.then_some(row)))
    }

    /// A copy of some columns.
    pub fn part(&self, columns: Range<usize>) -> Self {
        Self::from_rows(columns.len(), self.iter().map(|row| &row[columns.clone()]))
    }

    /// Each row followed by the same row of `right`.
    pub fn beside(&self, right: &Self) -> Self {
        let mut values = Vec::with_capacity(self.values.len() + right.values.len());
        for (left, right) in self.iter().zip(right.iter()) {
            values.extend_from_slice(left);
            values.extend_from_slice(right);
        }
        Self { columns: self.columns + right.columns, values }
    }

    /// Columns for rows.
    pub fn transposed(&self) -> Self {
        Self::from_fn(self.columns, self.rows(), |row, column| {
            *self.values.get(column * self.columns + row).unwrap_or(&0.0)
        })
    }

    /// Each column's mean and variance; zeros if there are no rows.
    pub fn means_and_variances(&self) -> (Vec<f64>, Vec<f64>) {
        let mut moments = Moments::new(1, self.columns);
        self.iter().for_each(|row| moments.add_to(0, 1.0, row));
        (moments.mean(0).collect(), moments.variance(0).collect())
    }
}
