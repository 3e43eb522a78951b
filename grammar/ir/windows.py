"""The geometry of grids, and of the windows that join their positions. Positions are numbered row by row."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Extent = tuple[int, int]
"""Rows and columns. A series has one column."""
POINT: Extent = (1, 1)
"""The extent of nodes that lie on no grid."""

Table = NDArray[np.int64]


class Taps(NamedTuple):
    """Along one axis, tap `k` of target `t` is the source at `t * stride + k * dilation - padding`, if there is one."""

    width: int = 1
    stride: int = 1
    dilation: int = 1
    padding: int = 0


class Axis(NamedTuple):
    taps: Taps
    sources: int
    targets: int

    def reached(self) -> tuple[Table, Table]:
        """The taps that reach a source from some target, and for each target their sources, with -1 for none."""
        return _reached(self)


@lru_cache(maxsize=256)
def _reached(axis: Axis) -> tuple[Table, Table]:
    width, stride, dilation, padding = axis.taps
    sources = np.arange(axis.targets)[:, None] * stride + np.arange(width) * dilation - padding
    inside = (sources >= 0) & (sources < axis.sources)
    used = np.flatnonzero(inside.any(axis=0))
    return used, np.where(inside, sources, -1)[:, used]


class Window(NamedTuple):
    """Joins each position of one grid to some of another's. Taps that never reach a source don't exist."""

    rows: Axis
    columns: Axis

    @staticmethod
    def between(sources: Extent, targets: Extent, rows: Taps, columns: Taps) -> Window:
        return Window(Axis(rows, sources[0], targets[0]), Axis(columns, sources[1], targets[1]))

    @staticmethod
    def whole(sources: Extent, targets: Extent) -> Window:
        """From every position to every position. Each source position is a tap."""
        return Window.between(sources, targets, Taps(sources[0], stride=0), Taps(sources[1], stride=0))

    @staticmethod
    def identity(extent: Extent) -> Window:
        return Window.between(extent, extent, Taps(), Taps())

    @property
    def taps(self) -> int:
        return len(self.rows.reached()[0]) * len(self.columns.reached()[0])

    @property
    def size(self) -> int:
        """The number of pairs of positions that it joins."""
        return int((self.rows.reached()[1] >= 0).sum() * (self.columns.reached()[1] >= 0).sum())

    @property
    def looks_back(self) -> bool:
        """Whether every source comes before its target."""
        far, _ = self.neighbours(of_sources=False)
        return bool((far < np.arange(len(far))[:, None]).all())

    def neighbours(self, of_sources: bool) -> tuple[Table, Table]:
        """A row for each position at one end: those that it is joined to, padded with -1, and the tap of each."""
        return _neighbours(self, of_sources)

    def has_gaps(self, among_sources: bool) -> bool:
        """Whether some position at one end is joined to none."""
        return any((_along(axis, among_sources)[0] < 0).all(axis=1).any() for axis in self)


@lru_cache(maxsize=256)
def _along(axis: Axis, of_sources: bool) -> tuple[Table, Table]:
    far = axis.reached()[1]
    if not of_sources:
        return far, np.broadcast_to(np.arange(far.shape[1]), far.shape)
    targets, taps = np.nonzero(far >= 0)
    order = np.argsort(far[targets, taps], kind="stable")
    sources = far[targets, taps][order]
    ranks = np.arange(len(sources)) - np.searchsorted(sources, sources)
    tables = np.full((2, axis.sources, ranks.max(initial=-1) + 1), -1)
    tables[:, sources, ranks] = targets[order], taps[order]
    return tables[0], tables[1]


@lru_cache(maxsize=64)
def _neighbours(window: Window, of_sources: bool) -> tuple[Table, Table]:
    (rows, row_taps), (columns, column_taps) = (_along(axis, of_sources) for axis in window)

    def crossed(high: Table, size: int, low: Table) -> Table:
        return (high[:, None, :, None] * size + low[None, :, None, :]).reshape(len(high) * len(low), -1)

    far = crossed(rows, window.columns.targets if of_sources else window.columns.sources, columns)
    missing = crossed((rows < 0) * 1, 1, (columns < 0) * 1) > 0
    return np.where(missing, -1, far), crossed(row_taps, len(window.columns.reached()[0]), column_taps)
