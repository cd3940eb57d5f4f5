//! `anechoic speaker`

mod ask;
mod keep;

use std::path::Path;

use anechoic::speaker::Database;

#[derive(clap::Args)]
#[command(after_help = "This is no means of authentication: a recording or an imitation of a voice passes.")]
pub struct Speaker {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a database from a folder with one sub-folder a speaker
    ///
    /// The models adapt to each recording's channel and noise, unless an option under "Features" fixes the features.
    #[command(alias = "enroll")]
    Enrol(keep::Enrol),
    /// Say which enrolled speaker each recording sounds most like
    Identify(ask::Identify),
    /// Say whether recordings are of one enrolled speaker
    Verify(ask::Verify),
    /// Add speakers to a database
    Add(keep::Add),
    /// Remove speakers from a database
    Remove(keep::Remove),
    /// List the speakers of a database
    List(ask::List),
    /// Make a database of no speakers, with a background learnt from your own recordings of many voices
    Background(keep::Background),
}

impl Speaker {
    pub fn run(self) -> anyhow::Result<()> {
        match self.action {
            Action::Enrol(action) => action.run(),
            Action::Identify(action) => action.run(),
            Action::Verify(action) => action.run(),
            Action::Add(action) => action.run(),
            Action::Remove(action) => action.run(),
            Action::List(action) => action.run(),
            Action::Background(action) => action.run(),
        }
    }
}

/// A database, and the bytes that it was read from.
fn open(path: &Path) -> anechoic_files::Result<(Database, Vec<u8>)> {
    anechoic_files::open_model(path, |bytes| Ok((Database::from_bytes(bytes)?, bytes.to_vec())))
}
