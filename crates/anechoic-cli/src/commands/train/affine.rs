//! `anechoic train affine`

use std::path::{Path, PathBuf};

use anechoic::features::Named;
use anechoic::features::affine::{Form, Trained, Training};
use anechoic_files::{Error, Recording, write_atomically};
use anyhow::Context;
use serde_json::json;

use crate::commands::features::each::load;
use crate::commands::features::options::{FeatureOptions, choice};
use crate::{failure, terminal};

#[derive(clap::Args)]
pub struct Affine {
    /// Speech of many speakers as the models know it: a recording or a folder
    #[arg(long, value_name = "IN")]
    clean: PathBuf,
    /// The same speech, under the same names, from the other environment
    #[arg(long, value_name = "IN")]
    degraded: PathBuf,
    /// The two hold different speech
    #[arg(long)]
    unpaired: bool,
    /// What the matrix may be [default: full; z-score if unpaired]
    #[arg(long, value_parser = choice::<Form>())]
    form: Option<Form>,
    /// The file for the map, which takes degraded features to clean ones
    #[arg(short, long, value_name = "MAP")]
    output: PathBuf,
    /// Replace a file that exists
    #[arg(long)]
    force: bool,
    /// Print a JSON object on standard output
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: Box<FeatureOptions>,
}

impl Affine {
    pub fn run(self) -> anyhow::Result<()> {
        if self.json && self.output == Path::new("-") {
            return Err(failure::usage("--json and the map cannot both go to standard output"));
        }
        let mut training = Training::new(&self.options.settings())?;
        let list = |input| Recording::list(std::slice::from_ref(input));
        let (clean, degraded) = (list(&self.clean)?, list(&self.degraded)?);
        if self.unpaired {
            for Recording { path, .. } in &clean {
                training.add_clean(&load(path)?).map_err(|cause| Error::new(path, cause))?;
            }
            for Recording { path, .. } in &degraded {
                training.add_degraded(&load(path)?).map_err(|cause| Error::new(path, cause))?;
            }
        } else {
            for (clean, degraded) in Recording::pairs(&clean, &degraded)? {
                let both = || format!("{} and {}", clean.display(), degraded.display());
                training.add_pair(&load(clean)?, &load(degraded)?).with_context(both)?;
            }
        }
        let trained = training.fit(self.form)?;
        write_atomically(&self.output, self.force, |out| out.write_all(&trained.map.to_bytes()))?;
        Ok(self.report(&trained)?)
    }

    fn report(&self, Trained { map, form, frames, distances }: &Trained) -> std::io::Result<()> {
        let (singular_values, kind) = (map.transform().singular_values(), map.settings().kind().name());
        let mut line = format!("wrote {}: a {} map of {kind} from {frames} frames", self.output.display(), form.name());
        if let Some(wanted) = self.form.filter(|wanted| wanted != form) {
            line += &format!("; the {} form lost over half of the variance", wanted.name());
        }
        if let Some([before, after]) = distances {
            line += &format!("; the distance between partners falls from {before:.3} to {after:.3}");
        }
        terminal::say(&line);
        let listed: Vec<_> = singular_values.iter().map(|value| format!("{value:.3}")).collect();
        terminal::say(&format!("singular values: {}", listed.join(" ")));
        if !self.json {
            return Ok(());
        }
        terminal::print_json(&json!({
            "file": self.output.to_string_lossy(), "kind": kind, "form": form.name(), "frames": frames,
            "singular_values": singular_values,
            "distance_before": distances.map(|[before, _]| before), "distance_after": distances.map(|[_, after]| after),
        }))
    }
}
