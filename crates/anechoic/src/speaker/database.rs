//! Enrolled speakers, and the questions that can be asked of them.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::trial::{Background, Trial};
use super::{Backend, Recipe, Speech};
use crate::statistics::Matrix;
use crate::{Error, Result};

/// A database of no speakers, whose background serves every recipe that adapts. `README.md` beside it has its origin.
const STANDARD: &[u8] = include_bytes!("background.db");
/// The score at which the default recipe accepts a claim.
const THRESHOLD: f64 = 0.2;

/// One enrolled voice.
#[derive(Clone, Debug, PartialEq)]
pub struct Speaker {
    /// The seconds of speech that it was enrolled on.
    pub seconds: f64,
    pub(super) model: Matrix,
}

/// How well a recording fits one speaker.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Match<'a> {
    /// The speaker's name.
    pub speaker: &'a str,
    /// Above 0, the speaker's model fits better than the background.
    pub score: f64,
}

/// The answer to a claim that a recording is of some speaker.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Verdict {
    /// Whether the claim stands.
    pub accepted: bool,
    /// The claimed speaker's score.
    pub score: f64,
    /// The score that it had to beat.
    pub threshold: f64,
}

/// A background of many voices, and speakers by name. It holds models, and no audio.
#[derive(Clone, Debug, PartialEq)]
pub struct Database {
    pub(super) recipe: Recipe,
    pub(super) background: Background,
    pub(super) speakers: BTreeMap<String, Speaker>,
}

impl Database {
    /// The seconds of speech that enrolling a speaker needs.
    pub const LEAST_SECONDS: f64 = 2.0;

    /// Enrols `speakers`, each a name and recordings that `recipe` has heard.
    ///
    /// A recipe that adapts has a built-in background. One with fixed features learns it from these speakers.
    ///
    /// # Errors
    /// As [`enrol`](Self::enrol), and if fixed features come with a single speaker.
    pub fn new(recipe: Recipe, speakers: &[(String, Vec<Speech>)]) -> Result<Self> {
        let mut database = if recipe.features.is_none() {
            Self { recipe, ..Self::from_bytes(STANDARD)? }
        } else if speakers.len() < 2 {
            return Err(Error::Input("fixed features need a background, so at least two speakers".into()));
        } else {
            Self::with_background(recipe, speakers.iter().flat_map(|(_, recordings)| recordings))?
        };
        database.enrol(speakers)?;
        Ok(database)
    }

    /// A database of no speakers, whose background is learnt from `recordings` of many voices.
    ///
    /// # Errors
    /// If they hold too little speech.
    pub fn with_background<'a>(recipe: Recipe, recordings: impl IntoIterator<Item = &'a Speech>) -> Result<Self> {
        let background = recipe.background(&with_speech(&recipe, recordings)?)?;
        Ok(Self { recipe, background, speakers: BTreeMap::new() })
    }

    /// How recordings must be heard for this database.
    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    /// The speakers, by name.
    pub fn speakers(&self) -> &BTreeMap<String, Speaker> {
        &self.speakers
    }

    /// Adds `speakers`, all or none. The models of the others do not change.
    ///
    /// # Errors
    /// If a name is empty or taken, or a speaker has too little speech.
    pub fn enrol(&mut self, speakers: &[(String, Vec<Speech>)]) -> Result<()> {
        let modelled: Vec<_> = speakers.par_iter().map(|(name, recordings)| self.model(name, recordings)).collect();
        let mut added = BTreeMap::new();
        for ((name, _), speaker) in speakers.iter().zip(modelled) {
            if self.speakers.contains_key(name) || added.insert(name.clone(), speaker?).is_some() {
                return Err(Error::Input(format!("{name:?} is enrolled already")));
            }
        }
        self.speakers.append(&mut added);
        Ok(())
    }

    fn model(&self, name: &str, recordings: &[Speech]) -> Result<Speaker> {
        if name.trim().is_empty() {
            return Err(Error::Usage("a speaker needs a name".into()));
        }
        let (recordings, least) = (with_speech(&self.recipe, recordings)?, Self::LEAST_SECONDS);
        let seconds = recordings.iter().fold(0.0, |sum, speech| sum + speech.seconds());
        if seconds < least {
            return Err(Error::Input(format!("{name:?} has {seconds:.1} s of speech; enrolling needs {least} s")));
        }
        Ok(Speaker { seconds, model: self.recipe.model(&self.background, &recordings)? })
    }

    /// The speaker of this `name`, or an error that says there is none.
    pub fn speaker(&self, name: &str) -> Result<&Speaker> {
        self.speakers.get(name).ok_or_else(|| Error::Input(format!("no speaker named {name:?} is enrolled")))
    }

    /// Forgets a speaker.
    ///
    /// # Errors
    /// If there is none of this name.
    pub fn remove(&mut self, name: &str) -> Result<()> {
        self.speaker(name)?;
        self.speakers.remove(name);
        Ok(())
    }

    /// Every speaker's score, best first; or `None` if there is too little speech to tell.
    ///
    /// # Errors
    /// If nobody is enrolled, or the speech was heard by another recipe.
    pub fn identify(&self, speech: &Speech) -> Result<Option<Vec<Match<'_>>>> {
        if self.speakers.is_empty() {
            return Err(Error::Input("no speaker is enrolled".into()));
        }
        Ok(self.trial(speech)?.map(|trial| {
            let scored = self.speakers.par_iter().map(|(name, speaker)| (name, trial.score(&speaker.model)));
            let mut ranking: Vec<_> = scored.map(|(speaker, score)| Match { speaker, score }).collect();
            ranking.sort_by(|a, b| b.score.total_cmp(&a.score));
            ranking
        }))
    }

    /// Tests the claim that `speech` is of the speaker `name`; `None` if there is too little speech to tell.
    ///
    /// Without a `threshold`, the default recipe has one that was measured. Under other recipes the speaker must fit
    /// better than the background and than everybody else.
    ///
    /// # Errors
    /// If there is no such speaker, or the speech was heard by another recipe.
    pub fn verify(&self, name: &str, speech: &Speech, threshold: Option<f64>) -> Result<Option<Verdict>> {
        let claimed = self.speaker(name)?;
        let is_measured = self.recipe.backend == Backend::Gmm && self.recipe.features.is_none();
        Ok(self.trial(speech)?.map(|trial| {
            let others = self.speakers.iter().filter(|(other, _)| *other != name);
            let best_other = || others.map(|(_, other)| trial.score(&other.model)).fold(0.0, f64::max);
            let threshold = threshold.or(is_measured.then_some(THRESHOLD)).unwrap_or_else(best_other);
            let score = trial.score(&claimed.model);
            Verdict { accepted: score > threshold, score, threshold }
        }))
    }

    fn trial(&self, speech: &Speech) -> Result<Option<Trial>> {
        check(&self.recipe, speech)?;
        if speech.frames.columns() != self.background.mixture.means.columns() && speech.noise.is_none() {
            return Err(super::file::FORMAT.damaged("its models do not fit its features"));
        }
        Ok(speech.is_enough().then(|| Trial::new(&self.background, speech)))
    }
}

fn check(recipe: &Recipe, speech: &Speech) -> Result<()> {
    if speech.recipe == *recipe { Ok(()) } else { Err(Error::Usage("the speech was heard by another recipe".into())) }
}

/// The `recordings` that hold any speech.
fn with_speech<'a>(recipe: &Recipe, recordings: impl IntoIterator<Item = &'a Speech>) -> Result<Vec<&'a Speech>> {
    let speaking = recordings.into_iter().filter(|speech| speech.seconds() > 0.0);
    speaking.map(|speech| check(recipe, speech).map(|()| speech)).collect()
}
