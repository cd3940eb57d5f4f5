//! `anechoic train bases`

#[derive(clap::Args)]
pub struct Bases {}

impl Bases {
    pub fn run(self) -> anyhow::Result<()> {
        anyhow::bail!("not built yet")
    }
}
