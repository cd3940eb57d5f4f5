//! Truncated, damaged and absurd inputs.

use anechoic::Source;
use anechoic_files::{Job, load, open};

use crate::support::*;

#[test]
fn a_piped_wav_is_read_to_its_end() {
    let folder = Folder::new();
    let whole = wav(8000, 1, 16, &random_bytes(20_000, 3), &[]);
    let expected = samples(&folder.put("whole.wav", &whole));
    for (riff, data) in [(0, 0), (36, 0), (u32::MAX, 0), (u32::MAX, u32::MAX), (0x7fff_f024, 0x7fff_f000)] {
        let mut bytes = whole.clone();
        bytes[4..8].copy_from_slice(&riff.to_le_bytes());
        bytes[40..44].copy_from_slice(&data.to_le_bytes());
        let path = folder.put("piped.wav", &bytes);
        assert!(samples(&path) == expected && open(&path).unwrap().damage().is_none(), "{riff} {data}");
    }
    let empty = wav(8000, 1, 16, &[], &chunk(b"LIST", b"INFO"));
    assert!(samples(&folder.put("empty.wav", &empty)).is_empty());
}

#[test]
fn a_truncated_file_is_restored_as_far_as_it_goes() {
    needs!("ffmpeg");
    let folder = Folder::new();
    folder.save("whole.wav", &warble(48_000, 150_000));
    each(["wav", "flac", "opus", "mp3", "ogg", "aiff", "m4a", "mka"], |extension| {
        folder.ffmpeg(&format!("-i whole.wav -movflags faststart full.{extension}"));
        let bytes = std::fs::read(folder.at(format!("full.{extension}"))).unwrap();
        let cut = folder.put(format!("cut.{extension}"), &bytes[..bytes.len() * 3 / 4 + 1]);
        let outcome = copy(&job(&cut, &folder.at(format!("{extension}.wav"))));
        assert!(mentions(&outcome, "truncated"), "{extension}: {:?}", outcome.report.notes);
        assert!((80_000..120_000).contains(&outcome.frames), "{extension}: {}", outcome.frames);
        // ffmpeg reads a truncated M4A, and AAC decoders differ in the noise that they fill in.
        let full = if *extension == "m4a" {
            folder.decode("-i full.m4a")
        } else {
            samples(&folder.at(format!("full.{extension}")))
        };
        assert!(largest_difference(&samples(&outcome.output), &full) < 1e-6);
    });
}

#[test]
fn a_damaged_flac_frame_becomes_silence_and_the_rest_keeps_its_place() {
    let folder = Folder::new();
    let whole = folder.save("whole.flac", &warble(16_000, 40_000));
    let mut bytes = std::fs::read(&whole).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 0x55;
    let outcome = copy(&Job::new(folder.put("hit.flac", &bytes)));
    assert!(mentions(&outcome, "replaced by silence"));
    assert!(samples(&outcome.output)[30_000..] == samples(&whole)[30_000..]);
}

#[test]
fn refusals_name_the_file_and_the_cause() {
    let folder = Folder::new();
    let cases = [
        (wav(1, 1, 16, &[0; 8], &[]), "4000 to 384000 Hz"),
        (wav(u32::MAX, 1, 16, &[0; 8], &[]), "4000 to 384000 Hz"),
        (wav(8000, 65_535, 16, &[0; 8], &[]), "1 to 64"),
        (wav(8000, 0, 16, &[0; 8], &[]), "zero channels"),
        (Vec::new(), "empty"),
        (b"Dear reader, this is a letter.".to_vec(), "not audio"),
    ];
    for (bytes, cause) in cases {
        let error = run(&copier(), &Job::new(folder.put("odd.wav", &bytes))).unwrap_err();
        assert!(error.to_string().contains("odd.wav") && error.to_string().contains(cause), "{error}");
        assert!(!error.is_usage() && folder.names() == ["odd.wav"]);
    }
    let short = folder.save("short.wav", &warble(8000, 100));
    let late = run(&copier(), &Job { start: Some(1e300), ..Job::new(&short) }).unwrap_err();
    assert!(late.to_string().contains("ends before"));
    assert!(run(&copier(), &Job { duration: Some(f64::NAN), ..Job::new(&short) }).unwrap_err().is_usage());
}

#[test]
fn a_playlist_is_not_followed() {
    needs!("ffmpeg");
    let folder = Folder::new();
    folder.save("other.wav", &warble(8000, 100));
    let list = folder.put("list.wav", b"ffconcat version 1.0\nfile other.wav\n");
    assert!(load(&list).unwrap_err().to_string().contains("playlist"));
}

#[test]
fn scrambled_files_give_an_error_or_a_bounded_length() {
    let folder = Folder::new();
    for extension in ["wav", "flac", "opus"] {
        let whole = std::fs::read(folder.save(&format!("a.{extension}"), &warble(16_000, 9000))).unwrap();
        for seed in 0..12 {
            let mut bytes = whole.clone();
            for change in random_bytes(6, seed).chunks(2) {
                bytes[12 + usize::from(change[0]) * if seed % 3 == 0 { 1 } else { 20 } % (whole.len() - 12)] =
                    change[1];
            }
            let read = open(&folder.put("scrambled", &bytes)).ok().and_then(|mut input| input.read_to_end().ok());
            assert!(read.is_none_or(|audio| audio.frames() < 2_000_000));
        }
    }
}
