"""The corpus runner beside `anechoic restore DIR` on the same cores, and from that the cost of 100,000 hours.

The files are 16 kHz FLAC: the evaluation speech in measured rooms, with noise. Run it with the Python that has
anechoic[ray], on a quiet machine. The runner's start-up, of Ray and of its workers, is timed apart by a first, small run.
Each side runs twice, and its faster time counts.
"""

import os
import subprocess
import tempfile
import time
from itertools import cycle
from pathlib import Path

import soundfile
import systems
from anechoic.corpus import _cluster, _measures, restore_corpus
from cases import cases

HOURS = 100_000


def write_corpus(data: Path, folder: Path, files: int) -> float:
    """Returns its length in seconds."""
    folder.mkdir()
    seconds = 0.0
    for index, case in zip(range(files), cycle(cases(data, "both"))):
        soundfile.write(folder / f"{index:04}.flac", case.heard, case.rate)
        seconds += len(case.heard) / case.rate
    return seconds


def time_command(command: str, corpus: Path, output: Path, cores: int) -> float:
    start = time.perf_counter()
    subprocess.run([command, "restore", corpus, "-o", output, "--threads", str(cores)], capture_output=True, check=True)
    return time.perf_counter() - start


def time_runner(corpus: Path, output: Path) -> float:
    start = time.perf_counter()
    if failures := restore_corpus(corpus, output).failures:
        raise SystemExit(f"failed: {failures[0]}")
    return time.perf_counter() - start


def time_levels(corpus: Path, output: Path) -> float:
    start = time.process_time()
    for path in corpus.iterdir():
        _measures.compare_levels(str(path), str(output / path.name))
    return time.process_time() - start


def main() -> None:
    parser = systems.parser(__doc__)
    parser.add_argument("--files", type=int, default=1000)
    parser.add_argument("--cores", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    cores = arguments.cores
    with tempfile.TemporaryDirectory() as name:
        folder, corpus = Path(name), Path(name, "corpus")
        audio = write_corpus(arguments.data, corpus, arguments.files)
        write_corpus(arguments.data, folder / "few", 4 * cores)
        command = time_command(arguments.command, corpus, folder / "command", cores)
        start = time.perf_counter()
        with _cluster.connected("local", cores):
            time_runner(folder / "few", folder / "first")
            start_up = time.perf_counter() - start
            runner = min(time_runner(corpus, folder / turn) for turn in ("runner", "runner again"))
            resuming = time_runner(corpus, folder / "runner")
        command = min(command, time_command(arguments.command, corpus, folder / "command again", cores))
        levels = time_levels(corpus, folder / "runner")

    times = {"`anechoic restore DIR`": command, "`anechoic-corpus`": runner}
    print(f"{arguments.files} files of {audio / arguments.files:.1f} s on average, on {cores} cores\n")
    systems.print_table(
        ["", "seconds", "throughput", f"core-hours for {HOURS:,} hours"],
        (
            [label, f"{seconds:.1f}", f"{command / seconds:.0%}", f"{HOURS * cores * seconds / audio:,.0f}"]
            for label, seconds in times.items()
        ),
    )
    print(
        f"The levels take {levels / (cores * runner):.1%} of the runner's time. Start-up adds {start_up:.0f} s, "
        f"and finding that all the files are finished takes {resuming:.1f} s."
    )


if __name__ == "__main__":
    main()
