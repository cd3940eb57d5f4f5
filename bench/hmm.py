"""The table of docs/methods/hmm.md: when a sample of the noise helps, and what a wrong one costs."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import soundfile as sf
from pesq import pesq
from reference_scores import si_sdr
from scipy.signal import butter, lfilter, resample_poly

RATE = 16_000
SNR_DB = 5.0
SAMPLE_SECONDS = 10


def load(path: Path) -> np.ndarray:
    samples, rate = sf.read(path, always_2d=True)
    return resample_poly(samples[:, 0], RATE, rate)


def noises(data: Path) -> dict[str, np.ndarray]:
    """Twenty seconds of each noise: the first half is the sample, the second is mixed with the speech."""
    white, other = np.random.default_rng(0).standard_normal((2, 2 * SAMPLE_SECONDS * RATE))
    rumble = lfilter(*butter(4, 500, fs=RATE), other)
    turns = np.arange(len(white)) // (RATE // 4) % 2
    recorded = {name: load(data / "noise" / f"{name}.flac") for name in ("dishes", "city")}
    return {"switching": np.where(turns, white, rumble / rumble.std()), "white": white} | recorded


def write(path: Path, samples: np.ndarray) -> Path:
    sf.write(path, 0.5 * samples / abs(samples).max(), RATE, "FLOAT")
    return path


def cell(truths: list[np.ndarray], files: list[Path]) -> str:
    pairs = [(truth, sf.read(file)[0]) for truth, file in zip(truths, files, strict=True)]
    ratio, quality = np.mean([(si_sdr(*pair), pesq(RATE, *pair, "wb")) for pair in pairs], axis=0)
    return f"{ratio:.1f} / {quality:.2f}"


def row(command: str, truths: list[np.ndarray], noise: np.ndarray, wrong: np.ndarray, folder: Path) -> list[str]:
    half = SAMPLE_SECONDS * RATE
    heard = []
    for index, truth in enumerate(truths):
        cut = np.resize(np.roll(noise[half:], 1234 * index), len(truth))
        heard.append(write(folder / f"{index}.wav", truth + cut * truth.std() / cut.std() * 10 ** (-SNR_DB / 20)))
    samples = [write(folder / name, own[:half]) for name, own in (("right.wav", noise), ("wrong.wav", wrong))]
    cells = [cell(truths, heard)]
    for index, options in enumerate([["omlsa"], ["hmm"], *(["hmm", "--noise-sample", str(own)] for own in samples)]):
        output = folder / f"restored{index}"
        output.mkdir()
        subprocess.run([command, "restore", *heard, "-o", output, "-m", *options], check=True, capture_output=True)
        cells.append(cell(truths, sorted(output.iterdir(), key=lambda file: int(file.name.split(".")[0]))))
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path, help="a folder with speech/TALKER/ and noise/")
    parser.add_argument("--command", default="anechoic")
    parser.add_argument("--talkers", type=int, default=6)
    arguments = parser.parse_args()
    talkers = sorted((arguments.data / "speech").iterdir())[: arguments.talkers]
    truths = [load(min(talker.iterdir())) for talker in talkers]
    kinds = list(noises(arguments.data).items())
    print("| Noise | Input | `omlsa` | `hmm` | with its sample | with the sample of the row above |")
    print("|---|---|---|---|---|---|")
    for index, (name, noise) in enumerate(kinds):
        with tempfile.TemporaryDirectory() as folder:
            cells = row(arguments.command, truths, noise, kinds[index - 1][1], Path(folder))
        print("|", " | ".join([name, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
