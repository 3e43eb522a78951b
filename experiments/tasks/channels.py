"""Series and images as numbers. They are scaled by channel, so that a value means the same at every position."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...grammar.errors import InputError
from ..tables.table import Table
from ..tables.text import as_numbers, counted, listed
from .cells import finite, strays
from .encoding import LARGEST_INPUT, MARGIN, Encoding, NumberColumn
from .metrics import Array
from .shapes import Shape, check_rows

VALUES_AT_ONCE = 2**20
"""Only so many values are float64 at a time."""


def is_array(given: Any) -> bool:
    """Whether it holds values by position only, unlike a data frame, a dict of columns or records."""
    records = isinstance(given, list) and bool(given) and isinstance(given[0], dict)
    return not (records or isinstance(given, dict) or hasattr(given, "columns"))


def array_values(given: Any, source: str, missing: tuple[str, ...] = ()) -> Array:
    """An array of numbers is not copied, unless it has marks for missing values, which become NaN."""
    try:
        values = np.asarray(given)
        values = values if values.dtype.kind in "biufc" else np.array(values.tolist(), np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{source} must hold numbers, in rows that all have one shape: {error}") from error
    if values.dtype.kind == "c" or values.ndim < 2:
        raise InputError(f"{source} must be rows of real numbers, but is {values.dtype} of the shape {values.shape}.")
    if marks := as_numbers(missing):
        values = np.where(np.isin(values, marks), np.float32(np.nan), values)
    for rows in slices(values) if values.dtype.kind == "f" else ():
        for row, *place in np.argwhere(abs(values[rows]) > np.finfo(np.float32).max)[:1].tolist():
            raise InputError(f"{source}: the value at {[rows.start + row, *place]} is infinite or too large.")
    return values


def table_values(table: Table, names: Sequence[str], missing: tuple[str, ...]) -> Array:
    values = np.empty((len(names), table.rows), np.float32)
    for column, name in zip(values, names, strict=True):
        parsed = table.numbers(name)
        if parsed.unread is not None and (stray := next(iter(strays(parsed, missing)), None)):
            raise InputError(
                f"{table.place(name, parsed.unread.first_row(stray))}: {listed([stray])} is not a number. "
                "Correct it, or name it in the option 'missing', or the column in the option 'drop'."
            )
        with np.errstate(over="ignore"):
            column[:] = finite(table, name, parsed, missing)
    return array_values(values.T, table.source)


def model_values(given: Any, encoding: Encoding, source: str, missing: tuple[str, ...]) -> Array:
    """Further rows for an encoding, from an array or a table. Columns go by name if both have names."""
    if isinstance(given, Table):
        names = given.names
        if encoding.cells and given.headed and not encoding.unnamed:
            if absent := [name for name in encoding.cells if given.match(name) is None]:
                raise InputError(f"{given.source} lacks {listed(absent)}, which the model needs.")
            names = [str(given.match(name)) for name in encoding.cells]
        elif len(names) == len(encoding.unnamed):
            names = [names[place] for place in np.flatnonzero(np.isin(encoding.unnamed, encoding.cells))]
        check_rows((len(names),), encoding.shape, source)
        given = table_values(given, names, (*encoding.missing, *missing))
    values = array_values(given, source, (*encoding.missing, *missing))
    check_rows(values.shape[1:], encoding.shape, source)
    return values


def slices(values: Array, rows: int | None = None) -> Iterator[slice]:
    step = max(1, VALUES_AT_ONCE // max(math.prod(values.shape[1:]), 1))
    return (slice(start, start + step) for start in range(0, len(values) if rows is None else rows, step))


def fitted_channels(values: Array, training: Array, shape: Shape, source: str) -> tuple[NumberColumn, ...]:
    """A missing value is given its channel's mean."""

    def pieces() -> Iterator[Array]:
        for rows in slices(values, len(training)):
            yield np.array(values[training[rows]].reshape(-1, shape[-1]).T, np.float64, order="C")

    found = [(np.nansum(x, 1), (~np.isnan(x)).sum(1), np.fmin.reduce(x, 1), np.fmax.reduce(x, 1)) for x in pieces()]
    sums, counts, lows, highs = map(np.array, zip(*found, strict=True))
    low, high = np.nan_to_num(np.fmin.reduce(lows)), np.nan_to_num(np.fmax.reduce(highs))
    if (low == high).all():
        raise InputError(f"{source} has nothing to learn from: each channel is constant or empty.")
    count = np.maximum(counts.sum(0), 1)
    mean = sums.sum(0) / count
    deviation = np.sqrt(sum(np.nansum((x - mean[:, None]) ** 2, 1) for x in pieces()) / count)
    reach = MARGIN * (high - low)
    numbers = np.column_stack([mean, np.where(low < high, deviation, 1), low - reach, high + reach]).tolist()
    return tuple(
        NumberColumn(f"channel{number}", centre, centre, scale, limits=(least, most))
        for number, (centre, scale, least, most) in enumerate(numbers, 1)
    )


def channel_numbers(encoding: Encoding) -> Array:
    """Five rows, with a column for each channel: the fill, the centre, the scale, and the lower and upper limit."""
    channels = [each for each in encoding.columns if isinstance(each, NumberColumn)]
    return np.array([(each.fill, each.centre, each.scale, *(each.limits or (-np.inf, np.inf))) for each in channels]).T


def scaled(values: Array, rows: Array, encoding: Encoding) -> Array:
    """A network's inputs for these rows: flat, float32 and C-contiguous."""
    inputs = np.empty((len(rows), encoding.inputs), np.float32)
    fill, centre, scale, low, high = np.tile(channel_numbers(encoding), math.prod(encoding.shape[:-1]))
    for some in slices(values, len(rows)):
        piece = values[rows[some]].reshape(-1, encoding.inputs)
        held = np.where(np.isnan(piece), fill, piece).clip(low, high)
        inputs[some] = ((held - centre) / scale).clip(-LARGEST_INPUT, LARGEST_INPUT)
    return inputs


def odd_values(values: Array, encoding: Encoding, source: str) -> list[str]:
    """A note if many values lie outside the limits, as when pixels were learned from 0 to 1 and now reach 255."""
    _, _, _, low, high = channel_numbers(encoding)
    pieces = (values[rows].reshape(-1, len(low)) for rows in slices(values))
    outside = sum(int(((piece < low) | (piece > high)).sum()) for piece in pieces)
    note = f"{source}: {counted(outside, 'value')} far outside the training range, and held near it."
    return [note] if 100 * outside > values.size else []
