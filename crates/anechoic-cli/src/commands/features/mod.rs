//! `anechoic features`

pub mod each;
pub mod options;

use std::path::{Path, PathBuf};

use anechoic::features::{self, Named};
use anechoic_files::{Error, FeatureFormat, Recording, save_archive, save_features};
use serde_json::json;

use self::each::{each, report_failure};
use self::options::{FeatureOptions, choice, open_map};
use crate::{failure, terminal};

#[derive(clap::Args)]
pub struct Features {
    /// Recordings, folders of them, or - for standard input
    #[arg(required = true, value_name = "IN")]
    inputs: Vec<PathBuf>,
    /// A .npy, .htk, .ark or .csv file, or - for standard output; for several inputs an .ark file or a folder
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// The format of the output [default: by its extension; npy in a folder or a pipe]
    #[arg(long, value_parser = choice::<FeatureFormat>())]
    format: Option<FeatureFormat>,
    /// Apply a map from `anechoic train affine`, which also says which features to compute
    #[arg(long, value_name = "FILE")]
    map: Option<PathBuf>,
    /// Replace files that exist
    #[arg(long)]
    force: bool,
    /// Print one JSON object a file on standard output
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: FeatureOptions,
}

impl Features {
    pub fn run(self) -> anyhow::Result<()> {
        let map = open_map(self.map.as_deref())?;
        let settings =
            map.as_ref().map_or(Ok(self.options.settings()), |map| map.complete(&self.options.settings()))?;
        settings.check()?;
        let recordings = Recording::list(&self.inputs)?;
        let (format, in_folder) = self.destination(&recordings)?;
        let results = each(&recordings, |audio| features::extract(audio, &settings, map.as_ref()));
        let mut failed = 0;
        let mut fail = |recording: &Recording, error: Error| {
            report_failure(recording, &error, self.json);
            failed += 1;
        };

        if format == FeatureFormat::Ark {
            Recording::check_distinct(&recordings, Recording::key)?;
            let mut written = Vec::new();
            let records = results.filter_map(|(recording, features)| {
                let features = features.map_err(|error| fail(recording, error)).ok()?;
                written.push(summary(recording, &self.output, &features));
                Some((recording.key(), features))
            });
            save_archive(&self.output, self.force, records)?;
            written.iter().for_each(|summary| self.tell(summary));
        } else {
            Recording::check_distinct(&recordings, |recording| recording.name.to_string_lossy().to_lowercase())?;
            for (recording, features) in results {
                let saved = features.and_then(|features| {
                    let path = if in_folder { self.place_in_folder(recording, format)? } else { self.output.clone() };
                    save_features(&path, format, &recording.key(), &features, self.force)?;
                    Ok(summary(recording, &path, &features))
                });
                saved.map_or_else(|error| fail(recording, error), |summary| self.tell(&summary));
            }
        }
        failure::unless_failed(failed, recordings.len())
    }

    /// The format, and whether the output is a folder.
    fn destination(&self, recordings: &[Recording]) -> anyhow::Result<(FeatureFormat, bool)> {
        let (output, piped) = (&self.output, self.output == Path::new("-"));
        if piped && self.json {
            return Err(failure::usage("--json and the features cannot both go to standard output"));
        }
        let by_extension = FeatureFormat::of(output).filter(|_| !output.is_dir());
        let format = self.format.or(by_extension).unwrap_or(FeatureFormat::Npy);
        let several = recordings.len() > 1 || self.inputs.iter().any(|input| input.is_dir());
        let named_folder = output.is_dir() || output.to_string_lossy().ends_with(std::path::is_separator);
        let place = output.canonicalize().ok();
        if place.is_some() && recordings.iter().any(|recording| recording.path.canonicalize().ok() == place) {
            return Err(failure::usage("the output is one of the recordings"));
        }
        if format == FeatureFormat::Ark {
            return if named_folder {
                Err(failure::usage("an archive needs a file name"))
            } else {
                Ok((format, false))
            };
        }
        if several && (piped || by_extension.is_some()) {
            return Err(failure::usage("several inputs need an .ark file or a folder for their features"));
        }
        if !(several || named_folder || piped) && self.format.or(by_extension).is_none() {
            return Err(failure::usage("end the output's name in .npy, .htk, .ark or .csv, or give --format"));
        }
        Ok((format, several || named_folder))
    }

    fn place_in_folder(&self, recording: &Recording, format: FeatureFormat) -> anechoic_files::Result<PathBuf> {
        let mut path = self.output.join(&recording.name);
        path.as_mut_os_string().push(format!(".{}", format.name()));
        let folder = path.parent().unwrap_or(&self.output);
        std::fs::create_dir_all(folder).map_err(|cause| Error::new(folder, cause))?;
        Ok(path)
    }

    fn tell(&self, (line, record): &(String, serde_json::Value)) {
        terminal::say(line);
        if self.json {
            // The files are the product, so the work goes on if nobody reads the records.
            let _ = terminal::print_json(record);
        }
    }
}

/// What is said about one recording's features, in words and in JSON.
fn summary(recording: &Recording, output: &Path, features: &features::Features) -> (String, serde_json::Value) {
    let (frames, columns, kind) = (features.values.rows(), features.values.columns(), features.settings.kind().name());
    let (file, output) = (recording.path.to_string_lossy(), output.to_string_lossy());
    let remark = if frames == 0 { "; the recording is shorter than a frame" } else { "" };
    let record = json!({
        "file": file, "output": output, "key": recording.key(), "kind": kind,
        "frames": frames, "columns": columns, "period": features.period,
    });
    (format!("wrote {output}: {kind} of {file}, {frames} frames by {columns}{remark}"), record)
}
