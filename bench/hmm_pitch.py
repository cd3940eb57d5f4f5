"""The pitch tracker beside librosa's pYIN on real voices: agreement, and CPU time on one thread."""

import argparse
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import librosa
import numpy as np
import soundfile as sf
from threadpoolctl import threadpool_limits

RATE, HOP = 16_000, 160


def pyin(samples: np.ndarray) -> np.ndarray:
    return librosa.pyin(samples, fmin=60, fmax=500, sr=RATE, frame_length=1024, hop_length=HOP, fill_na=0)[0]


def ours(command: str, samples: np.ndarray) -> tuple[np.ndarray, float]:
    """The pitch of frames centred as librosa's are, 0 where unvoiced, and the command's CPU seconds."""
    with tempfile.TemporaryDirectory() as folder:
        heard, track = Path(folder, "heard.wav"), Path(folder, "f0.npy")
        sf.write(heard, samples, RATE)
        options = ["--kind", "f0", "--preset", "librosa", "--hop", str(1000 * HOP / RATE), "--threads", "1"]
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([command, "features", heard, "-o", track, *options], check=True, capture_output=True)
        return np.load(track)[:, 0], sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path, help="a folder with speech/TALKER/ at 16 kHz")
    parser.add_argument("--command", default="anechoic")
    parser.add_argument("--seconds", type=float, default=3.0, help="of each talker")
    arguments = parser.parse_args()
    files = [min(talker.iterdir()) for talker in sorted(arguments.data.glob("speech/*"))]
    speech = np.concatenate([sf.read(file, frames=int(arguments.seconds * RATE))[0] for file in files])

    with threadpool_limits(1):
        pyin(speech[: RATE // 4])  # compiles its kernels
        start = time.process_time()
        reference = pyin(speech)
        theirs = time.process_time() - start
    found, seconds = ours(arguments.command, speech)
    both = (found > 0) & (reference > 0)
    error = abs(found[both] / reference[both] - 1)
    print(f"{len(speech) / RATE:.0f} s of {len(files)} talkers")
    print(f"voiced: {np.mean(found > 0):.1%} here, {np.mean(reference > 0):.1%} in pYIN, {both.mean():.1%} in both")
    print(f"more than 20% apart: {np.mean(error > 0.2):.2%}; median difference {np.median(error):.2%}")
    print(f"{seconds:.3f} s with start-up and reading; pYIN {theirs:.1f} s, {theirs / seconds:.0f} times as long")


if __name__ == "__main__":
    main()
