//! The two register-tiled products that every update is made of.
//!
//! SIMD lanes hold neighbouring frames, and the operands are [`Series`] that start anywhere. So [`combine`] is a matrix
//! product, a convolution or its adjoint, and [`correlate`] is the gradient of any of them by its weights.

use super::EPSILON;
use crate::signal::math::ln;
use crate::signal::simd::{Simd, WithSimd, autovectorise, dispatch, vectorise};

/// The kernels work on a whole number of this many frames, so they read and write past the end of a series.
pub(super) const TILE: usize = 64;
/// Rows of output that share each load.
const GROUP: usize = 4;
/// The most series whose tiles stay in the first-level cache together.
const DEPTH: usize = 128;

/// Series of values that lie in one buffer, and may overlap.
pub(super) struct Series<'a> {
    pub values: &'a [f32],
    pub starts: Vec<usize>,
}

impl<'a> Series<'a> {
    /// `count` series, `stride` apart.
    pub fn spaced(values: &'a [f32], count: usize, stride: usize) -> Self {
        Self { values, starts: (0..count).map(|index| index * stride).collect() }
    }
}

/// A matrix of weights, in the order in which [`combine`] reads it.
pub(super) struct Weights {
    rows: usize,
    /// `[group of rows][term][row in the group]`
    values: Vec<[f32; GROUP]>,
}

impl Weights {
    /// Takes `weight(row, term)`.
    pub fn new(rows: usize, terms: usize, weight: impl Fn(usize, usize) -> f32) -> Self {
        let mut values = vec![[0.0; GROUP]; rows.div_ceil(GROUP) * terms];
        for (group, values) in values.chunks_exact_mut(terms).enumerate() {
            for row in group * GROUP..rows.min((group + 1) * GROUP) {
                values.iter_mut().enumerate().for_each(|(term, value)| value[row % GROUP] = weight(row, term));
            }
        }
        Self { rows, values }
    }
}

/// Where [`combine`] writes.
pub(super) struct Output<'a> {
    /// Rows that are `stride` apart.
    pub values: &'a mut [f32],
    pub stride: usize,
    pub frames: usize,
    /// If given, each row of output is the matching series of these, divided by the weighted sum.
    pub dividends: Option<&'a Series<'a>>,
}

impl<'a> Output<'a> {
    pub fn rows(values: &'a mut [f32], stride: usize, frames: usize) -> Self {
        Self { values, stride, frames, dividends: None }
    }

    pub fn row(values: &'a mut [f32], frames: usize) -> Self {
        Self::rows(values, 0, frames)
    }

    pub fn dividing(self, dividends: &'a Series<'a>) -> Self {
        Self { dividends: Some(dividends), ..self }
    }
}

/// `output[i][t] = sum_j weights[i][j] terms[j][t]`
pub(super) fn combine(weights: &Weights, terms: &Series, output: Output) {
    dispatch(Combine { rows: weights.rows, weights: &weights.values, terms, output });
}

/// [`combine`] for one row of output.
pub(super) fn combine_one(weights: &[f32], terms: &Series, output: Output) {
    dispatch(Combine::<1> { rows: 1, weights: weights.as_chunks().0, terms, output });
}

/// `sums[i * right.len() + j] += sum_t left[i][t] right[j][t]`. One side must be zero past `frames`.
pub(super) fn correlate(left: &Series, right: &Series, frames: usize, sums: &mut [f32]) {
    dispatch(Correlate { left, right, frames, sums });
}

/// The generalised Kullback-Leibler divergence of `model` from `heard`.
pub(super) fn divergence(heard: &[f32], model: &[f32]) -> f64 {
    let mut terms = vec![0.0; heard.len()];
    autovectorise(
        #[inline(always)]
        || {
            for ((term, &heard), &model) in terms.iter_mut().zip(heard).zip(model) {
                *term = heard * ln(heard / (model + EPSILON)) + (model - heard);
            }
        },
    );
    terms.into_iter().map(f64::from).sum()
}

#[inline(always)]
fn lanes<S: Simd>() -> usize {
    size_of::<S::f32s>() / size_of::<f32>()
}

#[inline(always)]
fn load<S: Simd, const WIDE: usize>(values: &[f32], start: usize) -> [S::f32s; WIDE] {
    let mut registers = [bytemuck::Zeroable::zeroed(); WIDE];
    bytemuck::cast_slice_mut(&mut registers).copy_from_slice(&values[start..start + WIDE * lanes::<S>()]);
    registers
}

#[inline(always)]
fn store<S: Simd, const WIDE: usize>(values: &mut [f32], start: usize, registers: [S::f32s; WIDE]) {
    values[start..start + WIDE * lanes::<S>()].copy_from_slice(bytemuck::cast_slice(&registers));
}

struct Combine<'a, 'b, const ROWS: usize> {
    rows: usize,
    weights: &'a [[f32; ROWS]],
    terms: &'a Series<'a>,
    output: Output<'b>,
}

impl<const ROWS: usize> WithSimd for Combine<'_, '_, ROWS> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        if ROWS == 1 && 8 * lanes::<S>() <= TILE {
            self.run::<S, 8>(simd);
        } else if ROWS == 1 || S::REGISTER_COUNT >= 32 {
            self.run::<S, 4>(simd);
        } else {
            self.run::<S, 2>(simd);
        }
    }
}

impl<const ROWS: usize> Combine<'_, '_, ROWS> {
    #[inline(always)]
    fn run<S: Simd, const WIDE: usize>(self, simd: S) {
        let Self { rows, weights, terms, output } = self;
        let (count, values, epsilon) = (terms.starts.len(), terms.values, simd.splat_f32s(EPSILON));
        let depth = count.div_ceil(count.div_ceil(DEPTH));
        for first in (0..count).step_by(depth) {
            let starts = &terms.starts[first..count.min(first + depth)];
            let dividends = output.dividends.filter(|_| first + depth >= count);
            for tile in 0..output.frames.div_ceil(WIDE * lanes::<S>()) {
                let frame = tile * WIDE * lanes::<S>();
                for group in 0..rows.div_ceil(ROWS) {
                    let mut sums = [[simd.splat_f32s(0.0); WIDE]; ROWS];
                    for (member, sums) in sums.iter_mut().enumerate() {
                        let row = group * ROWS + member;
                        if first > 0 && row < rows {
                            *sums = load::<S, WIDE>(output.values, row * output.stride + frame);
                        }
                    }
                    let weights = &weights[group * count + first..][..starts.len()];
                    for term in 0..starts.len() {
                        let term_values = load::<S, WIDE>(values, starts[term] + frame);
                        for (member, sums) in sums.iter_mut().enumerate() {
                            let weight = simd.splat_f32s(weights[term][member]);
                            for part in 0..WIDE {
                                sums[part] = simd.mul_add_e_f32s(weight, term_values[part], sums[part]);
                            }
                        }
                    }
                    for (member, &sums) in sums.iter().enumerate() {
                        let (row, mut result) = (group * ROWS + member, sums);
                        if row < rows {
                            if let Some(dividends) = dividends {
                                result = load::<S, WIDE>(dividends.values, dividends.starts[row] + frame);
                                for part in 0..WIDE {
                                    result[part] = simd.div_f32s(result[part], simd.add_f32s(sums[part], epsilon));
                                }
                            }
                            store::<S, WIDE>(output.values, row * output.stride + frame, result);
                        }
                    }
                }
            }
        }
    }
}

struct Correlate<'a> {
    left: &'a Series<'a>,
    right: &'a Series<'a>,
    frames: usize,
    sums: &'a mut [f32],
}

impl WithSimd for Correlate<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        if self.left.starts.len() == 1 {
            self.run::<S, 1, 6>(simd);
        } else if S::REGISTER_COUNT >= 32 {
            self.run::<S, GROUP, 5>(simd);
        } else {
            self.run::<S, GROUP, 2>(simd);
        }
    }
}

impl Correlate<'_> {
    /// Frames that are summed in registers at a time, which keeps them in the cache and rounding errors small.
    const SPAN: usize = 1024;

    #[inline(always)]
    fn run<S: Simd, const LEFT: usize, const RIGHT: usize>(self, simd: S) {
        let (rows, columns) = (self.left.starts.len(), self.right.starts.len());
        for frame in (0..self.frames).step_by(Self::SPAN) {
            let steps = (self.frames - frame).min(Self::SPAN).div_ceil(lanes::<S>());
            for column in (0..columns).step_by(RIGHT) {
                let right = Self::pieces::<RIGHT>(self.right, column, frame, steps * lanes::<S>());
                for row in (0..rows).step_by(LEFT) {
                    let left = Self::pieces::<LEFT>(self.left, row, frame, steps * lanes::<S>());
                    let sums = Self::products(simd, left, right, steps);
                    for (i, sums) in sums.iter().enumerate() {
                        for (j, &sum) in sums.iter().enumerate() {
                            if row + i < rows && column + j < columns {
                                self.sums[(row + i) * columns + column + j] += simd.reduce_sum_f32s(sum);
                            }
                        }
                    }
                }
            }
        }
    }

    /// Each product's sums, lane by lane. Kept apart so that they stay in registers, though the caller indexes them.
    #[inline(never)]
    fn products<S: Simd, const LEFT: usize, const RIGHT: usize>(
        simd: S,
        left: [&[f32]; LEFT],
        right: [&[f32]; RIGHT],
        steps: usize,
    ) -> [[S::f32s; RIGHT]; LEFT] {
        vectorise(
            simd,
            #[inline(always)]
            move || {
                let (mut left, mut right, length) = (left, right, steps * lanes::<S>());
                // Equal lengths leave one bounds check a step.
                for piece in &mut left {
                    *piece = &piece[..length];
                }
                for piece in &mut right {
                    *piece = &piece[..length];
                }
                let mut sums = [[simd.splat_f32s(0.0); RIGHT]; LEFT];
                for step in 0..steps {
                    let mut others = [simd.splat_f32s(0.0); RIGHT];
                    for j in 0..RIGHT {
                        [others[j]] = load::<S, 1>(right[j], step * lanes::<S>());
                    }
                    for i in 0..LEFT {
                        let [own] = load::<S, 1>(left[i], step * lanes::<S>());
                        for j in 0..RIGHT {
                            sums[i][j] = simd.mul_add_e_f32s(own, others[j], sums[i][j]);
                        }
                    }
                }
                sums
            },
        )
    }

    /// Pieces of the series from `first` on. The last series stands in for those that are missing.
    #[inline(always)]
    fn pieces<'a, const N: usize>(series: &Series<'a>, first: usize, frame: usize, length: usize) -> [&'a [f32]; N] {
        let mut pieces = [&series.values[..length]; N];
        for (index, piece) in pieces.iter_mut().enumerate() {
            *piece = &series.values[series.starts[(first + index).min(series.starts.len() - 1)] + frame..][..length];
        }
        pieces
    }
}
