//! The actions that read a database.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anechoic::speaker::{Database, Speech};
use anechoic_files::{Recording, identification, verification};
use anyhow::ensure;
use serde_json::{Value, json};

use super::open;
use crate::commands::features::each::{each, report_failure};
use crate::commands::features::options::open_map;
use crate::{failure, terminal};

/// The recordings that a question is about.
#[derive(clap::Args)]
struct Questions {
    /// Recordings, folders of them, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,
    /// Pass the recordings' features through a map from `anechoic train affine`
    #[arg(long, value_name = "FILE")]
    map: Option<PathBuf>,
    /// Print one JSON object a file
    #[arg(long)]
    json: bool,
}

impl Questions {
    /// Prints the record that `ask` makes of each recording, as JSON or as `describe` words it.
    fn answer(
        &self,
        database: &Database,
        ask: impl Fn(&Speech) -> anechoic::Result<Value> + Sync,
        describe: impl Fn(&Value) -> String,
    ) -> anyhow::Result<()> {
        let map = open_map(self.map.as_deref())?;
        map.as_ref().map_or(Ok(()), |map| database.recipe().check_map(map))?;
        let (recordings, mut failed) = (Recording::list(&self.inputs)?, 0);
        for (recording, answer) in each(&recordings, |audio| ask(&database.recipe().hear(audio, map.as_ref())?)) {
            match answer {
                Ok(mut record) => {
                    let words = record["reason"].as_str().map_or_else(|| describe(&record), String::from);
                    let file = recording.path.to_string_lossy();
                    record["file"] = json!(file);
                    print(&format!("{file}: {words}"), &record, self.json)?;
                }
                Err(error) => {
                    report_failure(recording, &error, self.json);
                    failed += 1;
                }
            }
        }
        failure::unless_failed(failed, recordings.len())
    }
}

/// A field of a record, for people.
fn shown(field: &Value) -> String {
    field.as_f64().map_or_else(|| field.as_str().unwrap_or_default().into(), |number| format!("{number:.2}"))
}

fn print(line: &str, record: &Value, json: bool) -> io::Result<()> {
    if json { terminal::print_json(record) } else { writeln!(io::stdout(), "{}", terminal::printable(line)) }
}

fn score(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|score: &f64| score.is_finite()).ok_or("expected a number")
}

#[derive(clap::Args)]
pub struct Identify {
    /// The database
    #[arg(value_name = "DB")]
    database: PathBuf,
    #[command(flatten)]
    questions: Questions,
    /// Name nobody unless the best score is above this [default: the best speaker is always named]
    #[arg(long, value_name = "SCORE", value_parser = score, allow_negative_numbers = true)]
    threshold: Option<f64>,
    /// Show this many speakers, best first
    #[arg(long, value_name = "N", default_value = "1")]
    top: NonZeroUsize,
}

impl Identify {
    pub fn run(self) -> anyhow::Result<()> {
        let (database, _) = open(&self.database)?;
        ensure!(!database.speakers().is_empty(), "{}: no speaker is enrolled", self.database.display());
        let describe = |record: &Value| {
            let ranking = record["ranking"].as_array().into_iter().flatten();
            let listed: Vec<_> =
                ranking.map(|found| format!("{} ({})", shown(&found["speaker"]), shown(&found["score"]))).collect();
            let preface = if record["speaker"].is_null() { "nobody enrolled; nearest: " } else { "" };
            format!("{preface}{}", listed.join(", "))
        };
        self.questions.answer(&database, |speech| identification(&database, speech, self.threshold, self.top), describe)
    }
}

#[derive(clap::Args)]
pub struct Verify {
    /// The database
    #[arg(value_name = "DB")]
    database: PathBuf,
    /// The speaker whom the recordings are claimed to be of
    name: String,
    #[command(flatten)]
    questions: Questions,
    /// Accept above this score; a higher one lets fewer strangers pass
    #[arg(long, value_name = "SCORE", value_parser = score, allow_negative_numbers = true)]
    threshold: Option<f64>,
}

impl Verify {
    pub fn run(self) -> anyhow::Result<()> {
        let (database, _) = open(&self.database)?;
        database.speaker(&self.name)?;
        let describe = |record: &Value| {
            let verdict = if record["accepted"] == true { "accepted" } else { "rejected" };
            let (score, threshold) = (shown(&record["score"]), shown(&record["threshold"]));
            format!("{verdict} as {}: score {score}, threshold {threshold}", self.name)
        };
        self.questions.answer(&database, |speech| verification(&database, &self.name, speech, self.threshold), describe)
    }
}

#[derive(clap::Args)]
pub struct List {
    /// The database
    #[arg(value_name = "DB")]
    database: PathBuf,
    /// Print one JSON object a speaker
    #[arg(long)]
    json: bool,
}

impl List {
    pub fn run(self) -> anyhow::Result<()> {
        let (database, _) = open(&self.database)?;
        terminal::say(&format!("{}: {}", self.database.display(), database.recipe()));
        for (name, speaker) in database.speakers() {
            let record =
                json!({"file": self.database.to_string_lossy(), "speaker": name, "speech_seconds": speaker.seconds});
            print(&format!("{name}: {} of speech", terminal::duration(speaker.seconds)), &record, self.json)?;
        }
        Ok(())
    }
}
