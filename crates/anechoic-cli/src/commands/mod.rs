//! One file a command.

mod analyze;
mod features;
mod report;
mod restore;
mod score;
mod simulate;
mod speaker;
mod stream;
mod train;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Take the room and the noise out of recordings
    Restore(restore::Restore),
    /// Restore raw samples as they arrive, from standard input to standard output
    Stream(stream::Stream),
    /// Say what is wrong with recordings
    Analyze(analyze::Analyze),
    /// Measure recordings, against a clean reference or without one
    Score(score::Score),
    /// Make a web page to see and hear what restoring did
    Report(report::Report),
    /// Put clean speech in a room, in noise or on a telephone line
    Simulate(simulate::Simulate),
    /// Compute cepstra and other features
    Features(features::Features),
    /// Enrol, identify and verify speakers
    Speaker(speaker::Speaker),
    /// Learn a model from recordings
    #[command(subcommand)]
    Train(train::Train),
}

impl Command {
    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Restore(command) => command.run(),
            Self::Stream(command) => command.run(),
            Self::Analyze(command) => command.run(),
            Self::Score(command) => command.run(),
            Self::Report(command) => command.run(),
            Self::Simulate(command) => command.run(),
            Self::Features(command) => command.run(),
            Self::Speaker(command) => command.run(),
            Self::Train(command) => command.run(),
        }
    }
}
