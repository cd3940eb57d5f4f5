use anechoic::Audio;
use anechoic::denoise::gain::{log_spectral_amplitude, wiener};
use anechoic::denoise::tracker::{speech_presence, track_noise};
use anechoic::signal::{Stft, Window};

use crate::common::{level_over, method, noise, restore_mono, si_sdr, sum, voice};

#[test]
fn gains_and_presence_match_reference_values() {
    for (prior, posterior, plain, lsa) in
        [(1.0, 2.0, 0.5, 0.557_967), (0.1, 1.0, 0.090_909, 0.236_191), (10.0, 12.0, 0.909_091, 0.909_092)]
    {
        assert!((wiener(prior) - plain).abs() < 2e-6);
        assert!((log_spectral_amplitude(prior, posterior) - lsa).abs() < 2e-6);
    }
    for (snr, presence) in [(0.0, 0.029_742), (1.0, 0.074_767), (5.0, 0.796_039), (10.0, 0.997_992)] {
        assert!((speech_presence(snr) - presence).abs() < 2e-6);
    }
}

#[test]
fn the_lsa_gain_follows_its_integral() {
    for prior in [0.003f32, 0.2, 1.0, 40.0] {
        for posterior in [0.01f32, 0.5, 1.1, 2.5, 9.0, 300.0] {
            let lower = f64::from(wiener(prior) * posterior);
            // The integral of exp(-u) / u from `lower`, with u = lower exp(v).
            let integral: f64 =
                (0..20_000).map(|step| 1e-3 * (-lower * ((f64::from(step) + 0.5) * 1e-3).exp()).exp()).sum();
            let plain = (f64::from(wiener(prior)) * (integral / 2.0).exp()).min(1.0);
            assert!((f64::from(log_spectral_amplitude(prior, posterior)) / plain - 1.0).abs() < 1e-5);
        }
    }
}

#[test]
fn the_tracker_settles_follows_a_rise_and_ignores_silence() {
    let samples = [noise(1, 64_000, 1.0), vec![0.0; 16_000], noise(2, 64_000, 10f32.sqrt())].concat();
    let power = Stft::for_rate(16_000, 32.0, 2, Window::SqrtHann).analyse(&Audio::mono(16_000, samples)).power();
    let tracked = track_noise(&power, 0.016);
    let level = |frame: usize| 10.0 * (tracked.row(frame).iter().sum::<f32>() / 257.0 / 256.0).log10();
    assert!((level(200) + 1.2).abs() < 0.7, "{}", level(200));
    assert!((level(305) - level(200)).abs() < 2.0);
    assert!(level(313 + 50) > 7.0);
}

#[test]
fn each_rule_removes_steady_noise_down_to_the_cap() {
    let dry = [voice(1, 16_000, 4.0), vec![0.0; 24_000]].concat();
    let heard = sum(&dry, &noise(2, dry.len(), 0.02));
    for name in ["omlsa", "lsa", "wiener"] {
        let restored = restore_mono(16_000, &heard, &method(name));
        assert!(si_sdr(&dry, &restored) > si_sdr(&dry, &heard) + 4.0, "{name}");
        assert!((-20.1..-14.0).contains(&level_over(&restored[72_000..], &heard[72_000..])), "{name}");
        let gentle = restore_mono(16_000, &heard, &method(name).with("noise", 6).unwrap());
        assert!((-6.1..-5.5).contains(&level_over(&gentle[72_000..], &heard[72_000..])), "{name}");
    }
}
