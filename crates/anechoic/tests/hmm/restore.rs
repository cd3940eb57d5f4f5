use anechoic::denoise::hmm::Subject;
use anechoic::signal::resample;
use anechoic::{Audio, Error, Options, Restorer};

use crate::common::{agreement, level_over, method, noise, read_flac, restore_mono, scaled, si_sdr, sum, voice};
use crate::{RATE, switching, train};

fn with_sample(rate: u32, sample: Vec<f32>) -> Options {
    method("hmm").with("noise-sample", Audio::mono(rate, sample)).unwrap()
}

/// Four seconds of real speech.
fn talk() -> Vec<f32> {
    read_flac(concat!(env!("CARGO_MANIFEST_DIR"), "/../../samples/room.flac").into()).channels()[0][..64_000].to_vec()
}

fn at_5_db(speech: &[f32], noise: &[f32]) -> Vec<f32> {
    sum(speech, &scaled(noise, 10f32.powf((level_over(speech, noise) as f32 - 5.0) / 20.0)))
}

#[test]
fn steady_noise_is_removed_down_to_the_cap_at_any_rate() {
    for rate in [8000, 16_000, 44_100] {
        let dry = [voice(1, rate, 3.0), vec![0.0; rate as usize]].concat();
        let (heard, pause) = (sum(&dry, &noise(2, dry.len(), 0.02)), 13 * rate as usize / 4);
        for filter in ["hybrid", "wiener"] {
            let restored =
                restore_mono(rate, &heard, &method("hmm").with("filter", filter).unwrap().with("noise", 20).unwrap());
            let (gain, left) =
                (si_sdr(&dry, &restored) - si_sdr(&dry, &heard), level_over(&restored[pause..], &heard[pause..]));
            assert!(gain > 3.0 && (-20.1..-12.0).contains(&left), "{filter} at {rate}: {gain}, {left}");
        }
    }
}

#[test]
fn a_sample_of_switching_noise_beats_the_tracker_at_any_rate_and_level() {
    for (rate, sample_rate) in [(16_000, 16_000), (8000, 16_000), (16_000, 48_000)] {
        let dry = voice(1, rate, 3.0);
        let heard = sum(&dry, &resample(&switching(1, RATE, 48_000, 0.03), RATE, rate).unwrap());
        let sample = resample(&switching(2, RATE, 64_000, 1e-3), RATE, sample_rate).unwrap();
        let options = with_sample(sample_rate, sample.clone());
        let restored = restore_mono(rate, &heard, &options);
        let lead = si_sdr(&dry, &restored) - si_sdr(&dry, &restore_mono(rate, &heard, &method("omlsa")));
        assert!(lead > 2.0, "{rate}, {sample_rate}: {lead}");
        assert!(agreement(&restored, &scaled(&restore_mono(rate, &scaled(&heard, 1e-3), &options), 1e3)) > 50.0);
        let model = train(Subject::Noise, sample_rate, sample, 8).to_bytes();
        assert_eq!(restore_mono(rate, &heard, &method("hmm").with("noise-model", model).unwrap()), restored);
    }
}

#[test]
fn a_wrong_noise_model_does_no_harm() {
    let dry = &talk();
    let hum: Vec<_> =
        noise(5, 32_000, 1e-4).iter().enumerate().map(|(n, hiss)| hiss + 0.1 * (n as f32 * 0.04).sin()).collect();
    let heard = at_5_db(dry, &noise(1, dry.len(), 1.0));
    for sample in [hum, switching(2, RATE, 32_000, 0.1), dry.to_vec()] {
        let restored = restore_mono(RATE, &heard, &with_sample(RATE, sample));
        assert!(si_sdr(dry, &restored) > si_sdr(dry, &heard) + 1.0);
    }
}

#[test]
fn a_model_of_the_talker_is_used() {
    let dry = talk();
    let heard = at_5_db(&dry, &noise(2, dry.len(), 1.0));
    let own = train(Subject::Speech, RATE, dry.clone(), 16).to_bytes();
    let restored = restore_mono(RATE, &heard, &method("hmm").with("speech-model", own).unwrap());
    assert!(si_sdr(&dry, &restored) > si_sdr(&dry, &heard) + 3.0);
    assert!(agreement(&restore_mono(RATE, &heard, &method("hmm")), &restored) < 30.0);
}

#[test]
fn switching_noise_is_learned_from_the_pauses() {
    let dry = [vec![0.0; 16_000], talk()].concat();
    let heard = at_5_db(&dry, &switching(1, RATE, dry.len(), 1.0));
    let [own, tracked] = ["hmm", "omlsa"].map(|name| si_sdr(&dry, &restore_mono(RATE, &heard, &method(name))));
    assert!(own > tracked + 1.0, "{own} {tracked}");
}

#[test]
fn the_pitch_options_denoise_too() {
    let dry = voice(1, RATE, 2.0);
    let heard = sum(&dry, &noise(2, dry.len(), 0.02));
    for name in ["hmm", "omlsa"] {
        let plain = restore_mono(RATE, &heard, &method(name));
        for (synchronous, phase) in [(true, false), (false, true), (true, true)] {
            let options =
                method(name).with("pitch-synchronous", synchronous).unwrap().with("harmonic-phase", phase).unwrap();
            let restored = restore_mono(RATE, &heard, &options);
            assert!(
                restored != plain && si_sdr(&dry, &restored) > si_sdr(&dry, &heard) + 2.0,
                "{name} {synchronous} {phase}"
            );
            for (rate, length) in [(4000, 1), (4000, 900), (44_100, 300)] {
                assert_eq!(restore_mono(rate, &heard[..length], &options).len(), length);
            }
        }
    }
}

#[test]
fn an_unusable_description_of_the_noise_is_refused_at_once() {
    for sample in [vec![], vec![0.0; 32_000], vec![f32::NAN; 32_000], noise(1, 1000, 0.1)] {
        let refusal = Restorer::new(&with_sample(RATE, sample));
        assert!(matches!(refusal, Err(Error::Input(message)) if message.contains("needs at least 0.16 s")));
    }
    let both = with_sample(RATE, noise(1, 16_000, 0.1)).with("noise-model", Vec::new()).unwrap();
    assert!(matches!(Restorer::new(&both), Err(Error::Usage(_))));
}
