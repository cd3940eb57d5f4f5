//! Analysing and scoring recordings, and the records that tell of it.

use std::path::{Path, PathBuf};

use anechoic::measure::{Analysis, Measure, Mono, Pick, Scores, Scoring};
use anechoic::restore::Role;
use serde_json::{Map, Value, json};

use crate::error::{Blame, Result};
use crate::origin::Origin;

/// What is wrong with a recording.
#[derive(Clone, Debug)]
pub struct Analysed {
    /// In numbers.
    pub analysis: Analysis,
    /// In words, by topic.
    pub findings: Vec<(&'static str, String)>,
}

impl Analysed {
    /// As [`Analysis::of`].
    pub fn of(input: &mut impl Origin, channel: Option<usize>) -> Result<Self> {
        let analysis = Analysis::of(input, channel).blame(input.name())?;
        let mut findings = analysis.findings();
        findings.extend(input.damage().map(|damage| ("file", damage.into())));
        Ok(Self { analysis, findings })
    }

    /// A JSON object, in which channels are counted from 1.
    pub fn record(&self) -> Value {
        let Self { analysis, findings } = self;
        let roles = || (1..).zip(&analysis.roles);
        let dead = roles().filter(|(_, role)| **role == Role::Dead).map(|(channel, _)| channel);
        let copy = |(channel, role): (usize, &Role)| match *role {
            Role::Copy { of, gain } => Some(json!({"channel": channel, "of": of + 1, "inverted": gain < 0.0})),
            _ => None,
        };
        let findings = findings.iter().map(|(topic, finding)| (topic.to_string(), json!(finding)));
        json!({
            "duration": analysis.seconds,
            "rate": analysis.format.rate,
            "channels": analysis.format.channels,
            "channel": analysis.channel + 1,
            "t60": analysis.acoustics.t60,
            "snr_db": analysis.acoustics.snr_db,
            "speech_share": analysis.acoustics.speech_share,
            "bandwidth_hz": analysis.acoustics.bandwidth,
            "loudness_lufs": analysis.loudness,
            "peak_dbfs": analysis.peak_db,
            "clipped_share": analysis.clipped_share,
            "dead_channels": dead.collect::<Vec<usize>>(),
            "duplicate_channels": roles().filter_map(copy).collect::<Vec<_>>(),
            "findings": findings.collect::<Map<_, _>>(),
        })
    }
}

/// The one channel of a recording that is measured.
#[derive(Clone, Debug)]
pub struct Picked {
    /// The recording's name.
    pub path: PathBuf,
    /// The channel.
    pub mono: Mono,
    /// What the user should be told about the reading.
    pub notes: Vec<String>,
}

impl Picked {
    /// Reads from a file the channel that `pick` chooses, given their number.
    pub fn read(path: &Path, pick: impl FnOnce(usize) -> Pick) -> Result<Self> {
        let input = crate::open(path)?;
        let pick = pick(input.info.format.channels);
        Self::of(input, pick)
    }

    /// Reads an `input` that is open already.
    pub fn of(mut input: impl Origin, pick: Pick) -> Result<Self> {
        let mono = Mono::read(&mut input, pick).blame(input.name())?;
        let notes = input.damage().map(String::from).into_iter().chain(mono.notes()).collect();
        Ok(Self { path: input.name().into(), mono, notes })
    }
}

/// What a recording scored.
#[derive(Clone, Debug)]
pub struct Scored {
    /// The name of the reference.
    pub reference: Option<PathBuf>,
    /// The scores. Their notes cover the reading too.
    pub scores: Scores,
    measures: Vec<Measure>,
}

impl Scored {
    /// Scores the channel of `input` that was taken from the `reference` if they have equally many, or else `pick`.
    ///
    /// Without a reference, memory does not grow with length.
    pub fn of(scoring: &Scoring, mut input: impl Origin, reference: Option<&Picked>, pick: Pick) -> Result<Self> {
        let measures = scoring.applicable(reference.is_some());
        let Some(Picked { path, mono: clean, notes }) = reference else {
            let mut scores = scoring.score_alone(&mut input, pick).blame(input.name())?;
            scores.notes.splice(0..0, input.damage().map(String::from));
            return Ok(Self { reference: None, scores, measures });
        };
        let pick = if clean.channels() == input.format().channels { Pick::Channel(clean.picked()[0]) } else { pick };
        let recording = Picked::of(input, pick)?;
        let mut scores = scoring.score(&recording.mono, Some(clean)).blame(&recording.path)?;
        let of_reference = notes.iter().filter(|note| !recording.notes.contains(note));
        let of_reference: Vec<_> = of_reference.map(|note| format!("in the reference, {note}")).collect();
        scores.notes.splice(0..0, recording.notes.into_iter().chain(of_reference));
        Ok(Self { reference: Some(path.clone()), scores, measures })
    }

    /// A JSON object of the scores, the notes and the delay.
    pub fn record(&self) -> Value {
        let mut record = json!({"notes": self.scores.notes});
        self.measures.iter().for_each(|&measure| record[measure.key()] = json!(self.scores.get(measure)));
        if self.reference.is_some() {
            record["delay"] = json!(self.scores.delay);
        }
        record
    }
}
