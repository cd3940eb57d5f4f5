"""Measure the blind estimates of `anechoic analyze` against the truth: T60 in measured rooms, and SNR in real noise."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import soundfile as sf
import soxr
from scipy.signal import fftconvolve

RATE = 16000
SECONDS = 20


def load(path: Path) -> np.ndarray:
    samples, rate = sf.read(path, always_2d=True, dtype="float32")
    return soxr.resample(samples[:, 0], rate, RATE)


def true_t60(response: np.ndarray) -> float:
    """From the line through -5 to -25 dB of Schroeder's decay curve, which starts 20 ms after the direct sound.

    The response is cut where it comes within 5 dB of its own noise, which would otherwise pass for a long decay.
    """
    tail = response[np.argmax(abs(response)) + RATE // 50 :].astype(float)
    step = RATE // 100
    powers = (tail[: len(tail) // step * step].reshape(-1, step) ** 2).mean(axis=1)
    tail = tail[: step * np.argmax(powers <= 10**0.5 * np.median(powers[-len(powers) // 4 :]))]
    left = np.cumsum(tail[::-1] ** 2)[::-1]
    level = 10 * np.log10(left / left[0] + 1e-20)
    fitted = np.flatnonzero((level < -5) & (level > -25))
    return float(-60 / np.polyfit(fitted / RATE, level[fitted], 1)[0])


def with_noise(speech: np.ndarray, noise: np.ndarray, snr: float) -> np.ndarray:
    noise = np.resize(noise, len(speech))
    return speech + noise * (speech.std() / noise.std() * 10 ** (-snr / 20))


def analyze(command: str, recordings: list[np.ndarray], key: str) -> np.ndarray:
    """One estimate a recording; NaN where it is unknown."""
    with tempfile.TemporaryDirectory() as folder:
        for index, samples in enumerate(recordings):
            sf.write(Path(folder) / f"{index:04}.wav", 0.5 * samples / abs(samples).max(), RATE)
        lines = subprocess.run([command, "analyze", folder, "--json"], check=True, capture_output=True).stdout
    return np.array([json.loads(line)[key] for line in lines.splitlines()], dtype=float)


def summary(errors: np.ndarray) -> str:
    """An unknown counts as an error larger than any other."""
    sizes = np.nan_to_num(abs(errors), nan=np.inf)
    median, high = np.quantile(sizes, [0.5, 0.9], method="higher")
    return f"{median:.3f} | {high:.3f} | {np.isnan(errors).sum()} of {errors.size}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA", help="a folder with speech/, rooms/ and noise/")
    parser.add_argument("--command", default="anechoic")
    parser.add_argument("--talkers", type=int, default=5, help="talkers a room or a noise")
    arguments = parser.parse_args()
    data, command, count = arguments.data, arguments.command, arguments.talkers
    folders = sorted(data.glob("speech/*"))
    talkers = [np.concatenate([load(path) for path in sorted(own.iterdir())])[: SECONDS * RATE] for own in folders]
    noises = [load(path) for path in sorted(data.glob("noise/*"))]
    rooms = {path.stem: load(path) for path in sorted(data.glob("rooms/*"))}

    truth = np.array([[true_t60(response)] for response in rooms.values()])
    responses = [response for response in rooms.values() for _ in range(count)]
    heard = [fftconvolve(talkers[n % len(talkers)], own)[: SECONDS * RATE] for n, own in enumerate(responses)]
    noisy = [with_noise(speech, noises[n % len(noises)], 20) for n, speech in enumerate(heard)]
    quiet, loud = (analyze(command, recordings, "t60").reshape(len(rooms), count) for recordings in (heard, noisy))
    print("| room | T60, s | estimates, s |\n|---|---|---|")
    for name, (own,), estimates in zip(rooms, truth, quiet, strict=True):
        print(f"| {name} | {own:.2f} | {np.nanmin(estimates):.2f} to {np.nanmax(estimates):.2f} |")
    print("\n| T60 | median error, s | 90% are within, s | unknown |\n|---|---|---|---|")
    print(f"| no noise | {summary(quiet - truth)} |\n| noise at 20 dB SNR | {summary(loud - truth)} |")

    print("\n| true SNR, dB | median estimate | lowest | highest | unknown |\n|---|---|---|---|---|")
    for snr in (0, 10, 20, 30):
        mixed = [with_noise(talkers[n % len(talkers)], noises[n % len(noises)], snr) for n in range(2 * len(noises))]
        found = analyze(command, mixed, "snr_db")
        spread = " | ".join(f"{value:.1f}" for value in np.nanquantile(found, [0.5, 0, 1]))
        print(f"| {snr} | {spread} | {np.isnan(found).sum()} of {len(found)} |")


if __name__ == "__main__":
    main()
