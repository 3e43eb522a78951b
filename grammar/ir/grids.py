"""Connections that touch a grid: the form that a `Spec` needs them in, and what it refuses."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product

from ..errors import InputError
from .blocks import Block, Population, Ranges, overlap
from .program import Program
from .windows import Axis, Taps, Window

MAX_GRID_NODES = 2_000_000
MAX_GRID_CONNECTIONS = 1_000_000_000
MAX_WINDOW = 10_000_000
"""This limits the tables that list, for each position at either end of a window, those that it is joined to."""


def among(populations: Sequence[Population], side: Ranges) -> list[Population]:
    return [each for each in populations if any(each.nodes.start in run for run in side)]


def windowed(block: Block, populations: Sequence[Population], taps: tuple[Taps, Taps] | None = None) -> Iterator[Block]:
    """`block` joins whole populations: through `taps` if there are any, and otherwise as it would with no grid."""
    sources, targets = among(populations, block.sources), among(populations, block.targets)
    if taps is None and all(each.positions == 1 for each in (*sources, *targets)):
        yield block
        return
    if block.paired and len(sources) != len(targets):
        raise InputError("To pair channels, the two sets must have as many terminals each.")
    for source, target in zip(sources, targets, strict=True) if block.paired else product(sources, targets):
        if block.paired and (source.channels != target.channels or (not taps and source.extent != target.extent)):
            shapes = (
                f"'{each.kind}' is {each.extent[0]} x {each.extent[1]} x {each.channels}" for each in (source, target)
            )
            raise InputError(f"These can't be paired: {' and '.join(shapes)}.")
        if taps:
            window = Window.between(source.extent, target.extent, *taps)
        else:
            window = Window.identity(source.extent) if block.paired else Window.whole(source.extent, target.extent)
        _check_numbers(window)
        if window.taps:
            on_grid = source.positions > 1 or target.positions > 1
            yield block._replace(sources=(source.nodes,), targets=(target.nodes,), window=window if on_grid else None)


def merged(blocks: Iterable[Block]) -> tuple[Block, ...]:
    """Joining two grids again through the same window adds signals to the same connections."""
    found: dict[Block, Block] = {}
    for block in blocks:
        key = block._replace(along=(), against=()) if block.window else block
        known = found.get(key, block)
        along, against = (
            tuple(dict.fromkeys(each)) for each in (known.along + block.along, known.against + block.against)
        )
        found[key] = block._replace(along=along, against=against)
    return tuple(found.values())


def check_grids(programs: Mapping[str, Program], populations: Sequence[Population], blocks: Sequence[Block]) -> None:
    grids, windows = [each for each in populations if each.positions > 1], [block for block in blocks if block.window]
    if (size := populations[-1].nodes.stop) > MAX_GRID_NODES:
        raise InputError(f"The network has {size:,} nodes on grids, and the limit is {MAX_GRID_NODES:,}.")
    plain = [run for block in blocks if not block.window for run in (*block.sources, *block.targets)]
    for grid in grids:
        if programs[grid.kind].carried:
            raise InputError(f"'{grid.kind}' has carried memory, so it can't lie on a grid.")
        if overlap(plain, grid.nodes) or len(grid.nodes) % grid.positions:
            raise InputError(f"'{grid.kind}' doesn't fill its grid, or is joined without a window.")
    by_nodes: dict[Ranges, Population] = {(each.nodes,): each for each in populations}
    for block in windows:
        if not {block.sources, block.targets} <= by_nodes.keys():
            raise InputError("Each side of a window must be the nodes of one terminal.")
        _check_block(programs, block, by_nodes[block.sources], by_nodes[block.targets])
    for way in ("along", "against"):
        signals = [(*block[:2], signal) for block in windows for signal in set(getattr(block, way))]
        if len(set(signals)) < len(signals):
            raise InputError("Two windows carry one signal between the same nodes. Give each a signal of its own.")
    if (total := sum(block.size for block in windows)) > MAX_GRID_CONNECTIONS:
        raise InputError(f"The network has {total:,} connections on grids, and the limit is {MAX_GRID_CONNECTIONS:,}.")


def _check_block(programs: Mapping[str, Program], block: Block, source: Population, target: Population) -> None:
    assert block.window
    rows, columns = block.window
    _check_numbers(block.window)
    if block.window != Window.between(source.extent, target.extent, rows.taps, columns.taps) or not block.size:
        raise InputError(f"The window from '{source.kind}' to '{target.kind}' doesn't fit their grids.")
    if block.paired and source.channels != target.channels:
        counts = f"'{source.kind}' has {source.channels} and '{target.kind}' {target.channels}"
        raise InputError(f"A paired window needs as many channels at both ends, but {counts}.")
    for population, arriving in ((source, block.against), (target, block.along)):
        if any(memory.signal in arriving for memory in programs[population.kind].carried):
            raise InputError(f"'{population.kind}' has carried memory on its links, so they can't be a window's.")
    controls = {send.signal for send in programs[source.kind].sends if send.value is None}
    if controls.intersection(block.along + block.against) and block.recurrent:
        raise InputError(f"'{source.kind}' sends a control signal on a recurrent window, which carries only values.")


def _check_numbers(window: Window) -> None:
    """This runs before the window's tables are made, since they could fill the memory."""
    for (width, stride, dilation, padding), *_ in window:
        if min(width, dilation, stride + 1) < 1 or max(width, stride, dilation, abs(padding)) > MAX_GRID_NODES:
            numbers = f"width {width:,}, stride {stride:,}, dilation {dilation:,} and padding {padding:,}"
            raise InputError(f"A window can't have {numbers}.")
    if (size := math.prod(axis.taps.width * axis.targets for axis in window)) > MAX_WINDOW:
        raise InputError(f"A window has {size:,} taps at all its positions together, and the limit is {MAX_WINDOW:,}.")
    sources, readers = math.prod(axis.sources for axis in window), math.prod(map(_most_readers, window))
    if sources * readers > MAX_WINDOW:
        raise InputError(
            f"A window joins each of {sources:,} positions to as many as {readers:,} others, "
            f"and the limit for the product is {MAX_WINDOW:,}."
        )


def _most_readers(axis: Axis) -> int:
    """A bound on the number of targets that read one source."""
    width, stride, dilation, _ = axis.taps
    return min(axis.targets, math.ceil(width * math.gcd(stride, dilation) / stride)) if stride else axis.targets
