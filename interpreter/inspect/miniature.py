"""A narrow copy of a network, which keeps its timing and is cheap enough for the reference engine to trace."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from ...grammar.ir.grids import windowed
from ...grammar.ir.spec import Block, Population, Spec
from ...grammar.ir.windows import Taps
from ..drawing.outline import images, like_nodes


def miniature(spec: Spec, width: int) -> tuple[Spec, list[int]]:
    """It has at most `width` like nodes, or channels. Also returns, for each of the network's nodes, its stand-in."""
    starting_at = {population.nodes.start: population for population in spec.populations}
    small: dict[int, Population] = {}
    stand_ins, start = np.zeros(spec.size, np.int64), 0
    for nodes in like_nodes(spec):
        first = starting_at[nodes[0]]
        channels, positions = len(nodes) // first.positions, min(first.positions, 2)
        kept, places = min(channels, width), np.arange(len(nodes))
        stand_ins[nodes] = start + places // channels % positions * kept + places % channels % kept
        small[nodes[0]] = first._replace(nodes=range(start, start := start + positions * kept), extent=(positions, 1))
    blocks: list[Block] = []
    for block, pairs in images(spec, stand_ins.tolist()):
        ends = (small[side[0].start] for side in (block.sources, block.targets))
        blocks += _small_window(block, *ends) if block.window else _small_blocks(block, pairs)
    return replace(spec, populations=tuple(small.values()), blocks=tuple(dict.fromkeys(blocks))), stand_ins.tolist()


def _small_window(block: Block, source: Population, target: Population) -> Iterator[Block]:
    """Each position hears all of the other grid's or, on a recurrent window, the one before it."""
    rows = Taps(padding=1) if block.recurrent else Taps(source.positions, stride=0)
    narrowed = block._replace(sources=(source.nodes,), targets=(target.nodes,))
    return windowed(narrowed, list(dict.fromkeys([source, target])), (rows, Taps()))


def _small_blocks(block: Block, pairs: Collection[tuple[int, int]]) -> Iterator[Block]:
    for joined in ([pair] for pair in pairs) if block.paired else [pairs]:
        sources, targets = (tuple(range(k, k + 1) for k in sorted(set(side))) for side in zip(*joined, strict=True))
        yield Block(sources, targets, block.along, block.against)
