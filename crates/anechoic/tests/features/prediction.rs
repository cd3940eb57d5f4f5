use std::f64::consts::{LN_10, PI};

use anechoic::features::{distortion, lpc, poles};
use anechoic::signal::Complex64;

use crate::{assert_close, common};

/// Its poles are 0.6 ± 0.6j.
const RESONANCE: [f64; 2] = [1.2, -0.72];

fn frame(length: usize) -> Vec<f64> {
    common::voice(1, 8000, 0.2)[200..][..length].iter().map(|&sample| sample.into()).collect()
}

fn lags(frame: &[f64], count: usize) -> Vec<f64> {
    filled(count, |lags| lpc::autocorrelation(frame, lags))
}

fn filled<T>(length: usize, fill: impl FnOnce(&mut [f64]) -> T) -> Vec<f64> {
    let mut values = vec![0.0; length];
    fill(&mut values);
    values
}

fn decibels(predictor: &[f64], angle: f64) -> f64 {
    let sum: Complex64 = predictor.iter().zip(1..).map(|(a, i)| a * Complex64::cis(-angle * f64::from(i))).sum();
    -20.0 / LN_10 * (1.0 - sum).norm().ln()
}

#[test]
fn autocorrelation_is_the_plain_sum() {
    for length in [0, 1, 7, 8, 33, 240] {
        let frame = frame(length);
        let plain = |lag: usize| frame.iter().zip(frame.iter().skip(lag)).map(|(a, b)| a * b).sum::<f64>();
        assert_close(&lags(&frame, 13), &(0..13).map(plain).collect::<Vec<_>>(), 1e-12);
    }
}

#[test]
fn levinson_solves_the_normal_equations_and_silence_gives_zeros() {
    let (lags, mut predictor) = (lags(&frame(240), 13), [0.0; 12]);
    let error = lpc::levinson(&lags, &mut predictor);
    let row = |i: usize| (0..12usize).map(|j| lags[i.abs_diff(j)] * predictor[j]).sum::<f64>();
    assert_close(&(0..12).map(row).collect::<Vec<_>>(), &lags[1..], 1e-7 * lags[0]);
    assert_close(&[error], &[lags[0] - (0..12).map(|i| predictor[i] * lags[i + 1]).sum::<f64>()], 1e-7 * lags[0]);
    assert!(poles::poles(&predictor).iter().all(|pole| pole.norm() < 1.0));
    assert_eq!((lpc::levinson(&[0.0; 13], &mut predictor), predictor), (0.0, [0.0; 12]));
}

#[test]
fn the_covariance_method_recovers_a_filter_from_its_response() {
    let mut response = vec![1.0, RESONANCE[0]];
    (2..12).for_each(|n| response.push(RESONANCE[0] * response[n - 1] + RESONANCE[1] * response[n - 2]));
    assert_close(&filled(2, |predictor| lpc::covariance(&response, predictor).unwrap()), &RESONANCE, 1e-10);
    assert_eq!(lpc::covariance(&[0.0; 20], &mut [0.0; 2]), None);
}

#[test]
fn stabilising_keeps_the_magnitude_response() {
    let (unstable, mut stable) = ([2.0, -2.2, 0.9], [2.0, -2.2, 0.9]);
    let gain = poles::stabilise(&mut stable);
    assert!(gain < 1.0 && poles::poles(&stable).iter().all(|pole| pole.norm() < 1.0));
    for angle in [0.0, 0.7, 2.0] {
        assert_close(&[decibels(&stable, angle) + 20.0 * gain.log10()], &[decibels(&unstable, angle)], 1e-8);
    }
}

#[test]
fn cepstra_of_a_resonance_have_their_closed_forms() {
    assert_close(&filled(6, |c| lpc::cepstrum(&RESONANCE, c)), &[1.2, 0.0, -0.288, -0.2592, -0.124416, 0.0], 1e-12);
    assert_close(&filled(4, |c| lpc::acw_cepstrum(&RESONANCE, c)), &[0.6, -0.18, -0.36, -0.2916], 1e-12);
    let blunted = filled(4, |c| poles::filtered_cepstrum(&RESONANCE, 0.8, c));
    assert_close(&blunted, &[1.131371, 0.0, -0.241359, -0.2048], 1e-6);
}

#[test]
fn the_recursion_agrees_with_the_power_sums_of_the_poles() {
    let predictor = filled(18, |predictor| lpc::levinson(&lags(&frame(240), 19), predictor));
    let by_poles = filled(30, |c| poles::filtered_cepstrum(&predictor, 1.0, c));
    assert_close(&filled(30, |c| lpc::cepstrum(&predictor, c)), &by_poles, 1e-8);
}

#[test]
fn cepstral_distance_is_the_rms_difference_of_the_spectra() {
    let other = [0.5, 0.2];
    let (mut a, b) =
        (filled(301, |c| lpc::cepstrum(&RESONANCE, &mut c[1..])), filled(301, |c| lpc::cepstrum(&other, &mut c[1..])));
    a[0] = LN_10 / 20.0;
    let angles = (0..1000).map(|step| PI * (f64::from(step) + 0.5) / 1000.0);
    let squares: f64 = angles.map(|angle| (1.0 + decibels(&RESONANCE, angle) - decibels(&other, angle)).powi(2)).sum();
    assert_close(&[lpc::cepstral_distance(&a, &b)], &[(squares / 1000.0).sqrt()], 1e-6);
}

#[test]
fn a_channel_acts_on_the_predictor_as_filtering_the_frame_does() {
    let (frame, response) = (frame(200), [1.0, -0.5, 0.25]);
    let tap = |n: usize, m: usize| n.checked_sub(m).and_then(|at| frame.get(at)).map_or(0.0, |s| s * response[m]);
    let filtered: Vec<f64> = (0..202).map(|n| (0..3).map(|m| tap(n, m)).sum()).collect();
    let expected = filled(8, |predictor| lpc::levinson(&lags(&filtered, 9), predictor));
    assert_close(&distortion::through_channel(&lags(&frame, 11), &response, 8), &expected, 1e-7);
}

#[test]
fn white_noise_shrinks_the_predictor() {
    assert_close(&distortion::in_white_noise(&[2.0, 1.5], 1.0, 1), &[0.5], 1e-8);
    let lags = lags(&frame(240), 13);
    let length = |share: f64| distortion::in_white_noise(&lags, share * lags[0], 12).iter().map(|a| a * a).sum::<f64>();
    assert!(length(0.0) > length(0.03) && length(0.03) > length(1.0));
}
