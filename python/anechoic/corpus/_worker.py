"""What a worker does with a batch of jobs. Doing a job again is harmless, which is what survives a worker's death."""

import os
import warnings
from dataclasses import dataclass, field
from typing import Any

import anechoic

from . import _locations as locations
from . import _measures as measures
from ._ledger import Ledger, Receipt
from ._plan import Job
from ._recipe import Recipe
from ._storage import Storage

# The columns of a job's result, and whether an earlier run had finished it.
Outcome = tuple[dict[str, Any], bool]


@dataclass(frozen=True)
class Worker:
    output: str = field(repr=False)
    storage_options: dict[str, Any] = field(repr=False)
    recipe: Recipe = field(repr=False)
    analyze: bool

    def unfitness(self) -> str | None:
        """Why this process cannot share in the run, if it cannot."""
        if anechoic.__version__ != (wanted := self.recipe.identity["version"]):
            return f"a worker has anechoic {anechoic.__version__}, not {wanted}; install one version on all nodes"
        storage, cause = Storage(self.storage_options), ""
        try:
            if Ledger(storage, self.output).is_created():
                return None
        except Exception as error:  # noqa: BLE001
            cause = f" ({storage.explain(error, self.output)})"
        return f"a worker cannot see {locations.public(self.output)}{cause}; all nodes need the same storage and access"

    def run(self, jobs: list[Job]) -> list[Outcome]:
        if unfit := self.unfitness():
            return [({"error": unfit}, False) for _ in jobs]
        ledger = Ledger(Storage(self.storage_options), self.output)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", anechoic.Note)  # Measuring repeats what the result's notes say.
            return [self._attempt(ledger, job) for job in jobs]

    def _attempt(self, ledger: Ledger, job: Job) -> Outcome:
        try:
            receipt = ledger.receipt(job.name)
            if receipt and (finished := self._finished(ledger, job, receipt)):
                return finished, True
            with ledger.scratch(job.name) as scratch:
                return self._restore(ledger, job, scratch), False
        except anechoic.Error as error:
            return {"error": locations.public(str(error))}, False
        except Exception as error:  # noqa: BLE001
            return {"error": ledger.storage.explain(error, job.source, self.output)}, False

    def _finished(self, ledger: Ledger, job: Job, receipt: Receipt) -> dict[str, Any] | None:
        """The earlier result, if it still stands."""
        if not (output := ledger.written(receipt)):
            return None
        if not ledger.storage.holds(job.source, receipt["input"]):
            if receipt["source"] != locations.public(job.source):
                raise anechoic.ExistingFileError(
                    f"{output} is the output of {receipt['source']}. Remove it, or choose another output folder"
                )
            return None
        if receipt["recipe"] != self.recipe.identity:
            return None
        result = receipt["result"]
        if self.analyze and "t60_before" not in result:
            with ledger.scratch(job.name) as one, ledger.scratch(job.name) as other:
                fetched = ledger.storage.fetch(job.source, one), ledger.storage.fetch(output, other)
                result |= measures.compare_analyses(*fetched)
            ledger.amend(job.name, receipt)
        return result | {"output": locations.public(output)}

    def _restore(self, ledger: Ledger, job: Job, scratch: str) -> dict[str, Any]:
        storage = ledger.storage
        stamp = storage.stamp(job.source)  # first, so that a change during the work is seen by the next run
        heard = storage.fetch(job.source, scratch)
        content = {"sha256": storage.digest(heard), "stamp": stamp}
        staged = os.path.join(scratch, "restored")
        try:
            extension = "." + anechoic.naming.extension(heard)
            staged += extension
            done = anechoic.restore_file(heard, staged, threads=1, **self.recipe.options)
            result = {name: done[name] for name in ("duration", "rate", "channels", "notes")}
            if done["frames"] * done["channels"] <= measures.MOST_SAMPLES:
                result |= measures.compare_levels(heard, staged)
            else:
                result["notes"].append("too long to take its levels")
            if self.analyze:
                result |= measures.compare_analyses(heard, staged)
        except anechoic.Error as error:
            raise anechoic.Error(str(error).removeprefix(f"{heard}: ").replace(staged, "the output")) from None
        output, source = locations.join(self.output, job.output_name(extension)), locations.public(job.source)
        ledger.publish(
            job.name, staged, output, source=source, input=content, recipe=self.recipe.identity, result=result
        )
        return result | {"output": locations.public(output)}
