//! A speaker database as a file. It carries its own background, so it never depends on the built-in one.

use serde::{Deserialize, Serialize};

use super::rehearsal::REHEARSALS;
use super::trial::Background;
use super::{Backend, Database, Recipe, Speaker, adaptive};
use crate::Result;
use crate::statistics::{Matrix, Mixture};
use crate::store::StoredFormat;

pub(super) const FORMAT: StoredFormat =
    StoredFormat { name: "anechoic-speakers", version: 1, noun: "speaker database" };

/// The tensors of the background's rehearsed means.
const REHEARSED: [&str; REHEARSALS.len()] = ["means.narrow", "means.noisy", "means.narrow-noisy"];

#[derive(Serialize, Deserialize)]
struct Config {
    recipe: Recipe,
    components: usize,
    columns: usize,
    speakers: Vec<Entry>,
}

/// A speaker, whose model is the tensor `speaker.INDEX`.
#[derive(Serialize, Deserialize)]
struct Entry {
    name: String,
    seconds: f64,
    rows: usize,
}

impl Database {
    /// The contents of its file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let Background { mixture: Mixture { weights, means, variances }, rehearsed } = &self.background;
        let entry = |(name, speaker): (&String, &Speaker)| Entry {
            name: name.clone(),
            seconds: speaker.seconds,
            rows: speaker.model.rows(),
        };
        let (components, columns, speakers) =
            (means.rows(), means.columns(), self.speakers.iter().map(entry).collect());
        let names: Vec<_> = (0..self.speakers.len()).map(|index| format!("speaker.{index}")).collect();
        let models = names.iter().zip(self.speakers.values()).map(|(name, speaker)| (name.as_str(), &speaker.model));
        let matrices = [("means", means), ("variances", variances)]
            .into_iter()
            .chain(REHEARSED.into_iter().zip(rehearsed))
            .chain(models);
        let tensors = matrices.map(|(name, matrix)| (name, vec![matrix.rows(), columns], matrix.values()));
        let config = Config { recipe: self.recipe.clone(), components, columns, speakers };
        FORMAT.write(&config, tensors.chain([("weights", vec![components], weights.as_slice())]))
    }

    /// Opens the contents of a file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (Config { recipe, components, columns, speakers }, stored) = FORMAT.read(bytes)?;
        let matrix = |name: &str, rows: usize| Matrix::new(columns, stored.values(name, &[rows, columns])?);
        let mixture = Mixture {
            weights: stored.values("weights", &[components])?,
            means: matrix("means", components)?,
            variances: matrix("variances", components)?,
        };
        let rehearsed =
            REHEARSED.into_iter().filter(|_| recipe.features.is_none()).map(|name| matrix(name, components));
        let rehearsed = rehearsed.collect::<Result<Vec<_>>>()?;
        let means = components * (1 + rehearsed.len());
        let fits = |entry: &Entry| entry.rows == means || (recipe.backend == Backend::Vq && entry.rows > 0);
        let is_sound = components > 0
            && mixture.variances.values().iter().chain(&mixture.weights).all(|&value| value > 0.0)
            && recipe.features.as_ref().map_or(columns == adaptive::COLUMNS, |features| features.check().is_ok())
            && speakers.iter().all(fits);
        if !is_sound {
            return Err(FORMAT.damaged("its parts do not fit together"));
        }
        let background = Background { mixture, rehearsed };
        let speaker = |(index, Entry { name, seconds, rows }): (usize, Entry)| {
            Ok((name, Speaker { seconds, model: matrix(&format!("speaker.{index}"), rows)? }))
        };
        Ok(Self { recipe, background, speakers: speakers.into_iter().enumerate().map(speaker).collect::<Result<_>>()? })
    }
}
