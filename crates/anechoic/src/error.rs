//! The crate's one error type.

/// What went wrong, split by what the caller can do about it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An option is unknown, out of range or does not apply.
    #[error("{0}")]
    Usage(String),
    /// Audio, a model or other data is damaged or unsuitable.
    #[error("{0}")]
    Input(String),
    /// The input is past a stated limit.
    #[error("{0}")]
    Limit(String),
    /// A source or sink failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The progress callback asked to stop.
    #[error("interrupted")]
    Interrupted,
}

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;
