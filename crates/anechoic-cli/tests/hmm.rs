//! `anechoic train hmm` and `restore --method hmm`, run as a user runs them.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../samples/room.flac");

/// Runs the command in `folder`, checks the exit status, and returns standard output and standard error.
fn run(folder: &TempDir, arguments: &str, status: i32) -> (String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_anechoic"));
    let output = command.current_dir(folder).args(arguments.split(' ')).output().unwrap();
    let [printed, said] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(status), "{arguments}: {said}");
    (printed, said)
}

/// A folder with `talk.flac`, and two seconds of a buzz in `noises/buzz.wav`.
fn recordings() -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::copy(SAMPLE, folder.path().join("talk.flac")).unwrap();
    fs::create_dir(folder.path().join("noises")).unwrap();
    let spec =
        hound::WavSpec { channels: 1, sample_rate: 8000, bits_per_sample: 16, sample_format: hound::SampleFormat::Int };
    let mut writer = hound::WavWriter::create(folder.path().join("noises/buzz.wav"), spec).unwrap();
    (0..16_000).for_each(|n: i16| writer.write_sample(n % 9 * 1000 - 4000).unwrap());
    writer.finalize().unwrap();
    folder
}

#[test]
fn trained_models_are_used_and_a_wrong_noise_is_named() {
    let folder = recordings();
    let (printed, _) = run(&folder, "train hmm speech talk.flac -o talk.hmm --states 6 --mixtures 2 --json", 0);
    let record: serde_json::Value = serde_json::from_str(&printed).unwrap();
    assert!(record["file"] == "talk.hmm" && record["kind"] == "speech" && record["states"] == 6, "{record}");
    let (_, said) = run(&folder, "train hmm noise noises -o buzz.hmm", 0);
    assert!(said.starts_with("wrote buzz.hmm: noise up to 4.0 kHz"), "{said}");
    run(&folder, "restore talk.flac -m hmm --speech-model talk.hmm --noise-model buzz.hmm", 0);
    let (_, said) = run(&folder, "restore noises/buzz.wav -m hmm --noise-sample talk.flac", 0);
    assert!(said.contains("did not fit"), "{said}");

    let (_, said) = run(&folder, "restore talk.flac -m hmm --noise-model talk.hmm --force", 1);
    assert!(said.contains("talk.hmm: a model of speech was given"), "{said}");
    let (_, said) = run(&folder, "restore talk.flac -m hmm --speech-model talk.flac --force", 1);
    assert!(said.contains("damaged"), "{said}");
}

#[test]
fn training_refuses_what_cannot_work_and_loses_nothing() {
    let folder = recordings();
    fs::write(folder.path().join("kept.hmm"), "kept").unwrap();
    for (arguments, status, cause) in [
        ("noise noises -o kept.hmm", 1, "--force"),
        ("noise talk.flac -o talk.flac --force", 2, "would replace a recording"),
        ("noise noises -o new.hmm --states 33", 2, "1 to 32"),
        ("speech noises -o new.hmm --states 64", 1, "needs at least"),
        ("noise missing.wav -o new.hmm", 1, "missing.wav"),
    ] {
        let (_, said) = run(&folder, &format!("train hmm {arguments}"), status);
        assert!(said.contains(cause), "{arguments}: {said}");
    }
    assert_eq!(fs::read(folder.path().join("kept.hmm")).unwrap(), b"kept");
    assert!(!folder.path().join("new.hmm").exists());
    run(&folder, "train hmm noise noises -o kept.hmm --force", 0);
}
