//! Errors that name their file.

use std::cell::Cell;
use std::fmt::{self, Display};
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::Once;

/// What went wrong, and with which file.
#[derive(Debug)]
pub struct Error {
    path: Option<PathBuf>,
    cause: anechoic::Error,
}

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Blames `path` for `cause`, unless the cause came from an [`Input`](crate::Input) or
    /// [`Output`](crate::Output), which name their own file.
    pub fn new(path: &Path, cause: impl Into<anechoic::Error>) -> Self {
        let error = Self::from(cause.into());
        Self { path: error.path.or_else(|| Some(path.into())), ..error }
    }

    pub(crate) fn usage(message: impl Into<String>) -> Self {
        anechoic::Error::Usage(message.into()).into()
    }

    /// The file at fault, if there is one.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// What went wrong.
    pub fn cause(&self) -> &anechoic::Error {
        &self.cause
    }

    /// Whether the request was wrong, rather than a file.
    pub fn is_usage(&self) -> bool {
        matches!(self.cause, anechoic::Error::Usage(_))
    }

    /// Whether the work was stopped on request.
    pub fn is_interrupted(&self) -> bool {
        matches!(self.cause, anechoic::Error::Interrupted)
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.path {
            Some(path) => write!(formatter, "{}: {}", path.display(), self.cause),
            None => self.cause.fmt(formatter),
        }
    }
}

impl std::error::Error for Error {}

impl From<anechoic::Error> for Error {
    fn from(cause: anechoic::Error) -> Self {
        match cause {
            anechoic::Error::Io(io) => io.downcast().unwrap_or_else(|io| Self { path: None, cause: io.into() }),
            cause => Self { path: None, cause },
        }
    }
}

/// Carries the file's name through the core crate; converting back recovers it.
impl From<Error> for anechoic::Error {
    fn from(error: Error) -> Self {
        Self::Io(std::io::Error::other(error))
    }
}

/// Names the file that a result is about.
pub(crate) trait Blame<T> {
    fn blame(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<anechoic::Error>> Blame<T> for Result<T, E> {
    fn blame(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::new(path, cause))
    }
}

/// An error for damaged or unsuitable data.
pub(crate) fn bad(cause: impl Display) -> anechoic::Error {
    anechoic::Error::Input(cause.to_string())
}

/// Runs a third-party parser or codec, turning its panic into an error and keeping it off the terminal.
pub(crate) fn guarded<T>(work: impl FnOnce() -> anechoic::Result<T>) -> anechoic::Result<T> {
    thread_local!(static GUARDED: Cell<bool> = const { Cell::new(false) });
    static QUIET_HOOK: Once = Once::new();
    QUIET_HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !GUARDED.get() {
                report(info);
            }
        }));
    });
    let outer = GUARDED.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    GUARDED.set(outer);
    result.unwrap_or_else(|_| Err(bad("the data is damaged in a way that its codec cannot handle")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error() {
        assert!(matches!(guarded::<()>(|| panic!("parser")), Err(anechoic::Error::Input(_))));
    }

    #[test]
    fn the_first_blame_survives_the_core_crate() {
        let inner = Error::new(Path::new("out.wav"), anechoic::Error::Usage("no".into()));
        let outer = Error::new(Path::new("in.wav"), anechoic::Error::from(inner));
        assert!(outer.is_usage());
        assert_eq!(outer.to_string(), "out.wav: no");
    }
}
