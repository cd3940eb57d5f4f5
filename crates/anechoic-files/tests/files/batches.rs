//! Folders and many files.

use std::ops::ControlFlow;
use std::sync::Mutex;

use anechoic_files::{Batch, audio_files, restore_files};

use crate::support::*;

fn folder_of(names: &[&str]) -> Folder {
    let folder = Folder::new();
    names.iter().for_each(|name| drop(folder.save(name, &warble(8000, 800))));
    folder
}

fn batch(folder: &Folder, inputs: &[&str], output: Option<&str>) -> Batch {
    let inputs = inputs.iter().map(|name| folder.at(name)).collect();
    Batch { inputs, output: output.map(|name| folder.at(name)), force: true, ..Batch::default() }
}

/// The sorted names of the outputs, with "failed" for each failure.
fn outputs(folder: &Folder, inputs: &[&str], output: Option<&str>) -> Vec<String> {
    let (jobs, names) = (batch(folder, inputs, output).jobs().unwrap(), Mutex::new(Vec::new()));
    restore_files(&copier(), &jobs, &|_, _| ControlFlow::Continue(()), &|_, result| {
        let name =
            result.map(|done| done.output.strip_prefix(folder.at("")).unwrap().to_string_lossy().replace('\\', "/"));
        names.lock().unwrap().push(name.unwrap_or("failed".into()));
    });
    let mut names = names.into_inner().unwrap();
    names.sort();
    names
}

#[test]
fn a_tree_is_mirrored_and_one_bad_file_does_not_stop_it() {
    let folder = folder_of(&["in/a.WAV", "in/deep/b.v1.flac", "in/.hidden/c.wav", "in/._d.wav"]);
    folder.put("in/notes.txt", b"text");
    folder.put("in/broken.wav", b"");
    assert_eq!(
        audio_files(&folder.at("in")).unwrap(),
        ["in/a.WAV", "in/broken.wav", "in/deep/b.v1.flac"].map(|name| folder.at(name))
    );
    assert_eq!(
        outputs(&folder, &["in", "missing.wav"], Some("out")),
        ["failed", "failed", "out/a.WAV", "out/deep/b.v1.flac"]
    );
    assert!(audio_files(&folder.at("missing")).is_err());
}

#[test]
fn earlier_outputs_are_not_inputs() {
    let folder = folder_of(&["in/a.wav"]);
    for inputs in [&["in"][..], &["in"], &["in/a.restored.wav", "in/a.wav", "in/../in/a.wav"]] {
        assert_eq!(outputs(&folder, inputs, None), ["in/a.restored.wav"]);
    }
    assert_eq!(outputs(&folder, &["in"], Some("in")), ["in/a.restored.wav"]);
    for _ in 0..2 {
        assert_eq!(outputs(&folder, &["in"], Some("in/out")), ["in/out/a.wav"]);
    }
}

#[test]
fn two_inputs_never_share_an_output_or_overwrite_each_other() {
    let folder = folder_of(&["x/a.opus", "x/a.flac", "x/a.wav", "y/a.wav"]);
    assert_eq!(outputs(&folder, &["x"], None), ["x/a.opus.restored.flac", "x/a.restored.flac", "x/a.restored.wav"]);
    assert_eq!(outputs(&folder, &["x/a.wav", "y/a.wav"], Some("out")), ["out/a.wav", "out/y/a.wav"]);
    assert_eq!(outputs(&folder, &["x/a.wav", "y/a.wav"], Some("y")), ["y/a.restored.wav", "y/x/a.wav"]);
}

#[test]
fn impossible_requests_are_usage_errors() {
    let folder = folder_of(&["a.wav", "b.wav"]);
    let both = batch(&folder, &["a.wav", "b.wav"], None);
    let wrong = [
        Batch::default(),
        Batch { output: Some(folder.at("one.wav")), ..both.clone() },
        Batch { output: Some("-".into()), ..both.clone() },
        Batch { residual: Some(folder.at("removed.wav")), ..both.clone() },
        Batch { start: Some(-1.0), ..both.clone() },
        Batch { inputs: vec!["-".into(), folder.at("a.wav")], ..both },
    ];
    each(wrong, |batch| assert!(batch.jobs().unwrap_err().is_usage()));
}

#[test]
fn no_more_files_are_open_than_there_are_threads() {
    let names: Vec<_> = (0..24).map(|index| format!("{index}.flac")).collect();
    let folder = folder_of(&names.iter().map(String::as_str).collect::<Vec<_>>());
    let (jobs, open) = (batch(&folder, &[""], None).jobs().unwrap(), Mutex::new(std::collections::HashSet::new()));
    let progress = |index: usize, _| {
        let mut open = open.lock().unwrap();
        open.insert(jobs[index].input.clone());
        assert!(open.len() <= 3);
        ControlFlow::Continue(())
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    pool.install(|| {
        restore_files(&wpe(), &jobs, &progress, &|job, _| assert!(open.lock().unwrap().remove(&job.input)))
    });
    assert_eq!(folder.names().len(), 48);
}
