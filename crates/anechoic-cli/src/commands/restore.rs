//! `anechoic restore`

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use anechoic_files::{Batch, Job, Outcome};
use serde_json::json;

use crate::method_options::MethodOptions;
use crate::{failure, terminal};

/// Steps of the progress bar for each file.
const STEPS: u64 = 1000;

#[derive(clap::Args)]
pub struct Restore {
    /// Audio or video files, folders of them, or - for standard input
    #[arg(required = true, value_name = "IN")]
    inputs: Vec<PathBuf>,
    /// The output file, whose extension picks the format; a folder for several inputs; or - for standard output
    /// [default: talk.flac becomes talk.restored.flac]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    options: MethodOptions,
    /// Preview: begin this many seconds in
    #[arg(long, value_name = "S", value_parser = seconds, allow_negative_numbers = true)]
    start: Option<f64>,
    /// Preview: restore only this many seconds
    #[arg(long, value_name = "S", value_parser = seconds, allow_negative_numbers = true)]
    duration: Option<f64>,
    /// Also write what was removed
    #[arg(long, value_name = "FILE")]
    residual: Option<PathBuf>,
    /// Replace files that exist
    #[arg(long)]
    force: bool,
    /// Print one JSON object a file on standard output
    #[arg(long)]
    json: bool,
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|seconds| (0.0..f64::MAX).contains(seconds))
        .ok_or("expected a number of seconds, 0 or more")
}

impl Restore {
    pub fn run(self) -> anyhow::Result<()> {
        let Self { inputs, output, options, start, duration, residual, force, json } = self;
        let began = Instant::now();
        let pipe = Some(Path::new("-"));
        let piped = output.as_deref().or(inputs.first().map(PathBuf::as_path)) == pipe || residual.as_deref() == pipe;
        if json && piped {
            return Err(failure::usage("--json and the audio cannot both go to standard output; name a file with -o"));
        }
        let restorer = options.restorer()?;
        let jobs = Batch { inputs, output, residual, start, duration, force }.jobs()?;

        let bar = terminal::progress_bar(STEPS * jobs.len() as u64);
        let positions: Vec<_> = jobs.iter().map(|_| AtomicU64::new(0)).collect();
        let progress = |job: usize, fraction: f64| {
            let position = (fraction * STEPS as f64) as u64;
            bar.inc(position.saturating_sub(positions[job].fetch_max(position, Relaxed)));
            ControlFlow::Continue(())
        };
        let failed = AtomicUsize::new(0);
        anechoic_files::restore_files(&restorer, &jobs, &progress, &|job, outcome| {
            let (line, record) = match outcome {
                Ok(outcome) => (closing_line(job, &outcome), outcome.record(job)),
                Err(error) => {
                    failed.fetch_add(1, Relaxed);
                    (
                        format!("error: {error}"),
                        json!({"file": job.input.to_string_lossy(), "error": error.to_string()}),
                    )
                }
            };
            bar.suspend(|| {
                terminal::say(&line);
                if json {
                    // The files are the product, so the work goes on if nobody reads the records.
                    let _ = terminal::print_json(&record);
                }
            });
        });
        bar.finish_and_clear();

        let failed = failed.into_inner();
        if jobs.len() > 1 {
            let time = terminal::duration(began.elapsed().as_secs_f64());
            terminal::say(&format!("restored {} of {} files in {time}", jobs.len() - failed, jobs.len()));
        }
        failure::unless_failed(failed, jobs.len())
    }
}

fn closing_line(job: &Job, outcome: &Outcome) -> String {
    let Outcome { output, description, format, report, .. } = outcome;
    let name = |path: &Path| if path == "-" { "standard output".into() } else { path.display().to_string() };
    let (length, kilohertz) = (terminal::duration(outcome.seconds()), f64::from(format.rate) / 1000.0);
    let mut line = format!(
        "wrote {}: {length}, {kilohertz} kHz, {description}, {}, method {}",
        name(output),
        report.layout,
        report.method
    );
    let residual = job.residual.iter().map(|path| format!("what was removed is in {}", name(path)));
    report.notes.iter().cloned().chain(residual).for_each(|clause| line += &format!("; {clause}"));
    line
}
