use std::f32::consts::TAU;

use anechoic::Options;

use crate::common::{agreement, dot, in_room, level_over, noise, restore, scaled, sum};
use crate::{RATE, SECOND, auto, sample, talker};

/// Plucked chords, two a second.
fn music(seconds: usize) -> Vec<f32> {
    let note = |semitone: i32, time: f32| {
        let hertz = 220.0 * (semitone as f32 / 12.0).exp2();
        (1..6).map(|k| (TAU * hertz * k as f32 * time).sin() * (-time * (2 + k) as f32).exp() / k as f32).sum::<f32>()
    };
    let sample = |n: usize| {
        let (root, time) = ([0, 5, 7, 3][n / (SECOND / 2) % 4], (n % (SECOND / 2)) as f32 / RATE as f32);
        0.04 * [-12, 0, 4, 7].iter().map(|step| note(root + step, time)).sum::<f32>()
    };
    (0..seconds * SECOND).map(sample).collect()
}

#[test]
fn a_file_without_speech_comes_back_unchanged_and_says_so() {
    for heard in [music(5), noise(1, 5 * SECOND, 0.05), noise(2, 35 * SECOND, 0.05), vec![0.0; SECOND]] {
        let (restored, notes) = auto(&heard);
        assert!(restored == heard && notes.contains("no speech"), "{notes}");
    }
}

#[test]
fn noise_far_from_any_speech_is_still_removed() {
    let heard = [noise(1, 55 * SECOND, 0.005), sample()[..4 * SECOND].to_vec()].concat();
    assert!(level_over(&auto(&heard).0[..20 * SECOND], &heard[..20 * SECOND]) < -15.0);
}

#[test]
fn music_that_plays_alone_is_kept() {
    let (intro, speech) = (music(6), sample());
    let restored = auto(&[intro.clone(), speech.clone()].concat()).0;
    assert!(level_over(&restored[..intro.len()], &intro).abs() < 1.0);
    assert!(agreement(&intro[..5 * SECOND], &restored[..5 * SECOND]) > 40.0);
    assert!(agreement(&speech, &restored[intro.len()..]) < 15.0);
}

#[test]
fn clean_speech_passes_nearly_untouched() {
    let Some(clean) = talker(2, 6) else { return };
    assert!(agreement(&clean, &auto(&clean).0) > 30.0);
}

#[test]
fn a_soft_talker_beside_a_loud_one_survives() {
    let (Some(loud), Some(soft)) = (talker(3, 4), talker(4, 4)) else { return };
    let (loud, soft) = (in_room(&loud, 1, RATE, 0.4), scaled(&in_room(&soft, 2, RATE, 0.4), 0.0316));
    let restored = auto(&sum(&[&loud[..], &soft, &loud].concat(), &noise(1, 12 * SECOND, 5e-5))).0;
    assert!(level_over(&restored[4 * SECOND..8 * SECOND], &soft).abs() < 2.0);
}

#[test]
fn two_talkers_at_once_both_survive() {
    let (Some(first), Some(second)) = (talker(5, 6), talker(6, 6)) else { return };
    let microphone = |m: usize| {
        let later = [&vec![0.0; 3 * m], &second[..second.len() - 3 * m]].concat();
        sum(
            &sum(&in_room(&first, m as u64, RATE, 0.3), &in_room(&later, 9 + m as u64, RATE, 0.3)),
            &noise(m as u64, later.len(), 1e-3),
        )
    };
    for count in [1, 4] {
        let restored =
            restore(RATE, (0..count).map(microphone).collect(), &Options::default().with("array", true).unwrap());
        for own in [&first, &second] {
            let gain = dot(&restored[0], own) / dot(own, own);
            assert!(gain > 0.8, "{count} microphones: {gain}");
        }
    }
}
