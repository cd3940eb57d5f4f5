//! The method, a frame at a time.

use super::adaptation::{Adaptation, Offsets};
use super::bands::{BANDS, Bands, FEWEST_BINS, MEL, bands_within};
use super::chain::{Direction, PairChain, observe};
use super::filter::Filters;
use super::pairs::Pairs;
use super::{Filter, Model};

/// The models are combined anew after this many frames, since their offsets move slowly.
const RECOMBINE_EVERY: usize = 8;
/// How far a frame's filters follow its own departure from the means of the speech and of the noise.
const DEPARTURE_SHARES: [f32; 2] = [0.5, 0.3];

/// How the pairs are weighed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    /// The power to which densities are raised. Overlapping bands make them overconfident, which less than 1 offsets.
    pub exponent: f32,
    /// Whether the models follow the recording's levels and spectral shapes.
    pub adapts: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { exponent: 0.25, adapts: true }
    }
}

/// Gives each frame's filter in turn, with no look-ahead. It allocates nothing after construction.
#[derive(Clone, Debug)]
pub struct Enhancer {
    settings: Settings,
    bins: usize,
    pairs: Pairs,
    pub(super) chain: PairChain,
    pub(super) filters: Filters,
    adaptation: Adaptation,
    predicted: Vec<f32>,
    weights: Vec<f32>,
    frames: usize,
}

/// What weighing a frame finds, beside the weights.
#[derive(Clone, Copy)]
pub(super) struct Weighed {
    /// For this frame's filter.
    pub offsets: Offsets,
    pub log_likelihood: f32,
}

impl Enhancer {
    /// For spectra of `bins` bins (at least 65) from [`stft`](super::stft). Both models start at the level of their
    /// training: an RMS of 0.05 at 16 kHz.
    pub fn new(speech: &Model, noise: &Model, bins: usize, settings: Settings) -> Self {
        let bins = bins.max(FEWEST_BINS).min(speech.spectra.columns()).min(noise.spectra.columns());
        let (bands, chain) = (bands_within(bins), PairChain::new(speech.hmm.chain(), noise.hmm.chain()));
        let mut enhancer = Self {
            settings,
            bins,
            pairs: Pairs::new(speech, noise, bands),
            filters: Filters::new(speech, noise, bins),
            adaptation: Adaptation::new([0.0; 2], bands),
            predicted: vec![0.0; chain.len()],
            weights: vec![0.0; chain.len()],
            chain,
            frames: 0,
        };
        enhancer.rewind();
        enhancer
    }

    /// How many of the lowest bins the filters cover.
    pub fn bins(&self) -> usize {
        self.bins
    }

    /// Forgets what has been adapted, and moves the models from the level of their training by these logarithms of
    /// amplitude ratios.
    pub fn set_levels(&mut self, speech: f32, noise: f32) {
        self.adaptation = Adaptation::new([speech, noise], bands_within(self.bins));
        self.frames = 0;
    }

    /// Prepares for the start of a recording, and keeps what has been adapted.
    pub fn rewind(&mut self) {
        self.chain.start(&mut self.predicted);
        self.frames = 0;
    }

    /// The last frame's probability of each pair of Gaussians, laid out `[noise][speech]`.
    pub fn weights(&self) -> &[f32] {
        &self.weights
    }

    /// The filter for the next frame, from its `power`. Digital silence changes nothing.
    ///
    /// With [`Model::around_floor`] as the noise model, `floor` is the noise's power as a tracker follows it.
    pub fn next(&mut self, power: &[f32], floor: Option<&[f32]>) -> Filter<'_> {
        if power.iter().all(|&power| power == 0.0) {
            return self.filters.none();
        }
        let weighed = self.weigh(&MEL.features(power), floor, self.settings.adapts);
        self.filter(&weighed, floor)
    }

    /// The filter for the frame that was last `weighed`.
    pub(super) fn filter(&mut self, weighed: &Weighed, floor: Option<&[f32]>) -> Filter<'_> {
        self.filters.weighted(&self.weights, &weighed.offsets, floor)
    }

    /// Hears only the lowest `bands` bands, and moves the levels of the speech and of the noise into their `ranges`.
    pub(super) fn confine(&mut self, bands: usize, ranges: [[f32; 2]; 2]) {
        /// After a smaller move, of 1 dB, the pairs can wait their turn to be combined anew.
        const SLIGHT: f32 = 0.115;
        if self.adaptation.confine(bands, ranges) > SLIGHT || bands != self.pairs.heard {
            self.frames = 0;
        }
        self.pairs.heard = bands;
    }

    /// One step of the forward recursion and, if it `adapts`, of the adaptation.
    pub(super) fn weigh(&mut self, features: &Bands, floor: Option<&[f32]>, adapts: bool) -> Weighed {
        let mut offsets = self.adaptation.offsets();
        let mut placed = offsets;
        if let Some(floor) = floor {
            placed.noise.iter_mut().zip(MEL.features(floor)).for_each(|(offset, floor)| *offset += floor);
        }
        if self.frames == 0 || (adapts || floor.is_some()) && self.frames.is_multiple_of(RECOMBINE_EVERY) {
            self.pairs.recombine(&placed);
        }
        self.frames += 1;
        self.pairs.evaluate(features, self.settings.exponent, &mut self.weights);
        let log_likelihood = observe(&self.predicted, &mut self.weights);
        self.chain.step(Direction::Forward, &self.weights, &mut self.predicted);
        if adapts {
            let mut evidence = self.pairs.evidence(features, &placed, &self.weights);
            if floor.is_some() {
                // The floor already follows the noise.
                (evidence.slope.noise, evidence.overlap) = ([0.0; BANDS], [0.0; BANDS]);
            }
            self.adaptation.update(&evidence);
            offsets = offsets.plus(&evidence.departure, DEPARTURE_SHARES);
        }
        Weighed { offsets, log_likelihood }
    }
}
