//! Models of clean voices, moved to each recording's line.
//!
//! A model's rows are cepstra of the whole band and their deltas. To meet a recording they are turned into log-mel
//! spectra, carried through its [`Line`], and turned into cepstra of the band that the line passes.

use std::ops::Range;

use rayon::prelude::*;

use super::line::{BANDS, Line, Noise, Sharing, without_ripple};
use super::rehearsal::Rehearsal;
use super::{RELEVANCE, Speech};
use crate::features::{cosines, scale_columns};
use crate::statistics::{Matrix, Mixture, Moments, fold, normalise};

/// The length of a model's rows.
pub(super) const COLUMNS: usize = BANDS + BANDS / 2;

/// Takes log-mel frames with deltas to all cepstra of `band`, and the deltas of the lower half of those.
fn basis(band: Range<usize>) -> Matrix {
    let (width, deltas) = (band.len(), band.len().div_ceil(2));
    let cosines = cosines(width, &(0..width).collect::<Vec<_>>());
    let mut basis = Matrix::zeros(2 * BANDS, width + deltas);
    for (index, row) in band.zip(cosines.iter()) {
        basis.row_mut(index)[..width].copy_from_slice(row);
        basis.row_mut(BANDS + index)[width..].copy_from_slice(&row[..deltas]);
    }
    basis
}

fn squared(mut matrix: Matrix) -> Matrix {
    matrix.values_mut().iter_mut().for_each(|value| *value *= *value);
    matrix
}

/// The frames for a background: each recording's, with its long-term spectrum moved to that of all.
pub(super) fn pooled_frames(recordings: &[&Speech]) -> Vec<Matrix> {
    let spectrum = |speech: &&Speech| speech.frames.select(&speech.spoken).means_and_variances().0;
    let spectra: Vec<_> = recordings.iter().map(spectrum).collect();
    let average = |band: usize| spectra.iter().map(|spectrum| spectrum[band]).sum::<f64>() / spectra.len() as f64;
    let (average, basis) = ((0..BANDS).map(average).collect::<Vec<_>>(), basis(0..BANDS));
    let levelled = |(speech, spectrum): (&&Speech, &Vec<f64>)| {
        let gain: Vec<_> = spectrum.iter().zip(&average).map(|(own, average)| (own - average) as f32).collect();
        let (gain, mut frames) = (without_ripple(&gain), speech.frames.clone());
        frames.iter_mut().for_each(|row| row.iter_mut().zip(&gain).for_each(|(value, gain)| *value -= gain));
        frames.times(&basis)
    };
    recordings.iter().zip(&spectra).map(levelled).collect()
}

/// The variances, as cepstra by `to_band`, of the `background` under these `slopes` and in this `noise`.
fn heard_variances(background: &Mixture, slopes: &Matrix, noise: &Noise, to_band: &Matrix) -> Matrix {
    let mut noise_shares = squared(slopes.clone());
    noise_shares.values_mut().iter_mut().for_each(|share| *share = 1.0 - *share);
    let mut variances = noise_shares.times(&squared(to_band.clone()));
    let noise_variances = noise.0.times(to_band).means_and_variances().1;
    let (from_band, to_model) = (to_band.transposed(), basis(0..BANDS));
    for (component, variances) in variances.iter_mut().enumerate() {
        let mut sloped = from_band.clone();
        scale_columns(&mut sloped, slopes.row(component));
        let (mut reach, clean) = (sloped.times(&to_model), background.variances.row(component));
        scale_columns(&mut reach, &clean.iter().map(|variance| variance.sqrt()).collect::<Vec<_>>());
        for ((variance, reach), &noise) in variances.iter_mut().zip(reach.iter()).zip(&noise_variances) {
            *variance = (fold(reach, 0.0, |x| x * x, |a, b| a + b) + *variance * noise as f32).max(1e-3);
        }
    }
    variances
}

/// The background as one recording would have it.
pub(super) struct Scene {
    line: Line,
    /// From a model's rows to log-mel spectra with deltas.
    to_spectra: Matrix,
    /// From those to the cepstra of the line's band.
    to_band: Matrix,
    /// The background's means as clean spectra, as heard ones, and the slopes between, which are 0 outside the band.
    clean: Matrix,
    heard: Matrix,
    slopes: Matrix,
    /// The recording's frames of speech, as spectra.
    spectra: Matrix,
    /// How the components share them.
    sharing: Sharing,
    /// The same frames, as cepstra of the band.
    pub frames: Matrix,
    /// The mixture for `frames`.
    pub background: Mixture,
}

impl Scene {
    /// `None` if the features of `speech` are fixed.
    pub fn new(background: &Mixture, speech: &Speech) -> Option<Self> {
        let noise = speech.noise.as_ref()?;
        let to_spectra = basis(0..BANDS).transposed();
        let (clean, weights) = (background.means.times(&to_spectra), background.weights.clone());
        let variances = background.variances.times(&squared(to_spectra.part(0..BANDS)));
        let statics = Mixture { weights: weights.clone(), means: clean.part(0..BANDS), variances };
        let (line, sharing) = Line::estimate(&speech.frames, noise, &statics);

        let band = line.passband(&clean, sharing.moments.counts());
        let (to_band, spectra) = (basis(band.clone()), speech.frames.select(&speech.spoken));
        let (frames, (heard, slopes)) = (spectra.times(&to_band), line.carry(&clean));
        let variances = heard_variances(background, &slopes, noise, &to_band);
        let background = Mixture { weights, means: heard.times(&to_band), variances };
        let mut scene = Self { line, to_spectra, to_band, clean, heard, slopes, spectra, sharing, frames, background };

        // Pauses say nothing about the gain that speech has, and cepstra tell sounds apart better than bands do.
        for _ in 0..2 {
            let mut moments = Moments::new(scene.clean.rows(), 2 * BANDS);
            scene.for_each_frame(|spectrum, shares| moments.add(spectrum, shares));
            scene.sharing.moments = moments;
            scene.line = scene.line.refitted(&scene.clean, &scene.sharing);
            (scene.heard, scene.slopes) = scene.line.carry(&scene.clean);
            scene.background.means = scene.heard.times(&scene.to_band);
        }
        let inside: Vec<_> = (0..2 * BANDS).map(|index| f32::from(band.contains(&(index % BANDS)))).collect();
        scale_columns(&mut scene.slopes, &inside);
        Some(scene)
    }

    /// Codewords as cepstra of this recording.
    pub fn moved_words(&self, words: &Matrix) -> Matrix {
        self.line.carry(&words.times(&self.to_spectra)).0.times(&self.to_band)
    }

    /// A speaker's means as cepstra of this recording, under the gain that suits that speaker.
    pub fn moved_means(&self, means: &Matrix) -> Matrix {
        let clean = means.times(&self.to_spectra);
        self.line.refitted(&clean, &self.sharing).carry(&clean).0.times(&self.to_band)
    }

    /// Calls `visit` with each spectrum of speech, and the share that each component has in it.
    fn for_each_frame(&self, mut visit: impl FnMut(&[f32], &[f32])) {
        let (densities, mut shares) = (self.background.densities(), vec![0.0; self.background.components()]);
        for (frame, spectrum) in self.frames.iter().zip(self.spectra.iter()) {
            densities.evaluate(frame, &mut shares);
            normalise(&mut shares);
            visit(spectrum, &shares);
        }
    }

    /// For each component and band, how far the recording pulls the clean mean, and the frames' worth behind that.
    fn evidence(&self) -> (Matrix, Matrix) {
        let (components, columns) = (self.heard.rows(), self.heard.columns());
        let moments = &self.sharing.moments;
        let (count, slope) = (|k: usize| moments.counts()[k] as f32, |k: usize, band: usize| self.slopes.row(k)[band]);
        let excess = |k: usize, band: usize| moments.sum(k)[band] as f32 - count(k) * self.heard.row(k)[band];
        (
            Matrix::from_fn(components, columns, |k, band| slope(k, band) * excess(k, band)),
            Matrix::from_fn(components, columns, |k, band| slope(k, band).powi(2) * count(k)),
        )
    }

    /// The frames of speech as a model's rows. What the line hides is filled in from the likeliest component.
    pub fn cleaned(&self) -> Matrix {
        let (mut cleaned, mut row) = (Matrix::zeros(0, self.clean.columns()), vec![0.0; self.clean.columns()]);
        self.for_each_frame(|spectrum, shares| {
            let best = (0..shares.len()).max_by(|&a, &b| shares[a].total_cmp(&shares[b])).unwrap_or(0);
            let (clean, heard, slopes) = (self.clean.row(best), self.heard.row(best), self.slopes.row(best));
            for (band, value) in row.iter_mut().enumerate() {
                *value = clean[band] + slopes[band] * (spectrum[band] - heard[band]);
            }
            cleaned.push(&row);
        });
        cleaned.times(&self.to_spectra.transposed())
    }
}

/// The background's means after MAP adaptation, in which each recording counts only where its line lets speech through.
pub(super) fn adapted_means(background: &Mixture, recordings: &[&Speech], rehearsal: Option<Rehearsal>) -> Matrix {
    let evidence = |&speech: &&Speech| {
        let rehearsed = rehearsal.map(|rehearsal| rehearsal.of(speech));
        Some(Scene::new(background, rehearsed.as_ref().unwrap_or(speech))?.evidence())
    };
    let evidence: Vec<_> = recordings.par_iter().filter_map(evidence).collect();
    let shifts = Matrix::from_fn(background.components(), 2 * BANDS, |k, band| {
        let (pull, count) = evidence.iter().fold((0.0, RELEVANCE as f32), |(pull, count), (pulls, counts)| {
            (pull + pulls.row(k)[band], count + counts.row(k)[band])
        });
        pull / count
    });
    let mut means = shifts.times(&basis(0..BANDS));
    means.values_mut().iter_mut().zip(background.means.values()).for_each(|(shift, mean)| *shift += mean);
    means
}
