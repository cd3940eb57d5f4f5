"""Which files `anechoic restore` takes from a folder, and what it calls their outputs.

An output's name is its stem, a dot and its extension. The extension depends on the input's content, so

    for path, stem in naming.stems(["tapes"], "clean"):
        print(path, f"{stem}.{naming.extension(path)}")

prints what `anechoic restore tapes -o clean` reads and writes.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from anechoic import _native
from anechoic._errors import checked

if TYPE_CHECKING:
    from anechoic._types import Path

__all__ = ["extension", "is_input", "stems"]


@checked
def is_input(relative: Path) -> bool:
    """Whether the file at this path from a folder is taken: named as audio or video, not hidden, not `*.restored.*`.

    Only the name is looked at, so it serves for remote files too.
    """
    return _native.is_input_name(relative)


@checked
def stems(inputs: Path | Iterable[Path], output: Path | None = None) -> list[tuple[str, str]]:
    """Each recording among local files and folders, with the path of its output short of the extension.

    The `output` folder mirrors the inputs' trees; without it, outputs lie beside their inputs. No two are the same
    file. Nothing is created.
    """
    paths: list[Path] = [os.fspath(inputs)] if isinstance(inputs, str | os.PathLike) else list(inputs)
    return _native.output_stems(paths, None if output is None else os.path.join(output, ""))


@checked
def extension(path: Path) -> str:
    """The extension, without a dot, that the output of this local recording gets. Its header is read."""
    return _native.output_extension(path)
