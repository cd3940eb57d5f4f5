//! The actions that write a database. Each does all that it is asked or changes nothing.

use std::io;
use std::path::{Path, PathBuf};

use anechoic::features::affine::AffineMap;
use anechoic::speaker::{Backend, Database, Recipe, Speech};
use anechoic_files::{Recording, report_no_speech, speakers_in, write_atomically};
use anyhow::ensure;

use super::open;
use crate::commands::features::each::each;
use crate::commands::features::options::{FeatureOptions, choice, open_map};
use crate::terminal;

/// What every new database needs.
#[derive(clap::Args)]
struct Creation {
    /// The file for the database
    #[arg(short, long, value_name = "DB")]
    output: PathBuf,
    /// How a voice is modelled
    #[arg(long, default_value = "gmm", value_parser = choice::<Backend>())]
    backend: Backend,
    /// Replace a file that exists
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    options: FeatureOptions,
}

impl Creation {
    fn run(&self, make: impl FnOnce(Recipe) -> anyhow::Result<Database>) -> anyhow::Result<()> {
        let recipe = Recipe::new(self.backend, &self.options.settings())?;
        let (output, taken) = (self.output.display(), self.output.is_file() && !self.force);
        ensure!(!taken, "{output}: the file already exists; use `speaker add` to add to it, or --force to replace it");
        let database = make(recipe)?;
        write_atomically(&self.output, self.force, |out| out.write_all(&database.to_bytes()))?;
        announce(&self.output, &database);
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct Enrol {
    /// A folder with one sub-folder of recordings a speaker, named after the speaker
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    creation: Creation,
}

impl Enrol {
    pub fn run(self) -> anyhow::Result<()> {
        self.creation.run(|recipe| {
            let speakers = hear_folder(&recipe, &self.folder, None)?;
            Ok(Database::new(recipe, &speakers)?)
        })
    }
}

#[derive(clap::Args)]
pub struct Background {
    /// Clean recordings of many voices, or folders of them
    #[arg(required = true, value_name = "IN")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    creation: Creation,
}

impl Background {
    pub fn run(self) -> anyhow::Result<()> {
        self.creation.run(|recipe| {
            let recordings = hear(&recipe, &Recording::list(&self.inputs)?, None)?;
            Ok(Database::with_background(recipe, &recordings)?)
        })
    }
}

#[derive(clap::Args)]
pub struct Add {
    /// The database
    #[arg(value_name = "DB")]
    database: PathBuf,
    /// Folders with one sub-folder a speaker; with --name, that speaker's recordings or folders of them
    #[arg(required = true, value_name = "IN")]
    inputs: Vec<PathBuf>,
    /// The one speaker of all the inputs
    #[arg(long)]
    name: Option<String>,
    /// Pass the recordings' features through a map from `anechoic train affine`
    #[arg(long, value_name = "FILE")]
    map: Option<PathBuf>,
    /// Replace speakers who are enrolled already
    #[arg(long)]
    force: bool,
}

impl Add {
    pub fn run(self) -> anyhow::Result<()> {
        let map = open_map(self.map.as_deref())?;
        change(&self.database, |database| {
            let (recipe, mut speakers) = (database.recipe(), Vec::new());
            match self.name {
                Some(name) => speakers.push((name, hear(recipe, &Recording::list(&self.inputs)?, map.as_ref())?)),
                None => {
                    for folder in &self.inputs {
                        speakers.append(&mut hear_folder(recipe, folder, map.as_ref())?);
                    }
                }
            }
            for (name, _) in &speakers {
                ensure!(
                    database.remove(name).is_err() || self.force,
                    "{name:?} is enrolled already; use --force to replace them"
                );
            }
            Ok(database.enrol(&speakers)?)
        })
    }
}

#[derive(clap::Args)]
pub struct Remove {
    /// The database
    #[arg(value_name = "DB")]
    database: PathBuf,
    /// The speakers to forget
    #[arg(required = true, value_name = "NAME")]
    names: Vec<String>,
}

impl Remove {
    pub fn run(self) -> anyhow::Result<()> {
        change(&self.database, |database| Ok(self.names.iter().try_for_each(|name| database.remove(name))?))
    }
}

/// Replaces the database at `path` with what `edit` makes of it, unless somebody else has replaced it meanwhile.
fn change(path: &Path, edit: impl FnOnce(&mut Database) -> anyhow::Result<()>) -> anyhow::Result<()> {
    let (mut database, before) = open(path)?;
    edit(&mut database)?;
    write_atomically(path, true, |out| {
        out.write_all(&database.to_bytes())?;
        let unchanged = std::fs::read(path)? == before;
        if unchanged { Ok(()) } else { Err(io::Error::other("another command changed the database; try again")) }
    })?;
    announce(path, &database);
    Ok(())
}

fn announce(path: &Path, database: &Database) {
    let count = database.speakers().len();
    let speakers = if count == 1 { "speaker" } else { "speakers" };
    terminal::say(&format!("wrote {}: {count} {speakers}; {}", path.display(), database.recipe()));
}

fn hear(recipe: &Recipe, recordings: &[Recording], map: Option<&AffineMap>) -> anyhow::Result<Vec<Speech>> {
    let noted = |(recording, speech): (&Recording, anechoic_files::Result<Speech>)| {
        let speech = speech?;
        report_no_speech(&recording.path, &speech, &terminal::say);
        Ok(speech)
    };
    each(recordings, |audio| recipe.hear(audio, map)).map(noted).collect()
}

/// The name of each sub-folder of `folder`, and the recordings in it.
fn hear_folder(recipe: &Recipe, folder: &Path, map: Option<&AffineMap>) -> anyhow::Result<Vec<(String, Vec<Speech>)>> {
    let speakers = speakers_in(folder, &terminal::say)?;
    let all: Vec<_> = speakers.values().flatten().cloned().collect();
    let mut heard = hear(recipe, &all, map)?.into_iter();
    Ok(speakers.into_iter().map(|(name, own)| (name, heard.by_ref().take(own.len()).collect())).collect())
}
