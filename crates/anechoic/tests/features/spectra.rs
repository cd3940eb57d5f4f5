use std::f64::consts::{PI, TAU};

use anechoic::features::mel::{MelBank, MelDesign, Unit};
use anechoic::features::{self, Kind, Named};
use anechoic::signal::Complex64;
use anechoic::{Audio, Error};

use crate::{assert_close, common, extract, settings};

/// A chirp over a pulse train, which is easy to make again for the reference tools.
fn probe() -> Vec<f32> {
    (0..8000).map(|n| (0.3 * (1e-4 * f64::from(n * n)).sin() + 0.2 * f64::from(n % 97 == 0)) as f32).collect()
}

#[test]
fn default_mfccs_are_the_plain_sums() {
    let samples = probe();
    let frame: Vec<f64> = samples[480..880].iter().map(|&sample| sample.into()).collect();
    let shaped =
        |n: usize| (frame[n] - 0.97 * frame[n.saturating_sub(1)]) * (0.54 - 0.46 * (TAU * n as f64 / 399.0).cos());
    let bin = |k: usize| (0..400).map(|n| shaped(n) * Complex64::cis(TAU * (k * n) as f64 / 512.0)).sum::<Complex64>();
    let powers: Vec<_> = (0..257).map(|k| bin(k).norm_sqr()).collect();
    let mel = |hertz: f64| (1.0 + hertz / 700.0).ln();
    let place = |k: usize| 41.0 * (mel(k as f64 * 31.25) - mel(20.0)) / (mel(8000.0) - mel(20.0));
    let band =
        |b: usize| (0..257).map(|k| powers[k] * (1.0 - (place(k) - (b + 1) as f64).abs()).max(0.0)).sum::<f64>().ln();
    let logs: Vec<_> = (0..40).map(band).collect();
    let sum = |n: usize| (0..40).map(|b| logs[b] * (PI * n as f64 * (b as f64 + 0.5) / 40.0).cos()).sum::<f64>();
    let cepstra: Vec<_> = (0..13).map(|n| sum(n) * (if n == 0 { 1.0f64 / 40.0 } else { 0.05 }).sqrt()).collect();
    assert_close(extract(&samples, r#""kind": "logmel""#).row(3), &logs, 1e-3);
    assert_close(extract(&samples, "").row(3), &cepstra, 1e-3);
}

/// The values are from librosa 0.11.0: `mfcc`, and `delta` of orders 1 and 2.
#[test]
fn the_librosa_preset_matches_librosa() {
    let found = extract(&probe(), r#""preset": "librosa", "deltas": 2"#);
    assert_eq!((found.rows(), found.columns()), (16, 60));
    for (frame, expected) in
        [(0, [-162.9792, 56.4596, 1.6576, -32.5921, -6.2687]), (7, [-232.3582, -125.3041, -5.4349, -25.8175, 10.1227])]
    {
        assert_close(&[0, 1, 19, 21, 41].map(|column| found.row(frame)[column]), &expected, 2e-3);
    }
}

/// The values are from kaldi-native-fbank, without dither and on samples scaled to 16 bits.
#[test]
fn the_kaldi_preset_matches_kaldi() {
    let found = extract(&probe(), r#""preset": "kaldi""#);
    assert_eq!((found.rows(), found.columns()), (48, 13));
    assert_close(&[0, 1, 6, 12].map(|column| found.row(20)[column]), &[23.7057, -32.4869, -41.8757, 21.9627], 2e-3);
}

#[test]
fn filters_of_unit_sum_average_even_when_narrower_than_a_bin() {
    let bank = MelBank::new(&MelDesign { unit: Unit::Sum, ..MelDesign::htk(60, 0.0, 4000.0) }, 8000, 64).unwrap();
    let mut bands = [0.0; 60];
    bank.apply(&[3.0; 33], &mut bands);
    assert_close(&bands, &[3.0; 60], 1e-5);
}

#[test]
fn a_steady_rise_in_level_is_the_delta() {
    let rising: Vec<_> = (0..8000).map(|n| f32::from(n % 160 == 40) * (n as f32 / 1600.0).exp() * 1e-3).collect();
    for preset in ["null", r#""kaldi""#] {
        let found = extract(&rising, &format!(r#""kind": "logmel", "bands": 2, "deltas": 2, "preset": {preset}"#));
        assert_close(&found.row(20)[2..], &[0.2, 0.2, 0.0, 0.0], 1e-4);
    }
}

#[test]
fn f0_has_the_frames_of_the_other_kinds() {
    let tone: Vec<_> = (0..8000).map(|n| (TAU * 200.0 * f64::from(n) / 16_000.0).sin() as f32).collect();
    let found = extract(&tone, r#""kind": "f0""#);
    assert_eq!(found.rows(), extract(&tone, "").rows());
    assert_close(found.row(20), &[200.0], 1.0);
}

#[test]
fn odd_audio_gives_finite_features_of_every_kind() {
    let mut spoilt = common::noise(1, 1500, 0.1);
    spoilt[700..703].copy_from_slice(&[f32::NAN, f32::INFINITY, 3e38]);
    for samples in [vec![], vec![0.5], vec![0.0; 1500], vec![0.5; 1500], spoilt] {
        let kinds = Kind::ALL.iter().map(|kind| format!(r#""kind": "{}""#, kind.name()));
        let others = [
            r#""preset": "librosa""#,
            r#""preset": "htk", "compensation": "cmvn""#,
            r#""kind": "lpcc", "lpc_method": "covariance", "compensation": "pole-filtered", "c0": true"#,
        ];
        for fields in kinds.chain(others.map(String::from)) {
            let found = extract(&samples, &format!(r#"{fields}, "deltas": 2"#));
            assert!(found.values().iter().all(|value| value.is_finite()), "{fields}");
        }
    }
}

#[test]
fn inverted_channels_do_not_cancel() {
    let stereo = Audio::new(16_000, vec![probe(), common::scaled(&probe(), -1.0)]).unwrap();
    assert_eq!(features::extract(&stereo, &settings(""), None).unwrap().values, extract(&probe(), ""));
}

#[test]
fn settings_that_make_no_sense_are_named() {
    for (fields, name) in [
        (r#""order": 12"#, "order"),
        (r#""cepstra": 40"#, "cepstra"),
        (r#""hop": 0"#, "hop"),
        (r#""compensation": "pole-filtered""#, "lpcc"),
        (r#""kind": "lpc", "frame": 2"#, "too short"),
    ] {
        let refusal = features::extract(&Audio::mono(16_000, probe()), &settings(fields), None).unwrap_err();
        assert!(matches!(&refusal, Error::Usage(message) if message.contains(name)), "{refusal}");
    }
}
