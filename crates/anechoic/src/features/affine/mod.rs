//! Affine maps from the features of one environment to those of another.
//!
//! A channel shifts cepstra and noise shrinks them, so `A y + b` can undo much of both (Mammone and Zhang, 1999).
//! Fit one map for an environment, on many speakers: fitted to one, it also removes what sets that speaker apart.

mod training;
mod transform;

use serde::{Deserialize, Serialize};
pub use training::{Trained, Training};
pub use transform::{Form, Transform};

use super::Settings;
use crate::statistics::Matrix;
use crate::store::StoredFormat;
use crate::{Error, Result};

const FORMAT: StoredFormat = StoredFormat { name: "anechoic-affine", version: 1, noun: "affine map" };

/// A transform, and the features that it is for.
#[derive(Clone, Debug, PartialEq)]
pub struct AffineMap {
    settings: Settings,
    transform: Transform,
}

#[derive(Serialize, Deserialize)]
struct Config {
    features: Settings,
    size: usize,
}

impl AffineMap {
    /// The settings of the features that it takes and gives.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// `A` and `b`.
    pub fn transform(&self) -> &Transform {
        &self.transform
    }

    /// The map's settings with the deltas of `given`.
    ///
    /// # Errors
    /// If `given` sets anything else to another value.
    pub fn complete(&self, given: &Settings) -> Result<Settings> {
        match given.departure_from(&self.settings) {
            Some(name) => Err(self.mismatch(&name, given)),
            None => Ok(Settings { deltas: given.deltas, ..self.settings.clone() }),
        }
    }

    /// Refuses `settings` unless they are the map's, deltas aside.
    pub(crate) fn check_is_for(&self, settings: &Settings) -> Result<()> {
        let departure = settings.departure_from(&self.settings).or_else(|| self.settings.departure_from(settings));
        departure.map_or(Ok(()), |name| Err(self.mismatch(&name, settings)))
    }

    fn mismatch(&self, name: &str, other: &Settings) -> Error {
        let value = |settings: &Settings| settings.given().get(name).map_or("unset".into(), ToString::to_string);
        let (own, other, name) = (value(&self.settings), value(other), name.replace('_', "-"));
        Error::Usage(format!("the map is for other features: its {name} is {own}, and theirs is {other}"))
    }

    /// The contents of its file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let Transform { matrix, bias } = &self.transform;
        let size = bias.len();
        let tensors = [("matrix", vec![size, size], matrix.values()), ("bias", vec![size], bias.as_slice())];
        FORMAT.write(&Config { features: self.settings.clone(), size }, tensors)
    }

    /// Opens the contents of a file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (Config { features, size }, stored) = FORMAT.read(bytes)?;
        features.check().map_err(|cause| FORMAT.damaged(cause))?;
        let matrix = Matrix::new(size, stored.values("matrix", &[size, size])?)?;
        Ok(Self { settings: features, transform: Transform { matrix, bias: stored.values("bias", &[size])? } })
    }
}
