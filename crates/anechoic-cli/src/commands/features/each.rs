//! Working through many recordings in parallel, with the results in order.

use std::path::Path;

use anechoic::Audio;
use anechoic_files::{Error, Origin, Recording, Result};
use rayon::prelude::*;

use crate::terminal;

/// Reads a recording, and says so if it is cut short.
pub fn load(path: &Path) -> Result<Audio> {
    anechoic_files::open(path)?.load(&terminal::say)
}

/// Yields each recording with what `work` makes of its audio. Only a few are in memory at a time.
pub fn each<T: Send>(
    recordings: &[Recording],
    work: impl Fn(&Audio) -> anechoic::Result<T> + Sync,
) -> impl Iterator<Item = (&Recording, Result<T>)> {
    recordings.chunks(4 * rayon::current_num_threads()).flat_map(move |batch| {
        let result = |path: &Path| work(&load(path)?).map_err(|cause| Error::new(path, cause));
        batch.par_iter().map(|recording| (recording, result(&recording.path))).collect::<Vec<_>>()
    })
}

/// Reports an input that failed, in a command that goes on.
pub fn report_failure(recording: &Recording, error: &Error, json: bool) {
    terminal::say(&format!("error: {error}"));
    if json {
        let record = serde_json::json!({"file": recording.path.to_string_lossy(), "error": error.to_string()});
        let _ = terminal::print_json(&record);
    }
}
