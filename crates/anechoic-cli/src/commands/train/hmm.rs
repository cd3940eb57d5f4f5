//! `anechoic train hmm`

#[derive(clap::Args)]
pub struct Hmm {}

impl Hmm {
    pub fn run(self) -> anyhow::Result<()> {
        anyhow::bail!("not built yet")
    }
}
