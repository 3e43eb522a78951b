"""Repeats a step's arguments for each position of a grid, and a window's block for each of its taps there.

So the kernels know nothing of grids: a convolution is a dense layer at each position, and all read the same weights.
"""

import numpy as np
from numpy.typing import NDArray

from ...grammar.ir.windows import Window
from ..noise import Indexes
from .fusion import Spread, Tapped


def spread_out(
    spread: Spread, first: Indexes, strides: Indexes, positions: int, windows: dict[int, Window]
) -> tuple[Indexes, Indexes]:
    """All the arguments, and where each position's begin. `first` are the step's own, and `strides` their moves."""
    here = np.arange(positions)[:, None]
    moved, sizes, cursor = first + here * strides, np.full(positions, len(first)), 0
    pieces: list[Indexes] = []
    wanted: list[NDArray[np.bool_]] = []
    for tapped in spread.tapped:
        far, taps = _neighbours(tapped, windows[tapped.links.port >> 1])
        block = slice(tapped.start, tapped.start + len(tapped.moves))
        distances = {"position": np.broadcast_to(here, far.shape), "far position": far, "tap": taps}
        blocks = np.stack([distances[move] for move in tapped.moves], axis=-1) * strides[block] + first[block]
        pieces += moved[:, cursor : block.start], blocks.reshape(positions, -1)
        wanted += np.ones(pieces[-2].shape, bool), np.repeat(far >= 0, len(tapped.moves), axis=1)
        more = (far >= 0).sum(axis=1) - 1
        moved[:, tapped.counter] += more
        sizes, cursor = sizes + more * len(tapped.moves), block.stop
    if spread.scan is None:
        moved[:-1, 0] = sizes[:-1]  # one call then runs through all positions
    pieces.append(moved[:, cursor:])
    wanted.append(np.ones(pieces[-1].shape, bool))
    return np.hstack(pieces)[np.hstack(wanted)], np.cumsum(sizes) - sizes


def _neighbours(tapped: Tapped, window: Window) -> tuple[Indexes, Indexes]:
    if tapped.links.whole:
        return np.zeros((1, window.taps), np.int64), np.arange(window.taps)[None]
    return window.neighbours(of_sources=bool(tapped.links.port & 1))
