"""The manifest of results."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from . import _locations as locations
from ._measures import ANALYSIS, LEVELS

VERSION = 1
EXTENSIONS = (".jsonl", ".csv")
COLUMNS = (
    "file",
    "output",
    "error",
    "duration",
    "rate",
    "channels",
    *(f"{measure}_{when}" for measure in (*LEVELS, *ANALYSIS) for when in ("before", "after")),
    "speech_loss",
    "notes",
    "version",
    "model",
    "options",
    "results_version",
)
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?")

Record = dict[str, Any]


def kept_names(rows: Iterable[dict[str, Any]]) -> dict[str, str]:
    """What each column of the input is called in the results: as before, unless the results have one of that name."""
    kept = {name: name for columns in rows for name in columns}
    for name in COLUMNS:
        if name in kept:
            free = name
            while free in kept:
                free = f"input_{free}"
            kept[name] = free
    return kept


def record(own: Record, columns: dict[str, Any], names: dict[str, str]) -> Record:
    """A row of the results, from the runner's `own` findings and the input's other `columns`."""
    ours = dict.fromkeys(COLUMNS) | own | {"results_version": VERSION}
    return ours | {names[name]: _unsigned(value) for name, value in columns.items()}


def write(path: str, records: Iterator[Record], kept: Iterable[str]) -> None:
    # A name that is not Unicode gets the escapes that JSON would give it.
    with open(path, "w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        if locations.extension(path) == ".csv":
            writer, names = csv.writer(file), [*COLUMNS, *kept]
            writer.writerow(map(_cell, names))
            writer.writerows([_cell(row.get(name)) for name in names] for row in records)
        else:
            file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in records)


def _unsigned(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _unsigned(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_unsigned, value))
    return locations.unsigned(value) if isinstance(value, str) else value


def _cell(value: Any) -> str:
    if not isinstance(value, str):
        return "" if value is None else json.dumps(value, ensure_ascii=False)
    return f"'{value}" if _FORMULA.match(value) and not _NUMBER.fullmatch(value) else value
