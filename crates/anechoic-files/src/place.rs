//! Where bytes are written: a file that appears whole or not at all, or a pipe.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::error::Blame;
use crate::unfinished::Temporary;

/// Writes a file through `write`. It appears only once it is complete, and replaces another only with `force`.
///
/// `-` is standard output; it, named pipes and devices are written directly.
pub fn write_atomically(
    path: &Path,
    force: bool,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> crate::Result<()> {
    let place = Place::claim(path, force).blame(path)?;
    let mut writer = BufWriter::new(place.writer().blame(path)?);
    write(&mut writer).and_then(|()| writer.flush()).blame(path)?;
    drop(writer);
    place.commit().blame(path)
}

/// Whether `path` means standard input or output.
pub(crate) fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub(crate) fn is_standard_output(path: &Path) -> bool {
    is_dash(path) || ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"].iter().any(|name| path == Path::new(name))
}

/// Whether `path` is standard input or output, a pipe or a device.
pub(crate) fn is_stream(path: &Path) -> bool {
    is_standard_output(path)
        || path == Path::new("/dev/stdin")
        || path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// One spelling for all paths to the same place, whether or not it exists yet.
pub(crate) fn resolve(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if folder.as_os_str().is_empty() => resolve(Path::new(".")).join(name),
        (Some(folder), Some(name)) => resolve(folder).join(name),
        _ => path.into(),
    })
}

/// A destination that is known to be writable.
pub(crate) enum Place {
    StandardOutput,
    Pipe(File),
    File(Staged),
}

/// A file under a temporary name beside its target.
pub(crate) struct Staged {
    pub temporary: Temporary,
    pub file: File,
    target: PathBuf,
    force: bool,
}

impl Place {
    pub fn claim(path: &Path, force: bool) -> anechoic::Result<Self> {
        if is_standard_output(path) {
            return Ok(Self::StandardOutput);
        }
        if is_stream(path) {
            return Ok(Self::Pipe(File::options().write(true).open(path)?));
        }
        let target = resolve(path);
        let folder = target.parent().filter(|_| !target.is_dir());
        let folder = folder.ok_or_else(|| io::Error::new(ErrorKind::IsADirectory, "this is a folder, not a file"))?;
        let existing = match target.symlink_metadata() {
            Ok(_) if !force => return Err(already_exists().into()),
            Err(cause) if cause.kind() != ErrorKind::NotFound => return Err(cause.into()),
            existing => existing.ok().filter(fs::Metadata::is_file),
        };
        let (temporary, file) = Temporary::inside(folder)?;
        if let Some(private) = existing.map(|old| old.permissions()).filter(|mode| !mode.readonly()) {
            // Not every file system has permissions.
            let _ = file.set_permissions(private);
        }
        Ok(Self::File(Staged { temporary, file, target, force }))
    }

    pub fn writer(&self) -> io::Result<Box<dyn Write + Send>> {
        Ok(match self {
            Self::StandardOutput => Box::new(io::stdout()),
            Self::Pipe(file) | Self::File(Staged { file, .. }) => Box::new(file.try_clone()?),
        })
    }

    /// Makes the file appear.
    pub fn commit(self) -> io::Result<()> {
        let Self::File(Staged { temporary, file, target, force }) = self else { return Ok(()) };
        // Only a replacement can lose anything in a power cut, so only it waits for the disk.
        if let Some(old) = target.metadata().ok().filter(|_| force) {
            let _ = file.set_permissions(old.permissions());
            file.sync_all()?;
        }
        drop(file);
        let renamed = temporary.rename(&target, force);
        renamed.map_err(|cause| if cause.kind() == ErrorKind::AlreadyExists { already_exists() } else { cause })
    }
}

fn already_exists() -> io::Error {
    io::Error::new(ErrorKind::AlreadyExists, "the file already exists; use --force to replace it")
}
