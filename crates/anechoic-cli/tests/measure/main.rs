//! `score`, `analyze`, `simulate` and `report`, run as a user runs them.

mod report;
mod score;
mod simulate;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../samples/room.flac");

/// A folder to work in, which starts with `talk.flac`.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.add("talk.flac");
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Puts in another copy of the sample.
    fn add(&self, name: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::copy(SAMPLE, self.path(name)).unwrap();
    }

    /// Checks the exit status, and returns standard output and standard error.
    fn run(&self, arguments: &str, status: i32) -> (String, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_anechoic"));
        let Output { status: found, stdout, stderr } =
            command.current_dir(&self.0).args(arguments.split(' ')).output().unwrap();
        let [printed, said] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(found.code(), Some(status), "{arguments}: {said}");
        (printed, said)
    }

    fn json(&self, arguments: &str, status: i32) -> Vec<Value> {
        self.run(&format!("{arguments} --json"), status).0.lines().map(|line| line.parse().unwrap()).collect()
    }
}

#[test]
fn analyze_speaks_plainly_and_goes_on_past_a_missing_file() {
    let folder = Folder::new();
    let printed = folder.run("analyze talk.flac", 0).0;
    assert!(
        printed.starts_with("talk.flac: 8.8 s, 16 kHz, mono\n") && printed.contains("  clipping   none\n"),
        "{printed}"
    );
    let records = folder.json("analyze gone.wav talk.flac", 1);
    assert!(records[0]["error"].is_string() && records[1]["snr_db"].is_number() && records[1].get("t60").is_some());
}
