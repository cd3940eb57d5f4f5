//! `anechoic train affine`

#[derive(clap::Args)]
pub struct Affine {}

impl Affine {
    pub fn run(self) -> anyhow::Result<()> {
        anyhow::bail!("not built yet")
    }
}
