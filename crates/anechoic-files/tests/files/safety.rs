//! Nothing is lost, and nothing is left half-written.

use std::fs;
use std::ops::ControlFlow;

use anechoic::{Format, Sink};
use anechoic_files::{Job, create, restore_file, write_atomically};

use crate::support::*;

#[test]
fn an_existing_file_is_refused_before_any_work_and_replaced_only_by_force() {
    let folder = Folder::new();
    let input = folder.save("a.wav", &warble(16_000, 16_000));
    let (old, original) = (folder.put("a.restored.wav", b"precious"), samples(&input));
    for refused in [Job::new(&input), job(&input, &input)] {
        let error = restore_file(&wpe(), &refused, &|_| panic!("work began")).unwrap_err();
        assert!(error.to_string().contains("--force") && !error.is_usage());
    }
    assert_eq!(fs::read(&old).unwrap(), b"precious");
    for output in [&old, &input] {
        run(&wpe(), &Job { force: true, ..job(&input, output) }).unwrap();
    }
    assert!(samples(&input) == samples(&old) && samples(&input) != original);
    assert_eq!(folder.names(), ["a.restored.wav", "a.wav"]);
}

#[test]
fn a_file_that_appears_meanwhile_is_not_replaced() {
    let folder = Folder::new();
    let raced = write_atomically(&folder.at("a"), false, |file| {
        fs::write(folder.at("a"), "first").and(file.write_all(b"second"))
    });
    assert!(raced.unwrap_err().to_string().contains("already exists"));
    assert_eq!((fs::read(folder.at("a")).unwrap(), folder.names().len()), (b"first".to_vec(), 1));
}

#[test]
fn a_stopped_or_failed_write_leaves_nothing() {
    let folder = Folder::new();
    let input = folder.save("a.wav", &warble(16_000, 100_000));
    let job = Job { residual: Some(folder.at("removed.flac")), ..Job::new(&input) };
    let stop = |done: f64| if done > 0.3 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
    assert!(restore_file(&copier(), &job, &stop).unwrap_err().is_interrupted());
    assert!(
        write_atomically(&input, true, |file| file.write_all(b"half").and(Err(std::io::Error::other("no")))).is_err()
    );
    let mut short = create(&folder.at("b.wav"), Format::new(8000, 1), 10, None, false).unwrap();
    short.write(&[0.0; 9]).unwrap();
    assert!(short.finish().is_err());
    assert_eq!((folder.names(), samples(&input).len()), (vec!["a.wav".into()], 100_000));
}

#[test]
fn the_residual_is_neither_the_input_nor_the_output() {
    let folder = Folder::new();
    let input = folder.save("a.wav", &warble(8000, 100));
    for residual in ["a.wav", "./a.restored.wav"] {
        let job = Job { residual: Some(folder.at(residual)), force: true, ..Job::new(&input) };
        assert!(run(&copier(), &job).unwrap_err().is_usage());
    }
    assert_eq!(folder.names(), ["a.wav"]);
}

#[cfg(unix)]
#[test]
fn new_files_have_normal_permissions_and_replaced_ones_keep_theirs() {
    use std::os::unix::fs::PermissionsExt;
    let folder = Folder::new();
    let mode = |name: &str| fs::metadata(folder.at(name)).unwrap().permissions().mode() & 0o777;
    folder.put("plain", b"");
    write_atomically(&folder.at("new"), false, |_| Ok(())).unwrap();
    assert_eq!(mode("new"), mode("plain"));
    fs::set_permissions(folder.at("new"), fs::Permissions::from_mode(0o600)).unwrap();
    write_atomically(&folder.at("new"), true, |_| Ok(())).unwrap();
    assert_eq!(mode("new"), 0o600);
}

#[cfg(target_os = "linux")]
#[test]
fn odd_names_reach_ffmpeg_intact() {
    use std::os::unix::ffi::OsStrExt;
    needs!("ffmpeg");
    let folder = Folder::new();
    let bytes = fs::read(folder.save("a.au", &warble(8000, 800))).unwrap();
    for stem in [&b"-i"[..], b"pipe:0", b"caf\xe9 'x' %03d.v2"] {
        let name = |ending: &[u8]| std::ffi::OsStr::from_bytes(&[stem, ending].concat()).to_owned();
        let outcome = copy(&Job::new(folder.put(name(b".au"), &bytes)));
        assert_eq!(outcome.output, folder.at(name(b".restored.au")));
        assert_eq!(samples(&outcome.output), samples(&folder.at("a.au")));
    }
}
