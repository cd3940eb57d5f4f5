//! `anechoic stream`, through real pipes.

use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};

fn start(arguments: &str) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_anechoic"));
    command.arg("stream").args(arguments.split(' '));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn latency(arguments: &str) -> usize {
    let info = start(&format!("{arguments} --info")).wait_with_output().unwrap().stdout;
    serde_json::from_slice::<serde_json::Value>(&info).unwrap()["latency_samples"].as_u64().unwrap() as usize
}

#[test]
fn each_chunk_comes_back_at_once_delayed_by_the_latency_and_the_tail_follows() {
    let samples = || (0..3000_i16).map(|n| n.wrapping_mul(7919) / 4);
    let integers: Vec<_> = samples().flat_map(i16::to_le_bytes).collect();
    let floats: Vec<_> = samples().flat_map(|sample| (f32::from(sample) / 3e4).to_le_bytes()).collect();
    for (format, frame, input) in [("s16", 4, integers), ("f32", 8, floats)] {
        let arguments = format!("--rate 48000 --channels 2 --format {format} --reverb 0 --noise 0");
        let mut child = start(&arguments);
        let (mut sent, mut output) = (0, Vec::new());
        // A chunk ends inside a sample, and the next is not sent until it has been answered.
        for chunk in input.chunks(1001) {
            child.stdin.as_mut().unwrap().write_all(chunk).unwrap();
            sent += chunk.len();
            let answered = output.len();
            output.resize(sent / frame * frame, 0);
            child.stdout.as_mut().unwrap().read_exact(&mut output[answered..]).unwrap();
        }
        let end = child.wait_with_output().unwrap();
        assert!(end.status.success() && end.stderr.is_empty());
        assert!([output, end.stdout].concat() == [vec![0; latency(&arguments) * frame], input].concat(), "{format}");
    }
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let mut child = start("--rate 16000");
    drop(child.stdout.take());
    while child.stdin.as_mut().unwrap().write_all(&[1; 1000]).is_ok() {}
    let end = child.wait_with_output().unwrap();
    assert!(end.status.success() && end.stderr.is_empty());
}

#[test]
fn wrong_usage_is_named() {
    for (arguments, cause) in [
        ("--rate 100", "4000"),
        ("--rate 8000 --channels 65", "64"),
        ("--rate 8000 --method auto", "omlsa"),
        ("--rate 8000 --noise -3", "0 to 200"),
    ] {
        let end = start(arguments).wait_with_output().unwrap();
        assert_eq!(end.status.code(), Some(2), "{arguments}");
        assert!(String::from_utf8_lossy(&end.stderr).contains(cause), "{arguments}");
    }
}

#[test]
#[cfg(unix)]
fn the_lines_in_the_manual_work() {
    if ["ffmpeg", "sox"].iter().any(|program| Command::new(program).arg("-h").output().is_err()) {
        return std::io::stderr().write_all(b"SKIPPED: the manual's lines need ffmpeg and sox\n").unwrap();
    }
    let (root, folder) = (std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."), tempfile::tempdir().unwrap());
    std::fs::copy(root.join("samples/room.flac"), folder.path().join("talk.flac")).unwrap();
    let manual = std::fs::read_to_string(root.join("docs/live.md")).unwrap();
    let lines = manual.split("```sh\n").nth(1).unwrap().split("```").next().unwrap();
    let script = format!("set -eo pipefail\nanechoic() {{ \"$0\" \"$@\"; }}\n{lines}");
    let mut shell = Command::new("bash");
    let done = shell.args(["-c", &script, env!("CARGO_BIN_EXE_anechoic")]).current_dir(&folder).output().unwrap();
    assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));

    let load = |name: &str| anechoic_files::load(&folder.path().join(name)).unwrap();
    for restored in [load("piped.flac"), load("gentle.flac")] {
        assert!((restored.seconds() - load("talk.flac").seconds() - 0.032).abs() < 0.001);
        assert!(restored.channels()[0].iter().any(|sample| sample.abs() > 0.1));
    }
}
