//! `anechoic score`

pub(super) mod inputs;
mod output;

use std::num::NonZeroU8;
use std::path::PathBuf;

use anechoic::measure::{Measure, Scoring};
use anechoic_files::{Picked, Scored};
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::failure;
use inputs::ReferenceFolder;
use output::{Output, Style};

#[derive(clap::Args)]
#[command(after_help = "Higher is better, except for CD and LLR. Without a reference there is only SRMR.")]
pub struct Score {
    /// Recordings, folders of them, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,
    /// The clean recording, or a folder in which each recording has one of the same name
    #[arg(long = "ref", visible_alias = "reference", value_name = "CLEAN")]
    reference: Option<PathBuf>,
    /// Take only these measures, separated by commas
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = measure())]
    only: Vec<Measure>,
    /// The channel to score, from 1 [default: the first that is not faint]
    #[arg(long, value_name = "N")]
    channel: Option<NonZeroU8>,
    /// Compare sample by sample, without looking for a delay
    #[arg(long)]
    no_align: bool,
    /// Print one JSON object a file
    #[arg(long)]
    json: bool,
    /// Print comma-separated values
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

fn measure() -> impl TypedValueParser<Value = Measure> {
    let named = |key: String| Measure::ALL.into_iter().find(|measure| measure.key() == key).expect("it was accepted");
    PossibleValuesParser::new(Measure::ALL.map(Measure::key)).map(named)
}

enum References {
    None,
    One(Picked),
    Folder(ReferenceFolder),
}

impl Score {
    pub fn run(self) -> anyhow::Result<()> {
        if let Some(measure) = self.only.iter().find(|measure| measure.needs_reference() && self.reference.is_none()) {
            return Err(failure::usage(format!("{} needs a clean reference; name it with --ref", measure.title())));
        }
        inputs::check_one_pipe(self.inputs.iter().chain(&self.reference))?;
        let measures = if self.only.is_empty() { Measure::ALL.into() } else { self.only };
        let scoring = Scoring { measures, align: !self.no_align };
        let pick = inputs::pick(self.channel);
        let files = inputs::expand(&self.inputs)?;
        let references = match &self.reference {
            None => References::None,
            Some(folder) if folder.is_dir() => References::Folder(ReferenceFolder::new(folder)?),
            Some(file) => References::One(Picked::read(file, |_| pick)?),
        };

        let style = if self.json {
            Style::Json
        } else if self.csv {
            Style::Csv
        } else {
            Style::Table
        };
        let mut output = Output::start(style, scoring.applicable(self.reference.is_some()), &files)?;
        let against = |file: &PathBuf, reference: Option<&Picked>| {
            Ok(Scored::of(&scoring, anechoic_files::open(file)?, reference, pick)?)
        };
        let score = |file: &PathBuf| match &references {
            References::None => against(file, None),
            References::One(reference) => against(file, Some(reference)),
            References::Folder(folder) => against(file, Some(&Picked::read(folder.partner_of(file)?, |_| pick)?)),
        };
        let failed = inputs::each(&files, self.json, score, |file, scored| output.row(file, &scored))?;
        output.finish()?;
        failure::unless_failed(failed, files.len())
    }
}
