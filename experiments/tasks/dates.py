"""Dates and times, as seconds since 1970. Those with no time zone count as UTC."""

import re
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from syntapse.experiments.tasks.metrics import Array
from syntapse.experiments.tasks.table import Parsed, Table
from syntapse.grammar.errors import InputError

ISO = "ISO8601"
_MAY_BE_DATE = re.compile(r"\d[-/.]\d+[-/.]\d|\d:\d\d|\d{4}[-/]\d\d$|[^\W\d]{3}[-., ]+\d\d|\d[- ][^\W\d]{3}")
_UNGUESSED = [
    *(
        day + time
        for day in ("%d/%m/%y", "%m/%d/%y", "%d-%m-%y", "%m-%d-%y", "%d.%m.%y", "%d-%b-%y")
        for time in ("", " %H:%M", " %H:%M:%S")
    ),
    *("%b %Y", "%B %Y", "%b-%y", "%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p"),
]
"""The formats that pandas doesn't work out."""


class Dates(NamedTuple):
    parsed: Parsed
    format: str


def read_dates(table: Table, name: str, preferred: str | None) -> Dates | None:
    """The column in the format that reads most of it, or None if none reads any. `preferred` settles a tie."""
    text = table.text(name)
    text = text.renamed(value.strip() for value in text.values)
    sample = text.values[:: len(text.values) // 1000 + 1]
    readings = {form: _seconds(sample, form) for form in _formats(sample, preferred)}
    counts = {form: np.isfinite(seconds).sum() for form, seconds in readings.items()}
    best = [form for form, count in counts.items() if count == max(counts.values()) > 0]
    if not best:
        return None
    rivals = [form for form in best if not np.array_equal(readings[form], readings[best[0]], equal_nan=True)]
    if rivals and preferred not in best:
        example = sample[np.nanargmax(abs(readings[rivals[0]] - readings[best[0]]))]
        raise InputError(
            f"{table.place(name, text.first_row(example))}: '{example}' may have the day or the month first. "
            f"Set the option 'date_format' to '{best[0]}' or '{rivals[0]}'."
        )
    seconds = _seconds(text.values, best[0])
    unread = text.renamed(
        value if np.isnan(time) else "" for value, time in zip(text.values, seconds.tolist(), strict=True)
    )
    return Dates(Parsed(seconds[text.codes], unread), best[0])


def _formats(sample: list[str], preferred: str | None) -> list[str]:
    formats = [preferred] if preferred else []
    if not (likely := [value for value in sample if len(value) < 50 and _MAY_BE_DATE.search(value)]):
        return formats
    from pandas.tseries.api import guess_datetime_format

    with warnings.catch_warnings(action="ignore"):
        guessed = [
            guess_datetime_format(value, dayfirst)
            for value in likely[:: len(likely) // 8 + 1]
            for dayfirst in (True, False)
        ]
    # Nobody writes the year and then the day, or the month first with points.
    usual = [form for form in guessed if form and "%Y" in form and not re.match(r"%Y.?%d|%m\.%d", form)]
    return list(dict.fromkeys([*formats, ISO, *usual, *_UNGUESSED]))


def _seconds(values: Sequence[str], form: str) -> Array:
    import pandas as pd

    try:
        times = pd.to_datetime(pd.Series(values, dtype=object), format=form, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise InputError(f"'{form}' is no date format: {error}. Write it like '%d/%m/%Y'.") from error
    return np.asarray((times - pd.Timestamp(0, tz="UTC").as_unit("s")).dt.total_seconds(), np.float64)
