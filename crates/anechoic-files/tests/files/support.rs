use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::Command;

use anechoic::{Audio, Options, Restorer, Source};
use anechoic_files::{Destination, Job, Outcome, Result};

/// Returns from the test, aloud, unless the program is installed.
macro_rules! needs {
    ($program:literal) => {
        if std::process::Command::new($program).arg("-h").output().is_err() {
            return eprintln!("skipped: {} is not installed", $program);
        }
    };
}
pub(crate) use needs;

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn at(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn put(&self, name: impl AsRef<Path>, bytes: &[u8]) -> PathBuf {
        let path = self.at(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, bytes).unwrap();
        path
    }

    pub fn save(&self, name: &str, audio: &Audio) -> PathBuf {
        let path = self.put(name, b"");
        anechoic_files::save(&path, audio, true).unwrap();
        path
    }

    pub fn names(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().to_string_lossy().into()).collect();
        names.sort();
        names
    }

    /// Runs a command, whose words are split at spaces, in this folder.
    pub fn run(&self, line: &str) -> Vec<u8> {
        let mut words = line.split_whitespace();
        let output = Command::new(words.next().unwrap()).args(words).current_dir(self.0.path()).output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    }

    pub fn ffmpeg(&self, arguments: &str) -> Vec<u8> {
        self.run(&format!("ffmpeg -v error -y {arguments}"))
    }

    pub fn ffprobe(&self, arguments: &str) -> String {
        String::from_utf8_lossy(&self.run(&format!("ffprobe -v error -of flat {arguments}"))).into()
    }

    /// The interleaved samples that ffmpeg decodes.
    pub fn decode(&self, arguments: &str) -> Vec<f64> {
        self.ffmpeg(&format!("{arguments} -f f64le -")).as_chunks().0.iter().map(|&b| f64::from_le_bytes(b)).collect()
    }
}

pub fn random_bytes(count: usize, mut state: u64) -> Vec<u8> {
    let next = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 56) as u8
    };
    std::iter::repeat_with(next).take(count).collect()
}

/// Silence with a short tone burst in each channel, which peaks at `at`, and 500 frames later in each next channel.
pub fn clicks(rate: u32, channels: usize, frames: usize, at: usize) -> Audio {
    let burst = |distance: f32| 0.7 * (-(distance / 12.0).powi(2)).exp() * (distance * 0.3).cos();
    let channel = |index: usize| (0..frames).map(|frame| burst(frame as f32 - (at + 500 * index) as f32)).collect();
    Audio::new(rate, (0..channels).map(channel).collect()).unwrap()
}

/// A swelling tone with some noise.
pub fn warble(rate: u32, frames: usize) -> Audio {
    let sample = |(n, noise): (usize, u8)| {
        0.4 * (n as f32 * 0.07).sin() * (n as f32 * 0.0011).sin() + (f32::from(noise) - 127.5) / 8000.0
    };
    Audio::mono(rate, random_bytes(frames, 1).into_iter().enumerate().map(sample).collect())
}

pub fn peak<T: PartialOrd>(samples: &[T]) -> usize {
    (0..samples.len()).fold(0, |best, index| if samples[index] > samples[best] { index } else { best })
}

pub fn largest_difference(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max)
}

pub fn samples(path: &Path) -> Vec<f64> {
    let (mut input, mut samples) = (anechoic_files::open(path).unwrap(), Vec::new());
    while input.read(&mut samples).unwrap() > 0 {}
    samples
}

pub fn chunk(id: &[u8; 4], data: &[u8]) -> Vec<u8> {
    [id, &(data.len() as u32).to_le_bytes()[..], data, &[0][..data.len() % 2]].concat()
}

/// An integer WAV file, with `extra` chunks after its `data`. The header takes 44 bytes.
pub fn wav(rate: u32, channels: u16, bits: u16, data: &[u8], extra: &[u8]) -> Vec<u8> {
    let align = channels.wrapping_mul(bits / 8);
    let rates = [rate, rate.wrapping_mul(align.into())].map(u32::to_le_bytes).concat();
    let fmt = [&[1, 0], &channels.to_le_bytes()[..], &rates, &align.to_le_bytes(), &bits.to_le_bytes()].concat();
    chunk(b"RIFF", &[b"WAVE", &chunk(b"fmt ", &fmt)[..], &chunk(b"data", data), extra].concat())
}

/// A restorer that may remove nothing.
pub fn copier() -> Restorer {
    Restorer::new(&Options::default().with("reverb", 0).unwrap().with("noise", 0).unwrap()).unwrap()
}

pub fn wpe() -> Restorer {
    Restorer::new(&Options::default().with("method", "wpe").unwrap().with("taps", 3).unwrap()).unwrap()
}

pub fn job(input: &Path, output: &Path) -> Job {
    Job { output: Destination::File(output.into()), ..Job::new(input) }
}

pub fn run(restorer: &Restorer, job: &Job) -> Result<Outcome> {
    anechoic_files::restore_file(restorer, job, &|_| ControlFlow::Continue(()))
}

pub fn copy(job: &Job) -> Outcome {
    run(&copier(), job).unwrap()
}

pub fn mentions(outcome: &Outcome, word: &str) -> bool {
    outcome.report.notes.iter().any(|note| note.contains(word))
}

/// Collects the failures of many cases, so that one run shows them all.
pub fn each<T: std::fmt::Debug>(cases: impl IntoIterator<Item = T>, check: impl Fn(&T)) {
    let fails = |case: &T| std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(case))).is_err();
    let failed: Vec<_> = cases.into_iter().filter(fails).collect();
    assert!(failed.is_empty(), "failed: {failed:?}");
}
