"""Restoring a whole corpus on Ray. It needs the `ray` extra."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from anechoic import Error, UsageError

from . import _locations as locations

__all__ = ["Summary", "restore_corpus"]

Location = str | os.PathLike[str]


@dataclass(frozen=True)
class Summary:
    """What a run did. The counts are of recordings."""

    results: str
    """Where the manifest of results is."""
    restored: int
    """Restored by this run."""
    skipped: int
    """Finished by an earlier run."""
    flagged: int
    """Those of the two above that probably lost speech."""
    failures: list[tuple[str, str]]
    """Each recording that failed, with its error."""


def restore_corpus(
    input: Location,
    output: Location,
    *,
    address: str | None = None,
    threads: int | None = None,
    results: Location | None = None,
    root: Location | None = None,
    column: str | None = None,
    analyze: bool = False,
    storage_options: Mapping[str, Any] | None = None,
    progress: Callable[[int, int], None] | None = None,
    **options: Any,
) -> Summary:
    """Restores every recording of a corpus that an earlier run has not finished, and writes a manifest of results.

    A recording that fails is listed with its error, and raises nothing.

    Args:
        input: A folder, or a JSON Lines or CSV manifest: a local path or an fsspec URL, as are the other locations.
        output: The folder for the restored files.
        address: A Ray cluster to join. Without it, the process's connection or `RAY_ADDRESS` is used if there is one,
            and otherwise a local cluster is started and stopped.
        threads: The cores of that local cluster; by default all.
        results: The manifest to write, ending in `.jsonl` or `.csv`; by default `results.jsonl` in `output`.
        root: The folder from which the manifest's relative paths lead; by default its own.
        column: The manifest's column of paths, if it has none of the usual names.
        analyze: Whether to add the T60, SNR and share of speech of `anechoic.analyze`, before and after.
        storage_options: fsspec's options, for all URLs or under the name of each protocol.
        progress: Is told how many recordings are done, and of how many, from when the cluster is ready.
        options: Those of `anechoic.restore`, such as `method` and `noise`.
    """
    if not all(map(find_spec, ("ray", "pyarrow", "pandas", "fsspec"))):
        raise Error("the corpus runner needs the `ray` extra: in a clone of anechoic, run `pip install '.[ray]'`")
    from ._recipe import prepare
    from ._run import Run
    from ._worker import Worker

    if threads is not None and (address or not isinstance(threads, int) or threads < 1):
        raise UsageError("`threads` takes a whole number from 1, and is only for a local cluster")
    output = locations.absolute(output)
    manifest = locations.absolute(results) if results else locations.join(output, "results.jsonl")
    run = Run(Worker(output, dict(storage_options or {}), prepare(options), analyze), manifest)
    run.prepare(locations.absolute(input), locations.absolute(root) if root else None, column)
    run.restore(address, threads, progress)
    run.finish()
    done = [(result, earlier) for result, earlier in run.outcomes.values() if "error" not in result]
    skipped = sum(earlier for _, earlier in done)
    flagged = sum(result.get("speech_loss", False) for result, _ in done)
    return Summary(locations.public(manifest), len(done) - skipped, skipped, flagged, run.failures())
