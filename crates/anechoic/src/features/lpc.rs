//! Linear prediction: `s[n] = sum a_i s[n - i] + G u[n]`.
//!
//! A predictor is `a_1..a_p`. The polynomial of MATLAB and librosa is `[1, -a_1, .., -a_p]`.

use std::f64::consts::LN_10;

use crate::signal::simd::{Pack, Simd, WithSimd, dispatch};
use crate::statistics::linear::Cholesky;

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

/// Fills `predictor` with the one of least error over the samples that have a full past in `frame`, and returns `G^2`.
///
/// The filter may be unstable. Gives `None` if the frame does not determine it, as silence or a pure tone does not.
pub fn covariance(frame: &[f64], predictor: &mut [f64]) -> Option<f64> {
    let (order, size, length) = (predictor.len(), predictor.len() + 1, frame.len());
    if length < 2 * order {
        return None;
    }
    let (mut products, mut head) = (vec![0.0; size * size], vec![0.0; size]);
    autocorrelation(frame, &mut products[..size]);
    autocorrelation(&frame[..order], &mut head);
    products.iter_mut().zip(head).for_each(|(whole, head)| *whole -= head);
    for i in 1..size {
        for j in i..size {
            let change = frame[order - i] * frame[order - j] - frame[length - i] * frame[length - j];
            products[i * size + j] = products[(i - 1) * size + j - 1] + change;
        }
    }
    let factors = Cholesky::new(order, |row, column| products[(column + 1) * size + row + 1])?;
    predictor.copy_from_slice(&products[1..size]);
    factors.solve(predictor);
    let explained: f64 = predictor.iter().zip(&products[1..]).map(|(a, product)| a * product).sum();
    Some((products[0] - explained).max(0.0))
}

/// Fills `cepstra` with `c_1, c_2, ..` of the stable filter `1 / A(z)`, so that `ln |1 / A| = sum c_n cos(n w)`.
pub fn cepstrum(predictor: &[f64], cepstra: &mut [f64]) {
    for n in 1..=cepstra.len() {
        let earlier = n.saturating_sub(predictor.len()).max(1)..n;
        let sum: f64 = earlier.map(|k| k as f64 * cepstra[k - 1] * predictor[n - k - 1]).sum();
        cepstra[n - 1] = predictor.get(n - 1).unwrap_or(&0.0) + sum / n as f64;
    }
}

/// Fills `cepstra` with the adaptive component weighted cepstrum of Assaleh and Mammone (1994), from `n = 1`: that of
/// the filter with the same poles and every residue set to 1.
pub fn acw_cepstrum(predictor: &[f64], cepstra: &mut [f64]) {
    let order = predictor.len();
    let numerator: Vec<_> = (1..order).map(|k| predictor[k - 1] * (order - k) as f64 / order as f64).collect();
    let mut of_numerator = vec![0.0; cepstra.len()];
    cepstrum(predictor, cepstra);
    cepstrum(&numerator, &mut of_numerator);
    cepstra.iter_mut().zip(of_numerator).for_each(|(own, numerator)| *own -= numerator);
}

/// The RMS difference in dB between the spectra of two cepstra `ln G, c_1, c_2, ..`; equal first values ignore level.
pub fn cepstral_distance(a: &[f64], b: &[f64]) -> f64 {
    let weighted = |(n, (a, b)): (usize, (&f64, &f64))| (a - b).powi(2) * if n == 0 { 4.0 } else { 2.0 };
    10.0 / LN_10 * a.iter().zip(b).enumerate().map(weighted).sum::<f64>().sqrt()
}
