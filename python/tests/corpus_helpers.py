"""What the corpus runner's tests share."""

import json
import os
from contextlib import nullcontext
from pathlib import Path

import anechoic
import numpy as np
import pytest

pytest.importorskip("ray", reason="the corpus runner's tests need the `ray` extra")
os.environ.update(AWS_EC2_METADATA_DISABLED="true", RAY_USAGE_STATS_ENABLED="0")
os.environ["RAY_worker_niceness"] = "0"  # or they starve on a busy machine
os.environ.pop("RAY_ADDRESS", None)

SAMPLE = Path(__file__).parents[2] / "samples" / "room.flac"
QUICK = {"method": "wiener"}


def record(path, seed=0):
    """Writes a quarter of a second of a tone in noise, which differs with the seed."""
    time = np.arange(2000) / 8000
    audio = 0.3 * np.sin(2000 * time) * (time > 0.1) + 0.01 * np.random.default_rng(seed).standard_normal(time.size)
    path.parent.mkdir(parents=True, exist_ok=True)
    anechoic.save(path, audio, 8000, force=True)
    return path


def rows(summary):
    return [json.loads(line) for line in Path(summary.results).read_text(encoding="utf-8").split("\n")[:-1]]


def counts(summary):
    return summary.restored, summary.skipped, len(summary.failures)


def shown_files(folder):
    names = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return sorted(name for name in names if not name.startswith(".anechoic/"))


def assert_restored(heard, output, scratch, **options):
    """`output` is the whole of what `restore_file` makes of `heard`."""
    expected = scratch / f"expected{Path(output).suffix}"
    anechoic.restore_file(heard, expected, force=True, **options)
    assert Path(output).read_bytes() == expected.read_bytes()


def work_in_process(monkeypatch):
    """Leaves Ray out, since a cluster takes seconds to start."""
    monkeypatch.setattr("anechoic.corpus._cluster.connected", lambda address, cores: nullcontext())
    monkeypatch.setattr("anechoic.corpus._cluster.call", lambda function: function())
    monkeypatch.setattr("anechoic.corpus._cluster.spread", lambda work, items: enumerate(work(items)))
