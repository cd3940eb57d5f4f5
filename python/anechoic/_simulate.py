"""Rooms, noise and channels."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from anechoic import _convert, _native
from anechoic._errors import checked

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

    from anechoic._types import Recording


class Simulation(NamedTuple):
    """What `simulate` made, in float32 at the speech's rate. A single channel has one dimension if the speech had."""

    heard: NDArray[np.float32]
    """What the microphones heard, as long as the speech."""
    reference: NDArray[np.float32]
    """The direct sound at the first microphone, aligned with `heard`: what to score against."""
    room: NDArray[np.float32] | None
    """The room's impulse responses, one channel a microphone."""


@checked
def simulate(
    audio: ArrayLike,
    rate: int,
    *,
    room: Recording | ArrayLike | None = None,
    t60: float | None = None,
    distance: float | None = None,
    microphones: int | None = None,
    radius: float | None = None,
    noise_file: Recording | ArrayLike | None = None,
    noise_colour: str | None = None,
    snr: float | None = None,
    channel: str | None = None,
    noise_after: bool = False,
    seed: int = 0,
    threads: int | None = None,
) -> Simulation:
    """Puts clean speech in a room, then in noise, then on a telephone line.

    Args:
        room: A measured room's impulse responses: audio at the same rate, `(audio, rate)` or a path.
        t60: A generated room with this reverberation time, in seconds.
        distance: Metres from the talker to the microphones of a generated room; by default 2.
        microphones: How many stand on a circle there; by default 1.
        radius: The circle's, in metres; by default 0.1.
        noise_file: Recorded noise, given as `room` is. It repeats if it is short.
        noise_colour: Generated noise, `pink` or `white`. With `snr` alone it is pink.
        snr: The speech's energy over the noise's, in dB; by default 15.
        channel: `telephone`.
        noise_after: Add the noise after the channel instead of before it.
        seed: Picks the generated room and the stretch of noise.
    """
    speech = _convert.array(audio)
    request = {
        "room": None if room is None else _convert.recording(room, rate),
        "t60": t60,
        "distance": distance,
        "microphones": microphones,
        "radius": radius,
        "noise_file": None if noise_file is None else _convert.recording(noise_file, rate),
        "noise_colour": noise_colour,
        "snr": snr,
        "channel": channel,
        "noise_after": noise_after,
        "seed": seed,
    }
    heard, reference, responses = _native.simulate(_convert.samples(speech, rate), request, threads)
    lone = speech.ndim == 1
    responses = None if responses is None else _convert.squeezed(responses, lone)
    return Simulation(_convert.squeezed(heard, lone), _convert.squeezed(reference, lone), responses)
