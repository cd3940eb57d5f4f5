"""Arithmetic on locations, which are absolute local paths or fsspec URLs, and hiding the credentials in them."""

import os
import posixpath
import re
from typing import NamedTuple

# As in `simplecache::` `s3://` `bucket/a.wav`, or `zip://` `a.wav` `::s3://bucket/b.zip`.
_URL = re.compile(r"((?:\w+::)*[A-Za-z][\w+.-]+://)(.*?)(::.+|\?[^/=]*=.*)?", re.DOTALL)
# A password may hold a slash, but digits before a slash are a port.
_LOGIN = re.compile(r"(?<=://)([^/\s?]*|[^/\s:?]*:(?!\d+/|:)[^\s@]*)@")
_QUERY = re.compile(r"(://[^\n?]*)\?([^\s/=]*=[^\s'\"]*)")
_SECRET_NAME = re.compile(r"(^|[&;_-])(sig|\w*(signature|token|key|credential|secret|password|auth))=", re.IGNORECASE)


class Parts(NamedTuple):
    """A location, cut around its path. A local one has neither a scheme nor a tail."""

    scheme: str
    path: str
    tail: str


def split(location: str) -> Parts:
    url = _URL.fullmatch(location)
    return Parts(*url.groups("")) if url else Parts("", location.replace(os.sep, "/"), "")


def is_url(location: str) -> bool:
    return bool(split(location).scheme)


def absolute(given: str | os.PathLike[str]) -> str:
    """The location that a user's path or URL stands for."""
    location = os.fspath(given).removeprefix("file://")
    return location if is_url(location) else os.path.abspath(os.path.expanduser(location))


def real(location: str) -> str:
    return location if is_url(location) else os.path.realpath(location)


def join(folder: str, name: str) -> str:
    """`name` is a relative path with forward slashes."""
    scheme, path, tail = split(folder)
    if not scheme:
        return os.path.normpath(os.path.join(folder, name))
    path = posixpath.join(path, name)
    # An object's key may hold `//`, so only a name that asks for it is normalised.
    return scheme + (posixpath.normpath(path) if {".", ".."} & set(name.split("/")) else path) + tail


def parent(location: str) -> str:
    scheme, path, tail = split(location)
    return scheme + posixpath.dirname(path) + tail


def relative(location: str, folder: str) -> str | None:
    """The path of `location` from `folder`: empty if they are the same, and `None` if it lies outside."""
    inner, outer = split(public(location)), split(public(folder))
    path, prefix = inner.path + "/", outer.path.rstrip("/") + "/" if outer.path else ""
    if (inner.scheme, inner.tail) == (outer.scheme, outer.tail) and path.startswith(prefix):
        return path[len(prefix) :].strip("/")
    return None


def extension(location: str) -> str:
    return posixpath.splitext(split(location).path)[1].lower()


def public(text: str) -> str:
    """`text` without the login or the query of any URL in it."""
    return _QUERY.sub(r"\1", _LOGIN.sub("", text))


def unsigned(text: str) -> str:
    """As `public`, for a user's own data: a query stays unless it names a credential."""
    return _QUERY.sub(lambda url: url[1] if _SECRET_NAME.search(url[2]) else url[0], _LOGIN.sub("", text))


def secrets(location: str) -> list[str]:
    """The pieces of the logins and queries in `location`, which an error may quote apart from their URL."""
    logins = [piece for login in _LOGIN.findall(location) for piece in login.split(":")]
    return logins + [query for _, query in _QUERY.findall(location)]
