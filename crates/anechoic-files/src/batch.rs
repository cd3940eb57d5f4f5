//! From the paths that a user gives to one job a recording, each with an output of its own.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use walkdir::WalkDir;

use crate::container::has_audio_extension;
use crate::error::{Blame, Error, Result, bad};
use crate::excerpt::check_times;
use crate::job::{Destination, Job, MARK, default_extension, extended};
use crate::place::{is_dash, is_stream, resolve};

/// The recordings in `folder` and below, by their extensions, sorted. Hidden files and folders are passed over.
pub fn audio_files(folder: &Path) -> Result<Vec<PathBuf>> {
    match walk(folder) {
        (_, unreadable) if !unreadable.is_empty() => {
            Err(std::fs::read_dir(&unreadable[0]).map_or_else(Into::into, |_| bad("cannot be read")))
                .blame(&unreadable[0])
        }
        (files, _) => Ok(files),
    }
}

/// Whether a [`Batch`] takes the file at this path from the folder that it was given: it is named as a recording, is
/// not hidden and is no earlier output. Only the name is looked at.
pub fn is_input_name(relative: &Path) -> bool {
    let hidden = relative.components().any(|part| matches!(part, Component::Normal(name) if is_hidden(name)));
    has_audio_extension(relative) && !hidden && !is_marked(relative)
}

fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

/// The recordings, and the folders that could not be read.
fn walk(folder: &Path) -> (Vec<PathBuf>, Vec<PathBuf>) {
    let is_shown = |entry: &walkdir::DirEntry| entry.depth() == 0 || !is_hidden(entry.file_name());
    let (mut files, mut unreadable) = (Vec::new(), Vec::new());
    for entry in WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_shown) {
        match entry {
            Ok(entry) if entry.file_type().is_file() && has_audio_extension(entry.path()) => {
                files.push(entry.into_path())
            }
            Err(cause) if cause.loop_ancestor().is_none() => {
                unreadable.extend(cause.path().filter(|path| path.is_dir() || *path == folder).map(Path::to_owned));
            }
            _ => {}
        }
    }
    (files, unreadable)
}

/// A request to restore files and folders.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    /// Recordings, folders of them, or `-` for standard input.
    pub inputs: Vec<PathBuf>,
    /// A file, `-`, or a folder in which the inputs' trees are mirrored. Without it, outputs go beside their inputs.
    pub output: Option<PathBuf>,
    /// A file for what was removed from a single input.
    pub residual: Option<PathBuf>,
    /// Seconds to skip.
    pub start: Option<f64>,
    /// The most seconds to restore.
    pub duration: Option<f64>,
    /// Whether existing files may be replaced.
    pub force: bool,
}

/// An input on its way to a name for its output.
struct Entry {
    input: PathBuf,
    /// The folder for the output, and the input's path from there.
    folder: PathBuf,
    relative: PathBuf,
    /// The name of the folder that the input was found in or under.
    origin: PathBuf,
    /// Whether the output lies beside the input, and so needs a mark.
    marked: bool,
    /// How many ways to tell it from another input are in use: its own extension, and then its `origin`.
    detail: usize,
}

impl Entry {
    fn stem(&self) -> PathBuf {
        let stem = match self.detail {
            0 => self.folder.join(self.relative.with_extension("")),
            1 => self.folder.join(&self.relative),
            2 => self.folder.join(&self.origin).join(self.relative.with_extension("")),
            _ => self.folder.join(&self.origin).join(&self.relative),
        };
        if self.marked { extended(&stem, MARK) } else { stem }
    }
}

/// One spelling for all names of a file, on systems that ignore case too.
fn identity(path: &Path) -> PathBuf {
    let path = resolve(path);
    if cfg!(any(windows, target_os = "macos")) { path.to_string_lossy().to_lowercase().into() } else { path }
}

fn is_marked(path: &Path) -> bool {
    path.with_extension("").extension().is_some_and(|mark| mark == MARK)
}

impl Batch {
    /// One job a recording. A file that is missing or unreadable still gets its job, and fails there.
    pub fn jobs(&self) -> Result<Vec<Job>> {
        check_times(self.start, self.duration)?;
        let job = |input: PathBuf, output: Destination| {
            let Self { start, duration, force, .. } = *self;
            Job { input, output, residual: self.residual.clone(), start, duration, force }
        };
        let names_folder = |path: &Path| {
            let ends_as_folder = path.to_string_lossy().ends_with(std::path::is_separator);
            !is_stream(path) && (path.is_dir() || ends_as_folder || (path.extension().is_none() && !path.exists()))
        };
        match (&self.inputs[..], self.output.as_deref()) {
            ([], _) => return Err(Error::usage("name at least one recording")),
            ([input], None) if is_stream(input) => return Ok(vec![job(input.clone(), Job::new(input).output)]),
            ([input], Some(output)) if (is_dash(input) || !input.is_dir()) && !names_folder(output) => {
                return Ok(vec![job(input.clone(), Destination::File(output.into()))]);
            }
            (inputs, _) if inputs.iter().any(|input| is_stream(input)) => {
                return Err(Error::usage("a pipe must be the only input, and its output a file or a pipe"));
            }
            (_, Some(output))
                if !names_folder(output) && (output.exists() || is_dash(output) || has_audio_extension(output)) =>
            {
                return Err(Error::usage(format!(
                    "several inputs need a folder for their outputs, not {}",
                    output.display()
                )));
            }
            _ => {}
        }
        let mut entries = self.entries()?;
        if self.residual.is_some() && entries.len() > 1 {
            return Err(Error::usage("a residual can be written for only one input at a time"));
        }
        separate(&mut entries)?;
        Ok(entries.iter().map(|entry| job(entry.input.clone(), Destination::Stem(entry.stem()))).collect())
    }

    /// Every recording once, without the outputs of earlier runs.
    fn entries(&self) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        let outputs = self.output.as_deref().map(resolve);
        for given in &self.inputs {
            let (root, files) = if given.is_dir() {
                let (mut files, mut unreadable) = walk(given);
                let nested = outputs.as_ref().filter(|outputs| !resolve(given).starts_with(outputs));
                files.retain(|file| {
                    !is_marked(file) && !nested.is_some_and(|outputs| resolve(file).starts_with(outputs))
                });
                files.append(&mut unreadable);
                (given.as_path(), files)
            } else {
                (given.parent().unwrap_or(given), vec![given.clone()])
            };
            let home = resolve(&root.join("."));
            let marked = outputs.as_ref().is_none_or(|outputs| *outputs == home);
            entries.extend(files.into_iter().map(|input| Entry {
                folder: self.output.as_deref().unwrap_or(root).into(),
                relative: input.strip_prefix(root).unwrap_or(&input).into(),
                origin: home.file_name().unwrap_or_default().into(),
                input,
                marked,
                detail: 0,
            }));
        }
        // A shell's `*.wav` also brings the outputs of the last run.
        let stems: HashSet<_> = entries.iter().map(|entry| identity(&entry.stem())).collect();
        let mut seen = HashSet::new();
        entries.retain(|Entry { input, .. }| {
            let place = identity(input.parent().unwrap_or(input).join(".").as_path())
                .join(input.file_name().unwrap_or_default());
            !(is_marked(input) && stems.contains(&identity(&input.with_extension("")))) && seen.insert(place)
        });
        if entries.is_empty() {
            return Err(bad("no recordings were found in this folder")).blame(&self.inputs[0]);
        }
        Ok(entries)
    }
}

/// Lengthens names until no output is another's output, or any input.
fn separate(entries: &mut [Entry]) -> Result<()> {
    let inputs: Vec<_> = entries.iter().map(|entry| identity(&entry.input)).collect();
    let mut uses = HashMap::<_, usize>::new();
    for (entry, input) in entries.iter().zip(&inputs) {
        *uses.entry(identity(&entry.stem())).or_default() += 1;
        *uses.entry(input.with_extension("")).or_default() += 1;
    }
    // Only an input's content tells the extension of its output, so only those whose stems clash are opened.
    let extension = |entry: &Entry| crate::open(&entry.input).ok().map(|input| default_extension(&input).to_owned());
    let (mut clashing, mut alone) = (Vec::new(), HashSet::new());
    for entry in entries {
        let stem = identity(&entry.stem());
        if uses[&stem] == 1 {
            alone.insert(stem);
        } else if let Some(extension) = extension(entry) {
            clashing.push((entry, extension));
        }
    }
    // An input that keeps its format has the first claim to its name.
    clashing.sort_by_key(|(entry, extension)| entry.input.extension() != Some(extension.as_ref()));
    let mut taken: HashSet<_> = inputs.into_iter().collect();
    for (entry, extension) in clashing {
        let changes_format = entry.input.extension() != Some(extension.as_ref());
        let is_free = |&detail: &usize| {
            entry.detail = detail;
            !alone.contains(&identity(&entry.stem())) && taken.insert(identity(&extended(&entry.stem(), &extension)))
        };
        if (0..4).filter(|&detail| detail != 1 || changes_format).find(is_free).is_none() {
            let clash = "its output would be the same file as another's; restore it separately";
            return Err(anechoic::Error::Usage(clash.into())).blame(&entry.input);
        }
    }
    Ok(())
}
