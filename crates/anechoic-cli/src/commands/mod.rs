//! One file a command.

mod restore;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Take the room and the noise out of recordings
    Restore(restore::Restore),
}

impl Command {
    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Restore(command) => command.run(),
        }
    }
}
