"""The shape of one row's inputs: (steps, channels) for a series, and (height, width, channels) for an image."""

import math
import re
from typing import Any

from ...grammar.errors import InputError

Shape = tuple[int, ...]

MOST_VALUES = 500_000
"""Of one row."""
MOST_COLOURS = 4
SERIES_RATIO = 4
"""Two numbers are a series if the first is at least so many times the second, as in 64x3, and otherwise an image."""


def parsed_shape(given: Any) -> Shape:
    """From a text such as `28x28`, a number or a list."""
    text = "x".join(map(str, given)) if isinstance(given, list | tuple) else str(given)
    sizes = re.split(r"\s*[x×*,]\s*", text.lower().strip("()[] ,"))
    if len(sizes) > 3 or not all(re.fullmatch(r"[1-9][0-9]{0,8}", size) for size in sizes):
        raise ValueError(f"write steps, as in 64 or 64x3, or height and width, as in 28x28 or 32x32x3, not '{given}'.")
    return tuple(map(int, sizes))


def typed_inputs(text: str) -> int | Shape:
    """A number of inputs or a shape, where there is no data to count channels by."""
    if text.isdecimal():
        return int(text)
    try:
        sizes = parsed_shape(text)
    except ValueError as error:
        raise InputError(f"--inputs: write a number, or a shape such as 64x3 or 28x28x1, not '{text}'.") from error
    return _completed(sizes, (math.prod(sizes),), "--inputs")


def shape_words(shape: Shape) -> str:
    extent = f"{shape[0]:,} steps" if len(shape) == 2 else f"{shape[0]:,} × {shape[1]:,} positions"
    return f"{extent} of {shape[-1]:,} channel{'s' * (shape[-1] != 1)}"


def row_shape(found: Shape, option: Shape | None, source: str) -> Shape:
    """What rows of the shape `found` are taken for. The option 'shape' may leave the channels out."""
    if (values := math.prod(found)) > MOST_VALUES:
        raise InputError(f"Each row of {source} has {values:,} values, and the limit is {MOST_VALUES:,}.")
    if not values or len(found) > 3:
        raise InputError(
            f"{source} has the shape {of_rows(found)}, but must be (rows, steps, channels) or "
            "(rows, height, width, channels), and not empty."
        )
    shape = found if option is None else _completed(option, found, source)
    confirmed = option is not None and (len(found) > 1 or len(option) == 1)
    if not confirmed and _looks_channels_first(shape):
        raise InputError(_channels_first(shape, len(found) == 1, source))
    return shape


def check_rows(found: Shape, shape: Shape, source: str) -> None:
    """Rows may also be flat, or leave out a single channel."""
    if _fits(found, shape):
        return
    advice = ""
    if found == (shape[-1], *shape[:-1]):
        advice = " Its channels come first: move them last, as np.moveaxis(X, 1, -1) does."
    elif len(found) == len(shape) - 1 and found == shape[1:]:
        advice = " For a single row, pass X[None]."
    raise InputError(f"{source} has the shape {of_rows(found)}, but the model takes {of_rows(shape)}.{advice}")


def of_rows(shape: Shape) -> str:
    return f"({', '.join(['rows', *map(str, shape)])})"


def _fits(found: Shape, shape: Shape) -> bool:
    return found in (shape, (math.prod(shape),)) or (*found, 1) == shape


def _completed(option: Shape, found: Shape, source: str) -> Shape:
    values, written = math.prod(found), "x".join(map(str, option))
    series = len(option) == 2 and option[0] >= SERIES_RATIO * option[1] and math.prod(option) == values
    shape = option if series or len(option) == 3 else (*option, values // math.prod(option))
    if not _fits(found, shape):
        has = f"{values:,} columns of inputs" if len(found) == 1 else f"the shape {of_rows(found)}"
        advice = " Name any others in the option 'drop'." if len(found) == 1 else " Channels come last."
        raise InputError(f"{source} has {has}, which the shape {written} doesn't fit.{advice}")
    return shape


def _looks_channels_first(shape: Shape) -> bool:
    return shape[0] < min(shape[1:]) and (len(shape) == 2 or shape[-1] > MOST_COLOURS)


def _channels_first(shape: Shape, flat: bool, source: str) -> str:
    axes = "steps" if len(shape) == 2 else "height, width"
    meant = shape[0] if len(shape) == 2 else "x".join(map(str, shape[:2]))
    fix = "Order the columns by position, and then by channel" if flat else "Move them, as np.moveaxis(X, 1, -1) does"
    return (
        f"{source} has the shape {of_rows(shape)}, which looks like (rows, channels, {axes}). The order must be "
        f"(rows, {axes}, channels). {fix}. If it does have {shape[-1]:,} channels, set the option 'shape' to {meant}."
    )
