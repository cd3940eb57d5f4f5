//! What takes a process of its own: standard streams, interrupts, a full disk, and no ffmpeg.

use std::ops::ControlFlow;
use std::process::{Command, Output};

use anechoic_files::{Batch, remove_unfinished, restore_file};

use crate::support::*;

/// Runs a shell `script` in `folder`, in which `restore` is the test [`child`].
fn shell(folder: &Folder, script: &str) -> Output {
    let restore = r#"restore() { INPUT="$1" OUTPUT="$2" "$TESTS" --ignored --exact --nocapture processes::child; }"#;
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", &format!("{restore}\n{script}")]).env("TESTS", std::env::current_exe().unwrap());
    shell.env("TMPDIR", folder.at("")).current_dir(folder.at("")).output().unwrap()
}

fn complaint(output: &Output) -> String {
    assert_eq!(output.status.code(), Some(1));
    String::from_utf8_lossy(&output.stderr).into()
}

#[test]
#[ignore = "run by the other tests of this module"]
fn child() {
    let [Some(input), Some(output)] = ["INPUT", "OUTPUT"].map(std::env::var_os) else { return };
    let batch = Batch { inputs: vec![input.into()], output: Some(output.into()), ..Batch::default() };
    let progress = |done: f64| {
        eprintln!("working");
        if done > 0.5 && std::env::var_os("INTERRUPT").is_some() {
            remove_unfinished();
            std::process::exit(130);
        }
        ControlFlow::Continue(())
    };
    let result = restore_file(&copier(), &batch.jobs().unwrap()[0], &progress);
    std::process::exit(result.inspect_err(|error| eprintln!("{error}")).map_or(1, |_| 0));
}

#[test]
fn pipes_carry_any_format_in_and_wav_out() {
    let folder = Folder::new();
    let bytes = wav(8000, 1, 16, &random_bytes(200_000, 2), &[]);
    copy(&job(&folder.put("a.wav", &bytes), &folder.at("a.flac")));
    for script in [
        "cat a.flac | restore - -",
        "cat a.wav | restore /dev/stdin /dev/stdout",
        "restore /dev/stdin - < a.flac",
        "mkfifo in out; cat a.flac > in & restore in out > /dev/null & cat out; wait; test -p out && rm in out",
    ] {
        assert!(shell(&folder, script).stdout.ends_with(&bytes), "{script}");
        assert_eq!(folder.names(), ["a.flac", "a.wav"]);
    }
}

#[test]
fn an_interrupt_or_a_full_disk_leaves_no_file() {
    needs!("ffmpeg");
    let folder = Folder::new();
    folder.save("a.wav", &warble(48_000, 200_000));
    each(["b.wav", "b.flac", "b.opus", "b.mp3", "b.aiff", "b.m4a"], |name| {
        assert_eq!(
            shell(&folder, &format!("export INTERRUPT=1; cat a.wav | restore - {name}")).status.code(),
            Some(130)
        );
        assert_eq!(folder.names(), ["a.wav"]);
        let full = complaint(&shell(&folder, &format!("trap '' XFSZ; ulimit -f 24; restore a.wav {name}")));
        assert!(full.contains(name), "{full}");
        assert_eq!(folder.names(), ["a.wav"]);
    });
}

#[test]
fn a_missing_ffmpeg_is_reported_before_any_work() {
    let folder = Folder::new();
    folder.save("a.flac", &warble(8000, 800));
    folder.put("film.mkv", b"\x1a\x45\xdf\xa3");
    for script in ["PATH=; restore a.flac b.mp3", "PATH=; restore film.mkv b.wav"] {
        let message = complaint(&shell(&folder, script));
        assert!(message.contains("needs ffmpeg") && !message.contains("working"), "{message}");
    }
    assert!(shell(&folder, "PATH=; restore a.flac b.opus && restore b.opus c.wav").status.success());
}
