use anechoic::Options;
use anechoic::signal::resample;

use crate::common::{agreement, in_room, level_over, method, noise, restore, restore_mono, scaled, si_sdr, sum};
use crate::{RATE, SECOND, auto, sample, talker};

#[test]
fn the_sample_loses_its_noise_and_keeps_its_loudness() {
    let heard = sample();
    let restored = auto(&heard).0;
    assert!((-40.0..-15.0).contains(&level_over(&restored[..4000], &heard[..4000])));
    assert!(level_over(&restored, &heard).abs() < 1.0);
}

#[test]
fn each_stage_brings_real_speech_nearer_the_direct_sound() {
    let Some(dry) = talker(0, 8) else { return };
    let microphones: Vec<_> = (0..4).map(|m| sum(&in_room(&dry, m, RATE, 0.6), &noise(m, dry.len(), 0.003))).collect();
    let score = |count: usize, options: Options| {
        si_sdr(&dry, &restore(RATE, microphones[..count].to_vec(), &options.with("array", true).unwrap())[0])
    };
    let steps =
        [si_sdr(&dry, &microphones[0]), score(1, method("wpe")), score(1, method("auto")), score(4, method("auto"))];
    assert!(steps[2] > steps[0] + 3.0 && steps[2] > steps[1] + 2.0 && steps[3] > steps[2] + 2.0, "{steps:?}");
    for name in ["kemd", "wpd"] {
        let [blind, steered] = ["input", "network"]
            .map(|source| score(1, method(name).with("variance", source).unwrap().with("iterations", 1).unwrap()));
        assert!(steered > blind, "{name}: {blind} {steered}");
    }
}

#[test]
fn the_two_strengths_act_apart() {
    let Some(dry) = talker(1, 5) else { return };
    let dry = [dry, vec![0.0; 2 * SECOND]].concat();
    let (wet, hiss) = (in_room(&dry, 1, RATE, 0.6), noise(1, dry.len(), 0.004));
    let (heard, pause) = (sum(&wet, &hiss), 6 * SECOND..7 * SECOND);
    let with = |name: &str| restore_mono(RATE, &heard, &Options::default().with(name, 0).unwrap());
    let (room_kept, noise_kept) = (with("reverb"), with("noise"));
    assert!(level_over(&room_kept[pause.clone()], &hiss[pause.clone()]) < -20.0);
    assert!(si_sdr(&wet, &room_kept) > si_sdr(&wet, &heard));
    assert!(level_over(&noise_kept[pause.clone()], &hiss[pause]).abs() < 1.0);
    assert!(si_sdr(&dry, &noise_kept) > si_sdr(&dry, &heard) + 2.0);
}

#[test]
fn other_rates_give_the_same_speech_and_keep_the_top_band() {
    let heard = &sample()[..4 * SECOND];
    let at_own_rate = auto(heard).0;
    for rate in [22_050, 44_100, 48_000] {
        let restored = restore_mono(rate, &resample(heard, RATE, rate).unwrap(), &Options::default());
        assert!(agreement(&at_own_rate, &resample(&restored, rate, RATE).unwrap()[..heard.len()]) > 12.0, "{rate}");
    }
    // Shifting the spectrum by 16 kHz puts a copy of the voice between 8 and 16 kHz, mirrored about 8 kHz.
    let low = resample(heard, RATE, 32_000).unwrap();
    let top: Vec<_> = low.iter().zip([0.1, -0.1].iter().cycle()).map(|(sample, sign)| sample * sign).collect();
    let restored = restore_mono(32_000, &sum(&low, &top), &Options::default());
    let low_band = resample(&resample(&restored, 32_000, RATE).unwrap(), RATE, 32_000).unwrap();
    let change = level_over(&sum(&restored, &scaled(&low_band, -1.0)), &top);
    assert!((-15.0..3.0).contains(&change), "{change}");
}
