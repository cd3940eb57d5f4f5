use std::fs;
use std::path::Path;

use tempfile::TempDir;

use crate::{over_bad_line, random, records, run, talk, write_wav};

const NAMES: [&str; 3] = ["Ada", "Bo", "Zoë"];

fn enrolled(options: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (talker, name) in NAMES.iter().enumerate() {
        write_wav(folder.path(), &format!("voices/{name}/a.wav"), &talk(talker, 1, 24));
        write_wav(folder.path(), &format!("calls/{talker}.wav"), &over_bad_line(&talk(talker, 2, 12)));
    }
    run(folder.path(), &format!("speaker enrol voices -o db{options}"), 0);
    folder
}

fn speakers(folder: &Path, arguments: &str) -> Vec<serde_json::Value> {
    records(folder, arguments).iter().map(|record| record["speaker"].clone()).collect()
}

#[test]
fn clean_enrolment_is_recognised_over_a_bad_line_by_both_back_ends() {
    for backend in ["gmm", "vq"] {
        let folder = enrolled(&format!(" --backend {backend}"));
        assert_eq!(speakers(folder.path(), "speaker identify db calls"), NAMES, "{backend}");
        let verdicts = records(folder.path(), "speaker verify db Ada calls/0.wav calls/2.wav");
        assert_eq!([&verdicts[0]["accepted"], &verdicts[1]["accepted"]], [true, false], "{backend}");
        let scores =
            |threads: u8| records(folder.path(), &format!("speaker identify db calls/1.wav --threads {threads}"));
        assert_eq!(scores(1), scores(3));
    }
}

#[test]
fn silence_noise_and_a_syllable_get_no_name() {
    let (folder, mut random) = (enrolled(""), random(5));
    let clatter: Vec<_> = (0..48_000).map(|n| random() * if n % 8000 < 4000 { 0.2 } else { 0.001 }).collect();
    let hum: Vec<_> = (0..48_000).map(|n| 0.1 * (f64::from(n) * 0.06).sin() + 1e-4 * random()).collect();
    for (index, samples) in [vec![], vec![0.0; 48_000], clatter, hum, talk(0, 3, 2)].iter().enumerate() {
        write_wav(folder.path(), &format!("odd/{index}.wav"), samples);
    }
    let answers = records(folder.path(), "speaker identify db odd");
    assert_eq!(answers.len(), 5);
    assert!(answers.iter().all(|answer| answer["speaker"].is_null() && answer["reason"].is_string()), "{answers:?}");
    assert_eq!(run(folder.path(), "speaker verify db Ada odd/1.wav", 0).0, "odd/1.wav: no speech\n");
    assert!(run(folder.path(), "speaker add db odd --name Nobody", 1).1.contains("enrolling needs"));
}

#[test]
fn speakers_come_and_go_and_a_refusal_changes_nothing() {
    let folder = enrolled("");
    let (here, before) = (folder.path(), fs::read(folder.path().join("db")).unwrap());
    let scores = records(here, "speaker identify db calls");
    for refused in
        ["enrol voices -o db", "add db voices", "remove db Bo Cy", "verify db Cy calls", "enrol calls -o new"]
    {
        run(here, &format!("speaker {refused}"), 1);
    }
    assert_eq!(fs::read(here.join("db")).unwrap(), before);
    run(here, "speaker remove db Bo", 0);
    assert_eq!(speakers(here, "speaker list db"), ["Ada", "Zoë"]);
    run(here, "speaker add db voices/Bo --name Bo", 0);
    assert_eq!(records(here, "speaker identify db calls"), scores);

    run(here, "speaker add db voices/Bo --name \x1b[2J", 0);
    assert!(run(here, "speaker list db", 0).0.starts_with("\\u{1b}[2J: "));
    fs::write(here.join("cut"), &before[..before.len() / 2]).unwrap();
    assert!(run(here, "speaker identify cut calls", 1).1.contains("damaged"));
}

#[test]
fn real_talkers_are_recognised_over_a_bad_line() {
    let Some(data) = std::env::var_os("ANECHOIC_DATA") else {
        // Written past the test harness, which hides what passing tests print.
        return drop(std::io::Write::write_all(&mut std::io::stderr(), b"SKIPPED: set ANECHOIC_DATA for speech\n"));
    };
    let (folder, speech) =
        (TempDir::new().unwrap(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(data).join("speech"));
    for (index, path) in anechoic_files::audio_files(&speech).unwrap().iter().take(48).enumerate() {
        let samples: Vec<_> = anechoic_files::load(path).unwrap().channels()[0].iter().map(|&s| f64::from(s)).collect();
        let name = format!("{}/{index}.wav", path.parent().unwrap().file_name().unwrap().display());
        match index % 2 {
            0 => write_wav(folder.path(), &format!("voices/{name}"), &samples),
            _ => write_wav(folder.path(), &format!("calls/{name}"), &over_bad_line(&samples)),
        }
    }
    run(folder.path(), "speaker enrol voices -o db", 0);
    let answers = records(folder.path(), "speaker identify db calls");
    let is_right = |answer: &&serde_json::Value| {
        Path::new(answer["file"].as_str().unwrap()).parent().unwrap().ends_with(answer["speaker"].as_str().unwrap())
    };
    assert!(answers.iter().filter(is_right).count() >= 18, "{answers:?}");
}
