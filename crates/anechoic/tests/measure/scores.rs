//! What is done around the scores: delays, rates, lengths, levels and odd input.

use anechoic::measure::{Measure, Mono, Scores, Scoring, delay};
use anechoic::signal::resample;

use crate::common::{in_room, noise, scaled, si_sdr, sum, voice};

const RATE: u32 = 16_000;

fn mono(rate: u32, samples: &[f32]) -> Mono {
    Mono::new(rate, samples.to_vec()).unwrap()
}

pub fn score(rate: u32, samples: &[f32], reference: &[f32]) -> Scores {
    Scoring::default().score(&mono(rate, samples), Some(&mono(rate, reference))).unwrap()
}

fn pair(seconds: f64) -> (Vec<f32>, Vec<f32>) {
    let clean = voice(1, RATE, seconds);
    (sum(&in_room(&clean, 2, RATE, 0.5), &noise(3, clean.len(), 0.005)), clean)
}

fn assert_close(a: &Scores, b: &Scores, measures: &[Measure], tolerance: f64) {
    for &measure in measures {
        let (a, b) = (a.get(measure).unwrap(), b.get(measure).unwrap());
        assert!((a - b).abs() <= tolerance * a.abs().max(1.0), "{measure:?}: {a} and {b}");
    }
}

#[test]
fn a_copy_scores_the_best_and_a_room_worse() {
    let (heard, clean) = pair(3.0);
    let (copy, worse) = (score(RATE, &clean, &clean), score(RATE, &heard, &clean));
    for (measure, best) in Measure::ALL.into_iter().zip([1.0, 1.0, 100.0, 0.0, 0.0, 35.0]) {
        assert!((copy.get(measure).unwrap() - best).abs() < 1e-4, "{measure:?}");
        assert_eq!(copy.get(measure) > worse.get(measure), measure.higher_is_better(), "{measure:?}");
    }
    assert!((worse.get(Measure::SiSdr).unwrap() - si_sdr(&clean, &heard)).abs() < 1e-3);
    assert_eq!((worse.delay, worse.notes.len()), (Some(0.0), 0));
}

#[test]
fn levels_do_not_matter() {
    let (heard, clean) = pair(2.0);
    let extreme = score(RATE, &scaled(&heard, 1e-12), &scaled(&clean, 1e12));
    assert_close(&score(RATE, &heard, &clean), &extreme, &Measure::ALL, 1e-3);
}

#[test]
fn a_delay_of_any_size_is_found_and_named() {
    let (heard, clean) = pair(5.0);
    for lag in [1, 37, 1024, 5000, 40_000] {
        let late = [vec![0.0; lag], heard.clone()].concat();
        assert_eq!(delay(&late, &clean, RATE), Some(lag as isize));
        assert_eq!(delay(&scaled(&heard[lag..], -1.0), &clean, RATE), Some(-(lag as isize)));
    }
    let late = score(RATE, &[vec![0.0; 400], heard.clone()].concat(), &clean);
    assert_close(&late, &score(RATE, &heard, &clean), &Measure::ALL[..6], 1e-9);
    assert_eq!(late.notes, ["aligned: it is 25.00 ms behind the reference"]);
}

#[test]
fn neither_a_strong_echo_nor_another_sound_moves_a_recording() {
    let clean = voice(1, RATE, 4.0);
    let echo = [vec![0.0; 300], scaled(&clean, 1.3)].concat();
    assert_eq!(delay(&sum(&clean, &echo), &clean, RATE), Some(0));
    assert_eq!(delay(&noise(7, clean.len(), 0.1), &clean, RATE), None);
}

#[test]
fn other_rates_score_alike_and_are_named() {
    let (heard, clean) = pair(2.0);
    let expected = score(RATE, &heard, &clean);
    for rate in [22_050, 48_000] {
        let [own, reference] = [&heard, &clean].map(|samples| resample(samples, RATE, rate).unwrap());
        assert_close(&score(rate, &own, &reference), &expected, &Measure::ALL[..3], 0.003);
        let mixed = Scoring::default().score(&mono(rate, &own), Some(&mono(RATE, &clean))).unwrap();
        assert_close(&mixed, &expected, &Measure::ALL[..3], 0.003);
        assert!(mixed.notes[0].ends_with("compared at 16000 Hz"), "{:?}", mixed.notes);
    }
}

#[test]
fn long_audio_scores_like_its_repeated_part_on_any_number_of_threads() {
    let (heard, clean) = pair(6.4);
    let (long, reference) = (heard.repeat(7), clean.repeat(7));
    let [one, three] = [1, 3].map(|threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| score(RATE, &long, &reference))
    });
    assert_close(&one, &three, &Measure::ALL, 0.0);
    assert_close(&one, &score(RATE, &heard, &clean), &Measure::ALL, 0.05);
}

#[test]
fn too_little_sound_gives_no_score_rather_than_a_wrong_one() {
    let clean = voice(1, RATE, 1.5);
    for length in [0, 1, 2, 399, 400, 4000] {
        let scores = score(RATE, &clean[..length], &clean);
        assert_eq!((scores.get(Measure::Stoi), scores.get(Measure::Srmr)), (None, None));
        assert!(scores.notes.last().unwrap().starts_with("there is too little sound for STOI"));
    }
    let silent = score(RATE, &vec![0.0; clean.len()], &clean);
    assert_eq!((silent.get(Measure::Stoi), silent.get(Measure::SiSdr)), (Some(0.0), None));
    assert!(Scoring::default().score(&mono(RATE, &clean), Some(&mono(RATE, &[0.0; 9]))).is_err());

    let mut damaged = clean.clone();
    (damaged[10], damaged[20]) = (f32::NAN, f32::INFINITY);
    assert!(score(RATE, &damaged, &clean).get(Measure::Estoi).unwrap() > 0.99);
}
