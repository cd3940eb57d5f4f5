//! Finding and reading the recordings that are measured.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::num::NonZeroU8;
use std::path::{Path, PathBuf};

use anechoic::measure::Pick;
use anechoic_files::Recording;
use anyhow::bail;
use rayon::prelude::*;

use crate::{failure, terminal};

/// No more files than this are in memory at once. Further threads help inside them.
const MOST_AT_ONCE: usize = 4;

/// The channel that the user named, from 1, or else the main one.
pub fn pick(channel: Option<NonZeroU8>) -> Pick {
    channel.map_or(Pick::Main, |channel| Pick::Channel(usize::from(channel.get()) - 1))
}

/// Standard input can be read only once.
pub fn check_one_pipe<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> anyhow::Result<()> {
    match paths.filter(|path| path.as_os_str() == "-").count() {
        0 | 1 => Ok(()),
        _ => Err(failure::usage("standard input can stand for only one recording")),
    }
}

/// The files that were named, and the recordings in the folders that were.
pub fn expand(inputs: &[PathBuf]) -> anyhow::Result<Vec<PathBuf>> {
    Ok(Recording::list(inputs)?.into_iter().map(|recording| recording.path).collect())
}

/// Measures `files` side by side, prints the results in order, and returns how many failed.
pub fn each<T: Send>(
    files: &[PathBuf],
    json: bool,
    measure: impl Fn(&PathBuf) -> anyhow::Result<T> + Sync,
    mut print: impl FnMut(&Path, T) -> io::Result<()>,
) -> io::Result<usize> {
    let mut failed = 0;
    for files in files.chunks(rayon::current_num_threads().min(MOST_AT_ONCE)) {
        for (file, result) in files.iter().zip(files.par_iter().map(&measure).collect::<Vec<_>>()) {
            match result {
                Ok(result) => print(file, result)?,
                Err(error) => {
                    failed += 1;
                    terminal::say(&format!("error: {error:#}"));
                    if json {
                        let record = serde_json::json!({"file": file.to_string_lossy(), "error": format!("{error:#}")});
                        terminal::print_json(&record)?;
                    }
                }
            }
        }
    }
    Ok(failed)
}

/// Clean recordings, by name.
pub struct ReferenceFolder {
    folder: PathBuf,
    by_stem: HashMap<OsString, Vec<PathBuf>>,
}

impl ReferenceFolder {
    pub fn new(folder: &Path) -> anyhow::Result<Self> {
        let mut by_stem = HashMap::<_, Vec<_>>::new();
        for file in expand(&[folder.into()])? {
            by_stem.entry(file.file_stem().unwrap_or_default().into()).or_default().push(file);
        }
        Ok(Self { folder: folder.into(), by_stem })
    }

    /// The reference with the name of `file`, apart from its extension and any `.restored`. Among several, it is the one
    /// that shares the most folders with `file`, and then its extension.
    pub fn partner_of(&self, file: &Path) -> anyhow::Result<&Path> {
        let stem = Path::new(file.file_stem().unwrap_or_default());
        let unmarked = stem.file_stem().filter(|_| stem.extension().is_some_and(|mark| mark == "restored"));
        let namesakes = unmarked.into_iter().chain([stem.as_os_str()]).find_map(|stem| self.by_stem.get(stem));
        let Some(namesakes) = namesakes else {
            bail!("{}: there is no reference of this name in {}", file.display(), self.folder.display());
        };
        let likeness = |other: &Path| {
            let other = other.strip_prefix(&self.folder).unwrap_or(other);
            let shared =
                file.iter().rev().zip(other.iter().rev()).skip(1).take_while(|(own, other)| own == other).count();
            (shared + 1 == other.iter().count(), shared, file.extension() == other.extension())
        };
        let best = namesakes.iter().map(|other| likeness(other)).max();
        match namesakes.iter().filter(|other| Some(likeness(other)) == best).collect::<Vec<_>>()[..] {
            [only] => Ok(only),
            ref several => {
                let names: Vec<_> = several.iter().map(|other| other.display().to_string()).collect();
                bail!("{}: its reference could be {}", file.display(), names.join(" or "))
            }
        }
    }
}
