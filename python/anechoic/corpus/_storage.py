"""Local and remote files behind one interface."""

import errno
import hashlib
import os
import posixpath
from collections.abc import Iterator, Mapping
from typing import Any, TypedDict

import fsspec

from . import _locations as locations

# What the file systems call the facts that change whenever a file is written.
_STAMPS = ("mtime", "created", "ETag", "etag", "generation", "LastModified", "Last-Modified", "CRC")
# A shorter value is no credential, and would match ordinary words.
_SHORTEST_SECRET = 4


class Fingerprint(TypedDict):
    """Identifies a file's content. While the stamp is the same, the file need not be read."""

    sha256: str
    stamp: str | None


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _strings(item)


class Storage:
    """`options` are fsspec's, either for all remote locations or under the name of each protocol."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = options
        self._by_protocol = any(name in fsspec.available_protocols() for name in options)
        self._local = fsspec.filesystem("file")
        self._archives: dict[tuple[str, str], Any] = {}

    def open(self, location: str) -> tuple[Any, str]:
        """The file system of `location`, and its path there."""
        scheme, path, tail = locations.split(location)
        if not scheme:
            return self._local, path
        if (scheme, tail) in self._archives:
            return self._archives[scheme, tail], path
        options = self._options
        if "::" in scheme + tail:
            if not self._by_protocol:
                options = {location.rpartition("::")[2].partition("://")[0]: options}
        elif self._by_protocol:
            options = options.get(scheme.removesuffix("://"), {})
        system, path = fsspec.url_to_fs(location, **options)
        system.invalidate_cache()
        if tail.startswith("::"):
            self._archives[scheme, tail] = system
        return system, path

    def exists(self, location: str) -> bool:
        system, path = self.open(location)
        return system.lexists(path)

    def is_folder(self, location: str) -> bool:
        system, path = self.open(location)
        return system.isdir(path)

    def names(self, folder: str) -> list[str]:
        """The paths from a remote `folder` to all the files below it."""
        system, path = self.open(folder)
        return [found[len(path) :].lstrip("/") for found in system.find(path)]

    def read(self, location: str) -> bytes:
        system, path = self.open(location)
        return system.cat_file(path)

    def remove(self, location: str) -> None:
        system, path = self.open(location)
        system.rm_file(path)

    def fetch(self, location: str, scratch: str) -> str:
        """A local path to the file: its own, or that of a copy in the folder `scratch`."""
        if not locations.is_url(location):
            return location
        copy = os.path.join(scratch, "input" + locations.extension(location))
        system, path = self.open(location)
        system.get_file(path, copy)
        return copy

    def place(self, staged: str, location: str) -> None:
        """Makes the local file `staged` appear whole at `location`, in one step."""
        system, path = self.open(location)
        if system.async_impl:  # the object stores, which show an object only once it is complete
            return system.put_file(staged, path)
        folder, name = posixpath.split(path)
        system.makedirs(folder, exist_ok=True)
        if not locations.is_url(location):
            try:
                return os.replace(staged, location)
            except OSError as error:
                if error.errno != errno.EXDEV:
                    raise
        system.put_file(staged, f"{folder}/.{name}.part")
        system.mv(f"{folder}/.{name}.part", path)

    def stamp(self, location: str) -> str | None:
        system, path = self.open(location)
        info = system.info(path)
        if info.get("islink") and not locations.is_url(location):
            info = system.info(os.path.realpath(path))
        if info["type"] != "file":
            raise OSError("this is not an ordinary file")
        facts = [info[name] for name in _STAMPS if info.get(name)]
        return " ".join(map(str, [info["size"], *facts])) if facts else None

    def digest(self, location: str) -> str:
        system, path = self.open(location)
        digest = hashlib.sha256()
        with system.open(path) as file:
            while block := file.read(1 << 20):
                digest.update(block)
        return digest.hexdigest()

    def holds(self, location: str, known: Fingerprint) -> bool:
        """Whether there is a file at `location` with the `known` content."""
        try:
            stamp = self.stamp(location)
        except FileNotFoundError:
            return False
        return (stamp is not None and stamp == known["stamp"]) or self.digest(location) == known["sha256"]

    def explain(self, error: Exception, *involved: str) -> str:
        """The message of `error`, without the credentials in the options or the `involved` locations.

        Each file system has exceptions of its own, so callers catch them all.
        """
        cause = error.__cause__ if isinstance(error, FileNotFoundError) else None
        if isinstance(error, FileNotFoundError) and cause is None:
            return "no such file or folder"
        message = getattr(error, "strerror", None) or str(cause or error) or type(error).__name__
        message = locations.public(str(message))
        secrets = [*_strings(self._options), *(secret for own in involved for secret in locations.secrets(own))]
        for secret in sorted(secrets, key=len, reverse=True):
            if len(secret) >= _SHORTEST_SECRET:
                message = message.replace(secret, "***")
        return message
