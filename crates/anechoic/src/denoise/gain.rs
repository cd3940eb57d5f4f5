//! Gains for one cell, from its a-priori SNR (expected speech power over noise power) and its a-posteriori SNR
//! (observed power over noise power).

use crate::signal::math::{exp, ln, polynomial};

/// The Wiener gain.
#[inline(always)]
pub fn wiener(prior_snr: f32) -> f32 {
    prior_snr / (1.0 + prior_snr)
}

/// The log-spectral amplitude gain of Ephraim and Malah (1985), capped at 1.
#[inline(always)]
pub fn log_spectral_amplitude(prior_snr: f32, posterior_snr: f32) -> f32 {
    let wiener = wiener(prior_snr);
    (wiener * exp(0.5 * exponential_integral(wiener * posterior_snr))).min(1.0)
}

/// `E1(x)`: its power series up to 1, and above that the rational form 5.1.56 of Abramowitz and Stegun.
#[inline(always)]
fn exponential_integral(x: f32) -> f32 {
    const EULER: f32 = 0.577_215_7;
    let (small, large) = (x.clamp(1e-30, 1.0), x.clamp(1.0, 50.0));
    let terms =
        [-1.0 / 322_560.0, 1.0 / 35_280.0, -1.0 / 4320.0, 1.0 / 600.0, -1.0 / 96.0, 1.0 / 18.0, -0.25, 1.0, -EULER];
    let series = polynomial(small, terms) - ln(small);
    let rational = exp(-large) * polynomial(large, [1.0, 8.573_329, 18.059_017, 8.634_761, 0.267_773_73])
        / (large * polynomial(large, [1.0, 9.573_322, 25.632_956, 21.099_653, 3.958_497]));
    if x <= 1.0 { series } else { rational }
}
