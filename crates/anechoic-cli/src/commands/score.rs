//! `anechoic score`

#[derive(clap::Args)]
pub struct Score {}

impl Score {
    pub fn run(self) -> anyhow::Result<()> {
        anyhow::bail!("not built yet")
    }
}
