"""Text cells: when two mean the same, and which mean nothing."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Self
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

MISSING = frozenset({"", "?", "na", "n/a", "nan", "null", "<na>", "\\n", "#n/a", "#div/0!", "#value!", "#ref!"})
NO_NUMBER = MISSING | {"-", "--", "–", "—", ".", "..", "none", "nat", "missing", "unknown", "#num!", "#name?"}
"""Also missing among numbers and dates. As categories or labels, these may mean something."""

_CURRENCY_CODES = (
    "AED|ARS|AUD|BDT|BGN|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|HKD|HUF|IDR|ILS|INR|ISK|JPY|KES|KRW|MXN|MYR|"
    "NGN|NOK|NZD|PEN|PHP|PKR|PLN|RMB|RON|RUB|SAR|SEK|SGD|THB|TRY|TWD|UAH|USD|VND|ZAR"
)
CURRENCY = rf"[A-Z]{{0,3}}[$£¥฿₠-₿]|{_CURRENCY_CODES}|(?:[Kk]r|Rs|Rp|Fr)\.?"
"""A pattern for what may stand before an amount. Other letters there make a code, such as C85 or 'Room 12'."""

_WHOLE_NUMBER = re.compile(r"([+-]?\d+)[.,]0{1,2}")


def fold(text: str) -> str:
    """One spelling for texts that differ only in letter case, spaces, Unicode form, or as 1 and 1.0 do."""
    if text.isascii() and text.isalnum():
        return text.lower()
    folded = " ".join(normalize("NFKC", text).replace("\0", "").casefold().split())
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(folded)) else folded


def fold_name(name: str) -> str:
    """One spelling for a column's name, however its words are joined."""
    return fold(name).replace("_", "").replace(" ", "") or name


def as_numbers(texts: Iterable[str]) -> list[float]:
    """Those that are numbers."""
    numbers = []
    for text in texts:
        with suppress(ValueError):
            numbers.append(float(text))
    return numbers


def listed(texts: Iterable[str], most: int = 8) -> str:
    """Some texts for a message, quoted and kept short."""
    quoted = [repr(text if len(text) <= 40 else f"{text[:40]}…") for text in texts]
    more = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more


def number_text(value: float, digits: int = 4) -> str:
    """With so many significant digits, or all those before the point. Only extreme values get an exponent."""
    if not 1e-7 <= abs(value) < 1e15:
        return f"{value:z.{digits}g}"
    rounded = Decimal(f"{value:.{digits}g}")
    return f"{value:,.0f}" if abs(rounded) >= 10 ** (digits - 1) else f"{rounded:,f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@dataclass(frozen=True, eq=False)
class Text:
    """A column of text, with each distinct value held once."""

    values: list[str]
    codes: Array
    """For each row, the position of its value."""

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Array | slice) -> Self:
        return type(self)(self.values, self.codes[rows])

    def counts(self) -> Counter[str]:
        counts = np.bincount(self.codes, minlength=len(self.values)).tolist()
        return Counter({value: count for value, count in zip(self.values, counts, strict=True) if count})

    def renamed(self, names: Iterable[str]) -> Self:
        """With a new name for each value. Values that get the same name become one."""
        names = list(names)
        positions = {name: position for position, name in enumerate(sorted(set(names)))}
        return type(self)(list(positions), np.array([positions[name] for name in names], np.intp)[self.codes])

    def folded(self, missing: frozenset[str] = frozenset()) -> Self:
        return self.renamed("" if value in missing else value for value in map(fold, self.values))

    def positions(self, known: Iterable[str]) -> Array:
        """For each row, where its value stands in `known`, or −1."""
        positions = {value: position for position, value in enumerate(known)}
        return np.array([positions.get(value, -1) for value in self.values], np.intp)[self.codes]

    def first_row(self, value: str) -> int:
        """Counting from 1."""
        return int(np.argmax(self.codes == self.values.index(value))) + 1
