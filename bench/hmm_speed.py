"""The speed of `restore --method hmm`, and of `train hmm` beside hmmlearn, in CPU time on one thread."""

import argparse
import json
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile as sf
from hmmlearn.hmm import GaussianHMM
from scipy.signal import stft
from threadpoolctl import threadpool_limits

RATE, SECONDS, STATES, BANDS, ROUNDS = 16_000, 120, 64, 40, 20


def run(*arguments: str | Path) -> tuple[float, str]:
    """The CPU seconds and the standard output of a command."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run([*arguments, "--threads", "1", "--force"], check=True, capture_output=True, text=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, done.stdout


def features(samples: np.ndarray) -> np.ndarray:
    """The frames that anechoic trains on: logarithms of mean magnitudes in mel bands."""
    hertz, _, spectra = stft(samples, RATE, np.sin(np.pi * np.arange(512) / 512), nperseg=512)
    place = np.log1p(hertz / 700) / np.log1p(hertz[-1] / 700) * (BANDS + 1)
    bank = np.maximum(0, 1 - abs(place - np.arange(1, BANDS + 1)[:, None]))
    return np.log(np.maximum(bank / bank.sum(axis=1, keepdims=True) @ abs(spectra), 1e-9)).T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path, help="a folder with speech/TALKER/ at 16 kHz")
    parser.add_argument("--command", default="anechoic")
    arguments = parser.parse_args()
    speech = np.concatenate([sf.read(min(talker.iterdir()))[0] for talker in sorted(arguments.data.glob("speech/*"))])
    speech = np.resize(speech, SECONDS * RATE)
    noise = np.random.default_rng(0).standard_normal(len(speech)) * speech.std() / 3

    with tempfile.TemporaryDirectory() as name:
        clean, heard, sample, model = (Path(name, file) for file in ("clean.wav", "heard.wav", "noise.wav", "m.hmm"))
        for path, samples in ((clean, speech), (heard, speech + noise), (sample, noise[: 10 * RATE])):
            sf.write(path, samples, RATE)
        for options in (["omlsa"], ["hmm"], ["hmm", "--noise-sample", str(sample)]):
            seconds, _ = run(arguments.command, "restore", heard, "-m", *options)
            print(f"{' '.join(options[:2])}: {SECONDS / seconds:.0f}x real time")
        size = ["--states", str(STATES), "--iterations", str(ROUNDS)]
        ours, record = run(arguments.command, "train", "hmm", "speech", clean, "-o", model, "--json", *size)

    rounds, frames = len(json.loads(record)["log_likelihoods"]), features(speech)
    print(f"train hmm: {ours:.2f} s for {rounds} rounds, with reading and analysis")
    # "scaling" is the faster of hmmlearn's two implementations.
    peer = GaussianHMM(STATES, "diag", n_iter=rounds, tol=-np.inf, implementation="scaling", random_state=0)
    with threadpool_limits(1):
        start = time.process_time()
        peer.fit(frames)
        theirs = time.process_time() - start
    print(f"hmmlearn: {theirs:.2f} s, which is {theirs / ours:.0f} times as long")


if __name__ == "__main__":
    main()
