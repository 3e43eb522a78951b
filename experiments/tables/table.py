"""Named columns that can be read as numbers or as text, wherever they came from."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...grammar.errors import InputError, suggestion
from .text import Array, Text, fold, fold_name, listed


class Parsed(NamedTuple):
    """A column read as numbers or dates."""

    values: Array
    """float64, with NaN where a cell couldn't be read."""
    unread: Text | None = None
    """The text of those cells, and "" for the others."""
    doubt: str = ""
    """Why the values may be wrong. It refuses the table only if the column is used."""
    currency: str = ""


def position(name: str, width: int) -> int | None:
    """The column that `first`, `last`, `3`, `column3` or `-1` stands for, counting from 0."""
    number = {"first": "1", "last": "-1"}.get(fold(name), fold(name).removeprefix("column").strip())
    if not number.removeprefix("-").isdecimal() or not 1 <= abs(int(number)) <= width:
        return None
    return int(number) - 1 if int(number) > 0 else width + int(number)


def numbered(width: int) -> list[str]:
    return [f"column{number + 1}" for number in range(width)]


@dataclass(eq=False, kw_only=True)
class Table(ABC):
    source: str
    """What messages call it."""
    names: list[str]
    rows: int
    headed: bool = True
    """False if the names are only the columns' numbers."""
    decimal: str | None = None
    """The decimal mark, if the cells show or the user gave one."""
    declared: dict[str, str] = field(default_factory=dict)
    """Columns that the source itself or the user says are "numbers" or "categories"."""
    notes: list[str] = field(default_factory=list)

    @abstractmethod
    def numbers(self, name: str, unit: str = "", bounds: bool = False) -> Parsed:
        """`unit` may stand beside each number. With `bounds`, `<5` is read as its limit, and full-width digits too."""

    @abstractmethod
    def text(self, name: str) -> Text: ...

    def match(self, name: str) -> str | None:
        """The column of that name, in any letter case and with spaces or underscores."""
        alike = self._by_folded_name.get(fold_name(name), [])
        return name if name in alike else next(iter(alike), None)

    def find(self, name: str, option: str) -> str:
        """The column that an option names, or gives the position of."""
        if (found := self.match(name)) is not None:
            return found
        if (index := position(name, len(self.names))) is not None:
            return self.names[index]
        hint = suggestion(name, self.names) or f" It has {listed(self.names, 30)}."
        if all(map(self.match, name.split(","))):
            hint = " Name one column at a time: repeat the flag, or write a list in a config."
        elif not self.headed:
            hint = f" It has no header, so say 'first', 'last' or 'column1' to 'column{len(self.names)}'."
        raise InputError(f"{self.source} has no column '{name}', which the option '{option}' names.{hint}")

    def place(self, name: str, row: int) -> str:
        return f"{self.source}, column '{name}', data row {row:,}"

    @cached_property
    def _by_folded_name(self) -> dict[str, list[str]]:
        alike: dict[str, list[str]] = {}
        for name in self.names:
            alike.setdefault(fold_name(name), []).append(name)
        return alike


@dataclass(eq=False, kw_only=True)
class NumberTable(Table):
    """Columns that are numbers already, and so need no database."""

    columns: list[Array]

    def numbers(self, name: str, unit: str = "", bounds: bool = False) -> Parsed:
        return Parsed(self.columns[self.names.index(name)].astype(np.float64))

    def text(self, name: str) -> Text:
        values, codes = np.unique(self.columns[self.names.index(name)], return_inverse=True)
        return Text([str(value) for value in values], codes)
