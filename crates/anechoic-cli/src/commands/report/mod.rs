//! `anechoic report`

mod content;
mod picture;
mod sound;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anechoic::measure::{Mono, Pick};
use anechoic::restore::UNWATCHED;
use anechoic::{Audio, AudioSource, Restorer, Source};
use anechoic_files::{Error, Input, Picked};
use serde_json::json;

use super::score::inputs::check_one_pipe;
use crate::method_options::MethodOptions;
use crate::{failure, terminal};
use content::{Builder, Content};

/// The page, with its style and script in place of their markers. The data follows at [`DATA`].
const PAGE: &str = include_str!("page.html");
const STYLE: (&str, &str) = ("/* style */", include_str!("page.css"));
const SCRIPT: (&str, &str) = ("/* script */", include_str!("page.js"));
const DATA: &str = "/* data */";
/// The page has keys and colours for this many restored versions.
const MOST_VERSIONS: usize = 8;

#[derive(clap::Args)]
pub struct Report {
    /// The recording, or - for standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// Up to 8 restored versions of it [default: restore it now, with the options below]
    #[arg(value_name = "RESTORED", conflicts_with_all = ["method", "reverb", "noise", "array", "channels"])]
    restored: Vec<PathBuf>,
    /// The page, or - for standard output [default: talk.flac gives talk.report.html]
    #[arg(short, long, value_name = "PAGE")]
    output: Option<PathBuf>,
    /// The clean recording, to score against and to listen to
    #[arg(long = "ref", visible_alias = "reference", value_name = "CLEAN")]
    reference: Option<PathBuf>,
    #[command(flatten)]
    options: MethodOptions,
    /// Replace the page if it exists
    #[arg(long)]
    force: bool,
    /// Print a JSON object with the scores on standard output
    #[arg(long)]
    json: bool,
}

impl Report {
    pub fn run(self) -> anyhow::Result<()> {
        let beside =
            || if self.input == Path::new("-") { "-".into() } else { self.input.with_extension("report.html") };
        let output = self.output.clone().unwrap_or_else(beside);
        self.check(&output)?;
        let restorer = self.options.restorer()?;

        // The work is done inside, so that a page which cannot be written is refused first.
        let mut made = None;
        let written =
            anechoic_files::write_atomically(&output, self.force, |page| match made.insert(self.content(&restorer)) {
                Ok(content) => write_page(page, content),
                Err(_) => Err(io::ErrorKind::Other.into()),
            });
        let content = made.transpose()?;
        written?;
        let content = content.expect("the page was written");
        let (length, versions) = (terminal::duration(content.seconds), self.restored.len().max(1) + 1);
        let notes: String = content.notes().iter().map(|note| format!("; {note}")).collect();
        terminal::say(&format!("wrote {}: {length}, {versions} versions{notes}", output.display()));
        if self.json {
            let (file, output) = (self.input.to_string_lossy(), output.to_string_lossy());
            terminal::print_json(&json!({"file": file, "output": output, "versions": content.records()}))?;
        }
        Ok(())
    }

    fn check(&self, output: &Path) -> anyhow::Result<()> {
        let inputs = || [&self.input].into_iter().chain(&self.restored).chain(&self.reference);
        check_one_pipe(inputs())?;
        if self.restored.len() > MOST_VERSIONS {
            let count = self.restored.len();
            return Err(failure::usage(format!("{count} restored versions were named; the limit is {MOST_VERSIONS}")));
        }
        if self.json && output == "-" {
            return Err(failure::usage("--json and the page cannot both go to standard output; name a file with -o"));
        }
        if output
            .canonicalize()
            .is_ok_and(|page| inputs().any(|input| input.canonicalize().is_ok_and(|input| input == page)))
        {
            return Err(failure::usage(format!("{}: the page would replace a recording", output.display())));
        }
        Ok(())
    }

    fn content(&self, restorer: &Restorer) -> anyhow::Result<Content> {
        let mut input = anechoic_files::open(&self.input)?;
        let versions = self.restored.iter().map(|path| anechoic_files::open(path)).collect::<Result<Vec<_>, _>>()?;
        let blame = |cause| Error::new(&self.input, cause);
        let plan = versions.is_empty().then(|| restorer.plan(&mut input, UNWATCHED)).transpose().map_err(blame)?;
        let formats = versions.iter().map(Input::format).chain(plan.iter().map(|plan| plan.format()));
        let formats: Vec<_> = formats.chain([input.format()]).collect();
        // Stereo may hold a talker on each side. Of more channels, or of an array that was merged, one is shown.
        let pick = if formats.iter().all(|format| format.channels == 2) { Pick::Mix } else { Pick::Main };

        let restored = plan.map(|plan| -> anechoic::Result<_> {
            let mut audio = Audio::silence(plan.format().rate, plan.format().channels, 0);
            let report = plan.run(&mut input, &mut audio, None, UNWATCHED)?;
            input.rewind()?;
            Ok((audio, report.notes))
        });
        let restored = restored.transpose().map_err(blame)?;
        let (channels, input) = (input.format().channels, Picked::of(input, pick)?);
        let pick_among = |count: usize| match pick {
            Pick::Main if count == channels => Pick::Channel(input.mono.picked()[0]),
            _ => pick,
        };
        let restored = restored.map(|(audio, notes)| -> anechoic::Result<_> {
            let mono = Mono::read(&mut AudioSource::new(&audio), pick_among(audio.channels().len()))?;
            Ok(Picked { path: format!("method {}", restorer.method().name).into(), mono, notes })
        });
        let restored = restored.transpose()?;
        let reference = self.reference.as_deref().map(|path| Picked::read(path, pick_among)).transpose()?;

        let highest_rate = formats.iter().map(|format| format.rate).max().unwrap_or(input.mono.rate());
        let mut builder = Builder::new(&input, reference.as_ref(), self.restored.len().max(1), highest_rate)?;
        restored.map(|restored| builder.add_restored(&restored)).transpose()?;
        for version in versions {
            let pick = pick_among(version.format().channels);
            builder.add_restored(&Picked::of(version, pick)?)?;
        }
        builder.finish()
    }
}

/// The data is JSON with no `<`, so nothing in a file's name can end its element. The script sets names only as text.
fn write_page(page: &mut dyn Write, content: &Content) -> io::Result<()> {
    let template = PAGE.replace(STYLE.0, STYLE.1).replace(SCRIPT.0, SCRIPT.1);
    let (head, tail) = template.split_once(DATA).expect("the page has a place for its data");
    write!(page, "{head}{}{tail}", serde_json::to_string(content)?.replace('<', "\\u003c"))
}
