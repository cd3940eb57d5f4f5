//! Bases that are learned beforehand, and their file.

use serde::{Deserialize, Serialize};

use super::rows::scale;
use super::{Analysis, Bases, Factors, Nmf, Shape, Start, check_count, level_of};
use crate::signal::{Grid, resample};
use crate::store::StoredFormat;
use crate::{Error, Result, Source};

const FORMAT: StoredFormat = StoredFormat { name: "anechoic-bases", version: 1, noun: "file of bases" };
/// Recordings are converted to this rate.
const RATE: u32 = 16_000;
/// Of many recordings, only so many are used that each gives this many seconds.
const SHORTEST_EXCERPT: f64 = 4.0;
/// The most cells that are learned from. Each takes 12 bytes.
const MOST_CELLS: f64 = 1.2e8;

/// Bases of speech, with the front end that they belong to.
#[derive(Clone, Debug, PartialEq)]
pub struct SpeechBases {
    analysis: Analysis,
    bases: Bases,
}

#[derive(Serialize, Deserialize)]
struct Config {
    analysis: Analysis,
    shape: Shape,
    /// They are spaced as the analysis spaces them at 16 kHz.
    bins: u16,
}

impl SpeechBases {
    /// The front end that they were learned with.
    pub fn analysis(&self) -> Analysis {
        self.analysis
    }

    /// The bases at 16 kHz, up to the highest frequency that the recordings could hold.
    pub fn bases(&self) -> &Bases {
        &self.bases
    }

    /// The bases on the bins of the analysis at `rate`, as far as both reach.
    pub fn at_rate(&self, rate: u32) -> Bases {
        let spacing = |rate: u32| f64::from(rate) / self.analysis.stft(rate).size() as f64;
        let step = spacing(rate) / spacing(RATE);
        let bins = ((self.bases.bins() - 1) as f64 / step) as usize + 1;
        self.bases.resampled(bins.min(self.analysis.stft(rate).bins()), step)
    }

    /// The contents of their file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (shape, bins) = (self.bases.shape(), self.bases.bins());
        let config = Config { analysis: self.analysis, shape, bins: bins as u16 };
        FORMAT.write(&config, [("bases", dimensions(&config), self.bases.values().values())])
    }

    /// Opens the contents of a file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (config, stored) = FORMAT.read::<Config>(bytes)?;
        let damaged = |cause: Error| FORMAT.damaged(cause);
        config.analysis.check().and(config.shape.check()).map_err(damaged)?;
        let values = stored.values("bases", &dimensions(&config))?;
        let values = Grid::new(usize::from(config.bins) * config.shape.stack, values).map_err(damaged)?;
        Ok(Self { analysis: config.analysis, bases: Bases::new(config.shape, values).map_err(damaged)? })
    }
}

fn dimensions(Config { shape, bins, .. }: &Config) -> Vec<usize> {
    vec![shape.length, shape.rank, usize::from(*bins), shape.stack]
}

/// How to learn bases.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Training {
    /// The front end, which restoration then uses too.
    pub analysis: Analysis,
    /// The number and length of the bases.
    pub shape: Shape,
    /// Rounds of updates.
    pub iterations: usize,
    /// For speech from one reverberant room, the length in ms of a filter to fit with the bases.
    pub filter: Option<f64>,
    /// The most audio to use, taken evenly from the starts of the recordings.
    pub minutes: f64,
    /// Whether to record the cost.
    pub history: bool,
}

impl Default for Training {
    fn default() -> Self {
        let (analysis, shape) = (Analysis { overlap: 3, ..Analysis::default() }, Shape::plain(96));
        Self { analysis, shape, iterations: 100, filter: None, minutes: 10.0, history: false }
    }
}

/// Gathers excerpts of recordings, and learns bases from them.
pub struct Learner {
    training: Training,
    recordings: usize,
    /// How many of the recordings are wanted, and how many of those were added.
    wanted: usize,
    added: usize,
    seconds: f64,
    highest_rate: u32,
    /// Frames of all bins at [`RATE`].
    magnitudes: Vec<f32>,
}

impl Learner {
    /// Prepares to learn from this many `recordings`.
    ///
    /// # Errors
    /// If a setting is out of range.
    pub fn new(training: Training, recordings: usize) -> Result<Self> {
        let Training { analysis, shape, minutes, .. } = training;
        analysis.check().and(shape.check())?;
        check_count("number of iterations", training.iterations, 10_000)?;
        if let Some(filter) = training.filter.filter(|filter| !(1.0..=2000.0).contains(filter)) {
            return Err(Error::Usage(format!("the filter is {filter} ms long; it must be from 1 to 2000")));
        }
        let most = (MOST_CELLS / (f64::from(30 * RATE) * (analysis.overlap * shape.stack) as f64)).floor();
        if !(0.01..=most).contains(&minutes) {
            return Err(Error::Usage(format!("the minutes are {minutes}; they must be from 0.01 to {most}")));
        }
        let wanted = recordings.min((minutes * 60.0 / SHORTEST_EXCERPT).ceil() as usize);
        Ok(Self { training, recordings, wanted, added: 0, seconds: 0.0, highest_rate: 0, magnitudes: Vec::new() })
    }

    /// Which of the recordings to [`add`](Self::add): all, or an even spread if they are many.
    pub fn wanted(&self) -> Vec<usize> {
        (0..self.wanted).map(|index| index * self.recordings / self.wanted).collect()
    }

    /// The audio that was taken so far. Silent recordings do not count.
    pub fn seconds(&self) -> f64 {
        self.seconds
    }

    /// Takes a recording's share, from its loudest channel. Every recording counts as equally loud.
    pub fn add(&mut self, source: &mut dyn Source) -> Result<()> {
        let share =
            (self.training.minutes * 60.0 - self.seconds) / self.wanted.saturating_sub(self.added).max(1) as f64;
        self.added += 1;
        let (rate, analysis) = (source.format().rate, self.training.analysis);
        let Some(samples) = loudest_channel(source, share)? else { return Ok(()) };
        let stft = analysis.stft(RATE);
        let spectra = stft.analyse_channels(&[resample(&samples, rate, RATE)?], stft.bins());
        let mut magnitudes = analysis.magnitudes(&spectra, stft.bins());
        let level = level_of(&magnitudes)?;
        scale(magnitudes.values_mut(), level.recip());
        self.magnitudes.extend(magnitudes.values());
        self.seconds += samples.len() as f64 / f64::from(rate);
        self.highest_rate = self.highest_rate.max(rate);
        Ok(())
    }

    /// Returns the bases, and the factorisation of the excerpts that they come from.
    ///
    /// # Errors
    /// If there is too little sound.
    pub fn learn(self) -> Result<(SpeechBases, Factors)> {
        let Training { analysis, shape, iterations, filter, history, .. } = self.training;
        let all_bins = analysis.stft(RATE).bins();
        let frames = self.magnitudes.len() / all_bins;
        if frames < shape.terms() {
            let (seconds, needed) =
                (self.seconds, shape.terms() as f64 * analysis.window / analysis.overlap as f64 / 1e3);
            return Err(Error::Input(format!(
                "there are {seconds:.1} s of sound; these bases need at least {needed:.1} s"
            )));
        }
        let bins = (all_bins - 1) * self.highest_rate.min(RATE) as usize / RATE as usize + 1;
        let mut values = self.magnitudes;
        (0..frames).for_each(|frame| values.copy_within(frame * all_bins..frame * all_bins + bins, frame * bins));
        values.truncate(frames * bins);
        let model = match filter {
            Some(milliseconds) => Nmf::reverberant(shape.rank, analysis.frames_in(milliseconds)),
            None => Nmf::plain(shape.rank),
        };
        let factors = Nmf { shape, iterations, history, ..model }.fit(&Grid::new(bins, values)?, Start::default())?;
        Ok((SpeechBases { analysis, bases: factors.bases().clone() }, factors))
    }
}

/// Up to `seconds` of `source` from its first sound on, with a peak of 1; `None` if it is silent.
fn loudest_channel(source: &mut dyn Source, seconds: f64) -> Result<Option<Vec<f32>>> {
    let format = source.format();
    format.check()?;
    let (mut channels, mut samples) = (vec![Vec::new(); format.channels], Vec::new());
    let frames = format.frames_in(seconds);
    while channels[0].len() < frames && source.read(&mut samples)? > 0 {
        let sounds = |sample: &f64| (*sample as f32).is_normal();
        for frame in samples.chunks_exact(format.channels) {
            if channels[0].len() < frames && (!channels[0].is_empty() || frame.iter().any(sounds)) {
                channels
                    .iter_mut()
                    .zip(frame)
                    .for_each(|(own, sample)| own.push(if sounds(sample) { *sample as f32 } else { 0.0 }));
            }
        }
        samples.clear();
    }
    let energy = |channel: &Vec<f32>| channel.iter().map(|&sample| f64::from(sample).powi(2)).sum::<f64>();
    let mut loudest = channels.into_iter().max_by(|a, b| energy(a).total_cmp(&energy(b))).unwrap_or_default();
    let peak = loudest.iter().fold(0f32, |peak, sample| peak.max(sample.abs()));
    loudest.iter_mut().for_each(|sample| *sample /= peak);
    Ok((peak > 0.0).then_some(loudest))
}
