use anechoic::Audio;
use anechoic::dereverb::wpe::Wpe;
use anechoic::signal::{Complex64, Spectrogram, Stft, Window};

use crate::common::{data, in_room, method, noise, read_flac, restore, si_sdr, sum, voice};

/// `[microphone][frame]`
type Bin = Vec<Vec<Complex64>>;

fn bin_of(spectra: &Spectrogram, bin: usize) -> Bin {
    let cell = |channel, frame| {
        Complex64::new(spectra.row(channel, frame)[bin].re.into(), spectra.row(channel, frame)[bin].im.into())
    };
    (0..spectra.channels()).map(|channel| (0..spectra.frames()).map(|frame| cell(channel, frame)).collect()).collect()
}

/// WPE as published, in `f64`, solved by Gauss-Jordan elimination.
fn oracle(heard: &Bin, wpe: Wpe) -> Bin {
    let (frames, unknowns) = (heard[0].len(), heard.len() * wpe.taps);
    let past = |t: usize| -> Vec<Complex64> {
        let tap = |tap: usize| heard.iter().map(move |z| t.checked_sub(wpe.delay + tap).map_or(0.0.into(), |at| z[at]));
        (0..wpe.taps).flat_map(tap).collect()
    };
    let mut dry = heard.clone();
    for _ in 0..wpe.iterations {
        let mean_power = |t: usize| {
            let around = t.saturating_sub(wpe.psd_context)..frames.min(t + wpe.psd_context + 1);
            dry.iter().flat_map(|d| &d[around.clone()]).map(Complex64::norm_sqr).sum::<f64>() / around.len() as f64
        };
        let power: Vec<_> = (0..frames).map(mean_power).collect();
        let floor = 1e-10 * power.iter().copied().fold(0.0, f64::max);
        let mut system = vec![vec![Complex64::ZERO; unknowns + heard.len()]; unknowns];
        for (t, power) in power.iter().enumerate() {
            let stacked = [past(t), heard.iter().map(|z| z[t]).collect()].concat();
            for (row, a) in system.iter_mut().zip(&stacked) {
                let weighted = a / power.max(floor);
                row.iter_mut().zip(&stacked).for_each(|(entry, b)| *entry += weighted * b.conj());
            }
        }
        for pivot in 0..unknowns {
            let unit: Vec<_> = system[pivot].iter().map(|entry| entry / system[pivot][pivot]).collect();
            for row in &mut system {
                let factor = row[pivot];
                row.iter_mut().zip(&unit).for_each(|(entry, unit)| *entry -= factor * unit);
            }
            system[pivot] = unit;
        }
        for t in 0..frames {
            let past = past(t);
            for (m, dry) in dry.iter_mut().enumerate() {
                dry[t] = heard[m][t]
                    - system.iter().zip(&past).map(|(row, u)| row[unknowns + m].conj() * u).sum::<Complex64>();
            }
        }
    }
    dry
}

/// The agreement with the oracle in the worst of every `step`th bin, in dB.
fn worst_agreement(audio: &Audio, size: usize, wpe: Wpe, step: usize) -> f64 {
    let heard = Stft::new(size, size / 4, Window::Blackman).unwrap().analyse(audio);
    let mut fast = heard.clone();
    wpe.apply(&mut fast).unwrap();
    let agreement = |bin: usize| {
        let (plain, fast) = (oracle(&bin_of(&heard, bin), wpe).concat(), bin_of(&fast, bin).concat());
        let error: f64 = plain.iter().zip(&fast).map(|(a, b)| (a - b).norm_sqr()).sum();
        10.0 * (plain.iter().map(Complex64::norm_sqr).sum::<f64>() / error).log10()
    };
    (0..heard.bins()).step_by(step).map(agreement).min_by(f64::total_cmp).unwrap()
}

fn microphones(count: u64, seconds: f64) -> (Vec<f32>, Vec<Vec<f32>>) {
    let dry = voice(1, 8000, seconds);
    let heard = (0..count).map(|m| sum(&in_room(&dry, m, 8000, 0.5), &noise(m, dry.len(), 3e-4))).collect();
    (dry, heard)
}

#[test]
fn agrees_with_the_oracle() {
    for (count, taps, delay, psd_context) in [(1, 1, 1, 0), (1, 37, 3, 0), (1, 23, 2, 1), (2, 2, 5, 0), (3, 11, 3, 2)] {
        let audio = Audio::new(8000, microphones(count, 3.0).1).unwrap();
        let wpe = Wpe { taps, delay, iterations: 3, psd_context };
        let agreement = worst_agreement(&audio, 136, wpe, 4);
        assert!(agreement > 60.0, "{wpe:?}: {agreement}");
    }
}

#[test]
fn agrees_with_the_oracle_on_a_real_array() {
    let Some(path) = data("real/meeting-room-8ch.flac") else { return };
    let audio = read_flac(path);
    for channels in [1, 8] {
        let agreement = worst_agreement(&audio.first_channels(channels), 512, Wpe::for_channels(channels), 23);
        assert!(agreement > 60.0, "{channels} channels: {agreement}");
    }
}

#[test]
fn identical_and_dead_channels_give_the_one_channel_result() {
    let heard = microphones(1, 3.0).1.remove(0);
    let run = |channels: Vec<Vec<f32>>| {
        let (audio, stft) = (Audio::new(8000, channels).unwrap(), Stft::for_rate(8000, 32.0, 4, Window::Blackman));
        let mut spectra = stft.analyse(&audio);
        Wpe::for_channels(3).apply(&mut spectra).unwrap();
        stft.synthesise_like(&spectra, &audio).into_channels()
    };
    let three = run(vec![heard.clone(), vec![0.0; heard.len()], heard.clone()]);
    assert!(si_sdr(&run(vec![heard]).remove(0), &three[2]) > 50.0);
    assert!(three[1].iter().all(|&sample| sample == 0.0));
}

#[test]
fn more_microphones_remove_more_of_the_room() {
    let (dry, heard) = microphones(4, 8.0);
    let result = |count: usize| {
        si_sdr(&dry, &restore(8000, heard[..count].to_vec(), &method("wpe").with("array", true).unwrap())[0])
    };
    let (input, one, four) = (si_sdr(&dry, &heard[0]), result(1), result(4));
    assert!(one > input + 0.5 && four > one + 1.0, "{input} {one} {four}");
}

#[test]
fn tracking_follows_a_move_and_costs_little_when_there_is_none() {
    let dry = voice(1, 8000, 24.0);
    let stft = Stft::for_rate(8000, 32.0, 4, Window::Hann);
    let mut variance = stft.analyse(&Audio::mono(8000, dry.clone())).power();
    variance.values_mut().iter_mut().for_each(|power| *power += 1e-3);
    let advantage = |second_place: u64| {
        let heard = |m: u64| {
            [&in_room(&dry, m, 8000, 0.3)[..96_000], &in_room(&dry, m + second_place, 8000, 0.3)[96_000..]].concat()
        };
        let audio = Audio::new(8000, vec![heard(0), heard(1)]).unwrap();
        let (mut steady, mut tracking) = (stft.analyse(&audio), stft.analyse(&audio));
        let wpe = Wpe { iterations: 1, delay: 2, ..Wpe::for_channels(2) };
        wpe.apply_weighted(&mut steady, &variance).unwrap();
        wpe.apply_tracking(&mut tracking, &variance, 300).unwrap();
        let [steady, tracking] =
            [steady, tracking].map(|spectra| si_sdr(&dry, &stft.synthesise_like(&spectra, &audio).channels()[0]));
        tracking - steady
    };
    let (moved, still) = (advantage(7), advantage(0));
    assert!(moved > 1.0 && still > -0.3, "{moved} {still}");
}
