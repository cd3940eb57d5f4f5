//! What the page shows and plays, made one track at a time so that few are in memory at once.

use anechoic::features::pitch;
use anechoic::measure::{self, Acoustics, Measure, Mono, Scoring};
use anechoic_files::Picked;
use anyhow::{Context, ensure};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::picture::{Axes, Painter};
use super::sound::Encoder;

/// Every version is played at this loudness, in LUFS, unless one of them would then clip.
const LOUDNESS: f64 = -20.0;

/// The page's data.
#[derive(Serialize)]
pub struct Content {
    title: String,
    pub seconds: f64,
    axes: Axes,
    kilobits: i32,
    columns: Vec<Column>,
    tracks: Vec<Track>,
}

/// A column of the table of scores.
#[derive(Serialize)]
struct Column {
    key: &'static str,
    title: &'static str,
    decimals: usize,
    higher_is_better: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Input,
    Restored,
    Removed,
    Reference,
}

#[derive(Serialize)]
struct Track {
    kind: Kind,
    name: String,
    notes: Vec<String>,
    scores: Map<String, Value>,
    /// The fundamental frequency at each column of the picture, in Hz; 0 where there is none.
    pitch: Vec<u16>,
    /// The spectrogram from left to right, as PNG in base64.
    tiles: Vec<String>,
    /// Ogg Opus in base64.
    sound: String,
    /// The share of its matched level that the sound has, after it was turned down so as not to clip.
    level: f32,
}

impl Content {
    /// What the user should be told about each track.
    pub fn notes(&self) -> Vec<String> {
        let noted = self.tracks.iter().filter(|track| !track.notes.is_empty());
        noted.map(|track| format!("{}: {}", track.name, track.notes.join(", "))).collect()
    }

    /// The name and the scores of the input and of each restored version.
    pub fn records(&self) -> Vec<Value> {
        let record = |track: &Track| {
            let mut record = Value::Object(track.scores.clone());
            record["name"] = json!(track.name);
            record
        };
        self.tracks.iter().filter(|track| matches!(track.kind, Kind::Input | Kind::Restored)).map(record).collect()
    }
}

/// Adds tracks to a page. All are brought to one rate, and to the input's timing and length.
pub struct Builder<'a> {
    input: std::borrow::Cow<'a, [f32]>,
    /// What brings the input, and all that was removed from it, to the loudness of the page.
    input_gain: f32,
    reference: Option<&'a Picked>,
    encoder: Encoder,
    painter: Painter,
    content: Content,
}

impl<'a> Builder<'a> {
    /// Starts with the input. There will be so many restored `versions`, and no rate above `highest_rate`.
    pub fn new(
        input: &'a Picked,
        reference: Option<&'a Picked>,
        versions: usize,
        highest_rate: u32,
    ) -> anyhow::Result<Self> {
        let seconds = input.mono.seconds();
        ensure!(seconds > 0.0, "{}: the recording has no samples", input.path.display());
        let encoder =
            Encoder::new(highest_rate, seconds * (1 + 2 * versions + usize::from(reference.is_some())) as f64);
        let samples = input.mono.at(encoder.rate)?;
        let painter = Painter::new(encoder.rate, highest_rate, samples.len())?;
        let scored = Scoring::default().applicable(reference.is_some()).into_iter().map(|measure: Measure| Column {
            key: measure.key(),
            title: measure.title(),
            decimals: measure.decimals(),
            higher_is_better: measure.higher_is_better(),
        });
        let estimated = [
            Column { key: "t60", title: "T60, s", decimals: 2, higher_is_better: false },
            Column { key: "snr_db", title: "SNR, dB", decimals: 0, higher_is_better: true },
        ];
        let content = Content {
            title: input.path.file_name().unwrap_or_default().to_string_lossy().into(),
            seconds,
            axes: painter.axes(),
            kilobits: encoder.bitrate / 1000,
            columns: scored.chain(estimated).collect(),
            tracks: Vec::new(),
        };
        let input_gain = matching_gain(&samples, encoder.rate);
        let mut builder = Self { input: samples, input_gain, reference, encoder, painter, content };
        let track = builder.track(Kind::Input, input, &builder.input, input_gain, Vec::new())?;
        builder.content.tracks.push(track);
        Ok(builder)
    }

    /// Adds a restored version, and what it lacks of the input.
    pub fn add_restored(&mut self, restored: &Picked) -> anyhow::Result<()> {
        let mut samples = self.add_aligned(Kind::Restored, restored)?;
        // Taking out the best-fitting multiple keeps a mere change of level from counting as removed.
        let share = Some((measure::dot(&self.input, &samples) / measure::dot(&samples, &samples)) as f32);
        let share = share.filter(|share| share.is_finite()).unwrap_or(0.0);
        samples.iter_mut().zip(self.input.iter()).for_each(|(sample, input)| *sample = input - share * *sample);
        let removed = self.track(Kind::Removed, restored, &samples, self.input_gain, Vec::new())?;
        self.content.tracks.push(removed);
        Ok(())
    }

    /// Ends with the reference.
    pub fn finish(mut self) -> anyhow::Result<Content> {
        self.reference.map(|reference| self.add_aligned(Kind::Reference, reference)).transpose()?;
        Ok(self.content)
    }

    /// Adds a recording of the same sound as the input, and returns its samples in step with the input's.
    fn add_aligned(&mut self, kind: Kind, recording: &Picked) -> anyhow::Result<Vec<f32>> {
        let (rate, mut notes) = (self.encoder.rate, Vec::new());
        let mut samples = recording.mono.at(rate)?.into_owned();
        match measure::delay(&samples, &self.input, rate) {
            None => notes.push("no sound in common with the input was found to align by".into()),
            Some(0) => {}
            Some(delay) => {
                let late = (delay.max(0) as usize).min(samples.len());
                samples.splice(..late, std::iter::repeat_n(0.0, (-delay).max(0) as usize));
                notes.push(format!(
                    "moved by {:.1} ms to line up with the input",
                    -1000.0 * delay as f64 / f64::from(rate)
                ));
            }
        }
        if (recording.mono.seconds() - self.content.seconds).abs() > 0.05 {
            notes.push(format!("it lasts {:.2} s, and is shown at the input's length", recording.mono.seconds()));
        }
        samples.resize(self.input.len(), 0.0);
        let track = self.track(kind, recording, &samples, matching_gain(&samples, rate), notes)?;
        self.content.tracks.push(track);
        Ok(samples)
    }

    fn track(&self, kind: Kind, of: &Picked, samples: &[f32], gain: f32, notes: Vec<String>) -> anyhow::Result<Track> {
        let name = of.path.to_string_lossy().into_owned();
        let (sound, tiles) = rayon::join(|| self.encoder.encode(samples, gain), || self.painter.paint(samples, gain));
        let ((sound, level), tiles) = (sound?, tiles?);
        let mut track = Track { kind, name, notes, scores: Map::new(), pitch: Vec::new(), tiles, sound, level };
        if kind != Kind::Removed {
            track.notes.splice(0..0, of.notes.iter().cloned());
            track.scores = self.scores(kind, &of.mono).with_context(|| track.name.clone())?;
            let pitch = pitch::track(samples, self.encoder.rate, self.painter.column());
            track.pitch = pitch.iter().map(|hertz| hertz.map_or(0, |hertz| hertz.round() as u16)).collect();
        }
        Ok(track)
    }

    fn scores(&self, kind: Kind, mono: &Mono) -> anyhow::Result<Map<String, Value>> {
        let reference = self.reference.filter(|_| kind != Kind::Reference).map(|reference| &reference.mono);
        let (scoring, acoustics) = (Scoring::default(), Acoustics::of(mono));
        let scores = scoring.score(mono, reference)?;
        let scored =
            scoring.applicable(reference.is_some()).into_iter().map(|measure| (measure.key(), scores.get(measure)));
        let all = scored.chain([("t60", acoustics.t60), ("snr_db", acoustics.snr_db)]);
        Ok(all.map(|(key, value)| (key.into(), json!(value))).collect())
    }
}

/// The gain that brings `samples` to the page's loudness; 1 for silence.
fn matching_gain(samples: &[f32], rate: u32) -> f32 {
    measure::loudness(samples, rate).map_or(1.0, |loudness| anechoic::signal::amplitude(LOUDNESS - loudness) as f32)
}
