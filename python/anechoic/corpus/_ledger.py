"""The receipts that say which files the runner wrote, and from what.

A receipt is stored before its file appears. Whenever a process dies, a file therefore either has a receipt or is missing.
"""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from anechoic import ExistingFileError, InputError

from . import _locations as locations
from ._storage import Fingerprint, Storage

VERSION = 1
Receipt = dict[str, Any]


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()[:32]


class Ledger:
    """One receipt for each key, in a hidden folder inside the output `folder`."""

    def __init__(self, storage: Storage, folder: str) -> None:
        self.storage = storage
        self.folder = folder
        self._marker = locations.join(folder, ".anechoic/version")
        self._work = None if locations.is_url(folder) else locations.join(folder, ".anechoic/work")

    def create(self) -> None:
        if not self.is_created():
            with self.scratch("") as scratch:
                self._store(self._marker, VERSION, scratch)
        elif json.loads(self.storage.read(self._marker)) > VERSION:
            raise InputError(f"{locations.public(self.folder)} was written by a later version of anechoic")

    def is_created(self) -> bool:
        return self.storage.exists(self._marker)

    @contextmanager
    def scratch(self, key: str) -> Iterator[str]:
        """A local folder from which files can be placed in the output folder."""
        if self._work:
            os.makedirs(self._work, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f"{_digest(key)}.", dir=self._work) as scratch:
            yield scratch

    def sweep(self, keys: Iterable[str]) -> None:
        """Removes what killed processes left of their work on `keys`. Other keys may be in use by another run."""
        if self._work and (left := os.listdir(self._work)):
            digests = set(map(_digest, keys))
            for name in left:
                if name.partition(".")[0] in digests:
                    shutil.rmtree(os.path.join(self._work, name), ignore_errors=True)

    def receipt(self, key: str) -> Receipt | None:
        with suppress(FileNotFoundError, json.JSONDecodeError):
            return json.loads(self.storage.read(self._location(key)))
        return None

    def written(self, receipt: Receipt | None, outside: str = "") -> str | None:
        """The location of the receipt's file, if that is still as it was written.

        A receipt names only a file inside the output folder. Any other is at `outside`, which may hold credentials.
        """
        if receipt is None:
            return None
        location = locations.join(self.folder, receipt["name"]) if receipt["name"] else outside
        return location if self.storage.holds(location, receipt["output"]) else None

    def check(self, key: str, location: str) -> str | None:
        """Refuses if a file that was not written for `key` is at `location`. Returns the one that was, if any."""
        earlier = self.written(self.receipt(key), location)
        if location != earlier and self.storage.exists(location):
            raise ExistingFileError(
                f"{locations.public(location)} is in the way: it has been changed, or comes from elsewhere. "
                "Move or delete it, and run again"
            )
        return earlier

    def publish(self, key: str, staged: str, location: str, **details: Any) -> None:
        """Moves `staged`, from a scratch folder, to `location`, in place of the file last written for `key`."""
        if earlier := self.check(key, location):
            self.storage.remove(earlier)
        scratch = os.path.dirname(staged)
        output: Fingerprint = {"sha256": self.storage.digest(staged), "stamp": None}
        receipt = {"name": locations.relative(location, self.folder), "output": output, **details}
        self._store(self._location(key), receipt, scratch)
        self.storage.place(staged, location)
        output["stamp"] = self.storage.stamp(location)
        self._store(self._location(key), receipt, scratch)

    def amend(self, key: str, receipt: Receipt) -> None:
        with self.scratch(key) as scratch:
            self._store(self._location(key), receipt, scratch)

    def _location(self, key: str) -> str:
        digest = _digest(key)
        return locations.join(self.folder, f".anechoic/{digest[:2]}/{digest[2:]}.json")

    def _store(self, location: str, content: object, scratch: str) -> None:
        staged = os.path.join(scratch, "receipt")
        with open(staged, "w", encoding="utf-8") as file:
            file.write(json.dumps(content))
        self.storage.place(staged, location)
