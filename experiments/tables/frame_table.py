"""A data frame that is put in a database only if a column needs it, since that takes far longer than a prediction."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .sql_table import SqlTable
from .table import Parsed, Table
from .text import Text


def holds_numbers(column: Any) -> bool:
    """Whether a pandas column is a plain NumPy array of numbers."""
    return isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf"


@dataclass(eq=False, kw_only=True)
class FrameTable(Table):
    """For predicting. It doesn't look for the decimal mark, which a new encoding would need."""

    columns: list[Any]
    load: Callable[[], SqlTable]

    def numbers(self, name: str, unit: str = "", bounds: bool = False) -> Parsed:
        column = self.columns[self.names.index(name)]
        if holds_numbers(column):
            return Parsed(column.to_numpy().astype(np.float64))
        return self.in_database().numbers(name, unit, bounds)

    def text(self, name: str) -> Text:
        import pandas as pd

        column = self.columns[self.names.index(name)]
        if not _written_alike(column):
            return self.in_database().text(name)
        codes, values = pd.factorize(column)
        # A missing cell has the code -1, which picks the last value.
        cells = [*map(str, values.tolist()), *[""] * bool((codes < 0).any())]
        return Text(cells, codes).renamed(cells)

    def in_database(self) -> SqlTable:
        self._loaded.names = self.names  # A table without a header may have been given a model's names.
        return self._loaded

    @cached_property
    def _loaded(self) -> SqlTable:
        return self.load()


def _written_alike(column: Any) -> bool:
    """Whether Python spells the column's cells as the database does."""
    from pandas.api.types import infer_dtype

    return infer_dtype(column.cat.categories if column.dtype == "category" else column) in ("string", "integer")
