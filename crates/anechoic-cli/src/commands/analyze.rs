//! `anechoic analyze`

use std::io::{self, Write};
use std::num::NonZeroU8;
use std::path::{Path, PathBuf};

use anechoic::measure::Analysis;
use anechoic::restore::Role;
use serde_json::{Map, Value, json};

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
        let analyse = |file: &PathBuf| {
            let mut input = anechoic_files::open(file)?;
            let analysis = Analysis::of(&mut input, self.channel.map(|channel| usize::from(channel.get()) - 1));
            let analysis = analysis.map_err(|cause| anechoic_files::Error::new(input.name(), cause))?;
            let mut findings = analysis.findings();
            findings.extend(input.damage().map(|damage| ("file", damage.into())));
            Ok((analysis, findings))
        };
        let failed = inputs::each(&files, self.json, analyse, |file, (analysis, findings)| {
            if self.json {
                terminal::print_json(&record(file, &analysis, findings))
            } else {
                describe(file, &analysis, &findings)
            }
        })?;
        failure::unless_failed(failed, files.len())
    }
}

fn describe(file: &Path, analysis: &Analysis, findings: &[(&str, String)]) -> io::Result<()> {
    let (name, length) = (terminal::printable(&file.to_string_lossy()), terminal::duration(analysis.seconds));
    let (kilohertz, channels) = (f64::from(analysis.format.rate) / 1000.0, analysis.format.channels);
    let layout = if channels == 1 { "mono".into() } else { format!("{channels} channels") };
    let mut out = io::stdout().lock();
    writeln!(out, "{name}: {length}, {kilohertz} kHz, {layout}")?;
    findings.iter().try_for_each(|(topic, finding)| writeln!(out, "  {topic:<10} {}", terminal::printable(finding)))
}

/// Channels are counted from 1.
fn record(file: &Path, analysis: &Analysis, findings: Vec<(&str, String)>) -> Value {
    let roles = || (1..).zip(&analysis.roles);
    let copy = |(channel, role): (usize, &Role)| match *role {
        Role::Copy { of, gain } => Some(json!({"channel": channel, "of": of + 1, "inverted": gain < 0.0})),
        _ => None,
    };
    json!({
        "file": file.to_string_lossy(),
        "duration": analysis.seconds,
        "rate": analysis.format.rate,
        "channels": analysis.format.channels,
        "channel": analysis.channel + 1,
        "t60": analysis.acoustics.t60,
        "snr_db": analysis.acoustics.snr_db,
        "speech_share": analysis.acoustics.speech_share,
        "bandwidth_hz": analysis.acoustics.bandwidth,
        "loudness_lufs": analysis.loudness,
        "peak_dbfs": analysis.peak_db,
        "clipped_share": analysis.clipped_share,
        "dead_channels": roles().filter(|(_, role)| **role == Role::Dead).map(|(channel, _)| channel).collect::<Vec<usize>>(),
        "duplicate_channels": roles().filter_map(copy).collect::<Vec<_>>(),
        "findings": findings.into_iter().map(|(topic, finding)| (topic.into(), finding.into())).collect::<Map<_, _>>(),
    })
}
