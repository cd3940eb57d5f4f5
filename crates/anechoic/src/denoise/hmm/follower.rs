//! The method on a stream, where the levels and the noise must be found from the past alone.

use super::bands::{Bands, FEWEST_BINS, HOP_SECONDS, MEL, bands_within, sounding_bins};
use super::floor::RunningFloor;
use super::levels::{RecentLevels, level};
use super::recording::GIVEN_HANDICAP;
use super::{Enhancer, Filter, Model, Settings};

/// How fast the end of the band follows a frame's, upwards and downwards. A click reaches past the end only for a moment.
const WIDENING: f32 = 0.1;
const NARROWING: f32 = 0.03;
/// How far the level of the speech and of a given noise may adapt from their guesses, as logarithms of amplitudes.
const SPEECH_RANGE: [f32; 2] = [-1.5, 0.5];
const NOISE_RANGE: [f32; 2] = [-0.7, 0.5];
/// The advantage that a given model starts with.
const FIRST_ADVANTAGE: f32 = 0.05;

/// Gives each frame's filter in turn, at any level and with no look-ahead. It allocates nothing after construction.
///
/// The noise is described by a tracked floor or, while that explains the frames better, by a given model.
#[derive(Clone, Debug)]
pub struct Follower {
    own: Enhancer,
    given: Option<Given>,
    speech_landmark: Vec<f32>,
    levels: RecentLevels,
    floor: RunningFloor,
    /// How many of the lowest bins have lately held sound.
    sounding: f32,
    frames: usize,
    gains: Vec<f32>,
    noise: Vec<f32>,
}

#[derive(Clone, Debug)]
struct Given {
    enhancer: Enhancer,
    landmark: Vec<f32>,
    /// Its recent log-likelihood over the floor's, a band and a frame.
    advantage: f32,
}

impl Follower {
    /// For spectra of `bins` bins (at least 65) from [`stft`](super::stft).
    pub fn new(speech: &Model, noise: Option<&Model>, bins: usize) -> Self {
        let bins = bins.max(FEWEST_BINS);
        let covered = noise.map_or(bins, |noise| bins.min(noise.spectra.columns()));
        let enhancer = |noise: &Model| Enhancer::new(speech, noise, covered, Settings::default());
        let mut follower = Self {
            own: enhancer(&Model::around_floor()),
            given: noise.map(|noise| Given {
                enhancer: enhancer(noise),
                landmark: noise.landmark.clone(),
                advantage: 0.0,
            }),
            speech_landmark: speech.landmark.clone(),
            levels: RecentLevels::NONE,
            floor: RunningFloor::new(bins, HOP_SECONDS),
            sounding: 0.0,
            frames: 0,
            gains: vec![1.0; bins],
            noise: vec![0.0; bins],
        };
        follower.reset();
        follower
    }

    /// Forgets the frames so far.
    pub fn reset(&mut self) {
        (self.levels, self.sounding, self.frames) = (RecentLevels::NONE, 0.0, 0);
        self.floor.reset();
        self.given.iter_mut().for_each(|given| given.advantage = FIRST_ADVANTAGE);
    }

    /// The filter for all bins of the next frame, from its `power`. Digital silence changes nothing, and gets the last filter.
    ///
    /// # Panics
    /// If it has another number of bins than was given at construction.
    pub fn next(&mut self, power: &[f32]) -> Filter<'_> {
        assert_eq!(power.len(), self.gains.len());
        let total: f32 = power.iter().sum();
        if total > 0.0 && total.is_finite() {
            self.advance(power);
        }
        Filter { gains: &self.gains, noise: &self.noise }
    }

    fn advance(&mut self, power: &[f32]) {
        let change = sounding_bins(&power[..self.own.bins()]) as f32 - self.sounding;
        let pace = if change > 0.0 { WIDENING } else { NARROWING };
        self.sounding += change * pace.max(1.0 / (self.frames as f32 + 1.0));
        let bins = self.sounding.round() as usize;
        let (bands, features) = (bands_within(bins), MEL.features(power));
        self.levels.push(level(&features, bands));
        self.place_models(bands);
        self.frames = self.frames.saturating_add(1);

        let floor = self.floor.next(power, bins);
        self.noise.copy_from_slice(floor);
        let own = self.own.weigh(&features, Some(floor), true);
        self.own.filter(&own, Some(floor)).spread(bins, &mut self.gains, &mut self.noise);
        self.floor.refine(power, Filter { gains: &self.gains[..bins], noise: &self.noise[..bins] });
        if let Some(given) = &mut self.given {
            given.challenge(&features, own.log_likelihood, bins, &mut self.gains, &mut self.noise);
        }
    }

    /// Holds the models near the recent levels. Adaptation is a local search, which alone would not follow a jump, and
    /// in a long pause would come to explain the noise as speech.
    fn place_models(&mut self, bands: usize) {
        let [quiet, loud] = self.levels.extremes();
        let speech = loud - level(&self.speech_landmark, bands);
        let given = self.given.as_mut().map(|given| (&mut given.enhancer, Some(quiet - level(&given.landmark, bands))));
        for (enhancer, noise) in [(&mut self.own, None)].into_iter().chain(given) {
            if self.frames == 0 {
                enhancer.set_levels(speech, noise.unwrap_or(0.0));
                enhancer.rewind();
            }
            let noise = noise.map_or([0.0; 2], |noise| NOISE_RANGE.map(|bound| noise + bound));
            enhancer.confine(bands, [SPEECH_RANGE.map(|bound| speech + bound), noise]);
        }
    }
}

impl Given {
    /// Weighs the frame and, as far as this model has lately done better than the floor, replaces the floor's filter.
    fn challenge(&mut self, features: &Bands, to_beat: f32, bins: usize, gains: &mut [f32], noise: &mut [f32]) {
        /// A time constant of about 1.5 s.
        const PACE: f32 = 0.01;
        /// The range of advantages over which the filters are mixed.
        const DOUBT: f32 = 0.05;
        let weighed = self.enhancer.weigh(features, None, true);
        let lead = (weighed.log_likelihood - to_beat) / Settings::default().exponent / bands_within(bins) as f32;
        self.advantage += PACE * (lead.clamp(-2.0, 2.0) - self.advantage);
        let share = ((self.advantage - GIVEN_HANDICAP) / DOUBT).clamp(0.0, 1.0);
        if share > 0.0 {
            let filter = self.enhancer.filter(&weighed, None);
            for (mixed, own) in [(gains, filter.gains), (noise, filter.noise)] {
                mixed.iter_mut().zip(&own[..bins]).for_each(|(mixed, own)| *mixed += share * (own - *mixed));
            }
        }
    }
}
