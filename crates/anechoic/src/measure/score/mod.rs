//! The scores, and all that is done around them: rates, delays and lengths.

mod distortion;
mod srmr;
mod stoi;

use super::align::{delay, overlap};
use super::mono::at_rate;
use super::stretches::Stretches;
use super::{Mono, Pick, dot};
use crate::{Error, Result, Source};

/// The rate for which the REVERB challenge defines its measures. Faster audio is brought down to it.
const REVERB_RATE: u32 = 16_000;
/// SI-SDR is held within this many dB of 0, so that an exact copy scores a number.
const LARGEST_SI_SDR: f64 = 100.0;
/// A smaller difference in length, in seconds, is not worth a note.
const SLIGHT: f64 = 0.05;

/// One way to score a recording.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// Short-time objective intelligibility (Taal et al., 2011), up to 1.
    Stoi,
    /// Extended STOI (Jensen and Taal, 2016), up to 1.
    Estoi,
    /// The scale-invariant signal-to-distortion ratio, in dB.
    SiSdr,
    /// Cepstral distance, from 0 (best) to 10 dB.
    Cd,
    /// The log-likelihood ratio, from 0 (best) to 2.
    Llr,
    /// Frequency-weighted segmental SNR, from -10 to 35 dB.
    Fwsegsnr,
    /// The speech-to-reverberation modulation energy ratio (Falk et al., 2010). It needs no reference.
    Srmr,
}

impl Measure {
    /// Every measure.
    pub const ALL: [Self; 7] = [Self::Stoi, Self::Estoi, Self::SiSdr, Self::Cd, Self::Llr, Self::Fwsegsnr, Self::Srmr];

    /// Its name in JSON, in CSV and on the command line.
    pub fn key(self) -> &'static str {
        ["stoi", "estoi", "si_sdr", "cd", "llr", "fwsegsnr", "srmr"][self as usize]
    }

    /// Its name for people.
    pub fn title(self) -> &'static str {
        ["STOI", "ESTOI", "SI-SDR", "CD", "LLR", "fwSegSNR", "SRMR"][self as usize]
    }

    /// Whether it compares with a clean reference.
    pub fn needs_reference(self) -> bool {
        self != Self::Srmr
    }

    /// Whether better audio scores higher.
    pub fn higher_is_better(self) -> bool {
        !matches!(self, Self::Cd | Self::Llr)
    }

    /// How many decimals mean something.
    pub fn decimals(self) -> usize {
        if matches!(self, Self::Stoi | Self::Estoi | Self::Llr) { 3 } else { 2 }
    }
}

/// What a recording scored.
#[derive(Clone, Debug, Default)]
pub struct Scores {
    values: [Option<f64>; Measure::ALL.len()],
    /// The seconds by which the recording lags its reference, if that was sought and found.
    pub delay: Option<f64>,
    /// What was done to compare the two, and why a score is missing; each a lower-case clause.
    pub notes: Vec<String>,
}

impl Scores {
    /// `None` if the measure was not asked for, lacks its reference, or has too little sound to go by.
    pub fn get(&self, measure: Measure) -> Option<f64> {
        self.values[measure as usize]
    }

    fn set(&mut self, measure: Measure, value: Option<f64>) {
        self.values[measure as usize] = value.filter(|value| value.is_finite());
    }
}

/// How to score.
#[derive(Clone, Debug)]
pub struct Scoring {
    /// What to measure. By default, everything.
    pub measures: Vec<Measure>,
    /// Whether to look for a delay and take it out. By default, yes.
    pub align: bool,
}

impl Default for Scoring {
    fn default() -> Self {
        Self { measures: Measure::ALL.into(), align: true }
    }
}

impl Scoring {
    /// The measures that are taken, with a reference or without.
    pub fn applicable(&self, with_reference: bool) -> Vec<Measure> {
        let applies =
            |measure: &Measure| self.measures.contains(measure) && (with_reference || !measure.needs_reference());
        Measure::ALL.into_iter().filter(applies).collect()
    }

    /// Scores `recording`. No score depends on the level of either signal.
    ///
    /// # Errors
    /// If the reference is empty or digital silence.
    pub fn score(&self, recording: &Mono, reference: Option<&Mono>) -> Result<Scores> {
        let mut scores = Scores::default();
        let measures = self.applicable(reference.is_some());
        if let Some(reference) = reference.filter(|_| measures.iter().any(|measure| measure.needs_reference())) {
            self.compare(recording, reference, &mut scores)?;
        }
        Self::finish(scores, measures, Stretches::of(recording))
    }

    /// Scores a channel of `source` without a reference, in bounded memory. The notes cover the reading too.
    pub fn score_alone(&self, source: &mut dyn Source, pick: Pick) -> Result<Scores> {
        let (channel, notes) = Stretches::read(source, pick)?;
        Self::finish(Scores { notes, ..Scores::default() }, self.applicable(false), channel)
    }

    /// Takes the `measures` that need no reference, and says which of all are missing.
    fn finish(mut scores: Scores, measures: Vec<Measure>, recording: Stretches) -> Result<Scores> {
        if measures.contains(&Measure::Srmr) {
            scores.set(Measure::Srmr, srmr::srmr(recording)?);
        }
        Measure::ALL.into_iter().filter(|other| !measures.contains(other)).for_each(|other| scores.set(other, None));
        let missing: Vec<_> =
            measures.into_iter().filter(|&own| scores.get(own).is_none()).map(Measure::title).collect();
        if !missing.is_empty() {
            scores.notes.push(format!("there is too little sound for {}", missing.join(", ")));
        }
        Ok(scores)
    }

    fn compare(&self, recording: &Mono, reference: &Mono, scores: &mut Scores) -> Result<()> {
        if reference.samples().iter().all(|&sample| sample == 0.0) {
            return Err(Error::Input("the reference holds no sound".into()));
        }
        let rate = recording.rate().min(reference.rate());
        if recording.rate() != reference.rate() {
            let (own, other) = (recording.rate(), reference.rate());
            scores.notes.push(format!("the rate is {own} Hz and the reference's {other} Hz; compared at {rate} Hz"));
        }
        let (own, clean) = (recording.at(rate)?, reference.at(rate)?);
        let lag = self.align.then(|| delay(&own, &clean, rate)).flatten();
        scores.delay = lag.map(|lag| lag as f64 / f64::from(rate));
        let (own, clean) = overlap(&own, &clean, lag.unwrap_or(0));
        match scores.delay {
            None if self.align => {
                scores.notes.push("no sound in common with the reference was found to align by".into())
            }
            Some(delay) if delay != 0.0 => {
                let side = if delay > 0.0 { "behind" } else { "ahead of" };
                scores.notes.push(format!("aligned: it is {:.2} ms {side} the reference", 1000.0 * delay.abs()));
            }
            _ => {}
        }
        let common = own.len() as f64 / f64::from(rate);
        if recording.seconds().max(reference.seconds()) - common > SLIGHT {
            let (own, other) = (recording.seconds(), reference.seconds());
            scores
                .notes
                .push(format!("it lasts {own:.2} s and the reference {other:.2} s; {common:.2} s were compared"));
        }

        let wants = |any: &[Measure]| any.iter().any(|measure| self.measures.contains(measure));
        if wants(&[Measure::Stoi, Measure::Estoi]) {
            let both = stoi::stoi(own, clean, rate);
            scores.set(Measure::Stoi, both.map(|both| both.plain));
            scores.set(Measure::Estoi, both.map(|both| both.extended));
        }
        if wants(&[Measure::SiSdr]) {
            scores.set(Measure::SiSdr, si_sdr(own, clean));
        }
        if wants(&[Measure::Cd, Measure::Llr, Measure::Fwsegsnr]) {
            let slower = rate.min(REVERB_RATE);
            let (own, clean) = (at_rate(own, rate, slower)?, at_rate(clean, rate, slower)?);
            let found = distortion::distortion(&own, &clean, slower)?;
            scores.set(Measure::Cd, found.cepstral_distance);
            scores.set(Measure::Llr, found.log_likelihood_ratio);
            scores.set(Measure::Fwsegsnr, found.weighted_snr);
        }
        Ok(())
    }
}

/// After Le Roux et al. (2019), with no mean removed.
fn si_sdr(samples: &[f32], reference: &[f32]) -> Option<f64> {
    let (total, reference_energy) = (dot(samples, samples), dot(reference, reference));
    let fitted = dot(samples, reference).powi(2) / reference_energy;
    let ratio = 10.0 * (fitted / (total - fitted).max(0.0)).log10();
    (total > 0.0 && reference_energy > 0.0).then(|| ratio.clamp(-LARGEST_SI_SDR, LARGEST_SI_SDR))
}
