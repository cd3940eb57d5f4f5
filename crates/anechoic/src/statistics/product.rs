//! The product of a tall matrix and a small one.

use super::{LANES, Matrix};
use crate::signal::simd::{Pack, Simd, WithSimd, dispatch};

/// Rows that are multiplied at once, to hide the latency of each.
const ROWS: usize = 4;

impl Matrix {
    /// The matrix product. Rows that `right` lacks count as zero.
    pub fn times(&self, right: &Self) -> Self {
        let mut product = Self::zeros(self.rows(), right.columns());
        dispatch(Kernel { left: self, right, product: &mut product });
        product
    }
}

struct Kernel<'a> {
    left: &'a Matrix,
    right: &'a Matrix,
    product: &'a mut Matrix,
}

impl WithSimd for Kernel<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { left, right, product } = self;
        let (zero, inner, count) = (Pack::<S, f32>::zero(simd), left.columns(), left.rows());
        let mut strips = vec![zero; right.columns().div_ceil(LANES) * inner];
        for (index, row) in right.iter().take(inner).enumerate() {
            for (strip, values) in row.chunks(LANES).enumerate() {
                strips[strip * inner + index].lanes_mut()[..values.len()].copy_from_slice(values);
            }
        }
        for first in (0..count).step_by(ROWS) {
            let mut rows = [left.row(first); ROWS];
            for (offset, row) in rows.iter_mut().enumerate() {
                *row = left.row((first + offset).min(count - 1));
            }
            for (strip, weights) in strips.chunks_exact(inner).enumerate() {
                let (mut sums, mut value) = ([zero; ROWS], zero);
                for (index, weights) in weights.iter().enumerate() {
                    for offset in 0..ROWS {
                        value.lanes_mut().copy_from_slice(&[rows[offset][index]; LANES]);
                        sums[offset] = sums[offset].plus_product(value, *weights);
                    }
                }
                let width = (right.columns() - strip * LANES).min(LANES);
                for (offset, sum) in sums.into_iter().enumerate().take(count - first) {
                    product.row_mut(first + offset)[strip * LANES..][..width].copy_from_slice(&sum.lanes()[..width]);
                }
            }
        }
    }
}
