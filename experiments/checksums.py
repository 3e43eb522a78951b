"""Checksums that notice accidental damage to what is stored. They are no defence against deliberate edits."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any
from zlib import crc32

import numpy as np

from ..grammar.errors import InputError


class Damaged(InputError):
    """What was read is not what was stored."""


def row_checksum(row: Sequence[Any]) -> int:
    """The same before and after SQLite, which stores NaN as NULL and may exchange 1 for 1.0."""
    return crc32(json.dumps([_as_stored(value) for value in row]).encode())


def _as_stored(value: Any) -> Any:
    if isinstance(value, bytes):
        return [crc32(value)]
    if isinstance(value, float):
        return None if math.isnan(value) else int(value) if value.is_integer() else value
    return value


def model_checksum(data: Mapping[str, Any]) -> int:
    """It covers the values of a model's JSON, so spacing, the order of keys and the spelling of numbers are free."""
    rest = {key: value for key, value in data.items() if key not in ("state", "checksum")}
    numbers_as_floats = json.loads(json.dumps(rest), parse_int=float, parse_float=lambda text: float(text) + 0.0)
    checksum = crc32(json.dumps(numbers_as_floats, sort_keys=True).encode())
    for name, values in sorted(data["state"].items()):
        array = np.array(values, float) + 0.0  # This turns -0.0 into 0.0, as some JSON writers do.
        array[np.isnan(array)] = np.nan
        checksum = crc32(name.encode() + array.astype("<f8").tobytes(), checksum)
    return checksum
