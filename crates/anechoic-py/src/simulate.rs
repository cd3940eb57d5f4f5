//! Rooms, noise and channels.

use anechoic::simulate::{Noise, Room, RoomModel, Scene};
use pyo3::prelude::*;

use crate::arrays::{Reals, from_audio};
use crate::errors::{Result, usage};
use crate::options::choose;
use crate::sound::Sound;
use crate::work::{Threads, Watch, run_apart};

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Request {
    room: Option<Sound>,
    t60: Option<f64>,
    distance: Option<f64>,
    microphones: Option<usize>,
    radius: Option<f64>,
    noise_file: Option<Sound>,
    noise_colour: Option<String>,
    snr: Option<f64>,
    channel: Option<String>,
    noise_after: bool,
    seed: u64,
}

impl Request {
    fn scene(self, watch: &Watch) -> Result<Scene> {
        let Self { t60, distance, microphones, radius, snr, noise_after, seed, .. } = self;
        let has_geometry = distance.or(radius).is_some() || microphones.is_some();
        let room = match (self.room, t60.map(RoomModel::new)) {
            (Some(_), Some(_)) => return Err(usage("`room` and `t60` cannot both be given")),
            (_, None) if has_geometry => return Err(usage("`distance`, `microphones` and `radius` need `t60`")),
            (Some(responses), None) => Some(Room::Measured(responses.into_audio(watch)?)),
            (None, usual) => usual.map(|usual| {
                Room::Generated(RoomModel {
                    distance: distance.unwrap_or(usual.distance),
                    microphones: microphones.unwrap_or(usual.microphones),
                    radius: radius.unwrap_or(usual.radius),
                    ..usual
                })
            }),
        };
        let noise = match (self.noise_file, self.noise_colour) {
            (Some(_), Some(_)) => return Err(usage("`noise_file` and `noise_colour` cannot both be given")),
            (Some(recorded), None) => Some(Noise::Recorded(recorded.into_audio(watch)?)),
            (None, Some(word)) => {
                Some(choose("noise_colour", &word, &[("pink", Noise::Pink), ("white", Noise::White)])?)
            }
            (None, None) => snr.map(|_| Noise::Pink),
        };
        let telephone = self.channel.map_or(Ok(false), |word| choose("channel", &word, &[("telephone", true)]))?;
        if noise_after && !(telephone && noise.is_some()) {
            return Err(usage("`noise_after` needs a channel and a noise"));
        }
        if room.is_none() && noise.is_none() && !telephone {
            return Err(usage("there is nothing to simulate; give `room`, `t60`, `noise_file`, `snr` or `channel`"));
        }
        let snr = snr.unwrap_or(Scene::default().snr);
        Ok(Scene { room, noise, snr, telephone, noise_after_channel: noise_after, seed })
    }
}

/// Returns what was heard, the reference and the room.
#[pyfunction]
pub fn simulate(
    py: Python<'_>,
    speech: Sound,
    request: Request,
    threads: Threads,
) -> Result<(Reals<'_>, Reals<'_>, Option<Reals<'_>>)> {
    let made = run_apart(py, threads, |watch| {
        let made = request.scene(watch)?.play(&speech.into_audio(watch)?)?;
        made.notes.iter().for_each(|note| watch.say(note));
        Ok(made)
    })?;
    Ok((from_audio(py, made.heard), from_audio(py, made.reference), made.room.map(|room| from_audio(py, room))))
}
