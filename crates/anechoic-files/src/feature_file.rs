//! Feature files: NumPy, HTK, Kaldi and CSV, each frames by coefficients in single precision.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anechoic::features::{Compensation, Features, Kind, Named, Preset};

use crate::error::{Blame, Error, Result, bad};
use crate::place::is_stream;
use crate::{audio_files, write_atomically};

/// A format of feature files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FeatureFormat {
    /// NumPy's array file.
    Npy,
    /// HTK's parameter file.
    Htk,
    /// Kaldi's binary archive, which holds any number of recordings.
    Ark,
    /// Comma-separated text under a line of column names.
    Csv,
}

impl Named for FeatureFormat {
    const ALL: &[Self] = &[Self::Npy, Self::Htk, Self::Ark, Self::Csv];

    fn name(self) -> &'static str {
        match self {
            Self::Npy => "npy",
            Self::Htk => "htk",
            Self::Ark => "ark",
            Self::Csv => "csv",
        }
    }

    fn help(self) -> &'static str {
        match self {
            Self::Npy => "NumPy",
            Self::Htk => "HTK",
            Self::Ark => "One Kaldi archive for all inputs, with an .scp index beside it",
            Self::Csv => "Comma-separated text",
        }
    }
}

impl FeatureFormat {
    /// The format that the extension of `path` names.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "mfc" | "fbk" => Some(Self::Htk),
            extension => Self::ALL.iter().copied().find(|format| format.name() == extension),
        }
    }
}

/// A recording, and what its features are called.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Recording {
    /// Where it is.
    pub path: PathBuf,
    /// Its path from the folder that it was found in, or else its file name; without the extension.
    pub name: PathBuf,
}

impl Recording {
    /// The files among `inputs`, and the recordings in the folders among them.
    pub fn list(inputs: &[PathBuf]) -> Result<Vec<Self>> {
        let mut recordings = Vec::new();
        for input in inputs {
            let (root, files) = match input.is_dir() {
                true => (input.as_path(), audio_files(input)?),
                false => (input.parent().unwrap_or(input), vec![input.clone()]),
            };
            if files.is_empty() {
                return Err(bad("no recordings were found in this folder")).blame(input);
            }
            let name = |path: &Path| path.strip_prefix(root).unwrap_or(path).with_extension("");
            recordings.extend(files.into_iter().map(|path| Self { name: name(&path), path }));
        }
        Ok(recordings)
    }

    /// Its key in a Kaldi archive: `-` stands between folders, and `_` for white space and control characters.
    pub fn key(&self) -> String {
        let parts: Vec<_> = self.name.iter().map(|part| part.to_string_lossy()).collect();
        parts.join("-").replace(|c: char| c.is_whitespace() || c.is_control(), "_")
    }

    /// Refuses `recordings` of which two have the same `name`.
    pub fn check_distinct(recordings: &[Self], name: impl Fn(&Self) -> String) -> Result<()> {
        let mut seen = HashMap::new();
        for recording in recordings {
            if let Some(other) = seen.insert(name(recording), &recording.path) {
                let (first, second, name) = (other.display(), recording.path.display(), name(recording));
                return Err(Error::usage(format!(
                    "{first} and {second} would both be called {name}; rename one, or give the folder above both"
                )));
            }
        }
        Ok(())
    }

    /// Each `degraded` recording after the `clean` one of its name. A lone pair may have any names.
    pub fn pairs<'a>(clean: &'a [Self], degraded: &'a [Self]) -> Result<Vec<(&'a Path, &'a Path)>> {
        if let ([clean], [degraded]) = (clean, degraded) {
            return Ok(vec![(&clean.path, &degraded.path)]);
        }
        Self::check_distinct(clean, |recording| recording.name.to_string_lossy().into())?;
        let by_name: HashMap<_, _> = clean.iter().map(|recording| (&recording.name, &*recording.path)).collect();
        let pair = |Self { path, name }: &'a Self| {
            let lonely = || bad(format!("{} has no clean recording of its name; is --unpaired meant?", path.display()));
            Ok((*by_name.get(name).ok_or_else(lonely)?, path.as_path()))
        };
        degraded.iter().map(pair).collect()
    }
}

/// Writes the features of one recording. `key` names them if the format is an archive.
pub fn save_features(path: &Path, format: FeatureFormat, key: &str, features: &Features, force: bool) -> Result<()> {
    match format {
        FeatureFormat::Npy => write_atomically(path, force, |out| write_npy(out, features)),
        FeatureFormat::Htk => write_atomically(path, force, |out| write_htk(out, features)),
        FeatureFormat::Csv => write_atomically(path, force, |out| write_csv(out, features)),
        FeatureFormat::Ark => save_archive(path, force, [(key.to_owned(), features.clone())]),
    }
}

/// Writes a Kaldi archive of `records`, whose keys hold no white space, and unless it is a pipe an `.scp` beside it.
///
/// Nothing is written if there are no records.
pub fn save_archive(path: &Path, force: bool, records: impl IntoIterator<Item = (String, Features)>) -> Result<()> {
    let archive = |index: &mut dyn Write, place: &str| {
        write_atomically(path, force, |out| {
            let mut position = 0;
            for (key, features) in records {
                if key.is_empty() || key.contains(|c: char| c.is_whitespace() || c.is_control()) {
                    return Err(io::Error::other(format!("{key:?} cannot be a key")));
                }
                write!(out, "{key} ")?;
                position += key.len() + 1;
                writeln!(index, "{key} {place}:{position}")?;
                position += write_kaldi(out, &features)?;
            }
            if position == 0 { Err(io::Error::other("there are no features to write")) } else { Ok(()) }
        })
    };
    if is_stream(path) {
        return archive(&mut io::sink(), "");
    }
    // Readers of an index run an entry that starts or ends with `|`. An absolute path and an offset do neither.
    let (whole, index) = (std::path::absolute(path).blame(path)?, path.with_extension("scp"));
    let place = whole.to_str().filter(|place| !place.contains(char::is_control) && index != path);
    let place = place.ok_or_else(|| bad("an .scp index cannot point to this path")).blame(path)?;
    write_atomically(&index, force, |index| archive(index, place).map_err(io::Error::other))
}

fn write_values(out: &mut dyn Write, values: &[f32], bytes: impl Fn(f32) -> [u8; 4]) -> io::Result<()> {
    let mut chunks = values.chunks(1 << 14);
    chunks
        .try_for_each(|chunk| out.write_all(chunk.iter().map(|&value| bytes(value)).collect::<Vec<_>>().as_flattened()))
}

fn count<T: TryFrom<usize>>(number: usize, what: &str) -> io::Result<T> {
    number.try_into().map_err(|_| io::Error::other(format!("this format cannot hold {number} {what}")))
}

fn write_npy(out: &mut dyn Write, Features { values, .. }: &Features) -> io::Result<()> {
    /// With the ten bytes before it, a multiple of 64.
    const HEADER: usize = 118;
    let (rows, columns) = (values.rows(), values.columns());
    let header = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({rows}, {columns}), }}");
    out.write_all(b"\x93NUMPY\x01\x00")?;
    out.write_all(&(HEADER as u16).to_le_bytes())?;
    writeln!(out, "{header:width$}", width = HEADER - 1)?;
    write_values(out, values.values(), f32::to_le_bytes)
}

fn write_htk(out: &mut dyn Write, features: &Features) -> io::Result<()> {
    out.write_all(&count::<i32>(features.values.rows(), "frames")?.to_be_bytes())?;
    out.write_all(&((features.period * 1e7).round() as i32).to_be_bytes())?;
    out.write_all(&count::<i16>(4 * features.values.columns(), "bytes a frame")?.to_be_bytes())?;
    out.write_all(&htk_kind(features).to_be_bytes())?;
    write_values(out, features.values.values(), f32::to_be_bytes)
}

/// HTK's code for the columns. It is USER wherever their order or sign is not HTK's.
fn htk_kind(Features { settings, .. }: &Features) -> u16 {
    let [lp_cepstra, mfcc, filter_bank, user] = [3, 6, 7, 9];
    let [deltas, accelerations, zero_mean, c0_last] = [0x100, 0x200, 0x800, 0x2000];
    let base = match (settings.kind(), settings.c0, settings.preset) {
        (Kind::Mfcc, Some(false), _) => mfcc,
        (Kind::Mfcc, _, Some(Preset::Htk)) => mfcc | c0_last,
        (Kind::LogMel, ..) => filter_bank,
        (Kind::Lpcc, None | Some(false), _) => lp_cepstra,
        _ => user,
    };
    let slopes = [0, deltas, deltas | accelerations][settings.deltas.unwrap_or(0).min(2)];
    base | slopes
        | if matches!(settings.compensation, Some(Compensation::Cms | Compensation::Cmvn)) { zero_mean } else { 0 }
}

/// Returns the number of bytes.
fn write_kaldi(out: &mut dyn Write, Features { values, .. }: &Features) -> io::Result<usize> {
    // Kaldi's empty matrix has no columns either.
    let columns = if values.rows() == 0 { 0 } else { values.columns() };
    let (rows, columns) = (count::<i32>(values.rows(), "frames")?, count::<i32>(columns, "columns")?);
    let header = [&b"\0BFM \x04"[..], &rows.to_le_bytes(), b"\x04", &columns.to_le_bytes()].concat();
    out.write_all(&header)?;
    write_values(out, values.values(), f32::to_le_bytes)?;
    Ok(header.len() + size_of_val(values.values()))
}

/// The names stand behind `#`, so that NumPy skips them and other readers take them as the header.
fn write_csv(out: &mut dyn Write, features: &Features) -> io::Result<()> {
    writeln!(out, "# {}", features.names.join(","))?;
    for row in features.values.iter() {
        for (column, value) in row.iter().enumerate() {
            write!(out, "{value}{}", if column + 1 == row.len() { '\n' } else { ',' })?;
        }
    }
    Ok(())
}
