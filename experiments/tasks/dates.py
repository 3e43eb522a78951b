"""Dates and times, as seconds since 1970. Those with no time zone count as UTC."""

import re
import warnings
from itertools import product
from typing import NamedTuple

import duckdb
import numpy as np

from syntapse.experiments.tasks.sql_table import SqlTable
from syntapse.experiments.tasks.table import Parsed, Table
from syntapse.experiments.tasks.text import Array
from syntapse.grammar.errors import InputError

ISO = "ISO8601"
_SECONDS = r"""
    CASE WHEN $form != 'ISO8601' THEN epoch(try_strptime({0}, $form))
    WHEN NOT regexp_matches(cell, '^ *\d{{4}}-') THEN NULL
    WHEN regexp_matches({0}, ':.*[-+]\d') THEN epoch(try_cast({0} AS TIMESTAMPTZ))
    ELSE epoch(try_cast({0} AS TIMESTAMP)) END
""".format(r"if(contains(cell, 'T') AND contains(cell, ' '), regexp_replace(trim(cell), $zone, '\1'), trim(cell))")
_ZONE = r"(:\d\d(?: ?[AP]M)?) (?:[A-Z]{2,3}T|UTC)(?:[-+][\d:]+)?$"
"""A zone's name after the time is ignored, since few are unambiguous."""
_MAY_BE_DATE = re.compile(r"\d[-/.]\d+[-/.]\d|\d:\d\d|\d{4}[-/]\d\d$|[^\W\d]{3}[-., ]+\d\d|\d[- ][^\W\d]{3}")
_SHORT_DAYS = ("%d/%m/%y", "%m/%d/%y", "%d-%m-%y", "%m-%d-%y", "%d.%m.%y", "%d-%b-%y")
_CLOCKS = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p")
_MONTHS = ("%b %Y", "%B %Y", "%b-%y")
_LOGS = ("%d/%b/%Y:%H:%M:%S %z", "%a %b %d %H:%M:%S %z %Y")
_UNGUESSED = (*_SHORT_DAYS, *map(" ".join, product((*_SHORT_DAYS, "%Y/%m/%d"), _CLOCKS)), *_CLOCKS, *_MONTHS, *_LOGS)
"""The formats that pandas doesn't work out."""


class Dates(NamedTuple):
    parsed: Parsed
    format: str


def read_dates(table: Table, name: str, preferred: str | None) -> Dates | None:
    """The column in the format that reads most of it, or None if none reads any. `preferred` settles a tie."""
    if not isinstance(table, SqlTable):
        return None
    sample = table.sample(name)
    readings = {form: _seconds(table, form) for form in _formats(sample, preferred)}
    counts = {form: np.isfinite(seconds).sum() for form, seconds in readings.items()}
    best = [form for form, count in counts.items() if count == max(counts.values()) > 0]
    if not best:
        return None
    rivals = [form for form in best if not np.array_equal(readings[form], readings[best[0]], equal_nan=True)]
    if rivals and best[0] not in (preferred, ISO):
        example = sample[np.argmax(np.nan_to_num(readings[rivals[0]]) != np.nan_to_num(readings[best[0]]))]
        raise InputError(
            f"{table.place(name, table.text(name).first_row(example))}: '{example}' can be read as a date in two "
            f"ways. Set the option 'date_format' to '{best[0]}' or '{rivals[0]}'."
        )
    return Dates(table.parse(name, _SECONDS, form=best[0], zone=_ZONE), best[0])


def _formats(sample: list[str], preferred: str | None) -> list[str]:
    formats = [preferred] if preferred else []
    if not (likely := [value.strip() for value in sample if len(value) < 50 and _MAY_BE_DATE.search(value)]):
        return formats
    likely = [re.sub(_ZONE, r"\1", value) for value in likely]
    if all(re.match(r"\d{4}-\d\d-\d\d($|[ T]\d\d:\d\d:[^ ]*$)", value) for value in likely):
        return [*formats, ISO]
    from pandas.tseries.api import guess_datetime_format

    with warnings.catch_warnings(action="ignore"):
        guessed = [guess_datetime_format(value, dayfirst) for value in likely[:8] for dayfirst in (True, False)]
    # Nobody writes the year and then the day, or the month first with points.
    usual = [form for form in guessed if form and "%Y" in form and not re.match(r"%Y.?%d|%m\.%d", form)]
    return list(dict.fromkeys([*formats, ISO, *usual, *_UNGUESSED]))


def _seconds(table: SqlTable, form: str) -> Array:
    query = f"SELECT coalesce({_SECONDS}, 'nan') AS seconds FROM sampled"
    try:
        read = table.database.execute(query, {"form": form, "zone": _ZONE})
    except duckdb.Error as error:
        raise InputError(f"'{form}' is no date format. Write it like '%d/%m/%Y %H:%M'.") from error
    return np.asarray(read.fetchnumpy()["seconds"])
