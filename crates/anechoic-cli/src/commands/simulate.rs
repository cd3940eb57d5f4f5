//! `anechoic simulate`

#[derive(clap::Args)]
pub struct Simulate {}

impl Simulate {
    pub fn run(self) -> anyhow::Result<()> {
        anyhow::bail!("not built yet")
    }
}
