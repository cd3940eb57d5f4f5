//! Errors as the user sees them: a message and an exit status.

use std::io::ErrorKind;

use crate::terminal;

const FAILED: u8 = 1;
const WRONG_USAGE: u8 = 2;
pub const INTERRUPTED: u8 = 130;

/// An error that makes the exit status "wrong usage".
pub fn usage(message: impl Into<String>) -> anyhow::Error {
    anechoic::Error::Usage(message.into()).into()
}

/// Ends a command that went on past the inputs that `failed`, and has reported each.
pub fn unless_failed(failed: usize, inputs: usize) -> anyhow::Result<()> {
    if failed == 0 { Ok(()) } else { Err(SomeFailed { failed, inputs }.into()) }
}

#[derive(Debug)]
struct SomeFailed {
    failed: usize,
    inputs: usize,
}

impl std::error::Error for SomeFailed {}

impl std::fmt::Display for SomeFailed {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} of {} inputs failed", self.failed, self.inputs)
    }
}

/// Prints the error that ended a command, and returns the exit status.
pub fn report(error: &anyhow::Error) -> u8 {
    let reader_left = error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe);
    if reader_left {
        return 0;
    }
    if !matches!(error.downcast_ref(), Some(SomeFailed { inputs: 1, .. })) {
        terminal::say(&format!("error: {error:#}"));
    }
    let wrong_usage = matches!(error.downcast_ref(), Some(anechoic::Error::Usage(_)))
        || error.downcast_ref().is_some_and(anechoic_files::Error::is_usage);
    if wrong_usage { WRONG_USAGE } else { FAILED }
}
