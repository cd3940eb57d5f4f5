//! `anechoic report`

#[derive(clap::Args)]
pub struct Report {}

impl Report {
    pub fn run(self) -> anyhow::Result<()> {
        anyhow::bail!("not built yet")
    }
}
