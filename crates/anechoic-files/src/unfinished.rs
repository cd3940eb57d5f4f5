//! Temporary files and child processes, listed so that an interrupt can remove them all.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use anechoic::{Error, Result};
use tempfile::TempPath;

#[derive(Default)]
struct Unfinished {
    interrupted: bool,
    files: Vec<PathBuf>,
    children: Vec<Child>,
}

/// A forked process starts a list of its own, since a thread that it lacks may have locked its parent's.
struct Generation {
    process: u32,
    list: Mutex<Unfinished>,
    forked: OnceLock<Box<Generation>>,
}

fn unfinished() -> MutexGuard<'static, Unfinished> {
    static FIRST: OnceLock<Box<Generation>> = OnceLock::new();
    let process = std::process::id();
    let new = || Box::new(Generation { process, list: Mutex::default(), forked: OnceLock::new() });
    let mut generation = FIRST.get_or_init(new);
    while generation.process != process {
        generation = generation.forked.get_or_init(new);
    }
    generation.list.lock().unwrap_or_else(PoisonError::into_inner)
}

fn unless_interrupted() -> Result<MutexGuard<'static, Unfinished>> {
    Some(unfinished()).filter(|list| !list.interrupted).ok_or(Error::Interrupted)
}

/// Stops every ffmpeg that was started and deletes every temporary file.
///
/// Call it just before the process exits on an interrupt: no file can be written afterwards.
pub fn remove_unfinished() {
    let mut list = unfinished();
    list.interrupted = true;
    list.children.drain(..).for_each(stop);
    for path in list.files.drain(..) {
        let _ = std::fs::remove_file(path);
    }
}

fn stop(mut child: Child) {
    let _ = child.kill();
    let _ = child.wait();
}

/// A hidden file that is deleted unless it is renamed.
pub(crate) struct Temporary {
    path: TempPath,
    _entry: Entry,
}

struct Entry(PathBuf);

impl Drop for Entry {
    fn drop(&mut self) {
        unfinished().files.retain(|path| *path != self.0);
    }
}

impl Temporary {
    /// A private file in the system's temporary folder.
    pub fn scratch() -> Result<(Self, File)> {
        Self::with(&mut tempfile::Builder::new(), &std::env::temp_dir())
    }

    /// A file in `folder` with the permissions of any new file.
    pub fn inside(folder: &Path) -> Result<(Self, File)> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        Self::with(&mut builder, folder)
    }

    fn with(builder: &mut tempfile::Builder, folder: &Path) -> Result<(Self, File)> {
        let mut list = unless_interrupted()?;
        let file = builder.prefix(".anechoic-").suffix(".part").tempfile_in(folder).map_err(|cause| {
            io::Error::new(cause.kind(), format!("cannot write in {}: {}", folder.display(), cause.kind()))
        })?;
        let (file, path) = file.into_parts();
        list.files.push(path.to_path_buf());
        Ok((Self { _entry: Entry(path.to_path_buf()), path }, file))
    }

    /// Its absolute path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Gives the file its final name in one step.
    pub fn rename(self, target: &Path, replace: bool) -> io::Result<()> {
        let renamed = if replace { self.path.persist(target) } else { self.path.persist_noclobber(target) };
        match renamed {
            // Some file systems can neither rename exclusively nor link.
            Err(refused) if !replace && target.symlink_metadata().is_err() => Ok(refused.path.persist(target)?),
            renamed => Ok(renamed?),
        }
    }
}

/// A child process that is killed when dropped.
pub(crate) struct Process {
    /// `None` once it has ended.
    id: Option<u32>,
}

impl Process {
    /// Starts `command`, and returns with it what `pipes` takes from the child.
    pub fn spawn<T>(command: &mut Command, pipes: impl FnOnce(&mut Child) -> T) -> Result<(Self, T)> {
        let mut list = unless_interrupted()?;
        let mut child = command.spawn()?;
        let started = (Self { id: Some(child.id()) }, pipes(&mut child));
        list.children.push(child);
        Ok(started)
    }

    /// Waits for the end, by polling, so that an interrupt can reach the child meanwhile.
    pub fn wait(&mut self) -> Result<ExitStatus> {
        loop {
            let mut list = unless_interrupted()?;
            let index = self.index(&list).ok_or(Error::Interrupted)?;
            if let Some(status) = list.children[index].try_wait()? {
                stop(list.children.swap_remove(index));
                self.id = None;
                return Ok(status);
            }
            drop(list);
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    fn index(&self, list: &Unfinished) -> Option<usize> {
        list.children.iter().position(|child| Some(child.id()) == self.id)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let mut list = unfinished();
        if let Some(index) = self.index(&list) {
            stop(list.children.swap_remove(index));
        }
    }
}
