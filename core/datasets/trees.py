"""A folder and a zip, behind one interface. Names use forward slashes."""

import errno
import os
import posixpath
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import IO, Protocol

from core.errors import LightboxError
from core.imaging.limits import UnreadableFilm

MAX_FILES = 1_000_000


class Tree(Protocol):
    location: Path

    def children(self, folder: str) -> tuple[list[str], list[str]]:
        """The folders and the files in a folder. Raises `OSError` if it cannot be listed."""

    def open(self, name: str) -> tuple[IO[bytes], int]:
        """A stream, and its length."""


class Folder:
    """Unless it is `confined`, names may be absolute, lead upward, or lead into a zip."""

    def __init__(self, location: Path, confined: bool = False) -> None:
        self.location = location
        self._confined = confined
        self._zip = cache(Zip)

    def children(self, folder: str) -> tuple[list[str], list[str]]:
        here = self._path(folder)
        if inside := self._in_zip(here):
            return inside[0].children(inside[1])
        with os.scandir(here) as scan:
            found = sorted(scan, key=lambda entry: entry.name)
        folders = [entry for entry in found if entry.is_dir()]
        return (
            [entry.name for entry in folders if not _loops(entry, here)],
            [entry.name for entry in found if not entry.is_dir()],
        )

    def open(self, name: str) -> tuple[IO[bytes], int]:
        path = self._path(name)
        if path.is_file():  # Opening a pipe would wait for ever.
            return path.open("rb"), path.stat().st_size
        if inside := self._in_zip(path):
            return inside[0].open(inside[1])
        raise UnreadableFilm("The file does not exist, or is not a regular file.")

    def _path(self, name: str) -> Path:
        path = self.location / name
        if self._confined and not Path(os.path.abspath(path)).is_relative_to(self.location):
            raise PermissionError(errno.EACCES, "it is outside the upload")
        return path

    def _in_zip(self, path: Path) -> "tuple[Zip, str] | None":
        """The export of an imported zip names its films so."""
        for step in () if self._confined else (path, *path.parents):
            if step.suffix.lower() == ".zip" and step.is_file():
                return self._zip(step), "/".join(path.relative_to(step).parts)
        return None


def _loops(entry: os.DirEntry[str], folder: Path) -> bool:
    if not entry.is_symlink():
        return False
    target = Path(entry).resolve()
    above = Path(os.path.abspath(folder))
    return any(step.resolve() == target for step in (above, *above.parents))


class Zip:
    """Read in place and never unpacked, so that no name can lead out of it."""

    def __init__(self, location: Path) -> None:
        self.location = location
        try:
            self._archive = zipfile.ZipFile(location)
        except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            raise LightboxError(
                f"{location.name} is a zip that is cut short or damaged."
            ) from error
        self._members: dict[str, zipfile.ZipInfo] = {}
        self._folders: dict[str, set[str]] = defaultdict(set)
        self._files: dict[str, list[str]] = defaultdict(list)
        for member in self._archive.infolist():
            if member.filename.endswith(("/", "\\")):
                continue
            name = posixpath.normpath("/" + member.filename.replace("\\", "/")).lstrip("/")
            while name in self._members:  # A zip may hold two files of one name.
                name += "~"
            self._members[name] = member
            folder, leaf = posixpath.split(name)
            self._files[folder].append(leaf)
            while folder:
                folder, leaf = posixpath.split(folder)
                self._folders[folder].add(leaf)

    def children(self, folder: str) -> tuple[list[str], list[str]]:
        return sorted(self._folders.get(folder, ())), sorted(self._files.get(folder, ()))

    def open(self, name: str) -> tuple[IO[bytes], int]:
        member = self._members[name]
        if member.flag_bits & 1:
            raise UnreadableFilm("The zip is locked with a password. Unpack it first.")
        return self._archive.open(member), member.file_size


@contextmanager
def opened(tree: Tree, name: str) -> Iterator[tuple[IO[bytes], int]]:
    """Open a file for reading, with every failure as an `UnreadableFilm`."""
    try:
        stream, length = tree.open(name)
        with stream:
            yield stream, length
    except LightboxError:
        raise
    except Exception as error:  # Each of a zip's compression methods has errors of its own.
        cause = getattr(error, "strerror", None) or "it is damaged, or packed in an unknown way"
        raise UnreadableFilm(f"The file cannot be read: {cause}.") from error


def walk(tree: Tree, top: str = "", depth: int = 64) -> Iterator[str]:
    """Every file under a folder, in order. A folder that cannot be listed counts as a file."""
    pending, count = [(top, depth)], 0
    while pending:
        folder, room = pending.pop()
        try:
            folders, files = tree.children(folder)
        except OSError:
            yield folder
            continue
        count += len(files) + len(folders)
        if count > MAX_FILES:
            raise LightboxError(f"{tree.location} holds more than {MAX_FILES:,} files.")
        yield from (posixpath.join(folder, name) for name in files)
        if room:
            pending += [(posixpath.join(folder, name), room - 1) for name in reversed(folders)]


def is_hidden(name: str) -> bool:
    return any(part.startswith((".", "~$")) or part == "__MACOSX" for part in name.split("/"))
