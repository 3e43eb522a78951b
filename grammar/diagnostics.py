"""Located problems in grammar files, gathered so that one pass reports as many as it can."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from .errors import InputError

MAX_PROBLEMS = 100


class Place(NamedTuple):
    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


class Diagnostic(NamedTuple):
    place: Place
    message: str

    def __str__(self) -> str:
        return f"{self.place}: {self.message}"


class GrammarError(InputError):
    """Its arguments are the problems. Raised with none, it skips work that depends on a problem already reported."""

    @property
    def problems(self) -> tuple[Diagnostic, ...]:
        return self.args

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


def error(place: Place, message: str) -> GrammarError:
    return GrammarError(Diagnostic(place, message))


def alternatives(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} or {last}" if others else last


class Report:
    def __init__(self) -> None:
        self.problems: set[Diagnostic] = set()
        self.warnings: set[Diagnostic] = set()
        """Warnings are about text that is legal, but most likely a mistake."""

    def add(self, place: Place, message: str) -> None:
        self.problems.add(Diagnostic(place, message))
        if len(self.problems) >= MAX_PROBLEMS:
            self.finish()

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Notes a `GrammarError` and goes on after the block."""
        try:
            yield
        except GrammarError as caught:
            for problem in caught.problems:
                self.add(*problem)

    def finish(self) -> None:
        if self.problems:
            raise GrammarError(*sorted(self.problems)) from None
