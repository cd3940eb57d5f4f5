//! The choices that a database is made with.

use serde::{Deserialize, Serialize};

use crate::features::{Compensation, Kind, Named, Settings, named};
use crate::{Error, Result};

named! {
    /// How a voice is modelled.
    Backend {
        /// A Gaussian mixture, adapted from a background of many voices.
        Gmm = "gmm",
        /// A codebook.
        Vq = "vq",
    }
}

/// The back end and the features of a database.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    pub(super) backend: Backend,
    /// `None` moves the models to each recording's channel and noise.
    pub(super) features: Option<Settings>,
}

impl Default for Recipe {
    fn default() -> Self {
        Self { backend: Backend::Gmm, features: None }
    }
}

impl Recipe {
    /// With `settings` that ask for nothing but MFCCs, the models adapt to each recording's channel and noise.
    ///
    /// Any other settings fix the features. They are completed by [`Settings::for_recognition`] and with deltas.
    pub fn new(backend: Backend, settings: &Settings) -> Result<Self> {
        if settings.kind() == Kind::Mfcc && settings.given().keys().all(|name| name == "kind") {
            return Ok(Self { backend, features: None });
        }
        if settings.kind() == Kind::F0 {
            return Err(Error::Usage("f0 alone cannot tell speakers apart; choose a cepstrum".into()));
        }
        let features = Settings { deltas: settings.deltas.or(Some(1)), ..settings.clone() }.for_recognition();
        features.check()?;
        Ok(Self { backend, features: Some(features) })
    }

    /// How voices are modelled.
    pub fn backend(&self) -> Backend {
        self.backend
    }

    /// The fixed features, or `None` if the models adapt to each recording.
    pub fn features(&self) -> Option<&Settings> {
        self.features.as_ref()
    }
}

impl std::fmt::Display for Recipe {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let backend = self.backend.name();
        let Some(features) = &self.features else {
            return write!(out, "{backend}, adapting to each recording's channel and noise");
        };
        let compensation = features.compensation.unwrap_or(Compensation::None).name();
        write!(out, "{backend}, fixed {} features, compensation {compensation}", features.kind().name())
    }
}
