use anechoic::Surround;

use crate::common::{agreement, level_over, method, noise, restore, restore_mono, scaled, sum};
use crate::{Memory, RATE, every_method, recording};

fn layout(source: Memory) -> String {
    source.restore(&method("omlsa")).2.layout.to_string()
}

/// Two talkers who take turns, each heard `bleed` as loud in the other's microphone.
fn interview(bleed: f32) -> Vec<Vec<f32>> {
    let (host, guest, pause) = (recording(1, 1, 4.0), recording(2, 2, 2.0), vec![0.0; 4 * RATE as usize]);
    let (host, guest) = ([&host, &pause[..guest.len()]].concat(), [pause, guest].concat());
    let track = |own: &[f32], other: &[f32], seed| sum(&sum(own, &scaled(other, bleed)), &noise(seed, own.len(), 1e-4));
    vec![track(&host, &guest, 1), track(&guest, &host, 2)]
}

#[test]
fn identical_inverted_and_dead_channels_behave_like_mono() {
    let heard = recording(1, 1, 2.0);
    let channels = vec![vec![0.0; heard.len()], heard.clone(), heard.clone(), scaled(&heard, -1.0)];
    for (name, options) in every_method() {
        let mono = restore_mono(RATE, &heard, &options);
        let restored = restore(RATE, channels.clone(), &options);
        assert!(restored == [channels[0].clone(), mono.clone(), mono.clone(), scaled(&mono, -1.0)], "{name}");
        assert!(restore(RATE, channels.clone(), &options.with("array", true).unwrap()) == [mono], "{name}");
    }
    let said = "mono, channel 1 dead, channel 3 a copy of 2, channel 4 an inverted copy of 2";
    assert_eq!(layout(Memory::new(&channels)), said);
}

#[test]
fn a_stereo_pair_keeps_its_image() {
    let (near, other) = (recording(1, 1, 4.0), recording(1, 2, 4.0));
    let pair = vec![near.clone(), sum(&scaled(&near, 0.4), &scaled(&other, 0.1))];
    assert_eq!(layout(Memory::new(&pair)), "stereo pair, linked");
    for (name, options) in every_method() {
        let restored = restore(RATE, pair.clone(), &options);
        let shift = level_over(&restored[0], &restored[1]) - level_over(&pair[0], &pair[1]);
        assert!(shift.abs() < 1.5, "{name}: {shift}");
    }
}

#[test]
fn interview_tracks_are_restored_apart_unless_linked_by_hand() {
    for bleed in [0.0, 0.03, 0.25] {
        let tracks = interview(bleed);
        assert_eq!(layout(Memory::new(&tracks)), "2 separate tracks", "{bleed}");
        let restored = restore(RATE, tracks.clone(), &method("wpe"));
        assert!(restored[1] == restore_mono(RATE, &tracks[1], &method("wpe")));
    }
    assert_eq!(layout(Memory::new(&interview(0.6))), "stereo pair, linked");
    assert_eq!(layout(Memory::new(&[recording(1, 1, 6.0), recording(2, 1, 6.0)])), "2 separate tracks");
    let linked = Memory::new(&interview(0.03)).restore(&method("omlsa").with("channels", "linked").unwrap());
    assert_eq!(linked.2.layout.name(), "linked");
}

#[test]
fn only_the_centre_of_surround_is_restored() {
    let rumble = (0..3 * RATE).map(|n| 0.1 * (n as f32 * 0.04).sin()).collect();
    let beside = |seed| noise(seed, 3 * RATE as usize, 0.01);
    let channels = [beside(1), beside(2), recording(1, 1, 3.0), rumble, beside(3), beside(4)];
    for declared in [true, false] {
        let mut source = Memory::new(&channels);
        source.format.surround = Some(Surround { centre: 2, effects: Some(3), declared });
        let (output, ..) = source.clone().restore(&method("omlsa"));
        assert!((0..output.len()).all(|n| n % 6 == 2 || output[n] == source.samples[n]));
        let centre: Vec<_> = output[2..].iter().step_by(6).map(|&sample| sample as f32).collect();
        assert!(agreement(&restore_mono(RATE, &channels[2], &method("omlsa")), &centre) > 100.0);
    }
}

#[test]
fn microphones_labelled_as_surround_are_all_restored() {
    let mut source = Memory::new(&(0..6).map(|place| recording(1, place, 4.0)).collect::<Vec<_>>());
    source.format.surround = Some(Surround { centre: 2, effects: Some(3), declared: true });
    assert_eq!(layout(source), "6 channels, linked");
}

#[test]
fn only_array_merges_channels() {
    let microphones: Vec<_> = (0..3).map(|place| recording(1, place, 2.0)).collect();
    for (name, options) in every_method() {
        assert_eq!(restore(RATE, microphones.clone(), &options).len(), 3, "{name}");
        assert_eq!(restore(RATE, microphones.clone(), &options.with("array", true).unwrap()).len(), 1, "{name}");
    }
}
