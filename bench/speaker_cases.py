"""The recordings of the speaker benchmarks: alternate utterances enrol and test, and the tests are degraded."""

from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray
from scipy import signal

Samples = NDArray[np.float64]

RATE = 16_000
BAND = signal.butter(4, [300, 3000], "bandpass", fs=RATE, output="sos")
SNR_DB = 15
CONDITIONS = ["clean", "channel", "noise", "both", "room"]


def read(path: Path) -> Samples:
    """The first channel of a file, at 16 kHz."""
    samples, rate = soundfile.read(path, always_2d=True)
    return np.asarray(signal.resample_poly(samples[:, 0], RATE, rate))


def degrade(samples: Samples, condition: str, seed: int, rooms: list[Samples]) -> Samples:
    """`channel` is a 300-3000 Hz band-pass, `noise` white noise at 15 dB, and `both` the one and then the other."""
    if condition in ("channel", "both"):
        samples = signal.sosfilt(BAND, samples)
    if condition in ("noise", "both"):
        deviation = np.sqrt(np.mean(samples**2)) * 10 ** (-SNR_DB / 20)
        samples = samples + np.random.default_rng(seed).normal(0, deviation, len(samples))
    if condition == "room":
        room = rooms[seed % len(rooms)]
        samples = signal.fftconvolve(samples, room)[np.argmax(np.abs(room)) :][: len(samples)]
    return np.asarray(0.5 * samples / np.max(np.abs(samples)))


def make_cases(data: Path, folder: Path, conditions: list[str]) -> None:
    """Writes `enrol/CONDITION/SPEAKER/` and `test/CONDITION/SPEAKER/` in `folder`, unless they are there."""
    rooms = [read(path) for path in sorted(data.glob("rooms/*.flac"))] if "room" in conditions else []
    missing = [condition for condition in conditions if not (folder / "test" / condition).exists()]
    seed = 0
    for speaker in sorted((data / "speech").iterdir()) if missing else []:
        for index, path in enumerate(sorted(speaker.glob("*.flac"))):
            samples, part = read(path), "test" if index % 2 else "enrol"
            for condition in missing:
                output = folder / part / condition / speaker.name / f"{path.stem}.wav"
                output.parent.mkdir(parents=True, exist_ok=True)
                soundfile.write(output, degrade(samples, condition, seed // 2, rooms), RATE)
            seed += 1
