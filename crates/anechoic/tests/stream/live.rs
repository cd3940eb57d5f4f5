use anechoic::network::{Network, Stepper};
use anechoic::{Audio, Error, Restorer, Stream};

use crate::common::{self, agreement, level_over, method, restore_mono, sample, scaled};
use crate::{RATE, SECOND, aligned};

/// The levels of the quietest tenth and the loudest tenth of `heard`, in `restored` over `heard`.
fn pauses_and_speech(heard: &[f32], restored: &[f32]) -> [f64; 2] {
    let mut pieces: Vec<_> = heard.chunks_exact(800).zip(restored.chunks_exact(800)).skip(20).collect();
    pieces.sort_by(|a, b| common::dot(a.0, a.0).total_cmp(&common::dot(b.0, b.0)));
    let tenth = pieces.len() / 10;
    [&pieces[..tenth], &pieces[pieces.len() - tenth..]].map(|pieces| {
        let (heard, restored): (Vec<_>, Vec<_>) = pieces.iter().copied().unzip();
        level_over(&restored.concat(), &heard.concat())
    })
}

#[test]
fn stepping_gives_what_the_whole_recording_gives() {
    let heard = sample();
    let filtered = common::sum(&scaled(&heard, 0.7), &common::noise(1, heard.len(), 1e-3));
    let [heard, filtered] = [heard, filtered].map(|samples| Network::stft(RATE).analyse(&Audio::mono(RATE, samples)));
    let whole = Network::embedded_causal().predict(&heard, &filtered).unwrap();
    let mut stepper = Stepper::new(Network::embedded_causal()).unwrap();
    for frame in 0..heard.frames() {
        let step = stepper.next(heard.row(0, frame), filtered.row(0, frame));
        assert!(agreement(whole.dry.row(frame), &step.dry) > 80.0 && agreement(whole.wet.row(frame), &step.wet) > 80.0);
        assert!((whole.flags[frame].room - step.flags.room).abs() < 1e-4);
    }
}

#[test]
fn the_noise_goes_the_voice_stays_and_each_cap_holds() {
    let heard = sample();
    let levels = |options| pauses_and_speech(&heard, &aligned(&options, &heard));
    let [pauses, speech] = levels(method("live"));
    assert!(pauses < -20.0 && speech.abs() < 2.5, "{pauses}, {speech}");
    let [pauses, _] = levels(method("live").with("noise", 0).unwrap());
    assert!(pauses > -2.0, "{pauses}");
    let [pauses, _] = levels(method("live").with("noise", 10).unwrap());
    assert!((pauses + 10.0).abs() < 2.0, "{pauses}");
}

#[test]
fn a_file_of_several_blocks_gets_what_the_stream_gives_aligned() {
    let heard: Vec<_> = sample().into_iter().cycle().take(25 * SECOND).collect();
    let agreement = agreement(&aligned(&method("live"), &heard), &restore_mono(RATE, &heard, &method("live")));
    assert!(agreement > 60.0, "{agreement}");
}

#[test]
fn silence_at_the_border_of_two_blocks_leaves_the_rest_aligned() {
    let speech: Vec<_> = sample().into_iter().cycle().take(9 * SECOND).collect();
    let heard = [&speech[..], &[0.0; 5 * 1024], &speech[..8 * SECOND]].concat();
    let (restored, expected) = (restore_mono(RATE, &heard, &method("live")), aligned(&method("live"), &heard));
    assert!(agreement(&expected[10 * SECOND..], &restored[10 * SECOND..]) > 10.0);
}

#[test]
fn a_model_that_looks_ahead_is_refused() {
    let options =
        method("live").with("model", include_bytes!("../../src/network/offline.safetensors").to_vec()).unwrap();
    for refusal in [Stream::new(RATE, 1, &options).err(), Restorer::new(&options).err()] {
        assert!(matches!(refusal, Some(Error::Input(message)) if message.contains("looks ahead")));
    }
}
