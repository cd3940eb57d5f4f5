use anechoic::{Audio, Error};

use crate::common::{agreement, method, noise, restore, restore_mono, voice};
use crate::{Memory, RATE, every_method, recording};

#[test]
fn tiny_and_degenerate_audio_gives_finite_output_of_the_same_length() {
    let mut click = vec![0.0; 4000];
    click[2000] = 1.0;
    let tone = (0..4000).map(|n| (n as f32 * 0.3).sin()).collect();
    let short = [0, 1, 2, 50, 300, 1500].map(|length| noise(1, length, 0.1));
    let inputs = short.into_iter().chain([
        click,
        tone,
        vec![0.0; 4000],
        vec![0.5; 4000],
        noise(1, 4000, 1e-38),
        noise(1, 4000, 3e4),
    ]);
    for heard in inputs {
        let other: Vec<_> = heard.iter().rev().copied().collect();
        for (name, options) in every_method() {
            let linked = options.clone().with("channels", "linked").unwrap();
            let mut restored = restore(RATE, vec![heard.clone(), other.clone()], &linked);
            restored.push(restore_mono(RATE, &heard, &options));
            for channel in restored {
                assert!(channel.len() == heard.len() && channel.iter().all(|sample| sample.is_finite()), "{name}");
            }
        }
    }
}

#[test]
fn samples_that_are_not_numbers_count_as_zero() {
    let (mut zeroed, mut damaged) = (recording(1, 1, 2.0), recording(1, 1, 2.0));
    for (at, value) in [(0, f32::NAN), (5000, f32::INFINITY), (9000, -1e30)] {
        (zeroed[at], damaged[at]) = (0.0, value);
    }
    for (name, options) in every_method() {
        assert!(
            agreement(&restore_mono(RATE, &zeroed, &options), &restore_mono(RATE, &damaged, &options)) > 100.0,
            "{name}"
        );
    }
    assert!(Memory::new(&[damaged]).restore(&method("wpe")).2.notes[0].starts_with("3 samples"));
}

#[test]
fn every_rate_within_the_limits_works() {
    for rate in [4000, 11_025, 44_100, 384_000] {
        let heard = voice(1, rate, 0.6);
        for (name, options) in every_method() {
            let restored = restore_mono(rate, &heard, &options);
            assert!(agreement(&heard, &restored) > 0.0, "{name} at {rate}");
        }
    }
}

#[test]
fn audio_past_a_limit_is_refused() {
    for (rate, channels, limit) in [(3999, 1, "4000"), (384_001, 1, "384000"), (8000, 65, "64")] {
        let refusal = anechoic::restore(&Audio::silence(rate, channels, 10), &method("wpe"));
        assert!(matches!(refusal, Err(Error::Limit(message)) if message.contains(limit)));
    }
    assert_eq!(restore(RATE, (0..64).map(|seed| noise(seed, 6000, 0.1)).collect(), &method("wpe")).len(), 64);
}
