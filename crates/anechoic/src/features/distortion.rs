//! What a channel and white noise do to a frame's predictor. Both act on its autocorrelation.

use super::lpc::{autocorrelation, levinson};

/// The predictor of `order` for a frame with these `lags`, once it has passed a channel with this impulse `response`.
///
/// Lags past those given count as zero, so the result is exact for `order + response.len()` of them.
pub fn through_channel(lags: &[f64], response: &[f64], order: usize) -> Vec<f64> {
    let mut channel = vec![0.0; response.len()];
    autocorrelation(response, &mut channel);
    let lag = |k: usize| lags.get(k).copied().unwrap_or(0.0);
    let convolved = |k: usize| -> f64 {
        let pair = |m: usize| if m == 0 { lag(k) } else { lag(k + m) + lag(k.abs_diff(m)) };
        channel.iter().enumerate().map(|(m, weight)| weight * pair(m)).sum()
    };
    predictor(&(0..=order).map(convolved).collect::<Vec<_>>(), order)
}

/// The predictor of `order` for a frame with these `lags`, once white noise has added `energy` to lag 0.
///
/// It equals `(R + energy I)^-1 R a`: the clean predictor, shrunk most along the weak eigenvectors of `R`.
pub fn in_white_noise(lags: &[f64], energy: f64, order: usize) -> Vec<f64> {
    let raised: Vec<_> = lags.iter().enumerate().map(|(k, lag)| if k == 0 { lag + energy } else { *lag }).collect();
    predictor(&raised, order)
}

fn predictor(lags: &[f64], order: usize) -> Vec<f64> {
    let mut predictor = vec![0.0; order];
    levinson(lags, &mut predictor);
    predictor
}
