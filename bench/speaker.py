"""Identification rate and equal error rate for each feature and compensation: the table of docs/speaker.md."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from speaker_cases import CONDITIONS, make_cases


class System(NamedTuple):
    """A row: the options of `enrol`, and those of `train affine` if a map is fitted for each condition."""

    name: str
    features: str = ""
    backend: str = "gmm"
    affine: str | None = None


SYSTEMS = [
    System("default"),
    System("default, VQ", backend="vq"),
    System("MFCC", "--compensation none"),
    System("MFCC, CMS", "--compensation cms"),
    System("MFCC, CMVN", "--compensation cmvn"),
    System("MFCC 300-3000 Hz, CMVN", "--compensation cmvn --low 300 --high 3000 --bands 24"),
    System("MFCC, z-score map", "--compensation none", affine="--unpaired"),
    System("MFCC, full map", "--compensation none", affine="--form full"),
    System("LPCC", "--kind lpcc"),
    System("LPCC, CMS", "--kind lpcc --compensation cms"),
    System("LPCC, pole-filtered CMS", "--kind lpcc --compensation pole-filtered"),
    System("ACW", "--kind acw"),
    System("ACW, CMS", "--kind acw --compensation cms"),
    System("LPCC, band-pass lifter, CMS, VQ", "--kind lpcc --lifter band-pass --compensation cms", "vq"),
]


def run(command: str, *arguments: str | Path) -> str:
    """What the command prints."""
    done = subprocess.run([command, *arguments], capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout


def rates(records: str, threshold: float) -> tuple[float, float, float, float]:
    """In percent: identified, equal error rate, and false accepts and rejects at `threshold`. No answer is wrong."""
    hits, own = [], []
    others: list[float] = []
    for record in map(json.loads, records.splitlines()):
        truth = Path(record["file"]).parent.name
        scores = {match["speaker"]: match["score"] for match in record["ranking"]}
        hits.append(record["speaker"] == truth)
        own.append(scores.pop(truth, -np.inf))
        others.extend(scores.values())
    cuts = np.array([*own, *others, threshold])
    rejects = np.array([np.mean(np.less_equal(own, cut)) for cut in cuts])
    accepts = np.array([np.mean(np.greater(others, cut)) for cut in cuts])
    equal = np.argmin(np.abs(rejects - accepts))
    return 100 * float(np.mean(hits)), 50 * (rejects + accepts)[equal], 100 * accepts[-1], 100 * rejects[-1]


def trials(command: str, system: System, cases: Path, condition: str) -> str:
    """Every test of `condition` against every speaker, as JSON lines."""
    mapping: list[str | Path] = []
    if system.affine is not None:
        mapping = ["--map", cases / "map"]
        sets = ["--clean", str(cases / "enrol/clean"), "--degraded", str(cases / "enrol" / condition)]
        options = f"{system.features} {system.affine} --force".split()
        run(command, "train", "affine", *sets, *options, "-o", cases / "map")
    tests = cases / "test" / condition
    return run(command, "speaker", "identify", cases / "db", tests, *mapping, "--top", "1000", "--json")


def main() -> None:
    """Prints the table, and under it the default's errors at its threshold."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA", help="holds speech/SPEAKER/*.flac and rooms/*.flac")
    parser.add_argument("--command", default="anechoic")
    parser.add_argument("--method", default="wpe", help="the method of the `restored` column")
    parser.add_argument("--conditions", nargs="+", default=[*CONDITIONS, "restored"])
    parser.add_argument("--systems", nargs="+", default=[system.name for system in SYSTEMS])
    parser.add_argument("--threshold", type=float, default=0.2, help="that of `speaker verify`")
    parser.add_argument("--cases", type=Path, help="a folder that keeps the degraded recordings between runs")
    arguments = parser.parse_args()
    command, notes = arguments.command, []
    conditions = [f"room-{arguments.method}" if name == "restored" else name for name in arguments.conditions]

    with tempfile.TemporaryDirectory() as scratch:
        cases = arguments.cases or Path(scratch)
        make_cases(arguments.data, cases, CONDITIONS)
        for part in (cases / "enrol", cases / "test") if "restored" in arguments.conditions else ():
            restored = part / f"room-{arguments.method}"
            if not restored.exists():
                run(command, "restore", part / "room", "-o", restored, "--method", arguments.method)
        print("| | " + " | ".join(arguments.conditions) + " |\n|---" + "|---" * len(conditions) + "|")
        for system in (system for system in SYSTEMS if system.name in arguments.systems):
            options = f"{system.features} --backend {system.backend} --force".split()
            run(command, "speaker", "enrol", cases / "enrol/clean", "-o", cases / "db", *options)
            cells = [rates(trials(command, system, cases, name), arguments.threshold) for name in conditions]
            print(f"| {system.name} | " + " | ".join(f"{c[0]:.0f} / {c[1]:.1f}" for c in cells) + " |", flush=True)
            if system.name == "default":
                notes = [f"{name}: {c[2]:.1f} / {c[3]:.1f}" for name, c in zip(conditions, cells, strict=True)]
    print(f"\nThe default's false accepts / rejects at {arguments.threshold}: " + "; ".join(notes))


if __name__ == "__main__":
    main()
