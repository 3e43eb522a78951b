"""Weights as repeated rows, which every grammar, encoding and metric follows without knowing of weights."""

from typing import Any

import numpy as np
import pandas as pd

from ..experiments.tasks.metrics import Array
from ..experiments.tasks.overlaps import content_codes

MOST_GROWTH = 4
"""Repeating makes a table at most this many times as long, unless it stays within the numbers of rows below."""
MOST_EXACT_ROWS = 50_000
MOST_ROUNDED_ROWS = 1000


def repeated_rows(X: Any, y: Array, weights: Array, shaped: bool = False) -> Array:
    """The numbers of the rows to fit on, each as often as its weight asks. Class numbers in `y` are integers."""
    kept = np.flatnonzero(weights)
    keys = _hashes(content_codes(np.asarray(X)) if shaped else X, y)[kept]
    counts = np.ones(len(kept), np.intp)
    if (weights[kept] != 1).any():  # Sorting a large table would take a tenth of a usual budget.
        order = np.lexsort((keys, y[kept]))
        counts[order] = _counts(weights[kept][order])
    if y.dtype.kind == "i":
        for lost in np.setdiff1d(y[kept], y[kept][counts > 0]):
            counts[np.argmax(weights[kept] * (y[kept] == lost))] = 1
    rows, keys = kept.repeat(counts), keys.repeat(counts)
    # Copies are sorted by content, so that it makes no difference whether the user or a weight repeated them.
    # Series keep their order, which shows whether they are overlapping windows.
    return rows if shaped or pd.Index(keys).is_unique else rows[np.argsort(keys, kind="stable")]


def _counts(weights: Array) -> Array:
    """Rounds the running total, so that no class and no range of values gains or loses more than one row."""
    most = MOST_GROWTH * len(weights)
    if (weights != weights.round()).any() or weights.sum() > max(most, MOST_EXACT_ROWS):
        shares = weights / weights.max()
        weights = shares / max(shares.min(), shares.sum() / max(most, MOST_ROUNDED_ROWS))
    return np.asarray(np.diff(np.floor(weights.cumsum() + 0.5), prepend=0))


def _hashes(X: Any, y: Array) -> Array:
    """The same for a frame of numbers as for its array."""
    frame = pd.DataFrame(X)
    columns = [each.astype(float) if pd.api.types.is_numeric_dtype(each) else each for _, each in frame.items()]
    rows = pd.concat([*columns, pd.Series(y, frame.index)], axis=1, ignore_index=True)
    return np.asarray(pd.util.hash_pandas_object(rows, index=False, categorize=False))
