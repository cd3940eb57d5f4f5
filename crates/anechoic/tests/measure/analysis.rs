//! Blind analysis, on audio whose faults are known.

use std::f32::consts::TAU;

use anechoic::measure::Analysis;
use anechoic::restore::Role;
use anechoic::signal::resample;
use anechoic::simulate::{Noise, Room, RoomModel, Scene};
use anechoic::{Audio, AudioSource};

use crate::common::{data, noise, read_flac, scaled, voice};
use crate::simulation::room;

const RATE: u32 = 16_000;

fn analyse(audio: &Audio) -> Analysis {
    Analysis::of(&mut AudioSource::new(audio), None).unwrap()
}

fn of(samples: Vec<f32>) -> Analysis {
    analyse(&Audio::mono(RATE, samples))
}

/// Phrases with pauses between them.
fn speech() -> Audio {
    Audio::mono(RATE, (0..6).flat_map(|seed| [voice(seed, RATE, 1.5), noise(seed, 8000, 2e-5)].concat()).collect())
}

#[test]
fn the_reverberation_time_is_found_at_any_rate_and_level() {
    let speech = speech();
    for t60 in [0.3, 0.6, 1.2] {
        let heard = room(RoomModel::new(t60)).play(&speech).unwrap().heard.into_channels().remove(0);
        let fast = Audio::mono(44_100, scaled(&resample(&heard, RATE, 44_100).unwrap(), 1e-4));
        for found in [of(heard), analyse(&fast)].map(|analysis| analysis.acoustics.t60.unwrap()) {
            assert!((found / t60 - 1.0).abs() < 0.2, "{found} for {t60}");
        }
    }
}

#[test]
fn a_larger_real_room_reads_longer() {
    let Some(folder) = data("") else { return };
    let mut files: Vec<_> =
        std::fs::read_dir(folder.join("speech/1089")).unwrap().map(|own| own.unwrap().path()).collect();
    files.sort();
    let speech = Audio::mono(
        RATE,
        files.into_iter().take(4).flat_map(|file| read_flac(file).into_channels().remove(0)).collect(),
    );
    let [small, large] = ["small", "large"].map(|size| {
        let response = read_flac(folder.join(format!("rooms/reverb-{size}-far.flac"))).first_channels(1);
        let scene = Scene { room: Some(Room::Measured(response)), ..Scene::default() };
        analyse(&scene.play(&speech).unwrap().heard).acoustics.t60.unwrap()
    });
    assert!((0.15..0.45).contains(&small) && (0.5..1.0).contains(&large), "{small} and {large}");
}

#[test]
fn the_snr_is_found_and_digital_silence_does_not_change_it() {
    let speech = speech();
    for (noise, snr) in [(Noise::White, 0.0), (Noise::Pink, 10.0), (Noise::White, 30.0)] {
        let heard = Scene { noise: Some(noise), snr, ..Scene::default() }.play(&speech).unwrap().heard;
        let padded = [vec![0.0; 50_000], heard.channels()[0].clone()].concat();
        for found in [analyse(&heard), of(padded)].map(|analysis| analysis.acoustics.snr_db.unwrap()) {
            assert!((found - snr).abs() < 2.0, "{found} for {snr}");
        }
    }
}

#[test]
fn the_share_of_speech_halves_with_as_much_noise_alone() {
    let talk = voice(1, RATE, 6.0);
    let share = |samples: Vec<f32>| of(samples).acoustics.speech_share.unwrap();
    let (whole, half) = (share(talk.clone()), share([talk.clone(), noise(2, talk.len(), 2e-5)].concat()));
    assert!(whole > 0.6 && (half / whole - 0.5).abs() < 0.05, "{whole} and {half}");
}

#[test]
fn what_cannot_be_estimated_is_unknown() {
    let hum: Vec<_> = (0..48_000).map(|n| 0.1 * (TAU * 100.0 * (n % 160) as f32 / 16_000.0).sin()).collect();
    for samples in
        [vec![], vec![0.3], vec![0.0; 32_000], vec![0.2; 32_000], noise(1, 80_000, 0.1), hum, voice(1, RATE, 0.3)]
    {
        let analysis = of(samples);
        assert_eq!((analysis.acoustics.t60, analysis.acoustics.snr_db, analysis.clipped_share), (None, None, 0.0));
        assert!(analysis.findings().iter().any(|(topic, text)| *topic == "room" && text.starts_with("unknown")));
    }
}

#[test]
fn the_band_ends_where_the_sound_does() {
    let hiss = Audio::mono(48_000, noise(1, 48_000, 0.1));
    assert_eq!(analyse(&hiss).acoustics.bandwidth, Some(24_000.0));
    let call = Scene { telephone: true, ..Scene::default() }.play(&hiss).unwrap().heard;
    assert!((3400.0..4100.0).contains(&analyse(&call).acoustics.bandwidth.unwrap()));
}

#[test]
fn a_tone_has_the_standard_loudness_however_soft() {
    for level in [-20.0, -90.0] {
        let tone = (0..32_000).map(|n| 10f32.powf(level / 20.0) * (TAU * (n % 16) as f32 / 16.0).sin()).collect();
        assert!((of(tone).loudness.unwrap() - (f64::from(level) - 3.01)).abs() < 0.1);
    }
}

#[test]
fn clipping_is_found_below_full_scale_too() {
    let clean = voice(1, RATE, 2.0);
    let share = clean.iter().filter(|sample| sample.abs() >= 0.05).count() as f64 / clean.len() as f64;
    let found = of(clean.iter().map(|sample| sample.clamp(-0.05, 0.05)).collect()).clipped_share;
    assert!(share > 0.01 && (found / share - 1.0).abs() < 0.02, "{found} for {share}");
    assert_eq!(of(clean).clipped_share, 0.0);
}

#[test]
fn dead_and_duplicate_channels_are_named_and_a_live_one_is_analysed() {
    let talk = voice(1, RATE, 2.0);
    let analysis = analyse(&Audio::new(RATE, vec![vec![0.0; talk.len()], talk.clone(), scaled(&talk, -0.5)]).unwrap());
    assert_eq!((analysis.channel, analysis.roles[0]), (1, Role::Dead));
    assert!(analysis.findings()[6].1.starts_with("channel 1 is dead, channel 3 is an inverted copy of 2"));
}
