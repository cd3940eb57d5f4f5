//! Samples, lengths and alignment in every format.

use std::path::Path;

use anechoic::{Audio, Options, Restorer, Source};
use anechoic_files::{Encoding, Job, load, open};

use crate::support::*;

#[test]
fn real_files_decode_as_in_ffmpeg_and_restore() {
    needs!("ffmpeg");
    let Some(data) = std::env::var_os("ANECHOIC_DATA") else { return eprintln!("skipped: ANECHOIC_DATA is not set") };
    let formats = Path::new(&data).join("formats");
    let manifest = std::fs::read_to_string(formats.join("manifest.tsv")).unwrap();
    each(manifest.lines().skip(1).map(|line| line.split('\t').take(5).collect::<Vec<_>>()), |row| {
        let (folder, name) = (Folder::new(), row[0]);
        let path = folder.put(name, &std::fs::read(formats.join(name)).unwrap());
        let (input, ours) = (open(&path).unwrap(), samples(&path));
        let [rate, channels, frames] = [1, 2, 3].map(|column| row[column].parse::<usize>().unwrap());
        assert_eq!((input.format().rate as usize, input.format().channels), (rate, channels), "{name}");
        let is_lossy = input.encoding() == Encoding::Lossy;
        let slack = if is_lossy { 1024 } else { 0 };
        assert!((ours.len() / channels).abs_diff(frames) <= slack, "{name}: {} frames", ours.len() / channels);
        let decoder = if name.contains("rifx") { "-c:a pcm_s16be" } else { "" };
        let decoder = if name.ends_with(".opus") { "-request_sample_fmt flt -c:a libopus" } else { decoder };
        let difference = largest_difference(&ours, &folder.decode(&format!("{decoder} -i {name} -vn")));
        // ADPCM decoders round differently, and AAC fills some bands with random noise.
        let tolerance = match row[4] {
            "aac" | "adpcm_ima_wav" | "adpcm_ima_qt" => 5e-3,
            _ => f64::from(u8::from(is_lossy)) * 1e-4,
        };
        assert!(difference <= tolerance, "{name} differs by {difference}");

        let outcome = copy(&Job::new(&path));
        let copied = samples(&outcome.output);
        assert_eq!(copied.len(), ours.len(), "{name}");
        let held: Vec<_> = ours.iter().map(|sample| if is_lossy { sample.clamp(-1.0, 1.0) } else { *sample }).collect();
        assert!(largest_difference(&held, &copied) <= if is_lossy { 2e-7 } else { 0.0 }, "{name}");
        assert!(!mentions(&outcome, "input"), "{name}: {:?}", outcome.report.notes);
    });
}

#[test]
fn a_click_is_read_at_its_sample_and_so_is_an_excerpt() {
    needs!("ffmpeg");
    let folder = Folder::new();
    folder.save("click.wav", &clicks(48_000, 2, 110_001, 100_000));
    let cases = [
        ("a.flac", "", "flac"),
        ("b.mp3", "", "flac"),
        ("c.m4a", "", "flac"),
        ("d.m4a", "-c:a alac", "m4a"),
        ("e.ogg", "", "flac"),
        ("f.opus", "", "flac"),
        ("g.aiff", "-c:a pcm_s24be", "aiff"),
        ("h.caf", "-c:a pcm_f32le", "caf"),
        ("i.au", "", "au"),
        ("j.wav", "-c:a pcm_mulaw", "flac"),
        ("k.wav", "-rf64 always", "wav"),
        ("l.wv", "", "wav"),
    ];
    each(cases, |&(name, options, default)| {
        folder.ffmpeg(&format!("-i click.wav {options} {name}"));
        let (path, audio) = (folder.at(name), load(&folder.at(name)).unwrap());
        let peaks = (peak(&audio.channels()[0]), peak(&audio.channels()[1]));
        assert_eq!((audio.frames(), peaks), (110_001, (100_000, 100_500)), "{name}");
        let outcome = copy(&Job { start: Some(2.0), duration: Some(0.25), ..Job::new(&path) });
        assert_eq!(outcome.output.extension().unwrap(), default);
        let excerpt = samples(&outcome.output);
        assert_eq!(excerpt.len(), 2 * 12_000, "{name}");
        assert!(largest_difference(&excerpt, &samples(&path)[2 * 96_000..]) < 2e-3, "{name}");
    });
}

#[test]
fn a_click_is_written_at_its_sample() {
    needs!("ffmpeg");
    let folder = Folder::new();
    let names = ["wav", "flac", "opus", "mp3", "m4a", "ogg", "aiff", "caf", "au", "wv", "mka", "mov"];
    each(names, |extension| {
        let name = format!("click.{extension}");
        let path = folder.save(&name, &clicks(48_000, 1, 20_001, 9000));
        assert_eq!(peak(&folder.decode(&format!("-i {name}"))), 9000, "{name}");
        assert_eq!(load(&path).unwrap().frames(), 20_001, "{name}");
    });
}

#[test]
fn opus_takes_any_rate_and_length() {
    let folder = Folder::new();
    each([(16_000, 8000), (44_100, 22_050), (11_025, 11_025), (96_000, 48_000)], |&(rate, frames)| {
        let audio = load(&folder.save("a.opus", &clicks(rate, 2, frames, frames / 5))).unwrap();
        let expected = frames * 48_000 / rate as usize;
        assert_eq!(audio.frames(), expected);
        assert!(peak(&audio.channels()[0]).abs_diff(expected / 5) <= 1, "{}", peak(&audio.channels()[0]));
    });
    for frames in [0, 1, 648, 960] {
        assert_eq!(load(&folder.save("a.opus", &warble(48_000, frames))).unwrap().frames(), frames);
    }
}

#[test]
fn integer_samples_come_back_exactly_at_their_depth() {
    let folder = Folder::new();
    let shapes = [(8000, 1, 8, 1001), (16_000, 2, 16, 9001), (192_000, 3, 24, 4097), (44_100, 64, 32, 50)];
    each(
        shapes.into_iter().chain([0, 1, 15, 65, 4096].map(|frames| (16_000, 1, 16, frames))),
        |&(rate, channels, bits, frames)| {
            let bytes = wav(rate, channels, bits, &random_bytes(frames * usize::from(channels * bits / 8), 7), &[]);
            let input = folder.put("in.wav", &bytes);
            copy(&Job { force: true, ..job(&input, &folder.at("out.wav")) });
            assert!(std::fs::read(folder.at("out.wav")).unwrap() == bytes);
            if bits <= 24 {
                let flac = copy(&Job { force: true, ..job(&input, &folder.at("out.flac")) }).output;
                assert_eq!(open(&flac).unwrap().encoding(), Encoding::Integer(bits.max(16).into()));
                assert_eq!(open(&flac).unwrap().format(), open(&input).unwrap().format());
                assert!(samples(&flac) == samples(&input));
            }
        },
    );
}

#[test]
fn flac_passes_the_reference_decoder_and_does_not_depend_on_threads() {
    needs!("flac");
    let folder = Folder::new();
    let square = Audio::mono(384_000, (0..9000).map(|n| if n / 3 % 2 == 0 { 1.0 } else { -1.0 }).collect());
    let spike = Audio::mono(8000, (0..9000).map(|n| f32::from(n == 4095)).collect());
    for audio in [warble(44_100, 400_003), clicks(48_000, 8, 9000, 100), square, spike, warble(4001, 3)] {
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| folder.save("a.flac", &audio));
            (std::fs::read(folder.at("a.flac")).unwrap(), pool.install(|| samples(&folder.at("a.flac"))))
        });
        assert!(one == three);
        folder.run("flac --test --silent --warnings-as-errors a.flac");
        assert!(largest_difference(&one.1, &samples(&folder.save("a.wav", &audio))) < 2e-7);
    }
}

#[test]
fn dither_is_unbiased_and_keeps_silence_and_the_relation_of_channels() {
    let folder = Folder::new();
    let like = open(&folder.put("like.wav", &wav(8000, 3, 16, &[], &[]))).unwrap();
    let mut output = anechoic_files::create(&folder.at("a.wav"), like.format(), 20_000, Some(&like), false).unwrap();
    anechoic::Sink::write(&mut output, &[0.25 / 32_768.0, -0.25 / 32_768.0, 0.0].repeat(20_000)).unwrap();
    output.finish().unwrap();
    let written = samples(&folder.at("a.wav"));
    assert!(written.chunks(3).all(|frame| frame[0] == -frame[1] && frame[2] == 0.0));
    assert!((written.iter().step_by(3).sum::<f64>() * 32_768.0 / 20_000.0 - 0.25).abs() < 0.02);
}

#[test]
fn the_output_and_the_residual_add_up_to_the_input() {
    let folder = Folder::new();
    let input = folder.save("in.flac", &warble(16_000, 16_000));
    let outcome = run(&wpe(), &Job { residual: Some(folder.at("removed.wav")), ..Job::new(&input) }).unwrap();
    assert_eq!((outcome.output.clone(), &*outcome.description), (folder.at("in.restored.flac"), "24-bit FLAC"));
    let (kept, removed) = (samples(&outcome.output), samples(&folder.at("removed.wav")));
    let sum: Vec<_> = kept.iter().zip(&removed).map(|(a, b)| a + b).collect();
    assert!(removed.iter().any(|sample| sample.abs() > 1e-3));
    assert!(sum.len() == 16_000 && largest_difference(&sum, &samples(&input)) < 3e-7);
}

#[test]
fn surround_keeps_its_order_and_its_centre() {
    needs!("ffmpeg");
    let folder = Folder::new();
    folder.save("plain.wav", &clicks(48_000, 6, 12_000, 3000));
    folder.ffmpeg("-channel_layout 5.1 -i plain.wav -c:a pcm_s16le tagged.wav");
    each(["wav", "flac", "ogg", "opus", "m4a"], |extension| {
        folder.ffmpeg(&format!("-i tagged.wav theirs.{extension}"));
        copy(&job(&folder.at("tagged.wav"), &folder.at(format!("ours.{extension}"))));
        for name in [format!("theirs.{extension}"), format!("ours.{extension}")] {
            let mut input = open(&folder.at(&name)).unwrap();
            assert_eq!(input.format().surround.map(|it| (it.centre, it.effects)), Some((2, Some(3))), "{name}");
            let audio = input.read_to_end().unwrap();
            assert_eq!(
                [0, 1, 2, 4, 5].map(|index| peak(&audio.channels()[index])),
                [3000, 3500, 4000, 5000, 5500],
                "{name}"
            );
        }
    });
    assert!(open(&folder.at("ours.flac")).unwrap().format().surround.unwrap().declared);
    let array = Restorer::new(&Options::default().with("method", "wpe").unwrap().with("array", true).unwrap()).unwrap();
    let merged = run(&array, &Job::new(folder.at("tagged.wav"))).unwrap();
    assert_eq!(open(&merged.output).unwrap().format(), anechoic::Format::new(48_000, 1));
}

#[test]
fn what_a_format_cannot_hold_is_refused_or_noted() {
    let folder = Folder::new();
    let many = folder.put("many.wav", &wav(8000, 9, 8, &[128; 900], &[]));
    assert!(run(&copier(), &job(&many, &folder.at("a.flac"))).unwrap_err().to_string().contains("8 channels"));
    assert_eq!(copy(&Job::new(&many)).output, folder.at("many.restored.wav"));
    let loud = folder.save("loud.wav", &Audio::mono(8000, vec![0.5, 1.5, -2.0]));
    let outcome = copy(&job(&loud, &folder.at("b.flac")));
    assert!(mentions(&outcome, "24 bits") && mentions(&outcome, "2 samples were beyond full scale"));
    assert_eq!(samples(&copy(&Job::new(&loud)).output), [0.5, 1.5, -2.0]);
    assert!(run(&copier(), &job(&loud, &folder.at("c.txt"))).unwrap_err().is_usage());
}

#[test]
fn joined_files_are_read_to_their_end() {
    needs!("ffmpeg");
    let folder = Folder::new();
    folder.save("a.wav", &warble(48_000, 24_000));
    each(["opus", "ogg", "mp3"], |extension| {
        let parts = [1, 2].map(|_| {
            folder.ffmpeg(&format!("-i a.wav a.{extension}"));
            std::fs::read(folder.at(format!("a.{extension}"))).unwrap()
        });
        let frames = load(&folder.put("joined", &parts.concat())).unwrap().frames();
        assert!((48_000..52_000).contains(&frames), "{extension}: {frames}");
    });
}
