"""CPU time of the NMF methods on a minute of speech, and of KL-NMF beside scikit-learn's, all on one thread.

An iteration's time is the difference between a long and a short run, so neither side pays for start-up or the STFT.
"""

import os
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import soundfile
import systems
from nmf_rooms import PUBLISHED, RATE, played
from scipy.signal import stft
from sklearn.decomposition import non_negative_factorization
from threadpoolctl import threadpool_limits

SECONDS = 60
REPEATS = 3
RANKS = [10, 40, 100]
SHORT, LONG = 2, 42


def command_seconds(*arguments: str) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([*arguments, "--threads", "1", "--force"], capture_output=True, check=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def own_seconds(command: str, path: str, rank: int, iterations: int) -> float:
    options = f"--overlap 4 --rank {rank} --iterations {iterations}".split()
    return command_seconds(command, "train", "bases", path, "-o", f"{path}.bases", *options)


def peer_seconds(magnitudes: np.ndarray, rank: int, iterations: int) -> float:
    settings = {"init": "random", "random_state": 0, "solver": "mu", "beta_loss": "kullback-leibler", "tol": 0}
    with threadpool_limits(1):
        before = time.process_time()
        non_negative_factorization(magnitudes, n_components=rank, max_iter=iterations, **settings)
        return time.process_time() - before


def iteration_milliseconds(seconds: Callable[[int], float]) -> float:
    short, long = (min(seconds(iterations) for _ in range(REPEATS)) for iterations in (SHORT, LONG))
    return 1000 * (long - short) / (LONG - SHORT)


def main() -> None:
    arguments = systems.parser(__doc__).parse_args()
    sentences = played(arguments.data, "reverb-medium-far", 20)
    heard = np.resize(np.concatenate([heard[:, 0] for heard, _ in sentences]), SECONDS * RATE)
    window = np.sin(np.pi * np.arange(1024) / 1024)
    magnitudes = np.ascontiguousarray(abs(stft(heard, window=window, nperseg=1024, noverlap=768)[2]), dtype=np.float32)
    magnitudes /= magnitudes.mean()
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "heard.wav")
        soundfile.write(path, heard, RATE)

        def method_row(method: str) -> list[str]:
            seconds = min(command_seconds(arguments.command, "restore", path, "-m", method) for _ in range(REPEATS))
            return [f"`{method}`", f"{SECONDS / seconds:.0f}"]

        def rank_row(rank: int) -> list[str]:
            own = iteration_milliseconds(partial(own_seconds, arguments.command, path, rank))
            peer = iteration_milliseconds(partial(peer_seconds, magnitudes, rank))
            return [str(rank), f"{own:.2f}", f"{peer:.2f}", f"{peer / own:.1f}"]

        systems.print_table(["Method", "Times real time"], map(method_row, PUBLISHED))
        systems.print_table(["Rank", "anechoic, ms", "scikit-learn, ms", "Ratio"], map(rank_row, RANKS))


if __name__ == "__main__":
    main()
