//! `anechoic train`: one file for each kind of model.

mod affine;
mod bases;
mod hmm;

#[derive(clap::Subcommand)]
pub enum Train {
    /// A hidden Markov model of speech or of a noise, for `restore --method hmm`
    Hmm(hmm::Hmm),
    /// Spectral bases of clean speech, for the NMF methods
    Bases(bases::Bases),
    /// A map that takes features from one channel to another
    Affine(affine::Affine),
}

impl Train {
    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Hmm(command) => command.run(),
            Self::Bases(command) => command.run(),
            Self::Affine(command) => command.run(),
        }
    }
}
