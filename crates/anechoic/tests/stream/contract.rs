use anechoic::{Error, Stream};

use crate::common::{agreement, dot, level_over, method, scaled};
use crate::{RATE, SECOND, aligned, every_method, in_chunks, interleaved, recording};

#[test]
fn the_output_does_not_depend_on_the_chunks_and_a_flush_forgets_everything() {
    let heard = interleaved(&[recording(1, 2.0), recording(2, 2.0)]);
    for (name, options) in every_method() {
        let mut stream = Stream::new(RATE, 2, &options).unwrap();
        let whole = in_chunks(&mut stream, &heard, &[usize::MAX]);
        assert!(whole == in_chunks(&mut stream, &heard, &[1, 0, 7, 256, 255, 3001]), "{name}");
    }
}

#[test]
fn the_latency_is_exact_and_at_most_40_ms() {
    let heard = recording(1, 2.0);
    for (name, options) in every_method() {
        let restored = aligned(&options, &heard);
        assert!(restored != heard, "{name}");
        let likeness = |lag: usize| dot(&heard[200..], &restored[lag..]);
        assert_eq!((0..400).max_by(|&a, &b| likeness(a).total_cmp(&likeness(b))), Some(200), "{name}");
        for rate in [4000, 11_025, 44_100, 48_000, 384_000] {
            let latency = Stream::new(rate, 1, &options).unwrap().latency();
            assert!(latency * 25 <= rate as usize, "{name} at {rate}: {latency}");
        }
    }
}

#[test]
fn with_both_caps_at_zero_it_is_a_pure_delay() {
    let heard = recording(1, 1.0);
    for (name, options) in every_method() {
        let mut stream = Stream::new(RATE, 1, &options.with("reverb", 0).unwrap().with("noise", 0).unwrap()).unwrap();
        assert!(
            in_chunks(&mut stream, &heard, &[160]) == [vec![0.0; stream.latency()], heard.clone()].concat(),
            "{name}"
        );
    }
}

#[test]
fn the_strengths_change_while_it_runs() {
    let heard = recording(1, 3.0);
    for (name, options) in every_method() {
        let (mut stream, mut restored) = (Stream::new(RATE, 1, &options).unwrap(), vec![0.0; heard.len()]);
        let seconds = heard.chunks(SECOND).zip(restored.chunks_mut(SECOND));
        for ((heard, restored), decibels) in seconds.zip([10.0, 0.0, 10.0]) {
            stream.set_reverb(decibels).and_then(|()| stream.set_noise(decibels)).unwrap();
            stream.process(heard, restored).unwrap();
        }
        let restored = &restored[stream.latency()..];
        assert!(restored[SECOND + 1000..2 * SECOND - 1000] == heard[SECOND + 1000..2 * SECOND - 1000], "{name}");
        assert!(agreement(&heard[2 * SECOND..restored.len()], &restored[2 * SECOND..]) < 40.0, "{name}");
        assert!(stream.set_noise(f64::NAN).is_err() && stream.set_reverb(-1.0).is_err());
    }
}

#[test]
fn nothing_is_allocated_after_construction() {
    let mut heard = interleaved(&[recording(1, 1.5), recording(2, 1.5)]);
    heard[3000] = f32::NAN;
    heard[9000..12_000].fill(0.0);
    heard[20_000..].iter_mut().for_each(|sample| *sample *= 100.0);
    for ((name, options), array) in every_method().flat_map(|method| [(method.clone(), false), (method, true)]) {
        let mut stream = Stream::new(44_100, 2, &options.with("array", array).unwrap()).unwrap();
        let mut restored = vec![0.0; heard.len() / 2 * stream.outputs()];
        let allocations = allocation_counter::measure(|| {
            stream.process(&heard, &mut restored).unwrap();
            stream.set_noise(6.0).and_then(|()| stream.set_reverb(6.0)).unwrap();
            stream.flush(&mut restored[..stream.latency() * stream.outputs()]).unwrap();
        });
        assert_eq!(allocations.count_total, 0, "{name}");
    }
}

#[test]
fn quieter_input_gives_the_same_result_quieter() {
    let heard = recording(1, 3.0);
    for (name, options) in every_method() {
        let quiet = scaled(&aligned(&options, &scaled(&heard, 1e-3)), 1e3);
        let agreement = agreement(&aligned(&options, &heard), &quiet);
        assert!(agreement > 50.0, "{name}: {agreement}");
    }
}

#[test]
fn nothing_is_newly_clipped() {
    let squashed: Vec<_> = recording(3, 3.0).iter().map(|sample| 0.98 * (12.0 * sample).tanh()).collect();
    for (name, options) in every_method() {
        assert!(aligned(&options, &squashed).iter().all(|sample| sample.abs() < 0.99), "{name}");
    }
}

#[test]
fn inverted_and_dead_channels_stay_so_and_do_no_harm() {
    let heard = recording(1, 3.0);
    let channels = interleaved(&[vec![0.0; heard.len()], heard.clone(), scaled(&heard, -1.0)]);
    for (name, options) in every_method() {
        let mut stream = Stream::new(RATE, 3, &options).unwrap();
        let restored = in_chunks(&mut stream, &channels, &[480]).split_off(3 * stream.latency());
        let channel = |index: usize| restored.iter().skip(index).step_by(3).copied().collect::<Vec<_>>();
        assert!(channel(0).iter().all(|&sample| sample == 0.0), "{name}");
        assert!(agreement(&channel(1), &scaled(&channel(2), -1.0)) > 40.0, "{name}");
        assert!(level_over(&channel(1), &aligned(&options, &heard)).abs() < 2.0, "{name}");
    }
}

#[test]
fn wrong_use_is_refused() {
    let refusal = |result: Result<Stream, Error>| result.err().unwrap().to_string();
    assert!(refusal(Stream::new(RATE, 1, &method("auto"))).contains("omlsa"));
    assert!(refusal(Stream::new(RATE, 0, &method("omlsa"))).contains("1 to 64"));
    assert!(refusal(Stream::new(RATE, 1, &method("omlsa").with("harmonic-phase", true).unwrap())).contains("whole"));
    let mut stream = Stream::new(RATE, 2, &method("omlsa")).unwrap();
    assert!(stream.process(&[0.0; 3], &mut [0.0; 3]).is_err());
    assert!(stream.process(&[0.0; 4], &mut [0.0; 2]).is_err());
    assert!(stream.flush(&mut [0.0; 2]).is_err());
}
