//! `anechoic analyze`

#[derive(clap::Args)]
pub struct Analyze {}

impl Analyze {
    pub fn run(self) -> anyhow::Result<()> {
        anyhow::bail!("not built yet")
    }
}
