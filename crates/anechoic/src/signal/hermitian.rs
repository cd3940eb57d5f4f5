//! Small Hermitian systems, eight at a time: one in each SIMD lane.

use super::simd::{ComplexPack, Pack, Simd, conj_dot, vectorise};

/// A pivot this far below its diagonal entry is rounding error: the unknown depends on the earlier ones.
const DEPENDENT: f64 = 1e-13;

/// Frames of each channel that stay in the cache while all pairs of channels pass over them.
const TILE: usize = 64;

/// The lower triangle of a Hermitian matrix, row by row.
#[derive(Clone)]
pub(crate) struct Hermitian<S: Simd> {
    simd: S,
    size: usize,
    lower: Vec<ComplexPack<S, f64>>,
}

#[inline(always)]
fn row_start(row: usize) -> usize {
    row * (row + 1) / 2
}

impl<S: Simd> Hermitian<S> {
    pub fn zeros(simd: S, size: usize) -> Self {
        Self { simd, size, lower: vec![ComplexPack::zero(simd); row_start(size)] }
    }

    /// The entry at `row >= column`.
    #[inline(always)]
    pub fn at(&mut self, row: usize, column: usize) -> &mut ComplexPack<S, f64> {
        debug_assert!(row >= column);
        &mut self.lower[row_start(row) + column]
    }

    /// `sum_t weights[t] z[t] z[t]^H`, where `z[t]` holds frame `t` of each of `channels`.
    pub fn covariance(simd: S, channels: &[Vec<ComplexPack<S, f64>>], weights: &[Pack<S, f64>]) -> Self {
        let mut matrix = Self::zeros(simd, channels.len());
        let mut weighted = [ComplexPack::zero(simd); TILE];
        vectorise(
            simd,
            #[inline(always)]
            || {
                for (tile, weights) in weights.chunks(TILE).enumerate() {
                    for (row, channel) in channels.iter().enumerate() {
                        for (frame, &weight) in weights.iter().enumerate() {
                            weighted[frame] = channel[tile * TILE + frame].scale(weight);
                        }
                        for (column, other) in channels[..=row].iter().enumerate() {
                            let entry = matrix.at(row, column);
                            *entry = *entry + conj_dot(simd, &other[tile * TILE..][..weights.len()], &weighted);
                        }
                    }
                }
            },
        );
        matrix
    }

    /// One whole column.
    #[inline(always)]
    pub fn column(&self, column: usize) -> Vec<ComplexPack<S, f64>> {
        let mut entries = Vec::with_capacity(self.size);
        for &mirrored in &self.lower[row_start(column)..][..column] {
            entries.push(mirrored.conj());
        }
        for row in column..self.size {
            entries.push(self.lower[row_start(row) + column]);
        }
        entries
    }

    /// The product with `vector`.
    #[inline(always)]
    pub fn times(&self, vector: &[ComplexPack<S, f64>]) -> Vec<ComplexPack<S, f64>> {
        let mut product = vec![ComplexPack::zero(self.simd); self.size];
        self.multiply(vector, &mut product);
        product
    }

    /// Sets `product` to the product with `vector`.
    #[inline(always)]
    pub fn multiply(&self, vector: &[ComplexPack<S, f64>], product: &mut [ComplexPack<S, f64>]) {
        for row in 0..self.size {
            let (entries, own) = (&self.lower[row_start(row)..][..=row], vector[row]);
            let mut sum = own.scale(entries[row].re);
            for ((&entry, &other), mirrored) in entries.iter().zip(vector).zip(&mut product[..row]) {
                (sum, *mirrored) = (sum.plus_product(entry, other), mirrored.plus_conj_product(entry, own));
            }
            product[row] = sum;
        }
    }

    /// Adds `weight vector vector^H`.
    #[inline(always)]
    pub fn add_outer(&mut self, vector: &[ComplexPack<S, f64>], weight: Pack<S, f64>) {
        for row in 0..self.size {
            let own = vector[row].scale(weight);
            for (entry, &other) in self.lower[row_start(row)..][..=row].iter_mut().zip(vector) {
                *entry = entry.plus_conj_product(other, own);
            }
        }
    }

    /// Moves every entry one row down and one column on. The first row and column become zero.
    #[inline(always)]
    pub fn shift(&mut self) {
        for row in (0..self.size).rev() {
            self.lower.copy_within(row_start(row) - row..row_start(row), row_start(row) + 1);
            self.lower[row_start(row)] = ComplexPack::zero(self.simd);
        }
    }

    /// Raises each diagonal entry by `share` of itself.
    #[inline(always)]
    pub fn loaded(mut self, share: f64) -> Self {
        let factor = Pack::splat(self.simd, 1.0 + share);
        for row in 0..self.size {
            *self.at(row, row) = self.at(row, row).scale(factor);
        }
        self
    }

    /// The stored triangle, for work on every entry alike.
    pub fn entries(&self) -> &[ComplexPack<S, f64>] {
        &self.lower
    }

    pub fn entries_mut(&mut self) -> &mut [ComplexPack<S, f64>] {
        &mut self.lower
    }

    /// Factorises a positive semi-definite matrix as `L D L^H`.
    ///
    /// An unknown that depends on the earlier ones is left out and solves to zero, so a singular matrix (identical or
    /// dead channels, silence) still gives a finite least-squares solution.
    pub fn factorise(self) -> Factors<S> {
        let Self { simd, size, lower } = self;
        let (inverse_pivots, scaled) = (vec![Pack::zero(simd); size], vec![ComplexPack::zero(simd); size]);
        let mut factors = Factors { simd, lower, inverse_pivots, scaled, weakest_pivot: 1.0 };
        factors.eliminate();
        factors
    }
}

/// `start - sum conj(a) b`, in two chains to hide the latency of each.
#[inline(always)]
fn minus_conj_dot<S: Simd>(
    simd: S,
    start: ComplexPack<S, f64>,
    a: &[ComplexPack<S, f64>],
    b: &[ComplexPack<S, f64>],
) -> ComplexPack<S, f64> {
    let (mut even, mut odd) = (start, ComplexPack::zero(simd));
    for (a, b) in a.chunks_exact(2).zip(b.chunks_exact(2)) {
        even = even.minus_conj_product(a[0], b[0]);
        odd = odd.minus_conj_product(a[1], b[1]);
    }
    if a.len() % 2 == 1 {
        even = even.minus_conj_product(a[a.len() - 1], b[a.len() - 1]);
    }
    even + odd
}

/// A factorised [`Hermitian`] matrix.
pub(crate) struct Factors<S: Simd> {
    simd: S,
    lower: Vec<ComplexPack<S, f64>>,
    inverse_pivots: Vec<Pack<S, f64>>,
    /// Room for a row of `L D`.
    scaled: Vec<ComplexPack<S, f64>>,
    /// The smallest ratio of a pivot to its diagonal entry in any lane: near 0 if the matrix is nearly singular.
    pub weakest_pivot: f64,
}

impl<S: Simd> Factors<S> {
    /// Becomes the factors of another `matrix` of the same size, with `loading` added to its diagonal.
    #[inline(always)]
    pub fn replace(&mut self, matrix: &Hermitian<S>, loading: Pack<S, f64>) {
        self.lower.copy_from_slice(&matrix.lower);
        for row in 0..matrix.size {
            self.lower[row_start(row) + row].re += loading;
        }
        self.eliminate();
    }

    /// Turns `lower` from the matrix into its factors.
    fn eliminate(&mut self) {
        let (simd, Self { lower, inverse_pivots, scaled, .. }) = (self.simd, &mut *self);
        let (lower, inverse_pivots, scaled) = (&mut lower[..], &mut inverse_pivots[..], &mut scaled[..]);
        self.weakest_pivot = vectorise(
            simd,
            #[inline(always)]
            || {
                let mut weakest_pivot = 1f64;
                for row in 0..scaled.len() {
                    let (done, own) = lower.split_at_mut(row_start(row));
                    let mut pivot = own[row].re;
                    for column in 0..row {
                        let earlier = &done[row_start(column)..][..column];
                        scaled[column] = minus_conj_dot(simd, own[column], earlier, &scaled[..column]);
                        own[column] = scaled[column].scale(inverse_pivots[column]);
                        pivot = pivot.minus_product(own[column].re, scaled[column].re);
                        pivot = pivot.minus_product(own[column].im, scaled[column].im);
                    }
                    let lanes = pivot.lanes().iter().zip(own[row].re.lanes());
                    for (inverse, (&pivot, &diagonal)) in inverse_pivots[row].lanes_mut().iter_mut().zip(lanes) {
                        *inverse = if pivot > DEPENDENT * diagonal.max(1e-280) { 1.0 / pivot } else { 0.0 };
                        if diagonal > 0.0 {
                            weakest_pivot = weakest_pivot.min(pivot / diagonal);
                        }
                    }
                }
                weakest_pivot
            },
        );
    }

    /// Replaces the right-hand side `values` with the solution.
    pub fn solve(&self, values: &mut [ComplexPack<S, f64>]) {
        vectorise(
            self.simd,
            #[inline(always)]
            || {
                for row in 0..values.len() {
                    let mut value = values[row];
                    for (&factor, &known) in self.lower[row_start(row)..].iter().zip(&values[..row]) {
                        value = value.minus_product(factor, known);
                    }
                    values[row] = value;
                }
                for (value, &inverse) in values.iter_mut().zip(&self.inverse_pivots) {
                    *value = value.scale(inverse);
                }
                for row in (0..values.len()).rev() {
                    let known = values[row];
                    for (value, &factor) in values[..row].iter_mut().zip(&self.lower[row_start(row)..]) {
                        *value = value.minus_conj_product(factor, known);
                    }
                }
            },
        );
    }
}
