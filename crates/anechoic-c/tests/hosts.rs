//! The shared library as a C program and a LADSPA host use it. Both must give just what `Stream` gives.

#![cfg(target_os = "linux")]

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anechoic::{Options, Stream};

const RATE: u32 = 48_000;

/// Cargo builds the library beside this test.
fn library() -> PathBuf {
    std::env::current_exe().unwrap().with_file_name("libanechoic_c.so")
}

/// A buzz that comes and goes, in hiss.
fn heard(channels: usize) -> Vec<f32> {
    let hiss = |n: usize| ((n as u32).wrapping_mul(0x9e37_79b9).rotate_left(13).wrapping_pow(3) as f32) / 2e11 - 0.01;
    let buzz = |frame: usize| (frame % 300) as f32 / 1500.0 * (frame as f32 / 3000.0).sin().max(0.0);
    (0..30_001 * channels).map(|n| buzz(n / channels) + hiss(n)).collect()
}

fn bytes(samples: &[f32]) -> Vec<u8> {
    samples.iter().flat_map(|sample| sample.to_ne_bytes()).collect()
}

/// The output with its tail.
fn expected(channels: usize, options: &Options) -> Vec<u8> {
    let (mut stream, heard) = (Stream::new(RATE, channels, options).unwrap(), heard(channels));
    let mut restored = vec![0.0; heard.len() + stream.latency() * channels];
    let (body, tail) = restored.split_at_mut(heard.len());
    stream.process(&heard, body).and_then(|()| stream.flush(tail)).unwrap();
    bytes(&restored)
}

fn fed(command: &mut Command, channels: usize) -> Output {
    let mut input = tempfile::NamedTempFile::new().unwrap();
    input.write_all(&bytes(&heard(channels))).unwrap();
    command.stdin(input.reopen().unwrap()).output().unwrap()
}

#[test]
fn the_c_example_builds_and_runs() {
    let (root, folder) = (Path::new(env!("CARGO_MANIFEST_DIR")), tempfile::tempdir().unwrap());
    let program = folder.path().join("restore");
    let mut compiler = Command::new("cc");
    compiler.args(["-std=c99", "-Wall", "-Wextra", "-Werror", "-I"]).arg(root.join("include"));
    assert!(
        compiler
            .arg(root.join("examples/restore.c"))
            .arg(library())
            .arg("-o")
            .arg(&program)
            .status()
            .unwrap()
            .success()
    );

    let run = |arguments: &[&str]| fed(Command::new(&program).args(arguments), 1);
    assert!(run(&[]).stdout == expected(1, &Options::default()));
    assert!(run(&["noise", "12"]).stdout == expected(1, &Options::default().with("noise", 12).unwrap()));
    for (arguments, cause) in
        [(&["noise"][..], "NULL"), (&["noise", "loud"], "0 to 200"), (&["model", "absent.bin"], "absent.bin")]
    {
        let refusal = run(arguments);
        assert!(
            refusal.status.code() == Some(2) && String::from_utf8_lossy(&refusal.stderr).contains(cause),
            "{cause}"
        );
    }
}

#[test]
fn ffmpeg_runs_the_plug_ins_and_makes_up_for_their_latency() {
    let filters = Command::new("ffmpeg").args(["-v", "error", "-filters"]).output();
    if !filters.is_ok_and(|filters| String::from_utf8_lossy(&filters.stdout).contains(" ladspa ")) {
        return std::io::stderr().write_all(b"SKIPPED: there is no ffmpeg with LADSPA\n").unwrap();
    }
    let capped = Options::default().with("reverb", 3).and_then(|options| options.with("noise", 12)).unwrap();
    for (channels, plugin, options) in [(1, "mono", Options::default()), (2, "stereo:controls=3|12", capped)] {
        let filter = format!("ladspa=file={}:latency=1:plugin=anechoic_{plugin}", library().display());
        let mut ffmpeg = Command::new("ffmpeg");
        ffmpeg.args(["-v", "error", "-f", "f32le", "-ar", "48000", "-ac", &channels.to_string(), "-i", "-"]);
        let done = fed(ffmpeg.args(["-af", &filter, "-f", "f32le", "-"]), channels);
        assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
        let expected = expected(channels, &options);
        assert!(done.stdout == expected[expected.len() - 4 * heard(channels).len()..], "{plugin}");
    }
}
