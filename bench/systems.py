"""Running anechoic's methods and the peers in one way, and the arguments and tables that the benchmarks share."""

import argparse
import os
import shlex
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import soundfile
from peers import PEERS

ONE_MICROPHONE = [
    "auto",
    "live",
    "wpe",
    "kemd",
    "nmfd",
    "nmfd-nmf",
    "nmfd-stacked",
    "nmfd-conv",
    "nmf-activation",
    "hmm",
    "omlsa",
    "lsa",
    "wiener",
]
SEVERAL_MICROPHONES = ["auto", "live", "wpe", "kemd", "wpd", "mvdr"]


def parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of evaluation audio")
    parser.add_argument("--command", default="target/release/anechoic")
    return parser


def stream(command: str, method: str, samples: np.ndarray, rate: int) -> np.ndarray:
    """The interleaved and delayed output of `stream`, for a method with any options."""
    arguments = [command, "stream", "--rate", str(rate), "--channels", str(samples.shape[1]), "--format", "f32", "-m"]
    raw = samples.astype("<f4").tobytes()
    done = subprocess.run(arguments + shlex.split(method), input=raw, stdout=subprocess.PIPE, check=True)
    return np.frombuffer(done.stdout, "<f4").astype(float)


def run(command: str, system: str, recordings: Sequence[np.ndarray], rate: int) -> list[np.ndarray]:
    """One channel for each (frames, microphones) recording.

    `system` is `input`, `peer:NAME`, `stream:METHOD`, or a method with any options, such as `auto --noise 0`.
    """
    if system == "input" or system.startswith("peer:"):
        return [np.asarray(PEERS[system.removeprefix("peer:")](x, rate), dtype=float) for x in recordings]
    if system.startswith("stream:"):
        return [stream(command, f"{system.removeprefix('stream:')} --array", x, rate)[-len(x) :] for x in recordings]
    with tempfile.TemporaryDirectory() as folder:
        before, after = Path(folder, "before"), Path(folder, "after")
        before.mkdir()
        for index, samples in enumerate(recordings):
            soundfile.write(before / f"{index}.wav", samples, rate, subtype="FLOAT")
        arguments = [command, "restore", os.fspath(before), "-o", os.fspath(after), "--array", "--method"]
        done = subprocess.run(arguments + shlex.split(system), capture_output=True, text=True, check=False)
        if done.returncode:
            raise SystemExit(done.stderr)
        return [soundfile.read(after / f"{index}.wav")[0] for index in range(len(recordings))]


def label(system: str) -> str:
    """How a system is called in a table."""
    peers = {"wpe": "nara_wpe", "dfn3": "DeepFilterNet3", "wpe+dfn3": "nara_wpe, then DeepFilterNet3"}
    peer = system.removeprefix("peer:")
    return peers.get(peer, peer) if peer != system or system == "input" else f"`{system}`"


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Prints Markdown, each row as soon as it is ready."""
    print("|", " | ".join(header), "|\n|" + "---|" * len(header), flush=True)
    for row in rows:
        print("|", " | ".join(row), "|", flush=True)
    print()
