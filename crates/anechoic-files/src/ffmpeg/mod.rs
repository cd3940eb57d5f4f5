//! Running an installed ffmpeg, which reads and writes whatever has no native codec here.

mod probe;

use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anechoic::Result;
pub(crate) use probe::{Probe, ProbedChapter, Stream};

use crate::error::bad;
use crate::unfinished::Process;

fn locate(program: &str) -> Option<PathBuf> {
    let name = format!("{program}{}", std::env::consts::EXE_SUFFIX);
    let folders = std::env::var_os("PATH")?;
    let folders = std::env::split_paths(&folders).filter(|folder| folder.is_absolute());
    folders.map(|folder| folder.join(&name)).find(|path| path.is_file())
}

pub(crate) fn is_installed() -> bool {
    locate("ffmpeg").and(locate("ffprobe")).is_some()
}

/// Refuses if ffmpeg, which `task` needs, is missing.
pub(crate) fn require(task: &str) -> Result<()> {
    is_installed().then_some(()).ok_or_else(|| {
        bad(format!(
            "{task} needs ffmpeg and ffprobe, which were not found; without them, WAV, FLAC, Opus, MP3, M4A, Ogg \
             Vorbis, AIFF and CAF can be read, and WAV, FLAC and Opus written"
        ))
    })
}

/// A quiet command for `ffmpeg` or `ffprobe`.
pub(crate) fn command(program: &str) -> Command {
    let mut command = Command::new(locate(program).unwrap_or_else(|| program.into()));
    command.args(["-v", "error"]).stdin(Stdio::null()).stdout(Stdio::null());
    if program == "ffmpeg" {
        command.arg("-nostdin");
    }
    command
}

/// Spells `path` so that no name can be taken for an option or a protocol.
pub(crate) fn url(path: &Path) -> OsString {
    let mut url = OsString::from("file:");
    url.push(path);
    url
}

/// Adds a local file as the next input.
pub(crate) fn add_input(command: &mut Command, path: &Path) {
    command.args(["-protocol_whitelist", "file", "-i"]).arg(url(path));
}

/// A running command, with its messages kept aside.
pub(crate) struct Running {
    process: Process,
    messages: File,
}

impl Running {
    /// Starts `command`, and returns the pipe that `pipe` takes from it.
    pub fn start<T>(command: &mut Command, pipe: impl FnOnce(&mut Child) -> Option<T>) -> Result<(Self, T)> {
        let messages = tempfile::tempfile()?;
        let (process, pipe) = Process::spawn(command.stderr(messages.try_clone()?), pipe)?;
        Ok((Self { process, messages }, pipe.ok_or_else(|| bad("ffmpeg has no pipe"))?))
    }

    /// Waits for the end. A success comes with the first complaint, if there was any.
    pub fn finish(mut self) -> Result<Option<String>> {
        let status = self.process.wait()?;
        let mut text = Vec::new();
        self.messages.rewind()?;
        self.messages.take(4096).read_to_end(&mut text)?;
        let complaint = String::from_utf8_lossy(&text).lines().next().map(|line| {
            let after_source = if line.starts_with("file:") { line.rsplit_once(": ") } else { line.split_once("] ") };
            after_source.map_or(line, |(_, message)| message).trim().replace(char::is_control, " ")
        });
        if status.success() {
            return Ok(complaint);
        }
        Err(bad(format!("ffmpeg failed: {}", complaint.unwrap_or_else(|| status.to_string()))))
    }
}
