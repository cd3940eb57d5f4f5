"""The cost of Python: a call beside the same call from Rust, and `import anechoic` beyond NumPy.

The installed package is timed. Cargo builds the Rust side, with the profile that the package was built with.
"""

import ctypes
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import anechoic
import numpy as np
import systems

RATE = 16_000
METHODS = ["auto", "wiener"]
# The seconds of audio, the calls in a turn, and the turns of each side.
LENGTHS = {"1 s": (1, 20, 15), "10 min": (600, 1, 4)}
IMPORTS = 20


def build_rust_side(profile: str) -> str:
    cargo = f"cargo build --locked --workspace --bench call --profile {profile} --message-format json"
    messages = [json.loads(line) for line in subprocess.check_output(cargo.split(), text=True).splitlines()]
    return next(message["executable"] for message in messages if message.get("target", {}).get("name") == "call")


def cpu_clock(process: int) -> int:
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(process, ctypes.byref(clock)):
        raise SystemExit("this system cannot read another process's CPU time")
    return clock.value


def cpu_seconds(clock: int, call: Callable[[], object]) -> float:
    before = time.clock_gettime(clock)
    call()
    return time.clock_gettime(clock) - before


def compare(program: str, path: Path, method: str, calls: int, turns: int) -> list[float]:
    """The least CPU time of a call in Rust and in Python. The two take turns, so that they meet the same machine."""
    audio, rate = anechoic.load(path)
    with subprocess.Popen([program, path, method], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as rust:

        def from_rust() -> None:
            assert rust.stdin and rust.stdout
            print(calls, file=rust.stdin, flush=True)
            assert rust.stdout.readline() == "done\n"

        def from_python() -> None:
            for _ in range(calls):
                anechoic.restore(audio, rate, method=method, threads=1)

        sides = [(cpu_clock(rust.pid), from_rust), (time.CLOCK_PROCESS_CPUTIME_ID, from_python)]
        times = [[cpu_seconds(*side) for side in sides] for _ in range(turns)]
    return (np.min(times, axis=0) / calls).tolist()


def rows(program: str, speech: np.ndarray) -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        for label, (seconds, calls, turns) in LENGTHS.items():
            path = Path(folder, f"{seconds}.wav")
            anechoic.save(path, np.resize(speech, seconds * RATE), RATE)
            for method in METHODS:
                rust, python = compare(program, path, method, calls, turns)
                yield [
                    f"`{method}`",
                    label,
                    f"{1e3 * rust:.2f} ms",
                    f"{1e3 * python:.2f} ms",
                    f"{python / rust - 1:+.1%}",
                ]


def import_seconds() -> float:
    program = "import numpy, time; t = time.thread_time(); import anechoic; print(time.thread_time() - t)"
    return min(float(subprocess.check_output([sys.executable, "-c", program])) for _ in range(IMPORTS))


def main() -> None:
    parser = systems.parser(__doc__)
    parser.add_argument("--profile", default="release")
    arguments = parser.parse_args()
    clean = np.concatenate([anechoic.load(path)[0] for path in sorted(arguments.data.glob("speech/**/*.flac"))[:10]])
    heard = anechoic.simulate(clean, RATE, t60=0.6, snr=15).heard[RATE:]
    header = ["Method", "Audio", "Rust", "Python", "Difference"]
    systems.print_table(header, rows(build_rust_side(arguments.profile), heard))
    print(f"`import anechoic` takes {1e3 * import_seconds():.1f} ms beyond NumPy.")


if __name__ == "__main__":
    main()
