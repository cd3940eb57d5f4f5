//! Rust's errors as the exceptions of `anechoic._errors`.

use std::io::ErrorKind;

use pyo3::{PyErr, import_exception};

import_exception!(anechoic._errors, Error);
import_exception!(anechoic._errors, UsageError);
import_exception!(anechoic._errors, InputError);
import_exception!(anechoic._errors, LimitError);
import_exception!(anechoic._errors, FileError);
import_exception!(anechoic._errors, MissingFileError);
import_exception!(anechoic._errors, ExistingFileError);
import_exception!(anechoic._errors, Note);

/// Advice in the command's words, and in Python's.
const ADVICE: [(&str, &str); 2] =
    [("; use --force to", "; pass force=True to"), ("; is --unpaired meant", "; is unpaired=True meant")];

/// An exception that `?` can make of any error.
pub struct Failure(PyErr);

pub type Result<T> = std::result::Result<T, Failure>;

pub fn usage(message: impl Into<String>) -> Failure {
    anechoic::Error::Usage(message.into()).into()
}

impl From<anechoic_files::Error> for Failure {
    fn from(error: anechoic_files::Error) -> Self {
        let message = ADVICE.iter().fold(error.to_string(), |message, (theirs, ours)| message.replace(theirs, ours));
        Self(match error.cause() {
            anechoic::Error::Usage(_) => UsageError::new_err(message),
            anechoic::Error::Input(_) => InputError::new_err(message),
            anechoic::Error::Limit(_) => LimitError::new_err(message),
            anechoic::Error::Io(cause) => match cause.kind() {
                ErrorKind::NotFound => MissingFileError::new_err(message),
                ErrorKind::AlreadyExists => ExistingFileError::new_err(message),
                _ => FileError::new_err(message),
            },
            _ => Error::new_err(message),
        })
    }
}

impl From<anechoic::Error> for Failure {
    fn from(error: anechoic::Error) -> Self {
        anechoic_files::Error::from(error).into()
    }
}

impl From<PyErr> for Failure {
    fn from(exception: PyErr) -> Self {
        Self(exception)
    }
}

impl From<Failure> for PyErr {
    fn from(Failure(exception): Failure) -> Self {
        exception
    }
}
