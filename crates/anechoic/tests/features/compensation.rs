use anechoic::features::Lifter;
use anechoic::statistics::Matrix;

use crate::{assert_close, common, extract};

fn speech() -> Vec<f32> {
    crate::breathy_voice(2, 1.5)
}

fn lpcc(fields: &str) -> Matrix {
    extract(&speech(), &format!(r#""kind": "lpcc", {fields}"#))
}

#[test]
fn cmvn_leaves_zero_means_and_unit_variances() {
    let (means, variances) = extract(&speech(), r#""compensation": "cmvn""#).means_and_variances();
    assert_close(&means, &[0.0; 13], 1e-4);
    assert_close(&variances, &[1.0; 13], 1e-4);
}

#[test]
fn mean_subtraction_removes_most_of_a_short_channel() {
    let clean = speech();
    let heard = common::sum(&clean, &[vec![0.0], common::scaled(&clean, -0.7)].concat());
    let error = |how: &str| {
        let [clean, heard] = [&clean, &heard].map(|samples| extract(samples, &format!(r#""compensation": "{how}""#)));
        clean.values().iter().zip(heard.values()).map(|(a, b)| (a - b).powi(2)).sum::<f32>()
    };
    assert!(error("cms") < 0.05 * error("none") && error("running-cms") < 0.05 * error("none"));
}

#[test]
fn pole_filtering_runs_from_nothing_to_cms() {
    let filtered =
        |radius| lpcc(&format!(r#""lifter": "linear", "compensation": "pole-filtered", "pole_radius": {radius}"#));
    assert_close(filtered(0).values(), lpcc(r#""lifter": "linear""#).values(), 1e-5);
    assert_close(filtered(1).values(), lpcc(r#""lifter": "linear", "compensation": "cms""#).values(), 1e-4);
}

#[test]
fn lifters_weigh_each_coefficient_and_spare_the_level() {
    let lifters = [Lifter::Rectangular, Lifter::Linear, Lifter::BandPass, Lifter::Postfilter];
    assert_close(&lifters.map(|lifter| lifter.weight(2, 12.0)), &[1.0, 2.0, 4.0, 0.19], 1e-12);
    let (plain, lifted) = (lpcc(r#""c0": true"#), lpcc(r#""c0": true, "lifter": "linear""#));
    let expected: Vec<_> = plain.row(9).iter().enumerate().map(|(n, value)| value * n.max(1) as f32).collect();
    assert_close(lifted.row(9), &expected, 1e-5);
    assert_close(&lpcc(r#""lifter": "inverse-deviation""#).means_and_variances().1, &[1.0; 18], 1e-4);
}
