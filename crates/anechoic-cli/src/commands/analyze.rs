//! `anechoic analyze`

use std::io::{self, Write};
use std::num::NonZeroU8;
use std::path::{Path, PathBuf};

use anechoic_files::Analysed;

use super::score::inputs;
use crate::{failure, terminal};

#[derive(clap::Args)]
pub struct Analyze {
    /// Recordings, folders of them, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,
    /// The channel whose speech, room and noise are analysed, from 1 [default: the first that is not faint]
    #[arg(long, value_name = "N")]
    channel: Option<NonZeroU8>,
    /// Print one JSON object a file
    #[arg(long)]
    json: bool,
}

impl Analyze {
    pub fn run(self) -> anyhow::Result<()> {
        inputs::check_one_pipe(self.inputs.iter())?;
        let files = inputs::expand(&self.inputs)?;
        let channel = self.channel.map(|channel| usize::from(channel.get()) - 1);
        let analyse = |file: &PathBuf| Ok(Analysed::of(&mut anechoic_files::open(file)?, channel)?);
        let failed = inputs::each(&files, self.json, analyse, |file, analysed| {
            if self.json { terminal::print_record(file, analysed.record()) } else { describe(file, &analysed) }
        })?;
        failure::unless_failed(failed, files.len())
    }
}

fn describe(file: &Path, Analysed { analysis, findings }: &Analysed) -> io::Result<()> {
    let (name, length) = (terminal::printable(&file.to_string_lossy()), terminal::duration(analysis.seconds));
    let (kilohertz, channels) = (f64::from(analysis.format.rate) / 1000.0, analysis.format.channels);
    let layout = if channels == 1 { "mono".into() } else { format!("{channels} channels") };
    let mut out = io::stdout().lock();
    writeln!(out, "{name}: {length}, {kilohertz} kHz, {layout}")?;
    findings.iter().try_for_each(|(topic, finding)| writeln!(out, "  {topic:<10} {}", terminal::printable(finding)))
}
