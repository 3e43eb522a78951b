"""Dates and times, as seconds since 1970. Those with no time zone count as UTC."""

import re
import warnings
from itertools import product
from typing import NamedTuple

import duckdb
import numpy as np

from ...grammar.errors import InputError
from .frame_table import FrameTable
from .sql_table import SqlTable
from .table import Parsed, Table
from .text import Array, Text

ISO = "ISO8601"
_SECONDS = r"""
    CASE WHEN $form != 'ISO8601' THEN epoch(coalesce(
        try_strptime({0}, $short_form), if(year(try_strptime({0}, $form)) > 99, try_strptime({0}, $form), NULL)))
    WHEN NOT regexp_matches(cell, '^ *\d{{4}}-') THEN NULL
    WHEN regexp_matches({0}, ':.*[-+]\d') THEN epoch(try_cast({0} AS TIMESTAMPTZ))
    ELSE epoch(try_cast({0} AS TIMESTAMP)) END
""".format(r"regexp_replace(trim(cell), $zone, '\1')")
_ZONE = r"(:\d\d(?:\.\d+)?(?: ?[AaPp][Mm])?) ((?:[A-Z]{3,5}|[A-Z]T|[a-z]{2,3}t|utc|[A-Z]\w+/[\w/]+)(?: ?[-+][\d:]+)?)$"
"""The end of a time, and the name of a zone after it."""
_OFFSETS = {
    "UTC": 0,
    "GMT": 0,
    "WET": 0,
    "WEST": 1,
    "CET": 1,
    "CEST": 2,
    "EET": 2,
    "EEST": 3,
    "MSK": 3,
    "JST": 9,
    "EST": -5,
    "EDT": -4,
    "CST": -6,
    "CDT": -5,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
    "BST": 1,
    "SGT": 8,
    "HKT": 8,
    "KST": 9,
    "AEST": 10,
    "AEDT": 11,
    "NZST": 12,
    "NZDT": 13,
}
"""Hours ahead of UTC. CST is the American one, as in RFC 5322."""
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


def read_dates(table: Table, name: str, preferred: str | None, zones: bool = True) -> Dates | None:
    """The column in the format that reads most of it, or None if none reads any.

    `preferred` settles a tie. Without `zones`, the name of a time zone is ignored.
    """
    if isinstance(table, FrameTable):
        table = table.in_database()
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
    parameters = _parameters(best[0])
    parsed = table.parse(name, _SECONDS, **parameters)
    if zones and parameters["zone"] == _ZONE:
        parsed = _in_utc(parsed, table.extract(name, _ZONE, 2), best[0])
    return Dates(parsed, best[0])


def _parameters(form: str) -> dict[str, str]:
    """A year at the end may have two digits or four. A format that ends in a zone reads that part itself."""
    short_form = "no date" if form.startswith("%Y") else form.replace("%Y", "%y")
    form = form if form.startswith("%y") else form.replace("%y", "%Y")
    return {"form": form, "short_form": short_form, "zone": "^()$" if re.search(r"(%Z|[A-Za-z]{2})$", form) else _ZONE}


def _in_utc(parsed: Parsed, zones: Text, form: str) -> Parsed:
    offsets = np.array([_offset(zone) for zone in zones.values])[zones.codes]
    for row in np.flatnonzero(np.isnan(offsets) & ~np.isnan(parsed.values))[:1]:
        zone, form = zones.values[zones.codes[row]], "%Y-%m-%d %H:%M:%S" if form == ISO else form
        return parsed._replace(
            doubt=f"the time zone '{zone}' is unknown or ambiguous. Write an offset such as +05:30 in its place, or "
            f"take the times as written by setting the option 'date_format' as to '{form} {zone}'."
        )
    return parsed._replace(values=parsed.values - offsets)


def _offset(zone: str) -> float:
    """Seconds ahead of UTC, or NaN."""
    if found := re.fullmatch(r"[A-Za-z]+ ?([-+])(\d\d?):?(\d\d)?", zone):
        return int(f"{found[1]}1") * (3600 * int(found[2]) + 60 * int(found[3] or 0))
    return 3600 * _OFFSETS.get(zone.upper() or "UTC", np.nan)


def _formats(sample: list[str], preferred: str | None) -> list[str]:
    formats = [preferred] if preferred else []
    if not (likely := [value.strip() for value in sample if len(value) < 50 and _MAY_BE_DATE.search(value)]):
        return formats
    likely = [re.sub(_ZONE, r"\1", value) for value in likely]
    if all(re.match(r"\d{4}-\d\d-\d\d($|[ T]\d\d:\d\d:[^ ]*$)", value) for value in likely):
        return [*formats, ISO]
    from pandas.tseries.api import guess_datetime_format

    # Both orders are tried on purpose. Unlike catch_warnings, a filter for this module alone is safe among threads.
    warnings.filterwarnings("ignore", "Parsing dates in", module=re.escape(__name__))
    guessed = [guess_datetime_format(value, dayfirst) for value in likely[:8] for dayfirst in (True, False)]
    # Nobody writes the year and then the day, or the month first with points.
    usual = [form for form in guessed if form and "%Y" in form and not re.match(r"%Y.?%d|%m\.%d", form)]
    return list(dict.fromkeys([*formats, ISO, *usual, *_UNGUESSED]))


def _seconds(table: SqlTable, form: str) -> Array:
    query = f"SELECT coalesce({_SECONDS}, 'nan') AS seconds FROM sampled"
    try:
        read = table.database.execute(query, _parameters(form))
    except duckdb.Error as error:
        raise InputError(f"'{form}' is no date format. Write it like '%d/%m/%Y %H:%M'.") from error
    return np.asarray(read.fetchnumpy()["seconds"])
