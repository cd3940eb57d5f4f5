//! Linear prediction: `s[n] = sum a_i s[n - i] + G u[n]`.
//!
//! A predictor is `a_1..a_p`. The polynomial of MATLAB and librosa is `[1, -a_1, .., -a_p]`.

use crate::signal::simd::{Pack, Simd, WithSimd, dispatch};

/// Fills `lags` with `r[k] = sum s[n] s[n + k]`, taking `frame` as zero outside.
pub fn autocorrelation(frame: &[f64], lags: &mut [f64]) {
    struct Kernel<'a>(&'a [f64], &'a mut [f64]);

    impl WithSimd for Kernel<'_> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            let Self(frame, lags) = self;
            for (lag, value) in lags.iter_mut().enumerate() {
                let later = &frame[lag.min(frame.len())..];
                *value = dot(simd, &frame[..later.len()], later);
            }
        }
    }
    dispatch(Kernel(frame, lags));
}

#[inline(always)]
fn dot<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    let ((a_eights, a_rest), (b_eights, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let (mut sums, mut x, mut y) = ([Pack::<S, f64>::zero(simd); 2], Pack::zero(simd), Pack::zero(simd));
    for eight in 0..a_eights.len() {
        x.lanes_mut().copy_from_slice(&a_eights[eight]);
        y.lanes_mut().copy_from_slice(&b_eights[eight]);
        sums = [sums[1], sums[0].plus_product(x, y)];
    }
    let sum = sums[0] + sums[1];
    let s = sum.lanes();
    let mut total = ((s[0] + s[4]) + (s[2] + s[6])) + ((s[1] + s[5]) + (s[3] + s[7]));
    for rest in 0..a_rest.len() {
        total += a_rest[rest] * b_rest[rest];
    }
    total
}

/// Solves for the `predictor` of its length `p` from `p + 1` `lags`, and returns the error's energy `G^2`.
///
/// The filter is always stable: `r[0]` is raised by one part in 10^9, and the recursion stops at the order where
/// rounding would break it. Silence gives zeros.
pub fn levinson(lags: &[f64], predictor: &mut [f64]) -> f64 {
    predictor.fill(0.0);
    let mut error = lags.first().map_or(0.0, |energy| energy * (1.0 + 1e-9));
    for order in 0..predictor.len().min(lags.len().saturating_sub(1)) {
        let predicted: f64 = (0..order).map(|i| predictor[i] * lags[order - i]).sum();
        let reflection = (lags[order + 1] - predicted) / error;
        if reflection.is_nan() || reflection.abs() >= 1.0 {
            break;
        }
        for low in 0..order.div_ceil(2) {
            let high = order - 1 - low;
            (predictor[low], predictor[high]) =
                (predictor[low] - reflection * predictor[high], predictor[high] - reflection * predictor[low]);
        }
        predictor[order] = reflection;
        error *= 1.0 - reflection * reflection;
    }
    error
}

/// Fills `cepstra` with `c_1, c_2, ..` of the stable filter `1 / A(z)`, so that `ln |1 / A| = sum c_n cos(n w)`.
pub fn cepstrum(predictor: &[f64], cepstra: &mut [f64]) {
    for n in 1..=cepstra.len() {
        let earlier = n.saturating_sub(predictor.len()).max(1)..n;
        let sum: f64 = earlier.map(|k| k as f64 * cepstra[k - 1] * predictor[n - k - 1]).sum();
        cepstra[n - 1] = predictor.get(n - 1).unwrap_or(&0.0) + sum / n as f64;
    }
}
