//! Options and models that users name by their files.

use std::path::Path;

use anechoic::Options;
use anechoic::restore::{Kind, Value};

use crate::error::{Blame, Error, Result};

/// Reads the model, map or database at `path` with its type's `from_bytes`.
pub fn open_model<T>(path: &Path, from_bytes: impl FnOnce(&[u8]) -> anechoic::Result<T>) -> Result<T> {
    from_bytes(&std::fs::read(path).blame(path)?).blame(path)
}

/// The options of a restoration, with the files that their models came from.
#[derive(Clone, Debug, Default)]
pub struct GivenOptions {
    options: Options,
    models: Vec<String>,
}

impl GivenOptions {
    /// As [`Options::set`].
    pub fn set(&mut self, name: &str, value: impl Into<Value>) -> Result<()> {
        Ok(self.options.set(name, value)?)
    }

    /// Sets an option that takes a model or a recording to the contents of a file.
    pub fn set_file(&mut self, name: &str, path: &Path) -> Result<()> {
        match Options::parameter(name)?.kind {
            Kind::Model => {
                self.models.push(path.display().to_string());
                self.set(name, std::fs::read(path).blame(path)?)
            }
            Kind::Recording => self.set(name, crate::load(path)?),
            _ => Err(Error::usage(format!("`{name}` takes no file"))),
        }
    }

    /// Passes the options to a constructor, such as `Restorer::new`. If it finds a model damaged, the error names the file.
    pub fn build<T>(&self, new: impl FnOnce(&Options) -> anechoic::Result<T>) -> Result<T> {
        new(&self.options).map_err(|cause| match cause {
            anechoic::Error::Input(_) if !self.models.is_empty() => {
                Error::new(self.models.join(" or ").as_ref(), cause)
            }
            _ => cause.into(),
        })
    }
}
