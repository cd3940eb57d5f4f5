//! `anechoic features`

#[derive(clap::Args)]
pub struct Features {}

impl Features {
    pub fn run(self) -> anyhow::Result<()> {
        anyhow::bail!("not built yet")
    }
}
