//! Recordings and models, which Python gives as paths or from memory.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anechoic::{Audio, AudioSource, Format, Source};
use anechoic_files::{Origin, Recording, open_model};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::arrays::Samples;
use crate::errors::Result;
use crate::work::Watch;

/// A path, or the pair of an array and its rate.
pub enum Sound {
    File(PathBuf),
    Array(Audio),
}

impl<'py> FromPyObject<'_, 'py> for Sound {
    type Error = PyErr;

    fn extract(given: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if given.is_instance_of::<PyTuple>() {
            Ok(Self::Array(given.extract::<Samples>()?.to_audio(given.py())?))
        } else {
            given.extract().map(Self::File)
        }
    }
}

impl Sound {
    /// Replaces each folder with the recordings in it.
    pub fn expand(sounds: Vec<Self>) -> Result<Vec<Self>> {
        let mut expanded = Vec::new();
        for sound in sounds {
            match sound {
                Self::File(path) => expanded.extend(Recording::list(&[path])?.into_iter().map(Self::from)),
                array => expanded.push(array),
            }
        }
        Ok(expanded)
    }

    /// What messages call it.
    pub fn name(&self) -> &Path {
        match self {
            Self::File(path) => path,
            Self::Array(_) => Path::new("audio"),
        }
    }

    /// Names it in an error of the library.
    pub fn blame<T>(&self, result: anechoic::Result<T>) -> Result<T> {
        Ok(result.map_err(|cause| anechoic_files::Error::new(self.name(), cause))?)
    }

    pub fn open<'a>(&'a self, watch: &'a Watch) -> Result<Reader<'a>> {
        let origin: Box<dyn Origin> = match self {
            Self::File(path) => Box::new(anechoic_files::open(path)?),
            Self::Array(audio) => Box::new(AudioSource::new(audio)),
        };
        Ok(Reader { origin, watch })
    }

    pub fn load(&self, watch: &Watch) -> Result<Cow<'_, Audio>> {
        watch.check()?;
        Ok(match self {
            Self::File(_) => Cow::Owned(self.open(watch)?.load(&|line| watch.say(line))?),
            Self::Array(audio) => Cow::Borrowed(audio),
        })
    }

    pub fn into_audio(self, watch: &Watch) -> Result<Audio> {
        if let Self::Array(audio) = self { Ok(audio) } else { self.load(watch).map(Cow::into_owned) }
    }
}

impl From<Recording> for Sound {
    fn from(recording: Recording) -> Self {
        Self::File(recording.path)
    }
}

/// Reads a [`Sound`] until the caller is interrupted.
pub struct Reader<'a> {
    origin: Box<dyn Origin + 'a>,
    watch: &'a Watch,
}

impl Source for Reader<'_> {
    fn format(&self) -> Format {
        self.origin.format()
    }

    fn read(&mut self, samples: &mut Vec<f64>) -> anechoic::Result<usize> {
        self.watch.check()?;
        self.origin.read(samples)
    }

    fn rewind(&mut self) -> anechoic::Result<()> {
        self.origin.rewind()
    }
}

impl Origin for Reader<'_> {
    fn name(&self) -> &Path {
        self.origin.name()
    }

    fn damage(&self) -> Option<&str> {
        self.origin.damage()
    }
}

/// The contents of a model's file, or its path.
#[derive(FromPyObject)]
pub enum Stored {
    Contents(Vec<u8>),
    File(PathBuf),
}

impl Stored {
    pub fn open<T>(&self, from_bytes: impl FnOnce(&[u8]) -> anechoic::Result<T>) -> Result<T> {
        Ok(match self {
            Self::Contents(bytes) => from_bytes(bytes)?,
            Self::File(path) => open_model(path, from_bytes)?,
        })
    }
}
