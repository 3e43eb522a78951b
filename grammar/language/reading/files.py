"""Finds and reads a grammar file and those that it uses.

A file's key is a shipped grammar's name, or a path from the folder of the main file. Only paths have a
dot or a slash.
"""

import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from ...diagnostics import GrammarError, Report, error
from ...errors import InputError, suggestion
from ...limits import MAX_FILE_CHARACTERS, MAX_FILES
from .parser import parse_file
from .syntax import Named, Use

_PACKAGE = Path(__file__).parents[2]
PRELUDE = "prelude"


def shipped_grammars() -> list[str]:
    return sorted(path.stem for path in (_PACKAGE / "shipped").glob("*.ag"))


def _is_path(key: str) -> bool:
    return "." in key or "/" in key


def display_name(folder: str, key: str) -> str:
    return os.path.normpath(os.path.join(folder, key)) if _is_path(key) else f"{key}.ag"


def locate(grammar: str | os.PathLike[str]) -> tuple[str, str]:
    """The folder and key of a shipped name or a path."""
    given = os.fspath(grammar)
    is_name = isinstance(grammar, str) and not _is_path(given)
    if is_name and (given in shipped_grammars() or not os.path.isfile(given)):
        return "", given
    folder, name = os.path.split(os.path.expanduser(given))
    return folder or ".", name if _is_path(name) else f"./{name}"


def read_text(folder: str, key: str) -> str:
    name = display_name(folder, key)
    if _is_path(key):
        path = Path(name)
    elif key == PRELUDE:
        path = _PACKAGE / name
    elif key in shipped_grammars():
        path = _PACKAGE / "shipped" / name
    else:
        hint = suggestion(key, shipped_grammars())
        raise InputError(f"No grammar called '{key}' is shipped.{hint} For a file, give its path: '{name}'.")
    if not os.path.isfile(path):
        stem = os.path.splitext(os.path.basename(name))[0]
        hint = f" For the shipped grammar, write just '{stem}'." if stem in shipped_grammars() else ""
        raise InputError(f"There is no grammar file '{name}'.{hint}")
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.read(MAX_FILE_CHARACTERS + 1)
    except UnicodeDecodeError:
        raise InputError(f"'{name}' is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as failure:
        raise InputError(f"Can't read '{name}': {failure.strerror}.") from None


def read_all(grammar: str | os.PathLike[str]) -> tuple[str, str, tuple[tuple[str, str], ...]]:
    """The folder, the main key, and each key with its text: a cache's key for whatever is compiled from them."""
    folder, main = locate(grammar)
    return folder, main, tuple(sorted(Files(folder, main, partial(read_text, folder)).texts.items()))


def stored_text(files: Mapping[str, str], key: str) -> str:
    if key not in files:
        raise InputError(f"The grammar's stored sources lack the file '{key}'.")
    return files[key]


class Files:
    """A main file and all that it uses, each once."""

    def __init__(self, folder: str, main: str, read: Callable[[str], str]) -> None:
        self.texts: dict[str, str] = {}
        self.declarations: list[Named] = []
        """A used file's declarations come before those of the file that uses it."""
        self._folder, self._read, self._report = folder, read, Report()
        for key in (PRELUDE, main):
            with self._report.catching():
                self._include([key])
        self._report.finish()

    def _include(self, chain: list[str]) -> None:
        key = chain[-1]
        if key in self.texts:
            return
        if len(self.texts) > MAX_FILES:
            raise InputError(f"A grammar may be made of at most {MAX_FILES} files.")
        name = display_name(self._folder, key)
        text = self.texts[key] = self._read(key)
        if len(text) > MAX_FILE_CHARACTERS:
            raise InputError(f"'{name}' is longer than the limit of {MAX_FILE_CHARACTERS:,} characters.")
        declarations = parse_file(name, text)
        for use in declarations:
            if isinstance(use, Use):
                with self._report.catching():
                    self._use(use, chain)
        self.declarations += [each for each in declarations if not isinstance(each, Use)]

    def _use(self, use: Use, chain: list[str]) -> None:
        key = use.name.text
        if _is_path(key):
            key = os.path.normpath(os.path.join(os.path.dirname(chain[-1]), key))
            key = key if _is_path(key) else f"./{key}"
        if key in chain:
            cycle = " -> ".join(display_name(self._folder, each) for each in [*chain[chain.index(key) :], key])
            raise error(use.name.place, f"These files use each other: {cycle}. Move what they share to another.")
        try:
            self._include([*chain, key])
        except GrammarError:
            raise
        except InputError as failure:
            raise error(use.name.place, str(failure)) from None
