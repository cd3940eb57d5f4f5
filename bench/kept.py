"""What `auto` keeps: each of the two strengths alone, a second talker, and speech that is damaged or moving."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import soundfile
import soxr
import systems
from cases import add_noise, cases, load, play
from pystoi import stoi
from scipy.signal import butter, sosfilt, stft

RATE = 16000


def decibels(a: np.ndarray, b: np.ndarray) -> float:
    return float(10 * np.log10((a @ a + 1e-20) / (b @ b + 1e-20)))


class Scenes:
    def __init__(self, data: Path) -> None:
        self.talkers = [sorted(folder.iterdir()) for folder in sorted((data / "speech").iterdir())]
        self.rooms = [
            load(path, RATE) for path in sorted((data / "rooms").iterdir()) if soundfile.info(path).channels >= 6
        ]
        self.noises = [load(path, RATE)[:, 0] for path in sorted((data / "noise").iterdir())]
        self.random = np.random.default_rng(0)

    def voice(self, index: int, seconds: float) -> np.ndarray:
        speech = np.concatenate([load(path, RATE)[:, 0] for path in self.talkers[index % len(self.talkers)]])
        return np.resize(speech / speech.std() * 0.02, int(seconds * RATE))

    def room(self, index: int, microphones: int, turn: int = 0) -> np.ndarray:
        """Turning the array stands in for another place in the room."""
        return np.roll(self.rooms[index % len(self.rooms)], turn, axis=1)[:, :microphones]

    def noisy(self, heard: np.ndarray, index: int, snr: float) -> np.ndarray:
        noise = self.noises[index % len(self.noises)]
        return add_noise(heard, noise, self.room(index, heard.shape[1]), RATE, snr, self.random)


def strengths(command: str, system: str, scenes: Scenes) -> Iterator[list[str]]:
    """The level of a long pause, and the room's part in the output: what the direct sound and the noise do not explain."""
    parts = []
    for index in range(8):
        wet, direct = play(np.pad(scenes.voice(index, 6), (0, 3 * RATE)), scenes.room(index, 1), RATE)
        parts.append((direct, wet[:, 0] - direct, scenes.noisy(wet, index, 15)[:, 0] - wet[:, 0]))
    heard = [np.sum(own, axis=0)[:, None] for own in parts]
    for options in ("", "--noise 0", "--reverb 0", "--noise 10"):
        pauses, rooms = [], []
        for own, before, after in zip(
            parts, heard, systems.run(command, f"{system} {options}", heard, RATE), strict=True
        ):
            pauses.append(decibels(after[-2 * RATE :], before[-2 * RATE :, 0]))
            direct, room, _ = np.linalg.lstsq(np.array(own).T, after)[0]
            rooms.append(20 * np.log10(abs(room / direct)))
        yield [f"`{options}`" if options else "defaults", f"{np.mean(pauses):.1f}", f"{np.mean(rooms):.1f}"]


def talkers(command: str, system: str, scenes: Scenes) -> Iterator[list[str]]:
    """The change in each talker's level. Talkers at once are told apart by the cells that each dominates."""
    for microphones in (1, 6):
        soft, together = [], []
        for index in range(8):
            first, second = (
                play(scenes.voice(index + 9 * k, 5), scenes.room(index, microphones, 3 * k), RATE)[0] for k in (0, 1)
            )
            quiet = second * 10 ** (-30 / 20)
            mixes = [
                scenes.noisy(np.concatenate([first, quiet, first]), index, 55),
                scenes.noisy(first + second, index, 30),
            ]
            in_turn, at_once = systems.run(command, system, mixes, RATE)
            soft.append(decibels(in_turn[6 * RATE : 9 * RATE], quiet[RATE : 4 * RATE, 0]))
            a, b, before, after = (
                abs(stft(x, nperseg=512)[2]) for x in (first[:, 0], second[:, 0], mixes[1][:, 0], at_once)
            )
            together.append(min(decibels(after[own], before[own]) for own in (a > 2 * b, b > 2 * a)))
        for name, changes in (("30 dB softer than the other", soft), ("the worse off of two at once", together)):
            yield [name, str(microphones), f"{np.mean(changes):.1f}", f"{min(changes):.1f}"]


def hard_speech(command: str, system: str, data: Path, scenes: Scenes) -> Iterator[list[str]]:
    both = list(islice(cases(data, "both"), 12))
    band = butter(4, (300, 3400), "bandpass", fs=RATE, output="sos")
    telephone = [[soxr.resample(sosfilt(band, x), RATE, 8000) for x in (case.heard[:, 0], case.truth)] for case in both]
    clipped = [
        [np.clip(case.heard[:, 0], *np.quantile(case.heard, (0.05, 0.95))), case.truth]
        for case in both[:6] + list(islice(cases(data, "clean"), 6))
    ]
    walking = []
    for index in range(6):
        speech = scenes.voice(index, 24)
        places = np.arange(len(speech)) / len(speech) * 5
        steps = [play(speech * np.maximum(1 - abs(places - k), 0), scenes.room(index, 1, k), RATE) for k in range(6)]
        walking.append([np.sum([heard[:, 0] for heard, _ in steps], 0), np.sum([truth for _, truth in steps], 0)])
    for name, rate, pairs in (
        ("telephone, 8 kHz", 8000, telephone),
        ("clipped", RATE, clipped),
        ("walking", RATE, walking),
    ):
        row = [name]
        for chosen in ("input", system):
            results = systems.run(command, chosen, [heard[:, None] for heard, _ in pairs], rate)
            scores = [stoi(truth, x, rate, extended=True) for (_, truth), x in zip(pairs, results, strict=True)]
            row.append(f"{np.mean(scores):.3f}")
        yield row


def main() -> None:
    parser = systems.parser(__doc__)
    parser.add_argument("--system", default="auto")
    arguments = parser.parse_args()
    command, system, scenes = arguments.command, arguments.system, Scenes(arguments.data)
    systems.print_table(
        ["", "noise in a pause, dB", "room against direct sound, dB"], strengths(command, system, scenes)
    )
    systems.print_table(["talker", "microphones", "mean change, dB", "worst, dB"], talkers(command, system, scenes))
    systems.print_table(["ESTOI", "input", "`auto`"], hard_speech(command, system, arguments.data, scenes))


if __name__ == "__main__":
    main()
