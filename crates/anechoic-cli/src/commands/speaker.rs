//! `anechoic speaker`

#[derive(clap::Args)]
pub struct Speaker {}

impl Speaker {
    pub fn run(self) -> anyhow::Result<()> {
        anyhow::bail!("not built yet")
    }
}
