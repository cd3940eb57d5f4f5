//! `anechoic simulate`

use std::path::{Path, PathBuf};

use anechoic::simulate::{Noise, Room, RoomModel, Scene};
use anechoic::{Audio, AudioSource, Sink, Source};
use anechoic_files::{Error, Input, Output};
use clap::ArgGroup;
use serde_json::json;

use super::score::inputs::check_one_pipe;
use crate::{failure, terminal};

const ROOM: RoomModel = RoomModel::new(0.5);

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
#[command(group(ArgGroup::new("rooms").args(["room", "t60"])))]
#[command(group(ArgGroup::new("noises").multiple(true).args(["noise_file", "noise_colour", "snr"])))]
pub struct Simulate {
    /// Clean speech, or - for standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The output file, whose extension picks the format, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Also write the reference to score against: the direct sound, aligned with the output
    #[arg(long = "ref", visible_alias = "reference", value_name = "FILE")]
    reference: Option<PathBuf>,
    /// A measured room: its impulse responses, one channel a microphone
    #[arg(long, value_name = "FILE")]
    room: Option<PathBuf>,
    /// A generated room with this reverberation time, in seconds
    #[arg(long, value_name = "S")]
    t60: Option<f64>,
    /// Metres from the talker to the microphones of a generated room
    #[arg(long, value_name = "M", requires = "t60", conflicts_with = "room", default_value_t = ROOM.distance)]
    distance: f64,
    /// Microphones of a generated room, on a circle
    #[arg(long, visible_alias = "mics", value_name = "N", requires = "t60", conflicts_with = "room")]
    #[arg(default_value_t = ROOM.microphones)]
    microphones: usize,
    /// The radius of that circle, in metres
    #[arg(long, value_name = "M", requires = "t60", conflicts_with = "room", default_value_t = ROOM.radius)]
    radius: f64,
    /// Also write the room's impulse responses
    #[arg(long, value_name = "FILE", requires = "rooms")]
    save_room: Option<PathBuf>,
    /// Recorded noise, which repeats if it is short
    #[arg(long, value_name = "FILE")]
    noise_file: Option<PathBuf>,
    /// Generated noise [default with --snr alone: pink]
    #[arg(long, value_name = "NAME", value_parser = ["pink", "white"], conflicts_with = "noise_file")]
    noise_colour: Option<String>,
    /// The speech's energy over the noise's, in dB [default with a noise: 15]
    #[arg(long, value_name = "DB")]
    snr: Option<f64>,
    /// A channel to send the sound through
    #[arg(long, value_name = "NAME", value_parser = ["telephone"])]
    channel: Option<String>,
    /// Add the noise after the channel instead of before it
    #[arg(long, requires_all = ["channel", "noises"])]
    noise_after: bool,
    /// Picks the generated room and the stretch of noise
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Replace files that exist
    #[arg(long)]
    force: bool,
    /// Print a JSON object on standard output
    #[arg(long)]
    json: bool,
}

impl Simulate {
    pub fn run(self) -> anyhow::Result<()> {
        self.check_paths()?;
        let scene = self.scene()?;
        let mut input = anechoic_files::open(&self.input)?;
        let simulation = input.read_to_end().and_then(|speech| scene.play(&speech));
        let simulation = simulation.map_err(|cause| Error::new(input.name(), cause))?;

        // No file appears until all are written.
        let mut outputs = vec![(&self.output, self.write(&self.output, &simulation.heard, Some(&input))?)];
        if let Some(path) = &self.reference {
            outputs.push((path, self.write(path, &simulation.reference, Some(&input))?));
        }
        if let Some((path, room)) = self.save_room.as_ref().zip(simulation.room.as_ref()) {
            outputs.push((path, self.write(path, room, None)?));
        }
        let mut notes: Vec<_> = input.damage().map(String::from).into_iter().chain(simulation.notes).collect();
        let mut names = Vec::new();
        for (path, output) in outputs {
            let written = output.finish()?;
            names.push(format!("{} ({})", path.display(), written.description));
            notes.extend(written.notes);
        }

        let (length, channels) = (terminal::duration(simulation.heard.seconds()), simulation.heard.channels().len());
        let clauses: String = notes.iter().map(|note| format!("; {note}")).collect();
        let layout = if channels == 1 { "mono".into() } else { format!("{channels} channels") };
        terminal::say(&format!("wrote {}: {length}, {layout}, seed {}{clauses}", names.join(", "), self.seed));
        if self.json {
            terminal::print_json(&json!({
                "file": self.input.to_string_lossy(),
                "output": self.output.to_string_lossy(),
                "reference": self.reference.as_deref().map(Path::to_string_lossy),
                "channels": channels,
                "t60": self.t60,
                "snr_db": scene.noise.map(|_| scene.snr),
                "seed": self.seed,
                "notes": notes,
            }))?;
        }
        Ok(())
    }

    fn check_paths(&self) -> anyhow::Result<()> {
        check_one_pipe([&self.input].into_iter().chain(&self.room).chain(&self.noise_file))?;
        let outputs: Vec<_> = [&self.output].into_iter().chain(&self.reference).chain(&self.save_room).collect();
        if self.json && outputs.iter().any(|path| path.as_os_str() == "-") {
            return Err(failure::usage("--json and the audio cannot both go to standard output"));
        }
        let place = |path: &Path| {
            let in_folder =
                || Some(std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?.join(path.file_name()?));
            path.canonicalize().ok().or_else(in_folder).unwrap_or_else(|| path.into())
        };
        match (1..outputs.len()).find(|&n| outputs[..n].iter().any(|earlier| place(earlier) == place(outputs[n]))) {
            Some(n) => Err(failure::usage(format!("{}: each output needs a file of its own", outputs[n].display()))),
            None => Ok(()),
        }
    }

    fn scene(&self) -> anyhow::Result<Scene> {
        let Self { distance, microphones, radius, seed, .. } = *self;
        let room = match (&self.room, self.t60) {
            (Some(path), _) => Some(Room::Measured(anechoic_files::load(path)?)),
            (None, t60) => t60.map(|t60| Room::Generated(RoomModel { t60, distance, microphones, radius })),
        };
        let noise = match (&self.noise_file, self.noise_colour.as_deref(), self.snr) {
            (Some(path), ..) => Some(Noise::Recorded(anechoic_files::load(path)?)),
            (None, Some("white"), _) => Some(Noise::White),
            (None, None, None) => None,
            _ => Some(Noise::Pink),
        };
        let (snr, telephone) = (self.snr.unwrap_or(Scene::default().snr), self.channel.is_some());
        if room.is_none() && noise.is_none() && !telephone {
            return Err(failure::usage(
                "there is nothing to simulate; give --room, --t60, --noise-file, --snr or --channel",
            ));
        }
        let scene = Scene { room, noise, snr, telephone, noise_after_channel: self.noise_after, seed };
        scene.check()?;
        Ok(scene)
    }

    /// Writes all of `audio` to a file that has yet to be finished.
    fn write(&self, path: &Path, audio: &Audio, like: Option<&Input>) -> anyhow::Result<Output> {
        let (mut source, mut samples) = (AudioSource::new(audio), Vec::new());
        let mut output = anechoic_files::create(path, source.format(), audio.frames() as u64, like, self.force)?;
        while source.read(&mut samples)? > 0 {
            output.write(&samples)?;
            samples.clear();
        }
        Ok(output)
    }
}
