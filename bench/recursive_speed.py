"""The speed of `stream` with wpe, kemd and hmm, and of nara_wpe's online forms, in CPU time on one thread.

anechoic is timed from start to exit on a minute of audio, with its transforms and pipes. nara_wpe is timed on spectra
in memory, with the same frames, taps, delay and forgetting, and all eight outputs.
"""

import os
import time
from collections.abc import Callable

import numpy as np
import systems
from nara_wpe.utils import stft
from nara_wpe.wpe import OnlineWPE, online_wpe_step
from speed import SHAPES, minute
from threadpoolctl import threadpool_limits

RATE, MICROPHONES, SIZE, HOP, TAPS, DELAY, MEMORY = 16_000, 8, 512, 128, 10, 3, 4
FORGETTING = float(np.exp(-HOP / RATE / MEMORY))
PEER_FRAMES = 125


def speed(command: str, samples: np.ndarray, rate: int, options: str) -> float:
    """Seconds of audio in a second of CPU time."""
    before = os.times()
    systems.stream(command, options, samples, rate)
    after = os.times()
    seconds = after.children_user + after.children_system - before.children_user - before.children_system
    return len(samples) / rate / seconds


def by_class(frames: np.ndarray) -> None:
    wpe = OnlineWPE(TAPS, DELAY, FORGETTING, channel=MICROPHONES, frequency_bins=frames.shape[1])
    for frame in frames[:PEER_FRAMES]:
        wpe.step_frame(frame)


def by_function(frames: np.ndarray) -> None:
    bins, unknowns = frames.shape[1], TAPS * MICROPHONES
    inverse, taps = np.stack([np.eye(unknowns)] * bins), np.zeros((bins, unknowns, MICROPHONES))
    for first in range(PEER_FRAMES):
        recent = frames[first : first + TAPS + DELAY + 1]
        power = np.mean(abs(recent[-2:]) ** 2, axis=(0, 2))
        _, inverse, taps = online_wpe_step(recent, power, inverse, taps, FORGETTING, TAPS, DELAY)


def peer_speed(run: Callable[[np.ndarray], None], samples: np.ndarray) -> float:
    frames = np.ascontiguousarray(stft(samples[RATE : 3 * RATE].T, SIZE, HOP).transpose(1, 2, 0))
    with threadpool_limits(1):
        start = time.process_time()
        run(frames)
        return PEER_FRAMES * HOP / RATE / (time.process_time() - start)


def main() -> None:
    arguments = systems.parser(__doc__).parse_args()
    command, audio = arguments.command, {shape: minute(arguments.data, *shape) for shape in SHAPES}
    array = audio[RATE, MICROPHONES]
    ours = speed(command, array, RATE, f"wpe --taps {TAPS} --delay {DELAY} --memory {MEMORY}")
    peers = {"`OnlineWPE`": peer_speed(by_class, array), "`online_wpe_step`": peer_speed(by_function, array)}
    systems.print_table(
        ["8 microphones", "times real time", "anechoic's lead"],
        [["`wpe`", f"{ours:.1f}", ""], *([name, f"{own:.2f}", f"{ours / own:.0f}"] for name, own in peers.items())],
    )
    rows = (
        [f"`{method}`", *(f"{speed(command, x, rate, f'{method} --array'):.0f}" for (rate, _), x in audio.items())]
        for method in ("wpe", "kemd", "hmm")
    )
    systems.print_table(["times real time, merged", *SHAPES.values()], rows)


if __name__ == "__main__":
    main()
