"""The driver's part of a run: checks first, then the work on the cluster, then the manifest of results."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from anechoic import Error, FileError, UsageError

from . import _cluster as cluster
from . import _locations as locations
from . import _plan as plan
from . import _results as results
from ._ledger import Ledger
from ._storage import Storage
from ._worker import Outcome, Worker

_LOST: Outcome = {"error": "its worker died each time; it may need more memory"}, False


class Run:
    def __init__(self, worker: Worker, manifest: str) -> None:
        if locations.extension(manifest) not in results.EXTENSIONS:
            raise UsageError(f"the name of the results must end in {' or '.join(results.EXTENSIONS)}")
        self.worker = worker
        self.manifest = manifest
        self.storage = Storage(worker.storage_options)
        self.ledger = Ledger(self.storage, worker.output)
        self.key = f"/results/{locations.relative(manifest, worker.output) or locations.public(manifest)}"
        self.entries: list[plan.Entry] = []
        self.jobs: list[plan.Job] = []
        self.outcomes: dict[str, Outcome] = {}

    def prepare(self, given: str, root: str | None, column: str | None) -> None:
        """Finds the jobs, and refuses whatever would otherwise fail after hours of work."""
        if locations.real(given) == locations.real(self.manifest):
            raise UsageError("the results would replace the manifest that is read; give them another name")
        self.entries, root = plan.entries(self.storage, given, self.worker.output, root, column)
        self.jobs = plan.jobs(list(dict.fromkeys(entry.source for entry in self.entries if not entry.error)), root)
        with self._blaming(self.manifest):
            self.ledger.check(self.key, self.manifest)
        with self._blaming(self.worker.output):
            self.ledger.create()

    def restore(self, address: str | None, cores: int | None, progress: Callable[[int, int], None] | None) -> None:
        self.outcomes = {job.source: _LOST for job in self.jobs}
        if not self.jobs:
            return
        with cluster.connected(address, cores):
            if unfit := cluster.call(self.worker.unfitness):
                raise Error(unfit)
            if progress:
                progress(0, len(self.jobs))
            for done, (index, outcome) in enumerate(cluster.spread(self.worker.run, self.jobs), 1):
                self.outcomes[self.jobs[index].source] = outcome
                if progress:
                    progress(done, len(self.jobs))

    def finish(self) -> None:
        names = results.kept_names(entry.columns for entry in self.entries)
        records = (results.record(self._findings(entry), entry.columns, names) for entry in self.entries)
        with self._blaming(self.manifest):
            with self.ledger.scratch(self.key) as scratch:
                staged = os.path.join(scratch, "results" + locations.extension(self.manifest))
                results.write(staged, records, names.values())
                self.ledger.publish(self.key, staged, self.manifest)
            self.ledger.sweep(["", self.key, *(job.name for job in self.jobs)])

    def failures(self) -> list[tuple[str, str]]:
        """Each recording or row that failed, with its error."""
        failed = [(entry.source, entry.error) for entry in self.entries if entry.error]
        failed += [(source, result["error"]) for source, (result, _) in self.outcomes.items() if "error" in result]
        return [(locations.public(source), error) for source, error in failed]

    def _findings(self, entry: plan.Entry) -> dict[str, Any]:
        found = {"error": entry.error} if entry.error else self.outcomes[entry.source][0]
        return {"file": locations.public(entry.source)} | found | self.worker.recipe.identity

    @contextmanager
    def _blaming(self, location: str) -> Iterator[None]:
        try:
            yield
        except Error:
            raise
        except Exception as error:  # noqa: BLE001
            raise FileError(f"{locations.public(location)}: {self.storage.explain(error, location)}") from None
