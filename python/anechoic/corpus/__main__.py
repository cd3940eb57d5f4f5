"""`anechoic-corpus`, or `python -m anechoic.corpus`."""

import argparse
import json
import sys
import time
from typing import Any, NoReturn

import anechoic

from . import _locations as locations
from . import restore_corpus
from ._recipe import FLAG, MODEL, RECORDING

_MOST_ERRORS_SHOWN = 10


def _say(line: str) -> None:
    print("".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in line), file=sys.stderr)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        _say(f"error: {locations.public(message)}; see {self.prog} --help")
        sys.exit(2)


def _json_object(path: str) -> dict[str, Any]:
    try:
        with open(path, encoding="utf-8-sig") as file:
            options = json.load(file)
    except OSError as error:  # The argument is not repeated, since it may be the secrets themselves.
        raise argparse.ArgumentTypeError(f"expected the name of a JSON file ({error.strerror})") from None
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{path} is not JSON ({error})") from None
    if not isinstance(options, dict):
        raise argparse.ArgumentTypeError(f"{path} must hold a JSON object")
    return options


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="anechoic-corpus",
        description="Restores a corpus on Ray. Run it again to resume. Locations are local paths or fsspec URLs.",
        usage="%(prog)s IN -o OUT [options]",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("input", metavar="IN", help="a folder, or a JSON Lines or CSV manifest")
    add("-o", "--output", metavar="OUT", required=True, help="the folder for the restored files")
    add("--address", help="join this Ray cluster [default: start a local one]")
    add("--threads", metavar="N", type=int, help="the cores of the local cluster [default: all]")
    add("--results", metavar="FILE", help="the manifest to write, .jsonl or .csv [default: OUT/results.jsonl]")
    add("--root", metavar="DIR", help="where the manifest's relative paths lead from [default: its folder]")
    add("--column", metavar="NAME", help="the manifest's column of paths")
    add("--analyze", action="store_true", help="also record T60, SNR and the share of speech, which takes longer")
    add("--storage-options", metavar="FILE", type=_json_object, help="a JSON file of fsspec's options")
    add("--version", action="version", version=f"%(prog)s {anechoic.__version__}")

    group = parser.add_argument_group("options of the methods, which `anechoic restore --help` describes in full")
    methods = anechoic.methods()
    options = {name: about for method in methods.values() for name, about in method["options"].items()}
    for name, about in options.items():
        spellings = ["-m"] * (name == "method") + ["--" + name.replace("_", "-")]
        owners = [owner for owner, method in methods.items() if name in method["options"]]
        takes, text = about["takes"], about["help"] if len(owners) == len(methods) else f"for {', '.join(owners)}"
        if takes == FLAG:
            group.add_argument(*spellings, action="store_true", default=None, help=text)
        else:
            kind = "FILE" if takes in (MODEL, RECORDING) else "N" if "number" in takes else "NAME"
            group.add_argument(*spellings, metavar=kind, help=text)
    return parser


class _Progress:
    """A line now and then, which suits a log as well as a terminal."""

    def __init__(self) -> None:
        self._due = 0.0

    def __call__(self, done: int, total: int) -> None:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + 10
            _say(f"{done} of {total} files done")


def main(arguments: list[str] | None = None) -> int:
    options = vars(_parser().parse_args(arguments))
    try:
        summary = restore_corpus(**options, progress=_Progress())
    except anechoic.Error as error:
        _say(f"error: {error}")
        return 2 if isinstance(error, anechoic.UsageError) else 1
    except KeyboardInterrupt:
        _say("interrupted; run the same command to resume")
        return 130
    for file, cause in summary.failures[:_MOST_ERRORS_SHOWN]:
        _say(f"error: {file}: {cause}" if file else f"error: {cause}")
    _say(
        f"wrote {summary.results}: {summary.restored} restored, {summary.skipped} finished earlier, "
        f"{len(summary.failures)} failed, {summary.flagged} flagged for lost speech"
    )
    return 1 if summary.failures else 0


if __name__ == "__main__":
    sys.exit(main())
