//! Rooms, noise and the telephone line.

use std::f32::consts::TAU;

use anechoic::simulate::{Noise, Room, RoomModel, Scene};
use anechoic::{Audio, Error};

use crate::common::{agreement, dot, level_over, noise, scaled, si_sdr, voice};

const RATE: u32 = 16_000;

fn speech() -> Audio {
    Audio::mono(RATE, voice(1, RATE, 2.0))
}

pub fn room(model: RoomModel) -> Scene {
    Scene { room: Some(Room::Generated(model)), ..Scene::default() }
}

fn heard(scene: &Scene, audio: &Audio) -> Vec<f32> {
    scene.play(audio).unwrap().heard.into_channels().remove(0)
}

#[test]
fn a_generated_room_has_its_reverberation_time_and_no_delay() {
    let speech = speech();
    for t60 in [0.2, 0.6, 2.0] {
        let simulation = room(RoomModel::new(t60)).play(&speech).unwrap();
        let (response, part) = (simulation.room.unwrap().into_channels().remove(0), (t60 * 16_000.0 / 3.0) as usize);
        let fall = level_over(&response[400..], &response[400 + part..]);
        assert!((fall - 20.0).abs() < 1.5, "{fall} dB in a third of {t60} s");
        assert!(si_sdr(&speech.channels()[0], &simulation.reference.channels()[0]) > 80.0);
        assert!(level_over(&simulation.heard.channels()[0], &speech.channels()[0]).abs() < 0.01);
    }
}

#[test]
fn close_microphones_hear_more_alike_than_distant_ones() {
    let hiss = Audio::mono(RATE, noise(1, 16_000, 0.1));
    let likeness = |radius: f64| {
        let scene = room(RoomModel { microphones: 2, radius, ..RoomModel::new(0.5) });
        let noisy = Scene { noise: Some(Noise::White), snr: -40.0, ..scene.clone() };
        [scene, noisy].map(|scene| {
            let channels = scene.play(&hiss).unwrap().heard.into_channels();
            dot(&channels[0], &channels[1]) / dot(&channels[0], &channels[0])
        })
    };
    assert!(likeness(0.002).iter().all(|&close| close > 0.8) && likeness(1.0).iter().all(|&far| far.abs() < 0.35));
}

#[test]
fn a_measured_room_keeps_its_delay_and_the_reference_is_its_direct_sound() {
    let (speech, mut response) = (speech(), vec![0.0; 3000]);
    (response[300], response[2400]) = (0.5, 0.2);
    let scene = Scene { room: Some(Room::Measured(Audio::mono(48_000, response))), ..Scene::default() };
    let simulation = scene.play(&speech).unwrap();
    let (dry, reference) = (&speech.channels()[0], &simulation.reference.channels()[0]);
    assert!(si_sdr(&dry[..dry.len() - 100], &reference[100..]) > 40.0);
    let echo = simulation.heard.minus(&simulation.reference).into_channels().remove(0);
    assert!(agreement(&scaled(&reference[..dry.len() - 700], 0.4), &echo[700..]) > 35.0);
}

#[test]
fn noise_has_the_asked_level_and_follows_the_seed() {
    let speech = speech();
    let short = Noise::Recorded(Audio::new(8000, vec![noise(1, 3000, 0.1), noise(2, 3000, 0.1)]).unwrap());
    for (noise, snr) in [(Noise::White, 20.0), (Noise::Pink, -3.0), (short, 7.5)] {
        let scene = Scene { noise: Some(noise), snr, ..Scene::default() };
        let noisy = heard(&scene, &speech);
        assert!((agreement(&speech.channels()[0], &noisy) - snr).abs() < 0.01);
        assert_eq!(noisy, heard(&scene, &speech));
        assert_ne!(noisy, heard(&Scene { seed: 1, ..scene }, &speech));
    }
}

#[test]
fn nothing_clips() {
    let loud = Audio::mono(RATE, noise(1, 8000, 0.3));
    let simulation = Scene { noise: Some(Noise::White), snr: -10.0, ..Scene::default() }.play(&loud).unwrap();
    assert!(simulation.heard.channels()[0].iter().all(|sample| sample.abs() < 1.0));
    assert!((agreement(&simulation.reference.channels()[0], &simulation.heard.channels()[0]) + 10.0).abs() < 0.01);
    assert!(simulation.notes[0].starts_with("turned down"));
}

#[test]
fn the_telephone_passes_only_its_band_and_noise_comes_before_or_after_it() {
    let line = Scene { telephone: true, ..Scene::default() };
    for (hertz, passes) in [(100.0, false), (310.0, true), (1001.0, true), (3390.0, true), (5000.0, false)] {
        let tone: Vec<_> = (0..8000).map(|n| 0.2 * (TAU * hertz * n as f32 / 16_000.0).sin()).collect();
        let received = heard(&line, &Audio::mono(RATE, tone.clone()));
        let (tone, received) = (&tone[1000..7000], &received[1000..7000]);
        assert!(if passes { agreement(tone, received) > 30.0 } else { level_over(tone, received) > 40.0 }, "{hertz}");
    }
    let (speech, noisy) = (speech(), Scene { noise: Some(Noise::White), snr: 10.0, ..line.clone() });
    let (sent, after) = (heard(&line, &speech), Scene { noise_after_channel: true, ..noisy.clone() });
    assert!((agreement(&sent, &heard(&after, &speech)) - 10.0).abs() < 0.01);
    assert!(agreement(&sent, &heard(&noisy, &speech)) > 12.5, "the line takes out over half of the noise");
}

#[test]
fn odd_input_gives_finite_audio_or_an_error() {
    let model = RoomModel { microphones: 3, ..RoomModel::new(0.05) };
    let scene = Scene { noise: Some(Noise::Pink), telephone: true, ..room(model) };
    for samples in [vec![0.5], vec![0.5, f32::NAN, 0.1]] {
        let audio = scene.play(&Audio::mono(4000, samples.clone())).unwrap().heard;
        assert!(audio.frames() == samples.len() && audio.channels().iter().flatten().all(|sample| sample.is_finite()));
    }
    assert_eq!(room(model).play(&Audio::silence(RATE, 2, 0)).unwrap().heard.frames(), 0);
    assert!(matches!(scene.play(&Audio::silence(RATE, 1, 99)), Err(Error::Input(_))));
    assert!(matches!(room(RoomModel::new(f64::NAN)).play(&speech()), Err(Error::Usage(_))));
    for silent in [0, 99].map(|frames| Audio::silence(RATE, 1, frames)) {
        assert!(Scene { room: Some(Room::Measured(silent.clone())), ..Scene::default() }.play(&speech()).is_err());
        assert!(Scene { noise: Some(Noise::Recorded(silent)), ..Scene::default() }.play(&speech()).is_err());
    }
}
