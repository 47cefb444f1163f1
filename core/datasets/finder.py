"""The file that a table's cell means."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from functools import cached_property

from core.datasets.public_sets import is_mask
from core.datasets.trees import Tree, is_hidden, walk
from core.errors import LightboxError
from core.imaging.limits import UnreadableFilm

_PICTURE_SUFFIX = re.compile(r"\.(png|jpe?g|tiff?|bmp|webp|hei[cf]|dcm|dicom)$")
_ABSOLUTE = re.compile(r"/|[a-zA-Z]:/")
_SEARCH_DEPTH = 3


def _loose(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _stem(name: str) -> str:
    return _PICTURE_SUFFIX.sub("", _loose(name))


class Finder:
    """Takes the exact name first, then another letter case, then another extension or none."""

    def __init__(self, tree: Tree, base: str) -> None:
        self._tree = tree
        self._base = base
        self._listings: dict[str, tuple[dict[str, list[str]], dict[str, list[str]]]] = {}

    def find(self, path: str) -> str:
        """The file's name in the tree. Raises `UnreadableFilm` if there is none, or several."""
        found = self._at(path)
        if not found and "/" not in path:  # A bare name, with the films in a folder below.
            found = self._below.get(_stem(path), [])
        if not found and _ABSOLUTE.match(path):  # Written on another machine.
            parts = path.split("/")[1:]
            tails = ("/".join(parts[start:]) for start in range(len(parts)))
            found = next(filter(None, map(self._at, tails)), [])
        leaf = posixpath.basename(path)
        exact = [name for name in found if posixpath.basename(name) == leaf]
        cased = [name for name in found if _loose(posixpath.basename(name)) == _loose(leaf)]
        found = exact or cased or found
        if not found:
            raise UnreadableFilm("The file does not exist.")
        if len(found) > 1:
            raise UnreadableFilm(f"The name fits several files: {found[0]} and {found[1]}.")
        return found[0]

    def _at(self, path: str) -> list[str]:
        folder, leaf = posixpath.split(posixpath.normpath(posixpath.join(self._base, path)))
        if not self._listing(folder)[1]:
            folder = self._respelt(folder)
        return [
            posixpath.join(folder, name) for name in self._listing(folder)[1].get(_stem(leaf), ())
        ]

    def _respelt(self, folder: str) -> str:
        here = "/" if folder.startswith("/") else ""
        for part in filter(None, folder.split("/")):
            spellings = self._listing(here)[0].get(_loose(part), [])
            here = posixpath.join(here, spellings[0] if len(spellings) == 1 else part)
        return here

    def _listing(self, folder: str) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
        if folder not in self._listings:
            folders, files = self._listings[folder] = defaultdict(list), defaultdict(list)
            try:
                children = self._tree.children(folder)
            except (OSError, ValueError, LightboxError):
                children = [], []
            for name in children[0]:
                folders[_loose(name)].append(name)
            for name in children[1]:
                files[_stem(name)].append(name)
        return self._listings[folder]

    @cached_property
    def _below(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name in walk(self._tree, self._base, _SEARCH_DEPTH):
            if not is_hidden(name) and not is_mask(name):
                names[_stem(posixpath.basename(name))].append(name)
        return names
