"""The exception family, and the warning."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Error(Exception):
    """The root of every exception that anechoic raises."""


class UsageError(Error, ValueError, TypeError):
    """An argument is unknown, of the wrong type, out of range or does not apply."""


class InputError(Error, ValueError):
    """Audio, a model or other data is damaged or unsuitable."""


class LimitError(Error, ValueError):
    """The input is past a stated limit."""


class FileError(Error, OSError):
    """A file cannot be read or written."""


class MissingFileError(FileError, FileNotFoundError):
    """A file or folder does not exist."""


class ExistingFileError(FileError, FileExistsError):
    """The output exists, and `force` was not given."""


class Note(UserWarning):
    """Something worth knowing about a result, such as a truncated file or a recording with no speech."""


def _cause_of(error: Exception) -> str:
    """PyO3 names the argument in a note, or if it came in a dictionary, at the end of the message."""
    if error.__cause__:
        return f"`{str(error).rpartition('.')[2]}`: {error.__cause__}"
    names = [note.removeprefix("while processing ").replace("'", "`") for note in getattr(error, "__notes__", [])]
    return ": ".join([*names, str(error)])


def checked(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Brings an argument that Python or the native module cannot convert into the family."""

    @functools.wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        try:
            return function(*arguments, **keywords)
        except Error:
            raise
        except (TypeError, OverflowError, UnicodeError) as error:
            raise UsageError(_cause_of(error)) from None

    return call
