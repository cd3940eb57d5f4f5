//! `anechoic train bases` and `restore --bases`, run as a user runs them.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../samples/room.flac");
const TRAIN: &str = "train bases speech --rank 6 --iterations 5";

/// Runs `anechoic` in `folder`, checks the exit status, and returns standard output and standard error.
fn run(folder: &TempDir, arguments: &str, status: i32) -> (String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_anechoic"));
    let output = command.current_dir(folder).args(arguments.split(' ')).output().unwrap();
    let [printed, said] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(status), "{arguments}: {said}");
    (printed, said)
}

fn with_speech() -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::create_dir(folder.path().join("speech")).unwrap();
    fs::copy(SAMPLE, folder.path().join("speech/talk.flac")).unwrap();
    folder
}

#[test]
fn bases_are_learned_and_then_used() {
    let folder = with_speech();
    let (printed, said) = run(&folder, &format!("{TRAIN} --base-length 2 --json"), 0);
    assert!(said.starts_with("wrote speech.bases: 6 bases from 8.8 s"), "{said}");
    assert_eq!(serde_json::from_str::<serde_json::Value>(&printed).unwrap()["file"], "speech.bases");
    run(&folder, "restore speech/talk.flac -o out.flac -m nmfd-conv --bases speech.bases", 0);
    let (_, said) = run(&folder, "restore speech/talk.flac -m nmfd-nmf --bases speech.bases", 2);
    assert!(said.contains("base-length"), "{said}");
    let (_, said) = run(&folder, "restore speech/talk.flac -m nmfd-nmf --bases out.flac", 1);
    assert!(said.contains("out.flac") && said.contains("damaged"), "{said}");
}

#[test]
fn the_factors_can_be_written() {
    let folder = with_speech();
    run(&folder, &format!("{TRAIN} --overlap 4 --filter-length 160 --factors factors.json"), 0);
    let factors: serde_json::Value =
        serde_json::from_slice(&fs::read(folder.path().join("factors.json")).unwrap()).unwrap();
    let lengths = ["/bases", "/bases/0/0", "/activations/0", "/filter", "/costs"];
    assert_eq!(lengths.map(|path| factors.pointer(path).unwrap().as_array().unwrap().len()), [6, 513, 6, 10, 6]);
}

#[test]
fn a_file_is_replaced_only_by_force() {
    let folder = with_speech();
    let path = folder.path().join("speech.bases");
    fs::write(&path, "mine").unwrap();
    assert!(run(&folder, TRAIN, 1).1.contains("--force"));
    run(&folder, &format!("{TRAIN} --force --factors ./speech.bases"), 2);
    assert_eq!(fs::read(&path).unwrap(), b"mine");
    run(&folder, &format!("{TRAIN} --force"), 0);
    assert!(fs::read(&path).unwrap().len() > 6 * 513 * 4);
}

#[test]
fn bad_input_is_named_and_does_not_stop_the_rest() {
    let folder = with_speech();
    assert!(run(&folder, "train bases speech --rank 0", 2).1.contains("rank is 0"));
    fs::create_dir(folder.path().join("empty")).unwrap();
    assert!(run(&folder, "train bases empty", 1).1.contains("no recordings"));
    fs::write(folder.path().join("speech/broken.wav"), "not audio").unwrap();
    assert!(run(&folder, TRAIN, 1).1.contains("broken.wav"));
    assert!(folder.path().join("speech.bases").exists());
}
