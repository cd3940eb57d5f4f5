use anechoic::{Audio, Error, Options, Restorer};

use crate::common::{agreement, in_room, level_over, method, noise, restore, restore_mono, scaled, si_sdr, sum, voice};

const RATE: u32 = 16_000;

/// The direct sound at the first microphone, and what each of them hears. Microphone `m` is `m` samples further away.
fn array(microphones: usize, seconds: f64) -> (Vec<f32>, Vec<Vec<f32>>) {
    let dry = voice(1, RATE, seconds);
    let hear = |microphone: usize| {
        let delayed = [&vec![0.0; microphone], &dry[..dry.len() - microphone]].concat();
        sum(&in_room(&delayed, microphone as u64, RATE, 0.5), &noise(50 + microphone as u64, dry.len(), 0.005))
    };
    let heard = (0..microphones).map(hear).collect();
    (dry, heard)
}

fn merged(name: &str) -> Options {
    method(name).with("array", true).unwrap()
}

#[test]
fn each_method_brings_an_array_nearer_the_direct_sound() {
    let (dry, heard) = array(4, 6.0);
    let gain = |options: Options| si_sdr(&dry, &restore(RATE, heard.clone(), &options)[0]) - si_sdr(&dry, &heard[0]);
    let [kemd, mvdr, wpd, wpe] = ["kemd", "mvdr", "wpd", "wpe"].map(|name| gain(merged(name)));
    assert!(kemd > 1.0 && mvdr > 0.3 && wpd > wpe, "{kemd} {mvdr} {wpd} {wpe}");
}

#[test]
fn every_option_changes_the_result() {
    let heard = array(2, 1.5).1;
    let choices = [
        ("kemd", "taps=5 iterations=2 noise-start=0.1 filter=equal variance=input fixed-variance=true t60=1 drr=5"),
        ("kemd", "free-gain=true window=24 overlap=4 bandwidth=1000 variance=wpe reverb=6 noise=0"),
        ("mvdr", "minimise=power minimise=weighted steering=covariance loading=1 t60=0.5 window=32 noise=6"),
        ("wpd", "taps=5 delay=5 iterations=1 refinements=0 psd-context=1 steering=covariance loading=1"),
        ("wpd", "variance=enhancer window=24 reverb=6 noise=0"),
    ];
    for (name, choices) in choices {
        let usual = restore(RATE, heard.clone(), &merged(name));
        for (option, value) in choices.split(' ').map(|choice| choice.split_once('=').unwrap()) {
            let other = restore(RATE, heard.clone(), &merged(name).with(option, value).unwrap());
            let distance = agreement(&usual[0], &other[0]);
            assert!((0.0..70.0).contains(&distance), "{name} {option}: {distance}");
        }
    }
}

#[test]
fn known_first_arrivals_beat_equal_ones_and_must_match_the_microphones() {
    let (dry, heard) = array(3, 3.0);
    let responses = |count: usize| {
        let impulse = |microphone| (0..200).map(|n| f32::from(n == 40 + microphone)).collect();
        Audio::new(RATE, (0..count).map(impulse).collect()).unwrap()
    };
    let equal = merged("kemd").with("filter", "equal").unwrap().with("iterations", 1).unwrap();
    let score = |options: &Options| si_sdr(&dry, &restore(RATE, heard.clone(), options)[0]);
    let (blind, known) = (score(&equal), score(&equal.with("responses", responses(3)).unwrap()));
    assert!(known > blind, "{known} against {blind}");

    let too_few = merged("kemd").with("responses", responses(2)).unwrap();
    assert!(matches!(anechoic::restore(&Audio::new(RATE, heard).unwrap(), &too_few), Err(Error::Input(_))));
    assert!(Restorer::new(&method("kemd").with("responses", Audio::silence(RATE, 1, 9)).unwrap()).is_err());
}

#[test]
fn with_one_microphone_mvdr_changes_nothing_and_wpd_is_wpe() {
    let heard = array(1, 2.0).1.remove(0);
    assert_eq!(restore_mono(RATE, &heard, &method("mvdr")), heard);
    assert_eq!(restore_mono(RATE, &heard, &method("wpd")), restore_mono(RATE, &heard, &method("wpe")));
}

#[test]
fn kemd_keeps_two_talkers_on_their_own_sides() {
    let [first, second] = [1, 2].map(|seed| in_room(&voice(seed, RATE, 2.0), seed, RATE, 0.4));
    let pair = vec![[first.clone(), scaled(&second, 0.5)].concat(), [scaled(&first, 0.5), second].concat()];
    let restored = restore(RATE, pair, &method("kemd").with("channels", "linked").unwrap());
    for (turn, balance) in [(0..30_000, 6.0), (34_000..64_000, -6.0)] {
        assert!((level_over(&restored[0][turn.clone()], &restored[1][turn]) - balance).abs() < 0.2);
    }
}
