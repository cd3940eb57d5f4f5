//! The method on a whole recording, which allows a search for the levels, learning the noise, and hindsight.

use std::f32::consts::LN_10;
use std::ops::ControlFlow;

use super::bands::{BINS, Bands, MEL, bands_within, extremes, sounding_bins};
use super::enhancer::Weighed;
use super::{Corpus, Enhancer, Filter, Hybrid, Model, Settings, Subject, Training, floor};
use crate::signal::Grid;
use crate::statistics::Matrix;

/// How often the floor is refined by what the models have found.
const REFINEMENTS: usize = 2;
/// Descriptions of the noise compete by their log-likelihood, a band and a frame, over that of the floor. A given model
/// may lie a little under it, since the floor has seen the recording.
pub(super) const GIVEN_HANDICAP: f32 = -0.03;
/// A model of the pauses must win clearly, since any speech in them makes it likelier and worse.
const PAUSES_HANDICAP: f32 = 0.22;
/// The pauses are modelled only if the floor has this share of the power, -15 dB. In cleaner audio they hold mostly speech.
const NOISY: f64 = 0.03;

/// What the models make of a recording. Both grids have the shape of its power.
#[derive(Clone, Debug)]
pub struct Estimate {
    /// The weighted Wiener gain. Above the models' band it continues at the mean of the band's top fifth.
    pub wiener: Grid,
    /// The expected power of the noise. Above the models' band it is tracked.
    pub noise: Grid,
    /// Whether a noise model was given and fitted the recording. Otherwise the noise was learned from the recording.
    pub used_noise_model: bool,
}

impl Estimate {
    /// The [`Hybrid`] gain of every cell.
    pub fn hybrid_gains(&self, power: &Grid, hop_seconds: f64, bin_hertz: f64) -> Grid {
        let (mut hybrid, mut gains) = (Hybrid::new(power.bins(), hop_seconds, bin_hertz), self.wiener.clone());
        for (frame, gains) in gains.rows_mut().enumerate() {
            hybrid.next(power.row(frame), self.filter(frame), gains);
        }
        gains
    }

    pub(super) fn filter(&self, frame: usize) -> Filter<'_> {
        Filter { gains: self.wiener.row(frame), noise: self.noise.row(frame) }
    }
}

/// Estimates the filter of every frame of `power`, which comes from [`stft`](super::stft) and may have any level.
/// Digital silence should have been cut out.
///
/// Of three descriptions of the noise, that which explains the recording best is used: the `noise` model, a floor that
/// is learned from the recording, and a model of its pauses. The pauses are found from `pitch`, a
/// [track](crate::features::pitch::track) with the same hop, which may be empty.
pub fn estimate(
    power: &Grid,
    pitch: &[Option<f32>],
    speech: &Model,
    noise: Option<&Model>,
    settings: Settings,
) -> Estimate {
    let models = [Some(speech), noise].into_iter().flatten();
    let bins = models.map(|model| model.spectra.columns()).fold(sounding_bins(&totals(power)), usize::min);
    let features: Vec<_> = power.rows().map(|row| MEL.features(row)).collect();
    let [quiet, loud] = extremes(features.iter().map(Bands::as_slice), bands_within(bins));
    let recording = Recording { features, adapts: settings.adapts };
    let speech_level = lead(&loud, &speech.landmark);

    let mut floor = floor::first_guess(power, bins);
    let mut own = Enhancer::new(speech, &Model::around_floor(), bins, settings);
    own.set_levels(speech_level, 0.0);
    let mut pass = recording.pass(&mut own, Some(&floor));
    for _ in 0..REFINEMENTS {
        let estimate = pass.estimate(&mut own, &floor, true);
        floor::refine(&mut floor, power, &estimate, bins);
        pass = recording.pass(&mut own, Some(&floor));
    }

    let floor_likelihood = pass.log_likelihood();
    let advantage = |likelihood: f32| (likelihood - floor_likelihood) / settings.exponent / quiet.len() as f32;
    let (mut best, mut best_score, mut used_noise_model) = (None, 0.0, false);
    let energy = |grid: &Grid| grid.values().iter().map(|&power| f64::from(power)).sum::<f64>();
    let pauses = if energy(&floor) > NOISY * energy(power) { model_of_pauses(power, pitch, bins) } else { None };
    for (model, given) in [(noise, true), (pauses.as_ref(), false)] {
        let Some(model) = model else { continue };
        let mut enhancer = Enhancer::new(speech, model, bins, settings);
        let guess = [speech_level, lead(&quiet, &model.landmark)];
        // The pauses' level is close to the guess, so one cheap pass shows whether they have a chance.
        if !given && advantage(recording.likelihood_at(&mut enhancer, guess)) < 0.0 {
            continue;
        }
        recording.find_levels(&mut enhancer, guess);
        // The first pass lets the adaptation settle.
        recording.pass(&mut enhancer, None);
        let rival = recording.pass(&mut enhancer, None);
        let score = advantage(rival.log_likelihood()) - if given { GIVEN_HANDICAP } else { PAUSES_HANDICAP };
        if score > best_score {
            (best, best_score, used_noise_model) = (Some((enhancer, rival)), score, given);
        }
    }
    let relative = best.is_none();
    let (mut enhancer, pass) = best.unwrap_or((own, pass));
    Estimate { used_noise_model, ..pass.with_hindsight(&mut enhancer).estimate(&mut enhancer, &floor, relative) }
}

/// A model of the frames that lie far from any voiced one, if there are enough of them.
fn model_of_pauses(power: &Grid, pitch: &[Option<f32>], bins: usize) -> Option<Model> {
    /// Frames on each side of a vowel that may hold its consonants.
    const MARGIN: usize = 5;
    const FRAMES_A_STATE: usize = 15;
    let is_pause =
        |&frame: &usize| pitch[frame.saturating_sub(MARGIN)..].iter().take(2 * MARGIN + 1).all(Option::is_none);
    let pauses: Vec<_> = (1..pitch.len().min(power.frames()).saturating_sub(1)).filter(is_pause).collect();
    let (mut corpus, states) = (Corpus::new(Subject::Noise), (pauses.len() / FRAMES_A_STATE).min(4));
    if states < 2 {
        return None;
    }
    corpus.add_frames(power, &pauses, bins);
    corpus.train(&Training { rounds: 4, ..Training::new(states) }, &mut |_| ControlFlow::Continue(())).ok()
}

/// The mean of `heard` over `trained`.
fn lead(heard: &[f32], trained: &[f32]) -> f32 {
    heard.iter().zip(trained).map(|(heard, trained)| heard - trained).sum::<f32>() / heard.len() as f32
}

/// Each bin's sum over the frames.
fn totals(power: &Grid) -> [f32; BINS] {
    let mut totals = [0.0; BINS];
    power.rows().for_each(|row| totals.iter_mut().zip(row).for_each(|(total, power)| *total += power));
    totals
}

struct Recording {
    features: Vec<Bands>,
    adapts: bool,
}

/// The forward recursion over all frames.
struct Pass {
    /// Frames by pairs.
    weights: Matrix,
    frames: Vec<Weighed>,
}

impl Recording {
    fn pass(&self, enhancer: &mut Enhancer, floor: Option<&Grid>) -> Pass {
        enhancer.rewind();
        let mut weights = Matrix::zeros(self.features.len(), enhancer.weights().len());
        let weigh = |(frame, (features, weights)): (usize, (&Bands, &mut [f32]))| {
            let weighed = enhancer.weigh(features, floor.map(|floor| floor.row(frame)), self.adapts);
            weights.copy_from_slice(enhancer.weights());
            weighed
        };
        let frames = self.features.iter().zip(weights.iter_mut()).enumerate().map(weigh).collect();
        Pass { weights, frames }
    }

    /// A frame's mean log-likelihood with the speech and the noise held at these levels.
    fn likelihood_at(&self, enhancer: &mut Enhancer, [speech, noise]: [f32; 2]) -> f32 {
        enhancer.set_levels(speech, noise);
        enhancer.rewind();
        let each = self.features.iter().map(|features| enhancer.weigh(features, None, false).log_likelihood);
        each.sum::<f32>() / self.features.len() as f32
    }

    /// Sets the likeliest levels near a `guess`. Adaptation is a local search, and from a poor start it can end with
    /// speech states explaining the noise.
    fn find_levels(&self, enhancer: &mut Enhancer, guess: [f32; 2]) {
        let mut best = (guess, self.likelihood_at(enhancer, guess));
        for (source, steps) in [(1, &[-10.0, -4.0, 4.0][..]), (0, &[-10.0, -5.0, 5.0])] {
            for decibels in steps {
                let mut levels = best.0;
                levels[source] = guess[source] + decibels * LN_10 / 20.0;
                let found = self.likelihood_at(enhancer, levels);
                best = if found > best.1 { (levels, found) } else { best };
            }
        }
        enhancer.set_levels(best.0[0], best.0[1]);
    }
}

impl Pass {
    /// A frame's mean.
    fn log_likelihood(&self) -> f32 {
        self.frames.iter().map(|frame| frame.log_likelihood).sum::<f32>() / self.frames.len() as f32
    }

    /// The backward recursion, with the adaptation frozen at its forward values.
    fn with_hindsight(mut self, enhancer: &mut Enhancer) -> Self {
        enhancer.chain.smooth(&mut self.weights);
        self
    }

    /// The weighted filters. The noise model is `relative` to the `floor`, or stands alone.
    fn estimate(self, enhancer: &mut Enhancer, floor: &Grid, relative: bool) -> Estimate {
        let (mut wiener, mut noise) = (floor.clone(), floor.clone());
        let bins = enhancer.bins().min(floor.bins());
        for (frame, (wiener, noise)) in wiener.rows_mut().zip(noise.rows_mut()).enumerate() {
            let floor = relative.then(|| floor.row(frame));
            let filter = enhancer.filters.weighted(self.weights.row(frame), &self.frames[frame].offsets, floor);
            filter.spread(bins, wiener, noise);
        }
        Estimate { wiener, noise, used_noise_model: false }
    }
}
