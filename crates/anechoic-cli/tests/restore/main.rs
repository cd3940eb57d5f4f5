//! `anechoic restore`, run as a user runs it.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use tempfile::TempDir;

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../samples/room.flac");

fn command(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_anechoic"));
    command.current_dir(folder).arg("restore").args(arguments.split(' '));
    command
}

/// Runs `anechoic restore` in `folder`, checks the exit status, and returns standard output and standard error.
fn restore(folder: &TempDir, arguments: &str, status: i32) -> (Vec<u8>, String) {
    let Output { status: found, stdout, stderr } = command(folder.path(), arguments).output().unwrap();
    let said = String::from_utf8(stderr).unwrap();
    assert_eq!(found.code(), Some(status), "{arguments}: {said}");
    (stdout, said)
}

fn with_sample() -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::copy(SAMPLE, folder.path().join("talk.flac")).unwrap();
    folder
}

fn names(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn samples(wav: &[u8]) -> Vec<i32> {
    hound::WavReader::new(wav).unwrap().samples::<i16>().map(|sample| sample.unwrap().into()).collect()
}

#[test]
fn one_command_restores_a_file_and_says_what_it_wrote() {
    let folder = with_sample();
    let (printed, said) = restore(&folder, "talk.flac", 0);
    assert!(printed.is_empty());
    assert!(said.starts_with("wrote talk.restored.flac: 8.8 s, 16 kHz, 16-bit FLAC, mono, method auto"), "{said}");
    assert_eq!(names(folder.path()), ["talk.flac", "talk.restored.flac"]);
}

#[test]
fn an_existing_file_is_replaced_only_with_force() {
    let folder = with_sample();
    let output = folder.path().join("out.wav");
    fs::write(&output, "precious").unwrap();
    assert!(restore(&folder, "talk.flac -m wiener -o out.wav", 1).1.contains("--force"));
    assert_eq!(fs::read(&output).unwrap(), b"precious");
    restore(&folder, "talk.flac -m wiener -o out.wav --force", 0);
    assert!(fs::read(&output).unwrap().starts_with(b"RIFF"));
}

#[test]
fn a_bad_file_does_not_stop_a_folder_and_json_reports_each() {
    let folder = TempDir::new().unwrap();
    fs::create_dir_all(folder.path().join("in/deep")).unwrap();
    fs::copy(SAMPLE, folder.path().join("in/deep/good.flac")).unwrap();
    fs::write(folder.path().join("in/bad.wav"), "RIFF nonsense").unwrap();
    let (printed, said) = restore(&folder, "in -o out --method omlsa --json", 1);
    assert!(said.contains("bad.wav") && said.contains("1 of 2"), "{said}");
    assert_eq!(names(&folder.path().join("out/deep")).len(), 1);
    let mut records: Vec<serde_json::Value> =
        serde_json::Deserializer::from_slice(&printed).into_iter().map(Result::unwrap).collect();
    records.sort_by_key(|record| record["file"].to_string());
    assert!(records[0]["error"].is_string() && records[0]["file"] == "in/bad.wav");
    assert!(records[1]["method"] == "omlsa" && records[1]["rate"] == 16_000 && records[1]["layout"] == "mono");
}

#[test]
fn a_pipe_gives_what_a_file_gives() {
    let folder = with_sample();
    restore(&folder, "talk.flac -m lsa -o out.wav", 0);
    let mut child =
        command(folder.path(), "- -m lsa -o -").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(&fs::read(SAMPLE).unwrap()).unwrap();
    assert_eq!(
        samples(&child.wait_with_output().unwrap().stdout),
        samples(&fs::read(folder.path().join("out.wav")).unwrap())
    );
}

#[test]
fn a_preview_and_its_residual_add_up_to_that_part_of_the_input() {
    let folder = with_sample();
    restore(&folder, "talk.flac --reverb 0 --noise 0 -o same.wav", 0);
    restore(&folder, "talk.flac -m omlsa --start 2 --duration 1.5 -o part.wav --residual rest.wav", 0);
    let [same, part, rest] =
        ["same.wav", "part.wav", "rest.wav"].map(|name| samples(&fs::read(folder.path().join(name)).unwrap()));
    assert_eq!(part.len(), 24_000);
    assert!(rest.iter().any(|sample| sample.abs() > 100));
    assert!((0..part.len()).all(|n| (part[n] + rest[n] - same[32_000 + n]).abs() <= 2));
}

#[test]
fn wrong_usage_has_its_own_status_and_writes_nothing() {
    let folder = with_sample();
    for (arguments, cause) in [
        ("talk.flac --method magic", "wpe"),
        ("talk.flac --noise -6", "-6"),
        ("talk.flac --method omlsa --taps 9", "taps"),
        ("talk.flac --start -1", "seconds"),
        ("talk.flac --threads 0", "threads"),
        ("talk.flac -o - --json", "standard output"),
    ] {
        assert!(restore(&folder, arguments, 2).1.contains(cause), "{arguments}");
    }
    assert!(restore(&folder, "missing.wav", 1).1.contains("missing.wav"));
    assert_eq!(names(folder.path()), ["talk.flac"]);
}

#[test]
fn a_missing_ffmpeg_is_reported() {
    let folder = with_sample();
    let output = command(folder.path(), "talk.flac -o out.mp3").env("PATH", "").output().unwrap();
    assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains("ffmpeg"));
    assert_eq!(names(folder.path()), ["talk.flac"]);
}

#[cfg(unix)]
#[test]
fn ctrl_c_leaves_no_partial_file() {
    let folder = with_sample();
    let mut child = command(folder.path(), "talk.flac -m wpe --taps 250 --iterations 100 --threads 1").spawn().unwrap();
    while names(folder.path()).len() < 2 {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(names(folder.path()), ["talk.flac"]);
}
