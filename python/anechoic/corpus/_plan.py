"""From a folder or a manifest to one job a recording, each with a name of its own inside the output folder."""

import hashlib
import os
import posixpath
import re
from collections import Counter
from typing import Any, NamedTuple

from anechoic import FileError, InputError, UsageError, naming

from . import _locations as locations
from . import _manifest as manifest
from ._storage import Storage

_WINDOWS_ROOT = re.compile(r"[A-Za-z]:[/\\]|\\\\")


class Job(NamedTuple):
    """`name` is the recording's path as mirrored in the output folder, and no other job has it, in any case."""

    source: str
    name: str
    has_namesake: bool

    def output_name(self, extension: str) -> str:
        """As the command does it: beside `a.flac`, the output of `a.mp3` is `a.mp3.flac`."""
        stem, own = posixpath.splitext(self.name)
        return (self.name if self.has_namesake and own.lower() != extension.lower() else stem) + extension


class Entry(NamedTuple):
    """A row of the results to come. One with an `error` has no job."""

    source: str
    columns: dict[str, Any]
    error: str | None = None


def entries(storage: Storage, given: str, output: str, root: str | None, column: str | None) -> tuple[list[Entry], str]:
    """What the folder or manifest `given` lists, and the folder whose tree is mirrored."""
    shown = locations.public(given)
    try:
        if locations.extension(given) in manifest.EXTENSIONS and not os.path.isdir(given):
            root = root or locations.parent(given)
            found = _listed(manifest.read(storage.read(given), locations.extension(given), column), root)
        elif root or column:
            raise UsageError("`root` and `column` are for a manifest")
        elif storage.is_folder(given):
            found, root = [Entry(source, {}) for source in _search(storage, given, output)], given
        else:
            storage.stamp(given)  # says why, if it is missing or forbidden
            raise UsageError(f"expected a folder, or a manifest that ends in {', '.join(manifest.EXTENSIONS)}")
    except (InputError, UsageError) as error:
        raise type(error)(f"{shown}: {str(error).removeprefix(f'{shown}: ')}") from None
    except Exception as error:  # noqa: BLE001
        raise FileError(f"{shown}: {storage.explain(error, given)}") from None
    if not found:
        raise InputError(f"{shown}: no recordings were found")
    _check_apart([entry.source for entry in found if not entry.error], output)
    return found, root


def _search(storage: Storage, folder: str, output: str) -> list[str]:
    _check_apart([folder], output)
    if not locations.is_url(folder):
        return [source for source, _ in naming.stems(folder, None if locations.is_url(output) else output)]
    sources = (locations.join(folder, name) for name in sorted(storage.names(folder)) if naming.is_input(name))
    return [source for source in sources if locations.relative(source, output) is None]


def _listed(rows: list[manifest.Row], root: str) -> list[Entry]:
    """Rows that agree in every column count once."""
    found: dict[str, Entry] = {}
    for line, path, columns in rows:
        if not path:
            entry = Entry("", columns, f"line {line} of the manifest has no path")
        elif min(path) < " ":
            entry = Entry(path, columns, "the path holds a control character; in JSON, a backslash is written twice")
        elif _WINDOWS_ROOT.match(path) and os.name != "nt":
            entry = Entry(path, columns, "this Windows path means nothing here; give it from the manifest's folder")
        elif locations.is_url(path):
            entry = Entry(locations.absolute(path), columns)
        else:
            path = path.replace("\\", "/")
            is_absolute = os.path.isabs(path) or path.startswith("~/")
            entry = Entry(locations.absolute(path) if is_absolute else locations.join(root, path), columns)
        found.setdefault(repr(entry), entry)
    return list(found.values())


def _check_apart(sources: list[str], output: str) -> None:
    """An input inside the output folder could be an earlier output, which a run replaces."""
    folder = locations.real(output)
    for source in sources:
        if locations.relative(locations.real(source), folder) is not None:
            raise UsageError(f"the output folder holds the input {locations.public(source)}; choose another")


def jobs(sources: list[str], root: str) -> list[Job]:
    """No two of the distinct `sources` get the same output, whatever their formats turn out to be."""
    names = [_mirrored(source, root) for source in sources]
    folded = [name.casefold() for name in names]
    uses = Counter(folded)
    # The output of `a.mp3.wav` could otherwise be taken for that of `a.mp3`.
    names = [
        _tagged(name, source) if uses[own] > 1 or (_stem(own) != own and _stem(own) in uses) else name
        for source, name, own in zip(sources, names, folded, strict=True)
    ]
    stems = Counter(_stem(name.casefold()) for name in names)
    return [Job(source, name, stems[_stem(name.casefold())] > 1) for source, name in zip(sources, names, strict=True)]


def _mirrored(source: str, root: str) -> str:
    """The path from `root`, less any steps upward. No part is empty, hidden, `..` or a drive, so it cannot lead out."""
    own, base = locations.split(locations.public(source)), locations.split(locations.public(root))
    parts = own.path.split("/")
    if own.scheme == base.scheme:
        parts = parts[len(os.path.commonprefix([parts[:-1], base.path.split("/")])) :]
    if os.name == "nt":
        parts = [re.sub(r"[:\\]", "_", part) for part in parts]
    return "/".join(filter(None, (part.lstrip(".") for part in parts))) or "recording"


def _stem(name: str) -> str:
    return posixpath.splitext(name)[0]


def _tagged(name: str, source: str) -> str:
    stem, extension = posixpath.splitext(name)
    return f"{stem}-{hashlib.sha256(source.encode(errors='surrogatepass')).hexdigest()[:10]}{extension}"
