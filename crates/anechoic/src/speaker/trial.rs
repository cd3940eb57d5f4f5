//! The two back ends: modelling one speaker, and scoring one recording against models.
//!
//! A model is a matrix. For the GMM back end (Reynolds, Quatieri and Dunn, 2000) it holds new means for the background
//! and then for each rehearsed one. For the VQ back end (Soong, Rosenberg, Rabiner and Juang, 1985) it holds codewords.

use rayon::prelude::*;

use super::adaptive::{self, Scene};
use super::rehearsal::REHEARSALS;
use super::{Backend, RELEVANCE, Recipe, Speech};
use crate::features::scale_columns;
use crate::statistics::{Codebook, Matrix, Mixture, kmeans};
use crate::{Error, Result};

const CODEWORDS: usize = 64;
/// The frames that a codeword or a component should have at least.
const FRAMES_A_ROW: usize = 10;
/// The most frames that a background is trained on; they are taken evenly from all.
const BACKGROUND_FRAMES: usize = 150_000;
/// The most recordings that a background is rehearsed on.
const REHEARSED_RECORDINGS: usize = 128;

/// What voices have in common.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Background {
    pub mixture: Mixture,
    /// Its means after each of the rehearsals, if the models adapt.
    pub rehearsed: Vec<Matrix>,
}

impl Recipe {
    /// A mixture of the voices in `recordings`.
    pub(super) fn background(&self, recordings: &[&Speech]) -> Result<Background> {
        let (parts, components) = match self.features {
            None => (adaptive::pooled_frames(recordings), 128),
            Some(_) => (recordings.iter().map(|speech| speech.frames.select(&speech.spoken)).collect(), 64),
        };
        let (count, first) = (parts.iter().map(Matrix::rows).sum::<usize>(), parts.first());
        let columns = first.filter(|_| count >= FRAMES_A_ROW * components).map(Matrix::columns);
        let columns = columns.ok_or_else(|| {
            Error::Input(format!(
                "a background needs {} frames of speech; there are {count}",
                FRAMES_A_ROW * components
            ))
        })?;
        let rows = parts.iter().flat_map(Matrix::iter).step_by(count.div_ceil(BACKGROUND_FRAMES));
        let mixture = Mixture::train(&Matrix::from_rows(columns, rows), components, 8, 0)?;
        let some: Vec<_> =
            recordings.iter().copied().step_by(recordings.len().div_ceil(REHEARSED_RECORDINGS)).collect();
        let rehearsals = REHEARSALS.into_iter().filter(|_| self.features.is_none());
        let rehearsed = rehearsals.map(|rehearsal| adaptive::adapted_means(&mixture, &some, Some(rehearsal))).collect();
        Ok(Background { mixture, rehearsed })
    }

    /// The model of the speaker of `recordings`, of which there is at least one.
    pub(super) fn model(&self, background: &Background, recordings: &[&Speech]) -> Result<Matrix> {
        let Background { mixture: background, rehearsed } = background;
        if self.backend == Backend::Gmm && self.features.is_none() {
            let mut model = adaptive::adapted_means(background, recordings, None);
            for (means, rehearsal) in rehearsed.iter().zip(REHEARSALS) {
                let background = Mixture { means: means.clone(), ..background.clone() };
                adaptive::adapted_means(&background, recordings, Some(rehearsal))
                    .iter()
                    .for_each(|row| model.push(row));
            }
            return Ok(model);
        }
        let frames = |speech: &&Speech| {
            Scene::new(background, speech).map_or_else(|| speech.frames.select(&speech.spoken), |scene| scene.cleaned())
        };
        let parts: Vec<_> = recordings.par_iter().map(frames).collect();
        let mut frames = Matrix::from_rows(background.means.columns(), parts.iter().flat_map(Matrix::iter));
        if self.backend == Backend::Gmm {
            return Ok(background.adapted(&background.expect(&frames).0, RELEVANCE).means);
        }
        let weights = self.weights(background);
        scale_columns(&mut frames, &weights);
        let mut words = kmeans(&frames, (frames.rows() / FRAMES_A_ROW).clamp(1, CODEWORDS), 0)?.centres;
        scale_columns(&mut words, &weights.iter().map(|weight| weight.recip()).collect::<Vec<_>>());
        Ok(words)
    }

    /// The weight of each column in a codebook's distances.
    fn weights(&self, background: &Mixture) -> Vec<f32> {
        let variances = background.variances.means_and_variances().0;
        let weight = |variance: &f64| if self.weighs_by_deviation() { variance.sqrt().recip() as f32 } else { 1.0 };
        variances.iter().map(weight).collect()
    }
}

/// One recording, ready to be scored.
pub(super) struct Trial {
    backend: Backend,
    scene: Option<Scene>,
    frames: Matrix,
    background: Mixture,
    weights: Vec<f32>,
    /// Which of a model's sets of means is used: 0 for its own line, and then one a rehearsal.
    set: usize,
    /// How well the background fits.
    baseline: f64,
}

impl Trial {
    pub fn new(Background { mixture: background, rehearsed }: &Background, speech: &Speech) -> Self {
        let (scene, means) = (Scene::new(background, speech), &background.means);
        let (mut frames, background) = match &scene {
            Some(scene) => (scene.frames.clone(), scene.background.clone()),
            None => (speech.frames.select(&speech.spoken), background.clone()),
        };
        let (backend, weights) = (speech.recipe.backend, speech.recipe.weights(&background));
        if backend == Backend::Vq {
            scale_columns(&mut frames, &weights);
        }
        let mut trial = Self { backend, scene, frames, background, weights, set: 0, baseline: f64::MIN };
        let sets = [means].into_iter().chain(rehearsed.iter().filter(|_| backend == Backend::Gmm));
        for (set, means) in sets.enumerate() {
            let fit = trial.fit(means);
            if fit > trial.baseline {
                (trial.set, trial.baseline) = (set, fit);
            }
        }
        trial
    }

    /// How much better than the background `model` fits a frame, on a logarithmic scale.
    pub fn score(&self, model: &Matrix) -> f64 {
        let rows = if self.backend == Backend::Gmm { self.background.components() } else { model.rows() };
        self.fit(&Matrix::from_rows(model.columns(), model.iter().skip(self.set * rows).take(rows))) - self.baseline
    }

    fn fit(&self, rows: &Matrix) -> f64 {
        let mut rows = match (&self.scene, self.backend) {
            (None, _) => rows.clone(),
            (Some(scene), Backend::Gmm) => scene.moved_means(rows),
            (Some(scene), Backend::Vq) => scene.moved_words(rows),
        };
        match self.backend {
            Backend::Gmm => Mixture { means: rows, ..self.background.clone() }.likelihood(&self.frames),
            Backend::Vq => {
                scale_columns(&mut rows, &self.weights);
                -Codebook::new(&rows).distortion(&self.frames).max(1e-12).ln()
            }
        }
    }
}
