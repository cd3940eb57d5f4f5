//! Speaker recognition.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use anechoic::features::affine::AffineMap;
use anechoic::speaker::{Database, Recipe, Speech};
use anechoic_files::{identification, report_no_speech, speakers_in, verification, write_atomically};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use rayon::prelude::*;
use serde_json::Value;

use crate::errors::{Result, usage};
use crate::features::open_map;
use crate::options::{Record, named, settings, within};
use crate::sound::{Sound, Stored};
use crate::work::{Threads, Watch, run, run_apart};

/// A folder with one sub-folder a speaker, or each speaker's recordings by name.
pub enum Voices {
    Folder(PathBuf),
    Named(Vec<(String, Vec<Sound>)>),
}

impl<'py> FromPyObject<'_, 'py> for Voices {
    type Error = PyErr;

    fn extract(given: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        given.extract().map(Self::Folder).or_else(|_| given.extract().map(Self::Named))
    }
}

impl Voices {
    fn hear(self, recipe: &Recipe, map: Option<&AffineMap>, watch: &Watch) -> Result<Vec<(String, Vec<Speech>)>> {
        let speakers = match self {
            Self::Named(speakers) => speakers,
            Self::Folder(folder) => speakers_in(&folder, &|line| watch.say(line))?
                .into_iter()
                .map(|(name, recordings)| (name, recordings.into_iter().map(Sound::from).collect()))
                .collect(),
        };
        speakers.into_par_iter().map(|(name, sounds)| Ok((name, hear(recipe, sounds, map, watch)?))).collect()
    }
}

fn hear(recipe: &Recipe, sounds: Vec<Sound>, map: Option<&AffineMap>, watch: &Watch) -> Result<Vec<Speech>> {
    let hear = |sound: &Sound| {
        let speech = sound.blame(recipe.hear(sound.load(watch)?.as_ref(), map))?;
        report_no_speech(sound.name(), &speech, &|line| watch.say(line));
        Ok(speech)
    };
    // A thread that waits inside one recording takes up the next, so only a few are offered at a time.
    let sounds = Sound::expand(sounds)?;
    let batches = sounds.chunks(rayon::current_num_threads()).map(|batch| batch.par_iter().map(hear).collect());
    Ok(batches.collect::<Result<Vec<Vec<_>>>>()?.into_iter().flatten().collect())
}

fn recipe(backend: &str, options: &Bound<PyDict>) -> Result<Recipe> {
    Ok(Recipe::new(named("backend", backend)?, &settings(options)?)?)
}

/// A database that never changes: an edit gives a new one.
#[pyclass(frozen, module = "anechoic._native")]
pub struct Speakers(Arc<Database>);

#[pymethods]
impl Speakers {
    #[new]
    fn new(py: Python, stored: Stored) -> Result<Self> {
        run(py, Some(1), |_| Ok(Self(stored.open(Database::from_bytes)?.into())))
    }

    #[staticmethod]
    fn enrol(voices: Voices, backend: &str, options: &Bound<PyDict>, threads: Threads) -> Result<Self> {
        let recipe = recipe(backend, options)?;
        run_apart(options.py(), threads, |watch| {
            let speakers = voices.hear(&recipe, None, watch)?;
            Ok(Self(Database::new(recipe, &speakers)?.into()))
        })
    }

    #[staticmethod]
    fn background(sounds: Vec<Sound>, backend: &str, options: &Bound<PyDict>, threads: Threads) -> Result<Self> {
        let recipe = recipe(backend, options)?;
        run_apart(options.py(), threads, |watch| {
            let recordings = hear(&recipe, sounds, None, watch)?;
            Ok(Self(Database::with_background(recipe, &recordings)?.into()))
        })
    }

    fn including(
        &self,
        py: Python,
        voices: Voices,
        map: Option<Stored>,
        force: bool,
        threads: Threads,
    ) -> Result<Self> {
        let mut database = Database::clone(&self.0);
        run_apart(py, threads, move |watch| {
            let speakers = voices.hear(database.recipe(), open_map(map)?.as_ref(), watch)?;
            if let Some((name, _)) = speakers.iter().find(|(name, _)| database.remove(name).is_ok() && !force) {
                return Err(usage(format!("{name:?} is enrolled already; pass force=True to replace them")));
            }
            database.enrol(&speakers)?;
            Ok(Self(database.into()))
        })
    }

    fn without(&self, names: Vec<String>) -> Result<Self> {
        let mut database = Database::clone(&self.0);
        names.iter().try_for_each(|name| database.remove(name))?;
        Ok(Self(database.into()))
    }

    fn identify(&self, py: Python, sound: Sound, question: Question, top: usize) -> Result<Record> {
        let top = NonZeroUsize::new(top).ok_or_else(|| usage("`top` must be at least 1"))?;
        self.ask(py, sound, question, move |database, speech, threshold| {
            identification(database, speech, threshold, top)
        })
    }

    fn verify(&self, py: Python, sound: Sound, question: Question, name: String) -> Result<Record> {
        self.ask(py, sound, question, move |database, speech, threshold| {
            verification(database, &name, speech, threshold)
        })
    }

    fn seconds(&self) -> BTreeMap<&str, f64> {
        self.0.speakers().iter().map(|(name, speaker)| (name.as_str(), speaker.seconds)).collect()
    }

    fn recipe(&self) -> String {
        self.0.recipe().to_string()
    }

    fn contents(&self) -> Vec<u8> {
        self.0.to_bytes()
    }

    fn save(&self, py: Python, path: PathBuf, force: bool) -> Result<()> {
        run(py, Some(1), |_| Ok(write_atomically(&path, force, |out| out.write_all(&self.0.to_bytes()))?))
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Question {
    map: Option<Stored>,
    threshold: Option<f64>,
    threads: Threads,
}

impl Speakers {
    fn ask(
        &self,
        py: Python,
        sound: Sound,
        Question { map, threshold, threads }: Question,
        answer: impl FnOnce(&Database, &Speech, Option<f64>) -> anechoic::Result<Value> + Send + 'static,
    ) -> Result<Record> {
        threshold.map(|threshold| within("threshold", threshold, -1e9..=1e9)).transpose()?;
        let database = self.0.clone();
        run_apart(py, threads, move |watch| {
            let speech = database.recipe().hear(&sound.into_audio(watch)?, open_map(map)?.as_ref())?;
            Ok(Record(answer(&database, &speech, threshold)?))
        })
    }
}
