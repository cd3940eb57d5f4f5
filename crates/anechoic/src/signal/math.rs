//! Elementary functions without branches or calls, so that loops over them vectorise.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

/// Horner's rule; `coefficients` start at the highest power.
#[inline(always)]
pub(crate) fn polynomial<const N: usize>(x: f32, coefficients: [f32; N]) -> f32 {
    let mut sum = coefficients[0];
    for &coefficient in &coefficients[1..] {
        sum = sum * x + coefficient;
    }
    sum
}

/// `e^x` to within 1e-6 of itself, with `x` held between -87 and 88.
#[inline(always)]
pub(crate) fn exp(x: f32) -> f32 {
    /// Adding this rounds to a whole number, which then stands in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    /// `ln 2` in two parts, the first of which multiplies exactly.
    const LN_2_PARTS: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
    let x = x.clamp(-87.0, 88.0);
    let shifted = x * LOG2_E + ROUNDER;
    let twos = shifted - ROUNDER;
    let rest = x - twos * LN_2_PARTS[0] - twos * LN_2_PARTS[1];
    let scale = f32::from_bits(shifted.to_bits().wrapping_add(127) << 23);
    scale * polynomial(rest, [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0])
}

/// The natural logarithm of a positive, normal `x`, to within rounding. Zero gives about -88.
#[inline(always)]
pub(crate) fn ln(x: f32) -> f32 {
    let twos = (x.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) as i32) >> 23;
    let near_one = f32::from_bits(x.to_bits().wrapping_sub((twos << 23) as u32));
    let ratio = (near_one - 1.0) / (near_one + 1.0);
    twos as f32 * LN_2 + ratio * polynomial(ratio * ratio, [2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0])
}

/// The logistic function.
#[inline(always)]
pub(crate) fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + exp(-x))
}

#[cfg(test)]
mod tests {
    #[test]
    fn agree_with_the_standard_library() {
        for step in -8600..8700 {
            let x = step as f32 / 100.0;
            assert!((f64::from(super::exp(x)) / f64::from(x).exp() - 1.0).abs() < 1e-6, "exp {x}");
            let (y, exact) = (x.exp(), f64::from(x.exp()).ln());
            assert!((f64::from(super::ln(y)) - exact).abs() < 3e-7 * exact.abs().max(1.0), "ln {y}");
        }
    }
}
