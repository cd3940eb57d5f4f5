//! Restoring from file to file.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use anechoic::restore::Report;
use anechoic::{Format, Restorer, Sink};
use serde_json::{Value, json};

use crate::container::{Container, WAV};
use crate::error::{Blame, Error, Result, bad};
use crate::excerpt::{Excerpt, Span, check_times};
use crate::place::{is_dash, is_standard_output, is_stream, resolve};
use crate::read::{Input, open};
use crate::write::{Claim, Complete, Output};

/// The share of the progress that the survey stands for.
const SURVEY_SHARE: f64 = 0.05;
/// No more files than this are in work at once, which bounds memory. Further threads help inside them.
const MOST_AT_ONCE: usize = 8;
/// What marks the name of an output.
pub(crate) const MARK: &str = "restored";

/// Where an output goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    /// This file, whose extension picks the format. `-` is standard output.
    File(PathBuf),
    /// This path plus the extension of the format that suits the input. Missing folders are made.
    Stem(PathBuf),
}

/// One recording to restore.
#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    /// The recording; `-` is standard input.
    pub input: PathBuf,
    /// Where the result goes.
    pub output: Destination,
    /// A file for what was removed.
    pub residual: Option<PathBuf>,
    /// Seconds to skip.
    pub start: Option<f64>,
    /// The most seconds to restore.
    pub duration: Option<f64>,
    /// Whether existing files may be replaced.
    pub force: bool,
}

impl Job {
    /// Restores all of `talk.flac` to `talk.restored.flac`, or a pipe to standard output.
    pub fn new(input: impl Into<PathBuf>) -> Self {
        let input = input.into();
        let output = if is_stream(&input) {
            Destination::File("-".into())
        } else {
            Destination::Stem(input.with_extension(MARK))
        };
        Self { input, output, residual: None, start: None, duration: None, force: false }
    }
}

/// What a job did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// The file that was written, or `-`.
    pub output: PathBuf,
    /// Its format, such as "16-bit FLAC".
    pub description: String,
    /// Its rate and channels.
    pub format: Format,
    /// Its length.
    pub frames: u64,
    /// What the restoration did. The notes cover the files too.
    pub report: Report,
}

impl Outcome {
    /// The output's length.
    pub fn seconds(&self) -> f64 {
        self.frames as f64 / f64::from(self.format.rate)
    }

    /// A JSON object that tells of the `job`.
    pub fn record(&self, job: &Job) -> Value {
        json!({
            "file": job.input.to_string_lossy(),
            "output": self.output.to_string_lossy(),
            "method": self.report.method,
            "format": self.description,
            "rate": self.format.rate,
            "channels": self.format.channels,
            "frames": self.frames,
            "duration": self.seconds(),
            "layout": self.report.layout.name(),
            "notes": self.report.notes,
        })
    }
}

/// `path` with one more extension.
pub(crate) fn extended(path: &Path, extension: impl AsRef<std::ffi::OsStr>) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.extend([".".as_ref(), extension.as_ref()]);
    name.into()
}

/// The extension that the output of `input` gets when the user names none.
pub fn default_extension(input: &Input) -> &str {
    Container::default_for(input.name(), &input.info).extension_after(input.name())
}

/// Settles the output's name and checks all that can be checked without reading the audio.
fn claim(job: &Job, input: &Input, notes: &mut Vec<String>) -> Result<(PathBuf, Claim, Option<Claim>)> {
    let path = match &job.output {
        Destination::File(path) => path.clone(),
        Destination::Stem(stem) => {
            if Container::default_for(input.name(), &input.info) == WAV && input.info.extension != Some("wav") {
                notes.push("the output is WAV, since the FLAC encoder cannot hold this audio".into());
            }
            stem.parent().map_or(Ok(()), std::fs::create_dir_all).blame(stem)?;
            extended(stem, default_extension(input))
        }
    };
    if let Some(residual) = &job.residual {
        let is_also = |other: &Path| !is_dash(other) && resolve(residual) == resolve(other);
        if is_also(&path) || is_also(&job.input) || (is_standard_output(residual) && is_standard_output(&path)) {
            let clash = "the residual needs a file of its own, apart from the input and the output";
            return Err(anechoic::Error::Usage(clash.into())).blame(residual);
        }
    }
    let output = Claim::new(&path, job.force)?;
    Ok((path, output, job.residual.as_ref().map(|residual| Claim::new(residual, job.force)).transpose()?))
}

/// Restores one recording. `progress` is told the fraction done, and breaks to stop the work.
///
/// On any failure, no file is left or changed.
pub fn restore_file(
    restorer: &Restorer,
    job: &Job,
    progress: &(dyn Fn(f64) -> ControlFlow<()> + Sync),
) -> Result<Outcome> {
    check_times(job.start, job.duration)?;
    let input = open(&job.input)?;
    let (name, mut notes) = (input.name().to_owned(), Vec::new());
    let (path, output, residual) = claim(job, &input, &mut notes)?;

    let mut source = Excerpt::new(input, job.start, job.duration).blame(&name)?;
    let fraction = |done: u64, of: u64| (done as f64 / of.max(1) as f64).min(1.0);
    let expected = source.expected_frames().unwrap_or(u64::MAX);
    let plan = restorer.plan(&mut source, &|done| progress(SURVEY_SHARE * fraction(done, expected))).blame(&name)?;
    let (format, frames) = (plan.format(), plan.survey().frames);
    if frames == 0 && source.start > 0 {
        return Err(bad(format!("the recording ends before the start at {} s", job.start.unwrap_or(0.0)))).blame(&name);
    }
    if frames == 0 && source.input.damage().is_some() {
        return Err(bad("the file is truncated, and ends before its first sample")).blame(&name);
    }
    notes.extend(source.input.damage().map(String::from));

    let excerpt = job.start.or(job.duration).map(|_| Span { start: source.start, frames });
    let start = |claim: Claim, with_video| claim.start(format, frames, Some(&source.input), excerpt, with_video);
    let mut output = start(output, true)?;
    let mut residual = residual.map(|claim| start(claim, false)).transpose()?;
    let working = |done| progress(SURVEY_SHARE + (1.0 - SURVEY_SHARE) * fraction(done, frames));
    let removed = residual.as_mut().map(|sink| sink as &mut dyn Sink);
    let mut report = plan.run(&mut source, &mut output, removed, &working).blame(&name)?;

    let (output, residual) = (output.complete()?, residual.map(Output::complete).transpose()?);
    drop(source);
    residual.map(Complete::commit).transpose()?;
    let written = output.commit()?;
    report.notes.extend(notes.into_iter().chain(written.notes));
    Ok(Outcome { output: path, description: written.description, format, frames, report })
}

/// Restores recordings side by side on the current rayon pool.
///
/// `progress` is told a job's index and its fraction done. `done` gets each result as it comes. A failure does not stop
/// the other jobs, but once `progress` has broken, no more are started.
pub fn restore_files(
    restorer: &Restorer,
    jobs: &[Job],
    progress: &(dyn Fn(usize, f64) -> ControlFlow<()> + Sync),
    done: &(dyn Fn(&Job, Result<Outcome>) + Sync),
) {
    let (next, stopped) = (AtomicUsize::new(0), AtomicBool::new(false));
    let work = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        for (index, job) in
            indices.map_while(|index| Some((index, jobs.get(index).filter(|_| !stopped.load(Relaxed))?)))
        {
            let result = restore_file(restorer, job, &|fraction| progress(index, fraction));
            stopped.fetch_or(result.as_ref().is_err_and(Error::is_interrupted), Relaxed);
            done(job, result);
        }
    };
    // One loop a thread: were each file a task, a thread waiting inside one file would steal and open the next.
    rayon::broadcast(|thread| (thread.index() < MOST_AT_ONCE).then(work));
}
