//! `anechoic train hmm`

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anechoic::Source;
use anechoic::denoise::hmm::{Corpus, Subject, Training};
use anechoic_files::Origin;
use anyhow::{Context, bail};
use clap::value_parser;
use serde_json::json;

use crate::commands::score::inputs::expand;
use crate::{failure, terminal};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    /// Clean speech, for --speech-model
    Speech,
    /// A noise alone, for --noise-model
    Noise,
}

#[derive(clap::Args)]
pub struct Hmm {
    /// What the recordings hold
    #[arg(value_name = "KIND")]
    kind: Kind,
    /// Recordings, or folders of them
    #[arg(required = true, value_name = "IN")]
    inputs: Vec<PathBuf>,
    /// The model file
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// The number of states [default: 64 for speech, 8 for noise; fewer for little sound]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    states: Option<u16>,
    /// Gaussians in each state
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..))]
    mixtures: u16,
    /// The most rounds of Baum-Welch
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = value_parser!(u16).range(1..=1000))]
    iterations: u16,
    /// Seeds the first guess
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Replace the model file if it exists
    #[arg(long)]
    force: bool,
    /// Print a JSON object on standard output
    #[arg(long)]
    json: bool,
}

impl Hmm {
    pub fn run(self) -> anyhow::Result<()> {
        let Self { kind, inputs, output, states, mixtures, iterations, seed, force, json } = self;
        let subject = match kind {
            Kind::Speech => Subject::Speech,
            Kind::Noise => Subject::Noise,
        };
        subject.check_size(usize::from(states.unwrap_or(1)) * usize::from(mixtures)).map_err(failure::usage)?;
        let files = expand(&inputs)?;
        check_output(&output, &files, force, json)?;
        let corpus = read(subject, &files)?;

        let (mixtures, rounds) = (usize::from(mixtures), usize::from(iterations));
        let training = Training { rounds, seed, ..corpus.training_of_size(states.map(usize::from), mixtures) };
        let states = training.states;
        let (bar, mut likelihoods) = (terminal::progress_bar(rounds as u64), Vec::new());
        let model = corpus.train(&training, &mut |likelihood| {
            likelihoods.push(likelihood);
            bar.inc(1);
            ControlFlow::Continue(())
        });
        bar.finish_and_clear();
        let model = model?;
        anechoic_files::write_atomically(&output, force, |file| file.write_all(&model.to_bytes()))?;

        let (length, kilohertz) = (terminal::duration(corpus.seconds()), model.bandwidth() / 1000.0);
        terminal::say(&format!(
            "wrote {}: {subject} up to {kilohertz:.1} kHz, {states} x {mixtures} Gaussians, from {length} in {} rounds",
            output.display(),
            likelihoods.len()
        ));
        if json {
            terminal::print_json(&json!({
                "file": output.to_string_lossy(),
                "kind": subject,
                "states": states,
                "mixtures": mixtures,
                "bandwidth": model.bandwidth(),
                "recordings": files.len(),
                "duration": corpus.seconds(),
                "log_likelihoods": likelihoods,
            }))?;
        }
        Ok(())
    }
}

/// Refuses before the work what would be refused, or regretted, after it.
fn check_output(output: &Path, recordings: &[PathBuf], force: bool, json: bool) -> anyhow::Result<()> {
    if output == "-" {
        return if json {
            Err(failure::usage("--json and the model cannot both go to standard output"))
        } else {
            Ok(())
        };
    }
    if let Some(target) = output.canonicalize().ok().filter(|target| target.is_file()) {
        if recordings.iter().any(|recording| recording.canonicalize().is_ok_and(|recording| recording == target)) {
            return Err(failure::usage(format!("{}: the model would replace a recording", output.display())));
        }
        if !force {
            bail!("{}: the file exists; --force replaces it", output.display());
        }
    }
    Ok(())
}

fn read(subject: Subject, files: &[PathBuf]) -> anyhow::Result<Corpus> {
    let (mut corpus, bar) = (Corpus::new(subject), terminal::progress_bar(files.len() as u64));
    for path in files {
        let mut input = anechoic_files::open(path)?;
        let declared = input.declared_frames().unwrap_or(0) as f64 / f64::from(input.format().rate);
        Corpus::check_length(corpus.seconds() + declared)
            .and_then(|()| corpus.add(&input.read_to_end()?))
            .with_context(|| input.name().display().to_string())?;
        input.report_damage(&|line| bar.suspend(|| terminal::say(line)));
        bar.inc(1);
    }
    bar.finish_and_clear();
    Ok(corpus)
}
