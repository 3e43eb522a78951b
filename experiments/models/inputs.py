"""The rows that a model is asked to predict: read from a file or from memory, and cut into series or images."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..tables.file_format import Expected, Format
from ..tables.reading import read_file, read_memory
from ..tables.table import Table
from ..tasks.archives import is_archive, read_inputs
from ..tasks.cells import read_columns
from ..tasks.channels import is_array, model_values, odd_values, scaled
from ..tasks.encoding import Encoding, Log
from ..tasks.logs import firsts_of, recordings_like, windows
from ..tasks.metrics import Array


class ShapedInputs(NamedTuple):
    rows: int
    encode: Callable[[Array], Array]
    """Gives a network's inputs for the rows with these numbers."""
    notes: list[str]
    odd: list[str]


def read_table(rows: Any, encoding: Encoding, written: Format) -> Table:
    if not isinstance(rows, str | PathLike):
        return read_memory(rows, "the data", written.decimal, encoding.decimal, predicting=True)
    if is_archive(rows):
        values, notes = read_inputs(Path(rows))
        table = read_memory(values, Path(rows).name, written.decimal, encoding.decimal)
        table.notes += notes
        return table
    in_channels = encoding.shape and encoding.log is None
    names = encoding.cells if in_channels else tuple(column.name for column in encoding.columns)
    return read_file(Path(rows), written, Expected(names, encoding.decimal, predicting=True))


def shaped_inputs(rows: Any, encoding: Encoding, written: Format) -> ShapedInputs:
    if encoding.log is not None:
        return _windows(read_table(rows, encoding, written), encoding, encoding.log, written)
    source, is_file = "the data", isinstance(rows, str | PathLike)
    notes: list[str] = []
    if is_file and is_archive(rows):
        source, (rows, notes) = Path(rows).name, read_inputs(Path(rows))
    elif is_file or not is_array(rows):
        rows = read_table(rows, encoding, written)
        source, notes = rows.source, rows.notes
    values = model_values(rows, encoding, source, written.missing)
    odd = odd_values(values, encoding, source)
    return ShapedInputs(len(values), lambda chosen: scaled(values, chosen, encoding), notes, odd)


def _windows(table: Table, encoding: Encoding, log: Log, written: Format) -> ShapedInputs:
    columns, odd = read_columns(table, encoding, written)
    found, absent = recordings_like(table, log, written)
    steps, firsts, places = encoding.encode(columns, found.rows), firsts_of(found.begins), np.argsort(found.rows)

    def encode(chosen: Array) -> Array:
        return windows(steps, places[chosen], firsts, encoding.shape[0])

    return ShapedInputs(table.rows, encode, table.notes + absent, odd)
