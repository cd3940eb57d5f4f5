"""Time on a minute of audio beside the peers, the gain from a second thread, and memory for an hour.

anechoic is timed from start to exit, reading and writing WAV; a peer is timed on samples in memory, after its imports.
"""

import shlex
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
import systems
from cases import add_noise, load, play
from peers import PEERS
from threadpoolctl import threadpool_limits

SHAPES = {(16000, 1): "16 kHz", (48000, 1): "48 kHz", (16000, 4): "4 microphones", (16000, 8): "8 microphones"}
REPEATS = 3


def minute(data: Path, rate: int, microphones: int) -> np.ndarray:
    """Speech with a little noise, in the first room that suits. It must be reverberant, or `auto` skips its WPE."""
    sources = sorted((data / "speech48").iterdir() if rate > 16000 else (data / "speech").glob("*/*"))[:24]
    speech = np.resize(np.concatenate([load(path, rate)[:, 0] for path in sources]), 60 * rate)
    infos = {path: soundfile.info(path) for path in sorted((data / "rooms").iterdir())}
    suited = [path for path, info in infos.items() if info.samplerate >= rate and info.channels >= microphones]
    room = load(suited[0], rate)[:, :microphones]
    noise = load(min((data / "noise").iterdir()), rate)[:, 0]
    heard = add_noise(play(speech, room, rate)[0], noise, room, rate, 20, np.random.default_rng(0))
    return 0.5 * heard / abs(heard).max()


def restore(command: list[str], path: Path, options: str) -> tuple[float, str]:
    """The seconds taken, and the last line of standard error."""
    arguments = [*command, "restore", str(path), "-o", str(path.with_stem("out")), "--force", *shlex.split(options)]
    start = time.perf_counter()
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    return time.perf_counter() - start, done.stderr.splitlines()[-1]


def cost(command: str, path: Path, method: str) -> list[str]:
    seconds, kilobytes = restore(["time", "--format=%M", command], path, f"--method {method}")
    return [f"`{method}`", f"{seconds:.0f}", f"{int(kilobytes) / 1000:.0f}"]


def fastest(command: str, path: Path, system: str, threads: int) -> float:
    return min(restore([command], path, f"--array --threads {threads} --method {system}")[0] for _ in range(REPEATS))


def peer_seconds(name: str, path: Path) -> float:
    samples, rate = soundfile.read(path, always_2d=True)
    PEERS[name](samples[:rate], rate)
    with threadpool_limits(1):
        start = time.perf_counter()
        PEERS[name](samples, rate)
        return time.perf_counter() - start


def times(command: str, chosen: list[str], paths: dict[tuple[int, int], Path]) -> Iterator[list[str]]:
    for system in chosen:
        method, row = system.split()[0], [systems.label(system)]
        for (_, microphones), path in paths.items():
            if system.startswith("peer:"):
                suits = microphones == 1 or (microphones == 8 and "wpe" in system)
                row.append(f"{peer_seconds(system.removeprefix('peer:'), path):.2f}" if suits else "")
            else:
                suits = method in (systems.ONE_MICROPHONE if microphones == 1 else systems.SEVERAL_MICROPHONES)
                row.append(f"{fastest(command, path, system, 1):.3f}" if suits else "")
        yield row


def main() -> None:
    parser = systems.parser(__doc__)
    methods = dict.fromkeys(systems.ONE_MICROPHONE + systems.SEVERAL_MICROPHONES)
    parser.add_argument("--systems", nargs="+", default=["peer:wpe", "peer:dfn3", "peer:wpe+dfn3", *methods])
    parser.add_argument("--tables", nargs="+", default=["time", "threads", "memory"])
    arguments = parser.parse_args()
    command = arguments.command
    with tempfile.TemporaryDirectory() as folder:
        paths = {shape: Path(folder, f"{shape[0]}-{shape[1]}.wav") for shape in SHAPES}
        for (rate, microphones), path in paths.items():
            soundfile.write(path, minute(arguments.data, rate, microphones), rate)
        if "time" in arguments.tables:
            systems.print_table(["seconds a minute", *SHAPES.values()], times(command, arguments.systems, paths))
        if "threads" in arguments.tables:
            gains = (
                [f"`{m}`", *(f"{fastest(command, p, m, 1) / fastest(command, p, m, 2):.2f}" for p in paths.values())]
                for m in ("auto", "wpe", "kemd")
            )
            systems.print_table(["two threads against one", *SHAPES.values()], gains)
        if "memory" in arguments.tables:
            hour, stereo = Path(folder, "hour.wav"), minute(arguments.data, 48000, 2)
            with soundfile.SoundFile(hour, "w", 48000, 2) as file:
                for _ in range(60):
                    file.write(stereo)
            costs = (cost(command, hour, method) for method in ("auto", "wpe"))
            systems.print_table(["an hour of 48 kHz stereo", "seconds", "MB"], costs)


if __name__ == "__main__":
    main()
