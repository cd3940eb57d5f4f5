use crate::common::{agreement, dot, method, restore, restore_mono, scaled};
use crate::{Memory, RATE, every_method, recording};

#[test]
fn length_and_alignment_are_kept() {
    let heard = recording(1, 1, 3.0);
    for (name, options) in every_method() {
        let restored = restore_mono(RATE, &heard, &options);
        assert_eq!(restored.len(), heard.len(), "{name}");
        let likeness = |lag: usize| dot(&heard[200..], &restored[lag..]).to_bits() as i64;
        assert_eq!((0..400).max_by_key(|&lag| likeness(lag)), Some(200), "{name}");
    }
}

#[test]
fn with_both_caps_at_zero_the_samples_come_back_exactly() {
    let mut source = Memory::new(&[recording(1, 1, 1.0), recording(1, 2, 1.0)]);
    source.samples.iter_mut().for_each(|sample| *sample /= 3.0);
    for (name, options) in every_method() {
        let (output, ..) = source.clone().restore(&options.with("reverb", 0).unwrap().with("noise", 0).unwrap());
        assert!(output == source.samples, "{name}");
    }
}

#[test]
fn a_cap_bounds_what_is_removed() {
    let heard = recording(1, 1, 4.0);
    let full = restore_mono(RATE, &heard, &method("wpe"));
    let half = restore_mono(RATE, &heard, &method("wpe").with("reverb", 6.02).unwrap());
    assert!((agreement(&heard, &half) - agreement(&heard, &full) - 6.02).abs() < 0.05);
}

#[test]
fn the_residual_is_what_was_removed() {
    let source = Memory::new(&[recording(1, 1, 20.0)]);
    let (output, residual, _) = source.clone().restore(&method("omlsa"));
    assert!(output != source.samples);
    assert!((0..output.len()).all(|n| (output[n] + residual[n] - source.samples[n]).abs() < 1e-15));
}

#[test]
fn quieter_input_gives_the_same_result_quieter() {
    let heard = recording(2, 1, 3.0);
    for (name, options) in every_method() {
        let quiet = restore_mono(RATE, &scaled(&heard, 1e-3), &options);
        let agreement = agreement(&restore_mono(RATE, &heard, &options), &scaled(&quiet, 1e3));
        assert!(agreement > 60.0, "{name}: {agreement}");
    }
}

#[test]
fn nothing_is_newly_clipped() {
    let squashed: Vec<_> = recording(3, 1, 3.0).iter().map(|sample| 0.98 * (12.0 * sample).tanh()).collect();
    for (name, options) in every_method() {
        let restored = restore(RATE, vec![scaled(&squashed, 0.5), squashed.clone()], &options);
        assert!(restored.concat().iter().all(|sample| sample.abs() < 0.99), "{name}");
    }
}

#[test]
fn digital_silence_stays_and_enters_no_statistics() {
    let (heard, gap) = (recording(4, 1, 3.0), vec![0.0; 9000]);
    let padded = |samples: &[f32]| [&gap, &samples[..10_000], &gap, &samples[10_000..], &gap].concat();
    for (name, options) in every_method() {
        let restored = restore_mono(RATE, &padded(&heard), &options);
        assert!(restored.iter().zip(padded(&heard)).all(|(&after, before)| before != 0.0 || after == 0.0), "{name}");
        assert!(agreement(&padded(&restore_mono(RATE, &heard, &options)), &restored) > 60.0, "{name}");
    }
}
