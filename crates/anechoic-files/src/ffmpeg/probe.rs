//! What ffprobe says about a file.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;
use std::process::Stdio;

use anechoic::Result;
use serde::Deserialize;

use super::Running;
use crate::error::bad;

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Probe {
    pub streams: Vec<Stream>,
    pub format: Summary,
    pub chapters: Vec<ProbedChapter>,
    frames: Vec<Frame>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct ProbedChapter {
    pub start_time: String,
    pub tags: BTreeMap<String, String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Summary {
    pub format_name: String,
    pub start_time: String,
    pub duration: String,
    pub tags: BTreeMap<String, String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Stream {
    pub index: usize,
    pub codec_type: String,
    pub codec_name: String,
    pub codec_tag_string: String,
    pub sample_fmt: String,
    pub sample_rate: String,
    pub channels: usize,
    pub channel_layout: String,
    pub bits_per_sample: u32,
    pub bits_per_raw_sample: String,
    pub disposition: BTreeMap<String, u8>,
    pub tags: BTreeMap<String, String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Frame {
    best_effort_timestamp_time: String,
}

impl Stream {
    fn is(&self, disposition: &str) -> bool {
        self.disposition.get(disposition) == Some(&1)
    }

    /// Whether this is a moving picture; cover art is not.
    pub fn is_video(&self) -> bool {
        self.codec_type == "video" && !self.is("attached_pic")
    }

    pub fn is_audio(&self) -> bool {
        self.codec_type == "audio"
    }
}

impl Probe {
    pub fn of(path: &Path) -> Result<Self> {
        Self::run(path, &["-show_streams", "-show_format", "-show_chapters"])
    }

    fn run(path: &Path, options: &[&str]) -> Result<Self> {
        let mut command = super::command("ffprobe");
        super::add_input(command.args(["-of", "json"]).args(options), path);
        let (running, mut pipe) = Running::start(command.stdout(Stdio::piped()), |child| child.stdout.take())?;
        let mut json = Vec::new();
        pipe.read_to_end(&mut json)?;
        running.finish()?;
        serde_json::from_str(&String::from_utf8_lossy(&json)).map_err(bad)
    }

    /// The sound track that a player would choose.
    pub fn audio(&self) -> Option<&Stream> {
        self.streams.iter().filter(|stream| stream.is_audio()).min_by_key(|stream| !stream.is("default"))
    }

    /// Seconds from the start of the file at `path` to the first sample that `stream` decodes to.
    pub fn delay(&self, path: &Path, stream: &Stream) -> Result<f64> {
        let index = stream.index.to_string();
        let first = Self::run(path, &["-select_streams", &index, "-show_frames", "-read_intervals", "%+#512"])?;
        let start = self.format.start_time.parse().unwrap_or(0.0);
        let time = first.frames.first().and_then(|frame| frame.best_effort_timestamp_time.parse().ok());
        Ok(time.unwrap_or(start) - start)
    }
}
