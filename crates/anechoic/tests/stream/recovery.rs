//! After each upset, a stream must come to treat a passage as it does without the upset.

use crate::common::{agreement, level_over, scaled};
use crate::{SECOND, aligned, every_method, recording};

/// Each upset lasts a whole number of hops, so that the passage meets the same frames.
const UPSET: usize = 2 * 16_384;

fn recovers_from(upset: &[f32]) {
    let passage = recording(1, 12.0);
    let end = |samples: &[f32]| samples[samples.len() - 3 * SECOND..].to_vec();
    for (name, options) in every_method() {
        let after_upset = aligned(&options, &[&passage[..UPSET], upset, &passage].concat());
        assert!(after_upset.iter().all(|sample| sample.is_finite()), "{name}");
        let (expected, found) = (end(&aligned(&options, &passage)), end(&after_upset));
        let (error, removed) = (agreement(&expected, &found), agreement(&expected, &end(&passage)));
        assert!(error > removed + 3.0, "{name}: it differs by -{error:.1} dB, and removes -{removed:.1} dB");
        assert!(level_over(&expected, &found).abs() < 1.0, "{name}");
    }
}

#[test]
fn from_samples_that_are_not_numbers() {
    let mut upset = recording(1, 3.0)[..UPSET].to_vec();
    upset[..5000].fill(f32::NAN);
    (upset[9000], upset[12_000], upset[15_000]) = (f32::INFINITY, -1e30, 1e-42);
    recovers_from(&upset);
}

#[test]
fn from_jumps_of_40_db() {
    for gain in [0.01, 100.0] {
        recovers_from(&scaled(&recording(1, 3.0)[..UPSET], gain));
    }
}

#[test]
fn from_another_room() {
    recovers_from(&recording(2, 7.0)[..3 * UPSET]);
}

#[test]
fn from_a_steady_tone() {
    recovers_from(&(0..UPSET).map(|n| 0.3 * (n as f32 * 0.3).sin()).collect::<Vec<_>>());
}

#[test]
fn digital_silence_stays_and_its_length_does_not_matter() {
    let heard = recording(1, 2.0);
    for (name, options) in every_method() {
        let after_gap = |gap: usize| {
            let restored = aligned(&options, &[&heard[..SECOND], &vec![0.0; gap], &heard[SECOND..]].concat());
            assert!(restored[SECOND..][..gap].iter().all(|&sample| sample == 0.0), "{name}");
            restored[SECOND + gap..].to_vec()
        };
        assert!(after_gap(2048) == after_gap(100 * 2048), "{name}");
    }
}
