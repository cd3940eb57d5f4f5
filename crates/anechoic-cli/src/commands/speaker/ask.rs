//! The actions that read a database.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anechoic::speaker::{Database, Match, Speech, Verdict};
use anechoic_files::Recording;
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
    /// Prints what `ask` says of each recording, in words or in JSON. Without an answer, `blank` has the JSON keys.
    fn answer(
        &self,
        database: &Database,
        blank: &Value,
        ask: impl Fn(&Speech) -> anechoic::Result<Option<(String, Value)>> + Sync,
    ) -> anyhow::Result<()> {
        let map = open_map(self.map.as_deref())?;
        map.as_ref().map_or(Ok(()), |map| database.recipe().check_map(map))?;
        let (recordings, mut failed) = (Recording::list(&self.inputs)?, 0);
        let answers = each(&recordings, |audio| {
            let speech = database.recipe().hear(audio, map.as_ref())?;
            Ok((speech.seconds(), ask(&speech)?))
        });
        for (recording, answer) in answers {
            match answer {
                Ok((seconds, answer)) => {
                    let (words, mut record) = answer.unwrap_or_else(|| no_answer(seconds, blank.clone()));
                    let file = recording.path.to_string_lossy();
                    (record["file"], record["speech_seconds"]) = (json!(file), json!(seconds));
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

fn no_answer(seconds: f64, mut record: Value) -> (String, Value) {
    let words = match seconds {
        0.0 => "no speech".into(),
        _ => format!("too little speech: {seconds:.2} s, where {} s are needed", Speech::LEAST_SECONDS),
    };
    record["reason"] = json!(words);
    (words, record)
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
        let blank = json!({"speaker": null, "score": null, "ranking": []});
        self.questions.answer(&database, &blank, |speech| {
            Ok(database.identify(speech)?.map(|ranking| self.describe(&ranking[..self.top.get().min(ranking.len())])))
        })
    }

    fn describe(&self, ranking: &[Match]) -> (String, Value) {
        let named = self.threshold.is_none_or(|threshold| ranking[0].score > threshold).then_some(ranking[0].speaker);
        let listed: Vec<_> = ranking.iter().map(|found| format!("{} ({:.2})", found.speaker, found.score)).collect();
        let preface = if named.is_some() { "" } else { "nobody enrolled; nearest: " };
        let all: Vec<_> = ranking.iter().map(|found| json!({"speaker": found.speaker, "score": found.score})).collect();
        (
            format!("{preface}{}", listed.join(", ")),
            json!({"speaker": named, "score": ranking[0].score, "ranking": all}),
        )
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
        let describe = |Verdict { accepted, score, threshold }| {
            let (verdict, name) = (if accepted { "accepted" } else { "rejected" }, &self.name);
            let record = json!({"speaker": name, "accepted": accepted, "score": score, "threshold": threshold});
            (format!("{verdict} as {name}: score {score:.2}, threshold {threshold:.2}"), record)
        };
        let blank = json!({"speaker": null, "accepted": false, "score": null, "threshold": null});
        self.questions
            .answer(&database, &blank, |speech| Ok(database.verify(&self.name, speech, self.threshold)?.map(describe)))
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
