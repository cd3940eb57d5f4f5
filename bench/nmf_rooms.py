"""Nigam's experiment again: the NMF methods' gains in three REVERB rooms, as published and with the defaults."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import soundfile
import systems
from cases import load, play
from pesq import pesq

RATE = 16000
ROOMS = {"0.25 s": "reverb-small-far", "0.5 s": "reverb-medium-far", "0.7 s": "reverb-large-far"}
MEASURES = ["PESQ gain", "CD reduction", "SRMR gain"]
AS_PUBLISHED = "--filter-length 176 --overlap 4 --iterations 20 --gain-power 1 --reverb 200"
PUBLISHED = {
    "nmfd": "--divergence euclidean --synthesis direct",
    "nmfd-nmf": "--rank 10 --init random --synthesis direct",
    "nmfd-stacked": "--rank 10 --init random --stack 3 --synthesis ratio",
    "nmfd-conv": "--rank 10 --init random --base-length 3 --synthesis direct",
    "nmf-activation": "--rank 20 --init random --filters shared --divergence euclidean --synthesis direct",
}


def parser(description: str | None, talkers: int) -> argparse.ArgumentParser:
    parser = systems.parser(description)
    parser.add_argument("--talkers", type=int, default=talkers, help="each says one sentence in each room")
    return parser


def played(data: Path, room: str, talkers: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each talker's shortest sentence as the room's first microphone hears it, and its direct sound."""
    response = load(data / "rooms" / f"{room}.flac", RATE)[:, :1]
    folders = sorted((data / "speech").iterdir())[:talkers]
    sentences = [min(folder.iterdir(), key=lambda path: soundfile.info(path).frames) for folder in folders]
    pairs = [play(load(path, RATE)[:, 0], response, RATE) for path in sentences]
    return [(heard * 0.3 / abs(heard).max(), truth * 0.3 / abs(heard).max()) for heard, truth in pairs]


class Experiment:
    def __init__(self, data: Path, command: str, talkers: int) -> None:
        self.command = command
        self.cases = [case for room in ROOMS.values() for case in played(data, room, talkers)]
        self.before = self.scores([heard[:, 0] for heard, _ in self.cases])

    def gains(self, system: str) -> np.ndarray:
        """Mean improvements over the input: (rooms, measures)."""
        restored = systems.run(self.command, system, [heard for heard, _ in self.cases], RATE)
        return (self.scores(restored) - self.before).reshape(len(ROOMS), -1, len(MEASURES)).mean(axis=1)

    def scores(self, outputs: list[np.ndarray]) -> np.ndarray:
        """One row a case; larger is better in every column."""
        rows = []
        with tempfile.TemporaryDirectory() as folder:
            for output, (_, truth) in zip(outputs, self.cases, strict=True):
                soundfile.write(f"{folder}/output.wav", output, RATE, subtype="FLOAT")
                soundfile.write(f"{folder}/truth.wav", truth, RATE, subtype="FLOAT")
                arguments = [self.command, "score", f"{folder}/output.wav", "--ref", f"{folder}/truth.wav", "--json"]
                own = json.loads(subprocess.run(arguments, capture_output=True, check=True).stdout)
                rows.append([pesq(RATE, truth, output, "wb"), -own["cd"], own["srmr"]])
        return np.array(rows)


def main() -> None:
    own = parser(__doc__, talkers=6)
    own.add_argument("--also", action="append", default=[], help="another method with its options, such as --bases")
    arguments = own.parse_args()
    experiment = Experiment(arguments.data, arguments.command, arguments.talkers)
    runs = {f"`{name}`, their settings": f"{name} {AS_PUBLISHED} {options}" for name, options in PUBLISHED.items()}
    runs |= {f"`{system}`": system for system in [*PUBLISHED, *arguments.also]}

    def row(label: str) -> list[str]:
        return [label, *(" / ".join(f"{gain:.2f}" for gain in rooms) for rooms in experiment.gains(runs[label]).T)]

    systems.print_table(["T60: " + " / ".join(ROOMS), *MEASURES], map(row, runs))


if __name__ == "__main__":
    main()
