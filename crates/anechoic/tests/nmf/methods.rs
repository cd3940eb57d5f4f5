//! From samples to samples.

use anechoic::Audio;
use anechoic::dereverb::nmf::{Analysis, Nmf, Start};

use crate::common::{agreement, in_room, level_over, method, restore_mono, sum, voice};

const RATE: u32 = 8000;
const NAMES: [&str; 5] = ["nmfd", "nmfd-nmf", "nmfd-stacked", "nmfd-conv", "nmf-activation"];

/// The level of `samples` in the pauses of `dry`, against their whole level, in dB.
pub fn in_pauses(samples: &[f32], dry: &[f32]) -> f64 {
    let is_pause = |dry: &[f32]| dry.iter().all(|sample| sample.abs() < 2e-4);
    let pauses = samples.chunks(200).zip(dry.chunks(200)).filter(|(_, dry)| is_pause(dry));
    level_over(&pauses.flat_map(|(own, _)| own).copied().collect::<Vec<_>>(), samples)
}

#[test]
fn every_model_and_synthesis_empties_the_pauses_and_keeps_the_level() {
    let dry = voice(1, RATE, 4.0);
    let heard = in_room(&dry, 1, RATE, 0.6);
    for name in NAMES {
        for (synthesis, least) in [("first-tap", 3.0), ("ratio", 3.0), ("direct", 1.0)] {
            let restored = restore_mono(RATE, &heard, &method(name).with("synthesis", synthesis).unwrap());
            let removed = in_pauses(&heard, &dry) - in_pauses(&restored, &dry);
            assert!(removed > least, "{name}, {synthesis}: {removed} dB");
            assert!(level_over(&restored, &heard).abs() < 0.5, "{name}, {synthesis}");
        }
    }
}

#[test]
fn a_filter_of_one_tap_removes_nothing() {
    for rate in [RATE, 44_100] {
        let heard = voice(1, rate, 0.5);
        for name in NAMES {
            let restored = restore_mono(rate, &heard, &method(name).with("filter-length", 1).unwrap());
            assert!(agreement(&heard, &restored) > 80.0, "{name} at {rate}");
        }
    }
}

#[test]
fn what_is_carried_from_block_to_block_does_not_drift() {
    let (rate, dry) = (4000, voice(2, 4000, 10.0));
    let heard = in_room(&dry, 1, rate, 0.6);
    for name in NAMES {
        let restored = restore_mono(rate, &heard.repeat(8), &method(name));
        let levels: Vec<_> = restored.chunks(dry.len()).map(|block| in_pauses(block, &dry)).collect();
        assert!(levels.iter().all(|level| (level - levels[0]).abs() < 2.5), "{name}: {levels:?}");
    }
}

#[test]
fn components_separate_two_notes_and_add_up() {
    let note = |step: f32, period: usize| -> Vec<f32> {
        let swell = |n: usize| (n as f32 / period as f32 * std::f32::consts::TAU).sin().max(0.0).powi(2);
        (0..16_000).map(|n| swell(n) * (n as f32 * step).sin()).collect()
    };
    let notes = [note(0.3, 4000), note(0.8, 6400)];
    let heard = Audio::mono(RATE, sum(&notes[0], &notes[1]));
    let (analysis, stft) = (Analysis::default(), Analysis::default().stft(RATE));
    let spectra = stft.analyse(&heard);
    for model in [Nmf::plain(2), Nmf::convolutive(2, 3)] {
        let factors = model.fit(&analysis.magnitudes(&spectra, stft.bins()), Start::default()).unwrap();
        let [first, second] = [0, 1].map(|basis| {
            stft.synthesise_like(&factors.component(basis, &spectra).unwrap(), &heard).into_channels().remove(0)
        });
        assert!(agreement(&heard.channels()[0], &sum(&first, &second)) > 80.0);
        assert!(notes.iter().all(|note| agreement(note, &first).max(agreement(note, &second)) > 20.0));
        assert!(factors.component(2, &spectra).is_err());
    }
}
