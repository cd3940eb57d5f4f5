//! Folders of speakers, and the records of questions about a voice.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::Path;

use anechoic::speaker::{Database, Speech, Verdict};
use serde_json::{Value, json};

use crate::Recording;
use crate::error::{Blame, Error, Result, bad};
use crate::origin::Say;

/// The name of each sub-folder of `folder`, and the recordings in it.
pub fn speakers_in(folder: &Path, say: Say) -> Result<BTreeMap<String, Vec<Recording>>> {
    let layout = "a folder with one sub-folder a speaker is needed";
    if folder.is_file() {
        return Err(Error::usage(format!("{}: {layout}", folder.display())));
    }
    let entries = std::fs::read_dir(folder).blame(folder)?;
    let mut speakers = BTreeMap::<String, Vec<Recording>>::new();
    for recording in Recording::list(&[folder.into()])? {
        let Some(name) = recording.name.iter().next().filter(|_| recording.name.iter().count() > 1) else {
            return Err(bad(format!("{} belongs to no speaker: {layout}", recording.path.display())).into());
        };
        let name = name.to_str().ok_or_else(|| bad(format!("{name:?} is no UTF-8 name")))?;
        speakers.entry(name.into()).or_default().push(recording);
    }
    for entry in entries.flatten().filter(|entry| entry.path().is_dir()) {
        let name = entry.file_name().to_string_lossy().into_owned();
        if !name.starts_with('.') && !speakers.contains_key(&name) {
            say(&format!("{}: no recordings were found, so it is left out", entry.path().display()));
        }
    }
    Ok(speakers)
}

/// Says so if the recording called `name` adds nothing to a model.
pub fn report_no_speech(name: &Path, speech: &Speech, say: Say) {
    if speech.seconds() == 0.0 {
        say(&format!("{}: no speech was found, so it is left out", name.display()));
    }
}

/// A JSON object that ranks the `top` speakers, and names the best unless its score is at or below the `threshold`.
pub fn identification(
    database: &Database,
    speech: &Speech,
    threshold: Option<f64>,
    top: NonZeroUsize,
) -> anechoic::Result<Value> {
    let answer = database.identify(speech)?.map(|ranking| {
        let named = threshold.is_none_or(|threshold| ranking[0].score > threshold).then_some(ranking[0].speaker);
        let best = ranking.iter().take(top.get()).map(|found| json!({"speaker": found.speaker, "score": found.score}));
        json!({"speaker": named, "score": ranking[0].score, "ranking": best.collect::<Vec<_>>()})
    });
    Ok(record(speech, answer, json!({"speaker": null, "score": null, "ranking": []})))
}

/// A JSON object of what [`Database::verify`] finds.
pub fn verification(
    database: &Database,
    name: &str,
    speech: &Speech,
    threshold: Option<f64>,
) -> anechoic::Result<Value> {
    let answer = database.verify(name, speech, threshold)?.map(|Verdict { accepted, score, threshold }| {
        json!({"speaker": name, "accepted": accepted, "score": score, "threshold": threshold})
    });
    Ok(record(speech, answer, json!({"speaker": null, "accepted": false, "score": null, "threshold": null})))
}

/// Without an `answer`, the keys are those of `blank`, and `reason` says why.
fn record(speech: &Speech, answer: Option<Value>, mut blank: Value) -> Value {
    let seconds = speech.seconds();
    let mut record = answer.unwrap_or_else(|| {
        blank["reason"] = json!(match seconds {
            0.0 => "no speech".into(),
            _ => format!("too little speech: {seconds:.2} s, where {} s are needed", Speech::LEAST_SECONDS),
        });
        blank
    });
    record["speech_seconds"] = json!(seconds);
    record
}
