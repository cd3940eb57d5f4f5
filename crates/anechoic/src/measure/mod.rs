//! Measuring recordings: scores, with or without a clean reference, and blind analysis.
//!
//! ```
//! use anechoic::measure::{Measure, Mono, Scoring};
//!
//! let clean: Vec<f32> = (0..16_000).map(|n| (n as f32 * n as f32 * 1e-5).sin()).collect();
//! let offset = clean.iter().map(|sample| sample + 0.07).collect();
//! let scores = Scoring::default().score(&Mono::new(16_000, offset)?, Some(&Mono::new(16_000, clean)?))?;
//! assert!((scores.get(Measure::SiSdr).unwrap() - 20.0).abs() < 0.5);
//! # Ok::<(), anechoic::Error>(())
//! ```

mod align;
mod analysis;
mod mono;
mod score;
mod spectrum;
mod stretches;

pub use align::delay;
pub use analysis::{Acoustics, Analysis, loudness};
pub use mono::{Mono, Pick};
pub use score::{Measure, Scores, Scoring};

/// The sum of the products of `a` and `b`, over the shorter length.
pub fn dot(a: &[f32], b: &[f32]) -> f64 {
    crate::signal::simd::autovectorise(
        #[inline(always)]
        || {
            let length = a.len().min(b.len());
            let ((a, a_rest), (b, b_rest)) = (a[..length].as_chunks::<16>(), b[..length].as_chunks::<16>());
            let mut sums = [0.0; 16];
            for index in 0..a.len() {
                for (lane, sum) in sums.iter_mut().enumerate() {
                    *sum += f64::from(a[index][lane]) * f64::from(b[index][lane]);
                }
            }
            let rest = a_rest.iter().zip(b_rest).map(|(&a, &b)| f64::from(a) * f64::from(b));
            sums.into_iter().chain(rest).sum()
        },
    )
}

/// The gain that brings `samples` to a root mean square of 1, at which `f32` holds their powers; 0 for silence.
pub(crate) fn unit_gain(samples: &[f32]) -> f32 {
    gain_for_energy(dot(samples, samples), samples.len())
}

/// As [`unit_gain`], for `count` samples whose squares sum to `energy`.
fn gain_for_energy(energy: f64, count: usize) -> f32 {
    Some((count as f64 / energy).sqrt() as f32).filter(|gain| gain.is_finite()).unwrap_or(0.0)
}

/// The mean of `values`, if there are any.
fn mean(values: impl IntoIterator<Item = f32>) -> Option<f64> {
    let (count, sum) =
        values.into_iter().fold((0usize, 0.0), |(count, sum), value| (count + 1, sum + f64::from(value)));
    (count > 0).then(|| sum / count as f64)
}
