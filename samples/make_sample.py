"""Make room.flac: a synthetic voice in a simulated room, with a fan running. README.md has the command."""

import sys
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray
from piper import PiperVoice
from scipy.signal import butter, fftconvolve, sosfilt

RATE = 16_000
TEXT = (
    "This was recorded in a bare room, with a fan running in the corner. "
    "Take the room and the noise away, and only the voice is left."
)


def room(random: np.random.Generator) -> NDArray[np.float64]:
    """A direct sound and a tail 2 dB stronger, which lasts 0.7 s below 2.5 kHz and 0.45 s above."""
    time = np.arange(RATE) / RATE
    tail = np.zeros(RATE)
    for side, t60 in (("lowpass", 0.7), ("highpass", 0.45)):
        band = sosfilt(butter(2, 2500, side, fs=RATE, output="sos"), random.standard_normal(RATE))
        tail += band * 1e-3 ** (time / t60) * (time > 0.006)
    tail *= 10 ** (2 / 20) / np.linalg.norm(tail)
    tail[0] = 1
    return tail


def main() -> None:
    voice = PiperVoice.load(sys.argv[1])
    sentences = [np.pad(chunk.audio_float_array, (8000, 6000)) for chunk in voice.synthesize(TEXT)]
    dry = soxr.resample(np.concatenate(sentences), voice.config.sample_rate, RATE)
    random = np.random.default_rng(0)
    heard = fftconvolve(dry, room(random))[: len(dry)]
    fan = sosfilt(butter(1, 400, fs=RATE, output="sos"), random.standard_normal(len(dry)))
    heard += fan * heard.std() / fan.std() * 10 ** (-18 / 20)
    soundfile.write(Path(__file__).with_name("room.flac"), 0.5 * heard / abs(heard).max(), RATE, "PCM_16")


if __name__ == "__main__":
    main()
