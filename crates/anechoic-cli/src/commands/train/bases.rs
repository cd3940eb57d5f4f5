//! `anechoic train bases`

use std::io;
use std::path::{Path, PathBuf};

use anechoic::dereverb::nmf::{Analysis, Factors, Learner, Shape, Training};
use anechoic::signal::Grid;
use anechoic_files::{Origin, write_atomically};
use anyhow::Context;
use serde_json::json;

use crate::commands::score::inputs::expand;
use crate::{failure, terminal};

#[derive(clap::Args)]
pub struct Bases {
    /// Folders of clean speech, or single recordings
    #[arg(required = true, value_name = "DIR")]
    inputs: Vec<PathBuf>,
    /// The file to write, for `restore --bases`
    #[arg(short, long, value_name = "FILE", default_value = "speech.bases")]
    output: PathBuf,
    /// Number of bases
    #[arg(long, value_name = "N", default_value_t = Training::default().shape.rank)]
    rank: usize,
    /// Frames in a basis; more than 1 makes convolutive bases, for nmfd-conv
    #[arg(long, value_name = "N", default_value_t = 1, conflicts_with = "stack")]
    base_length: usize,
    /// Frames that are stacked; more than 1 makes bases for nmfd-stacked
    #[arg(long, value_name = "N", default_value_t = 1)]
    stack: usize,
    /// Rounds of updates
    #[arg(long, value_name = "N", default_value_t = Training::default().iterations)]
    iterations: usize,
    /// The most audio to use, taken evenly from the recordings
    #[arg(long, value_name = "N", default_value_t = Training::default().minutes)]
    minutes: f64,
    /// Length of an STFT frame, in ms
    #[arg(long, value_name = "N", default_value_t = Training::default().analysis.window)]
    window: f64,
    /// STFT frames that cover each sample
    #[arg(long, value_name = "N", default_value_t = Training::default().analysis.overlap)]
    overlap: usize,
    /// Model magnitudes (1), powers (2) or between
    #[arg(long, value_name = "N", default_value_t = Training::default().analysis.power)]
    power: f64,
    /// The speech comes from one reverberant room: also fit a room filter of this length, in ms
    #[arg(long, value_name = "N")]
    filter_length: Option<f64>,
    /// Also write the bases, activations, filter and costs as JSON
    #[arg(long, value_name = "FILE")]
    factors: Option<PathBuf>,
    /// Replace files that exist
    #[arg(long)]
    force: bool,
    /// Print a JSON object on standard output
    #[arg(long)]
    json: bool,
}

impl Bases {
    pub fn run(self) -> anyhow::Result<()> {
        self.check_outputs()?;
        let files = expand(&self.inputs)?;
        let training = Training {
            analysis: Analysis { window: self.window, overlap: self.overlap, power: self.power },
            shape: Shape { rank: self.rank, length: self.base_length, stack: self.stack },
            iterations: self.iterations,
            filter: self.filter_length,
            minutes: self.minutes,
            history: self.factors.is_some(),
        };
        let mut learner = Learner::new(training, files.len())?;
        let (wanted, mut failed) = (learner.wanted(), 0);
        for &index in &wanted {
            if let Err(error) = add(&mut learner, &files[index]) {
                terminal::say(&format!("error: {error:#}"));
                failed += 1;
            }
        }
        let (seconds, used) = (learner.seconds(), wanted.len() - failed);
        let (learned, factors) = learner.learn()?;

        write_atomically(&self.output, self.force, |out| out.write_all(&learned.to_bytes()))?;
        if let Some(path) = &self.factors {
            write_atomically(path, self.force, |out| {
                serde_json::to_writer(out, &record(&factors)).map_err(io::Error::from)
            })?;
        }
        let (name, rank, length) = (self.output.display(), self.rank, terminal::duration(seconds));
        terminal::say(&format!("wrote {name}: {rank} bases from {length} of {used} of {} recordings", files.len()));
        if self.json {
            let file = self.output.to_string_lossy();
            terminal::print_json(&json!({"file": file, "rank": rank, "seconds": seconds, "recordings": used}))?;
        }
        failure::unless_failed(failed, wanted.len())
    }

    /// Refuses before the work what would be refused after it.
    fn check_outputs(&self) -> anyhow::Result<()> {
        let outputs = || std::iter::once(&self.output).chain(&self.factors);
        let place = |path: &PathBuf| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
        if self.factors.as_ref().is_some_and(|path| place(path) == place(&self.output))
            || self.json && outputs().any(|path| path == Path::new("-"))
        {
            return Err(failure::usage("two outputs cannot go to one place"));
        }
        match outputs().find(|path| !self.force && path.is_file()) {
            Some(path) => anyhow::bail!("{}: exists already; use --force to replace it", path.display()),
            None => Ok(()),
        }
    }
}

fn add(learner: &mut Learner, path: &Path) -> anyhow::Result<()> {
    let mut input = anechoic_files::open(path)?;
    learner.add(&mut input).with_context(|| path.display().to_string())?;
    input.report_damage(&terminal::say);
    Ok(())
}

fn record(factors: &Factors) -> serde_json::Value {
    let rows = |grid: &Grid| json!(grid.rows().collect::<Vec<_>>());
    json!({
        "bases": factors.bases().patches().iter().map(rows).collect::<Vec<_>>(),
        "activations": rows(factors.activations()),
        "filter": rows(factors.filter()),
        "costs": factors.costs(),
    })
}
