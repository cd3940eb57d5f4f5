"""Reading a list of recordings from JSON Lines or CSV."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from anechoic import InputError

JSON_LINES = (".jsonl", ".ndjson", ".json")
EXTENSIONS = (*JSON_LINES, ".csv", ".tsv", ".txt")
PATH_COLUMNS = ("path", "file", "audio", "audio_filepath", "audio_path", "file_name", "file_path", "wav")
# Rows above the header, such as a title or a spreadsheet's `sep=;`, are passed over up to this many.
_MOST_TITLE_ROWS = 20
_BEGINS_WITH_QUOTE = re.compile(r'(?<![^\t\r\n])"(?:[^"\t]|"")*[^\t\r\n]*')
_QUOTED = re.compile(r'"(?:[^"]|"")*"')


class Row(NamedTuple):
    """A path as it was typed, and the other columns."""

    line: int
    path: str
    columns: dict[str, Any]


def read(content: bytes, extension: str, column: str | None) -> list[Row]:
    """The rows that are not blank. `column` names the one with the paths, in place of the usual names."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f'line {line} is not UTF-8; save the manifest as UTF-8 (in a spreadsheet, "CSV UTF-8")'
        ) from None
    if not text.strip():
        return []
    wanted = (column,) if column else PATH_COLUMNS
    rows = []
    path_column: dict[tuple[str, ...], str | None] = {}
    for line, columns in _objects(text) if extension in JSON_LINES else _table(text, wanted):
        names = tuple(columns)
        if names not in path_column:
            path_column[names] = _path_column(names, wanted, line)
        name = path_column[names]
        path = None if name is None else columns.pop(name)
        rows.append(Row(line, path.strip() if isinstance(path, str) else "", columns))
    if rows and not any(path_column.values()):
        raise _no_path_column(wanted)
    return rows


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def _matching(names: Iterable[str], wanted: tuple[str, ...]) -> list[str]:
    plain = set(map(_plain, wanted))
    return [name for name in names if _plain(name) in plain]


def _path_column(names: Iterable[str], wanted: tuple[str, ...], line: int) -> str | None:
    found = _matching(names, wanted)
    if len(found) > 1:
        raise InputError(f"line {line}: both {found[0]!r} and {found[1]!r} could hold the paths; choose with --column")
    return found[0] if found else None


def _no_path_column(wanted: tuple[str, ...]) -> InputError:
    return InputError(
        f"no column is called {' or '.join(wanted)}; add a header, or name the paths' column with --column"
    )


def _objects(text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if not line.strip():
            continue
        if line.lstrip().startswith("["):
            raise InputError(f"line {number} begins a JSON array; JSON Lines has one object a line, and no brackets")
        try:
            columns = json.loads(line)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            raise InputError(f"line {number} is not JSON ({cause}); JSON Lines has one whole object a line") from None
        if not isinstance(columns, dict):
            raise InputError(f'line {number} is not an object, such as {{"path": "a.wav"}}; JSON Lines has one a line')
        yield number, columns


def _reader(text: str, delimiter: str) -> Any:
    def read(**dialect: Any) -> Any:
        return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, **dialect)

    if delimiter == "\t" and not _quotes_whole_cells(text):
        return read(quoting=csv.QUOTE_NONE)
    return read(strict=True)


def _quotes_whole_cells(text: str) -> bool:
    """A spreadsheet quotes cells between tabs. Corpora such as Common Voice do not, and their quotes are text."""
    return all(_QUOTED.fullmatch(cell) for cell in _BEGINS_WITH_QUOTE.findall(text))


def _past_header(text: str, wanted: tuple[str, ...]) -> tuple[list[str], Any]:
    """The first row that names the paths' column under some delimiter, and a reader of the rows after it."""
    readers = [_reader(text, delimiter) for delimiter in ",;\t|"]
    for _ in range(_MOST_TITLE_ROWS + 1):
        for reader in readers:
            with suppress(csv.Error):
                header: list[str] = next(reader, [])
                if _matching(header, wanted):
                    return [name.strip() for name in header], reader
    raise _no_path_column(wanted)


def _table(text: str, wanted: tuple[str, ...]) -> Iterator[tuple[int, dict[str, Any]]]:
    csv.field_size_limit(max(csv.field_size_limit(), 1 << 30))  # the transcript of a long recording
    header, reader = _past_header(text, wanted)
    for name in filter(None, header):
        if header.count(name) > 1:
            raise InputError(f"line {reader.line_num}: two columns are called {name!r}")
    width = max(index for index, name in enumerate(header, 1) if name)
    names = [name or f"column_{index}" for index, name in enumerate(header[:width], 1)]
    line = reader.line_num + 1
    try:
        for cells in reader:
            if "".join(cells[width:]).strip():
                raise InputError(
                    f"line {line} has more cells than the header's {width}; "
                    f"put quotes around text that holds {reader.dialect.delimiter!r}"
                )
            if "".join(cells).strip():
                yield line, dict(zip(names, cells + [""] * width, strict=False))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line} has a quote that is misplaced or never closed ({error})") from None
