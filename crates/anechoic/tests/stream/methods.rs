//! What `wpe`, `kemd` and `hmm` achieve in a stream, and the options that they take there.

use anechoic::signal::resample;
use anechoic::{Audio, Error, Options, Stream};

use crate::common::{agreement, in_room, level_over, method, noise, restore, scaled, si_sdr, sum, switching, voice};
use crate::{RATE, SECOND, aligned, in_chunks, interleaved, recording};

fn merged(name: &str, microphones: &[Vec<f32>]) -> Vec<f32> {
    let mut stream = Stream::new(RATE, microphones.len(), &method(name).with("array", true).unwrap()).unwrap();
    in_chunks(&mut stream, &interleaved(microphones), &[1000]).split_off(stream.latency())
}

fn array(dry: &[f32], rooms: std::ops::Range<u64>) -> Vec<Vec<f32>> {
    rooms.map(|room| sum(&in_room(dry, room, RATE, 0.4), &noise(room, dry.len(), 3e-4))).collect()
}

/// The rise in SI-SDR over the last three seconds.
fn gain(dry: &[f32], heard: &[f32], restored: &[f32]) -> f64 {
    let [dry, heard, restored] = [dry, heard, restored].map(|samples| &samples[samples.len() - 3 * SECOND..]);
    si_sdr(dry, restored) - si_sdr(dry, heard)
}

#[test]
fn an_array_comes_nearer_the_direct_sound_even_if_its_first_channel_is_dead() {
    let dry = voice(1, RATE, 8.0);
    let heard = array(&dry, 0..4);
    for name in ["wpe", "kemd"] {
        let with_dead = [vec![vec![0.0; dry.len()]], heard.clone()].concat();
        let [plain, with_dead] = [&heard, &with_dead].map(|channels| gain(&dry, &heard[0], &merged(name, channels)));
        assert!(plain > 1.0 && with_dead > 1.0, "{name}: {plain} {with_dead}");
    }
}

#[test]
fn recursive_restores_a_file_as_a_stream_does() {
    let heard = recording(1, 3.0);
    for name in ["wpe", "kemd"] {
        let restored = restore(RATE, vec![heard.clone()], &method(name).with("recursive", true).unwrap());
        let agreement = agreement(&aligned(&method(name), &heard), &restored[0]);
        assert!(agreement > 60.0, "{name}: {agreement}");
    }
}

#[test]
fn hmm_removes_steady_noise_from_full_and_narrow_bands() {
    let dry = [voice(1, RATE, 5.0), vec![0.0; SECOND]].concat();
    let narrow = |samples: &[f32]| resample(&resample(samples, RATE, 8000).unwrap(), 8000, RATE).unwrap();
    let (heard, pause) = (sum(&dry, &noise(2, dry.len(), 0.02)), dry.len() - SECOND / 2);
    for (dry, heard) in [(narrow(&dry), narrow(&heard)), (dry, heard)] {
        for filter in ["hybrid", "wiener"] {
            let restored = aligned(&method("hmm").with("filter", filter).unwrap().with("noise", 20).unwrap(), &heard);
            let (gain, left) = (gain(&dry, &heard, &restored), level_over(&restored[pause..], &heard[pause..]));
            assert!(gain > 3.0 && (-20.1..-12.0).contains(&left), "{filter}: {gain}, {left}");
        }
    }
}

#[test]
fn hmm_uses_a_noise_sample_only_where_it_fits() {
    let dry = voice(1, RATE, 7.0);
    let sample = Audio::mono(RATE, switching(2, RATE, 4 * SECOND, 1e-3));
    let given = method("hmm").with("noise-sample", sample).unwrap();
    let lead = |heard: &[f32]| gain(&dry, &aligned(&method("hmm"), heard), &aligned(&given, heard));
    let hum: Vec<_> = (0..dry.len()).map(|n| 0.03 * (n as f32 * 0.4).sin()).collect();
    let fitting = lead(&sum(&dry, &switching(1, RATE, dry.len(), 0.03)));
    let wrong = lead(&scaled(&sum(&dry, &sum(&hum, &noise(3, dry.len(), 1e-3))), 0.01));
    assert!(fitting > 2.0 && wrong > -0.5, "{fitting} {wrong}");
}

#[test]
fn options_either_act_or_are_refused() {
    let heard = recording(1, 1.5);
    let each = |name: &'static str, list: &'static str| {
        let pairs = list.split(' ').map(|pair| pair.split_once('=').unwrap());
        pairs.map(move |(option, value)| (name, option, method(name).with(option, value).unwrap()))
    };
    let acting = each("wpe", "taps=5 delay=2 window=16 memory=1 reverb=6")
        .chain(each("kemd", "taps=5 t60=1 drr=5 window=24 overlap=4 bandwidth=1000 memory=0.5 reverb=6 noise=0"));
    for (name, option, options) in acting {
        let distance = agreement(&aligned(&method(name), &heard), &aligned(&options, &heard));
        assert!((0.0..70.0).contains(&distance), "{name} {option}: {distance}");
    }
    let refused = each("wpe", "iterations=2 psd-context=1")
        .chain(each("kemd", "iterations=2 noise-start=1 filter=equal variance=wpe fixed-variance=true free-gain=true"))
        .chain(each("hmm", "pitch-synchronous=true harmonic-phase=true"));
    let names = |error: Option<Error>, option: &str| matches!(error, Some(Error::Usage(text)) if text.contains(option));
    for (name, option, options) in refused {
        assert!(names(Stream::new(RATE, 1, &options).err(), option), "{name} {option}");
    }
    let whole: Options = method("wpe").with("memory", 2).unwrap();
    assert!(names(anechoic::restore(&Audio::mono(RATE, heard), &whole).err(), "recursive"));
}
