//! The one kind of layer with weights to speak of: a matrix product, with its weights laid out for SIMD once.
//!
//! A convolution is the same product over several inputs, one for each tap, so nothing is copied or allocated. A
//! general GEMM would pack the weights again on every call, which at these sizes costs as much as the product.

use crate::signal::simd::{Pack, Real, Simd, WithSimd, dispatch};

const LANES: usize = f32::LANES;

/// The weights from one input to 16 neighbouring outputs.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Line([f32; LANES]);

/// What becomes of the values that are in the output already.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Store {
    Set,
    Add,
}

pub(super) struct Dense {
    taps: usize,
    inputs: usize,
    outputs: usize,
    /// `[group of 16 outputs][tap][input]`
    weights: Vec<Line>,
    bias: Vec<Line>,
}

impl Dense {
    /// `weights` are `[output][input][tap]`, as PyTorch stores them.
    pub fn new(weights: &[f32], bias: &[f32], inputs: usize, taps: usize) -> Self {
        let (outputs, groups) = (bias.len(), bias.len().div_ceil(LANES));
        let (mut lines, mut bias_lines) =
            (vec![Line::default(); groups * taps * inputs], vec![Line::default(); groups]);
        for (output, own) in weights.chunks_exact(inputs * taps).enumerate() {
            let (group, lane) = (output / LANES, output % LANES);
            bias_lines[group].0[lane] = bias[output];
            for (input, by_tap) in own.chunks_exact(taps).enumerate() {
                for (tap, &weight) in by_tap.iter().enumerate() {
                    lines[(group * taps + tap) * inputs + input].0[lane] = weight;
                }
            }
        }
        Self { taps, inputs, outputs, weights: lines, bias: bias_lines }
    }

    pub fn outputs(&self) -> usize {
        self.outputs
    }

    /// Fills the rows of `output` from the first rows of each tap's input. An empty input counts as zeros.
    pub fn apply(&self, taps: &[&[f32]], output: &mut [f32], store: Store) {
        dispatch(Product { layer: self, taps, output, store });
    }
}

struct Product<'a> {
    layer: &'a Dense,
    taps: &'a [&'a [f32]],
    output: &'a mut [f32],
    store: Store,
}

impl WithSimd for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (groups, wide) = (self.layer.bias.len(), Pack::<S, f32>::PARTS == 1);
        let paired = if wide { groups / 2 * 2 } else { 0 };
        for group in (0..paired).step_by(2) {
            self.columns::<S, 8, 2>(simd, group);
        }
        for group in paired..groups {
            if wide {
                self.columns::<S, 8, 1>(simd, group);
            } else {
                self.columns::<S, 4, 1>(simd, group);
            }
        }
    }
}

impl Product<'_> {
    #[inline(always)]
    fn columns<S: Simd, const ROWS: usize, const GROUPS: usize>(&mut self, simd: S, group: usize) {
        let rows = self.output.len() / self.layer.outputs;
        for row in (0..rows / ROWS * ROWS).step_by(ROWS) {
            self.tile::<S, ROWS, GROUPS>(simd, row, group);
        }
        for row in rows / ROWS * ROWS..rows {
            self.tile::<S, 1, GROUPS>(simd, row, group);
        }
    }

    /// Sums a tile of the output in registers.
    #[inline(always)]
    fn tile<S: Simd, const ROWS: usize, const GROUPS: usize>(&mut self, simd: S, row: usize, group: usize) {
        let Dense { taps, inputs, outputs, ref weights, ref bias } = *self.layer;
        let mut sums = [[Pack::<S, f32>::zero(simd); GROUPS]; ROWS];
        for (tap, input) in self.taps.iter().enumerate().filter(|(_, input)| !input.is_empty()) {
            let (mut values, mut lines) = ([&input[..inputs]; ROWS], [&weights[..inputs]; GROUPS]);
            for (r, values) in values.iter_mut().enumerate() {
                *values = &input[(row + r) * inputs..][..inputs];
            }
            for (g, lines) in lines.iter_mut().enumerate() {
                *lines = &weights[((group + g) * taps + tap) * inputs..][..inputs];
            }
            for index in 0..inputs {
                for r in 0..ROWS {
                    let value = pack(simd, [values[r][index]; LANES]);
                    for g in 0..GROUPS {
                        sums[r][g] = sums[r][g].plus_product(value, pack(simd, lines[g][index].0));
                    }
                }
            }
        }
        let finished = sums;
        for (r, sums) in finished.iter().enumerate() {
            for (g, &sum) in sums.iter().enumerate() {
                let sum = sum + pack(simd, bias[group + g].0);
                let target = &mut self.output[(row + r) * outputs..][(group + g) * LANES..outputs];
                match (target.first_chunk_mut::<LANES>(), self.store) {
                    (Some(whole), Store::Set) => whole.copy_from_slice(sum.lanes()),
                    (Some(whole), Store::Add) => {
                        let total = sum + pack(simd, *whole);
                        whole.copy_from_slice(total.lanes());
                    }
                    (None, Store::Set) => target.iter_mut().zip(sum.lanes()).for_each(|(old, new)| *old = *new),
                    (None, Store::Add) => target.iter_mut().zip(sum.lanes()).for_each(|(old, new)| *old += *new),
                }
            }
        }
    }
}

#[inline(always)]
fn pack<S: Simd>(simd: S, values: [f32; LANES]) -> Pack<S, f32> {
    let mut pack = Pack::zero(simd);
    pack.lanes_mut().copy_from_slice(&values);
    pack
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_plain_sums_with_and_without_simd() {
        let values = |count: usize, step: f32| (0..count).map(|n| (n as f32 * step).sin()).collect::<Vec<_>>();
        for (rows, inputs, outputs) in [(1, 1, 1), (9, 5, 16), (19, 7, 53), (8, 64, 64)] {
            let (weights, bias, input) =
                (values(outputs * inputs * 3, 1.3), values(outputs, 2.1), values((rows + 1) * inputs, 0.7));
            let layer = Dense::new(&weights, &bias, inputs, 3);
            let taps: &[&[f32]] = &[&input, &[], &input[inputs..]];
            let (mut fast, mut scalar) = (vec![1.0; rows * outputs], vec![7.0; rows * outputs]);
            layer.apply(taps, &mut fast, Store::Add);
            pulp::Scalar::new().vectorize(Product { layer: &layer, taps, output: &mut scalar, store: Store::Set });
            for (row, output) in (0..rows).flat_map(|row| (0..outputs).map(move |output| (row, output))) {
                let term =
                    |tap: usize, i: usize| weights[(output * inputs + i) * 3 + tap] * taps[tap][row * inputs + i];
                let plain = bias[output] + (0..inputs).map(|i| term(0, i) + term(2, i)).sum::<f32>();
                assert!((fast[row * outputs + output] - 1.0 - plain).abs() < 1e-4);
                assert!((scalar[row * outputs + output] - plain).abs() < 1e-4);
            }
        }
    }
}
