"""Sets of nodes and of connections while attributes are evaluated, and their expansion into blocks.

A set of nodes is a bit mask over the tree's terminal occurrences, since no operation splits one. A set of
connections is a rope: a pair of ropes, or a `Wiring` with two masks and any taps. 0 is the empty set of either kind.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ...diagnostics import Place, error
from ...errors import InputError
from ...ir.grids import among, merged, windowed
from ...ir.spec import Block, Population, Ranges
from ...ir.windows import Taps
from ...limits import MAX_BLOCKS

Rope = Any


def join(left: Rope, right: Rope) -> Rope:
    return (left, right) if left and right else left or right


class Census:
    """What the masks of one tree stand for."""

    def __init__(self) -> None:
        self.kinds: dict[str, int] = defaultdict(int)
        self.counts: dict[int, int] = defaultdict(int)
        """The occurrences whose count has been set, by that count."""
        self.grids: dict[int, tuple[list[Any], int, int]] = {}
        """For each occurrence that may lie on a grid: its frame, the slot of its count, and that of its rows."""
        self._groups: dict[frozenset[str], int] = {}

    def among(self, kinds: frozenset[str]) -> int:
        if kinds not in self._groups:
            self._groups[kinds] = sum([self.kinds[kind] for kind in kinds])
        return self._groups[kinds]

    def channels(self, mask: int) -> float:
        extra = sum([(count - 1) * (mask & those).bit_count() for count, those in self.counts.items()])
        return float(mask.bit_count() + extra)

    def size(self, mask: int) -> float:
        return self.channels(mask) + sum(count * (rows * columns - 1) for count, rows, columns in self._shapes(mask))

    def rows(self, mask: int) -> float:
        return max((rows for count, rows, _ in self._shapes(mask) if count), default=1.0)

    def columns(self, mask: int) -> float:
        return max((columns for count, _, columns in self._shapes(mask) if count), default=1.0)

    def _shapes(self, mask: int) -> Iterator[tuple[float, float, float]]:
        for bit, (frame, count, rows) in self.grids.items():
            if bit & mask:
                yield frame[count], frame[rows], frame[rows + 1]


class Numbering(dict[int, Ranges]):
    """The node numbers in each mask, worked out on first use."""

    def __init__(self, starts: list[int], populations: list[Population], grids: bool) -> None:
        """`starts` has the first node of each occurrence, and then the number of nodes."""
        self._starts, self.populations, self.grids = starts, populations, grids

    def __missing__(self, mask: int) -> Ranges:
        starts, rest = self._starts, mask
        found: list[range] = []
        while rest:
            lowest = rest & -rest
            carried = rest + lowest  # clears the lowest run of ones, and sets the bit after it
            start, stop = starts[lowest.bit_length() - 1], starts[(carried & -carried).bit_length() - 1]
            if found and found[-1].stop == start:
                start = found.pop().start
            if start < stop:
                found.append(range(start, stop))
            rest &= carried
        ranges = self[mask] = tuple(found)
        return ranges


@dataclass(frozen=True, slots=True)
class Wiring:
    """One call of `connect`, `pair`, `spread`, `gather`, `window` or `paired_window`."""

    function: str
    along: tuple[str, ...]
    against: tuple[str, ...]
    place: Place

    def on_grids(
        self, sources: Ranges, targets: Ranges, taps: tuple[Taps, ...], populations: list[Population]
    ) -> list[Block]:
        try:
            if self.function in ("spread", "gather"):
                raise InputError(f"'{self.function}' can't take nodes on a grid. Use a window.")
            block = Block(sources, targets, self.along, self.against, self.function.startswith("pair"))
            return list(windowed(block, populations, (taps[0], taps[1]) if taps else None))
        except InputError as cause:
            raise error(self.place, str(cause)) from None

    def pairings(self, sources: Ranges, targets: Ranges) -> Iterator[Block]:
        """The blocks of any but `connect`."""
        left, right = sum(map(len, sources)), sum(map(len, targets))
        few, many = (right, left) if self.function == "gather" else (left, right)
        if many % few or (self.function == "pair" and few != many):
            needs = "two sets of one size" if self.function == "pair" else "'many' to be a multiple of 'few'"
            raise error(self.place, f"'{self.function}' needs {needs}, but here they have {left} and {right} nodes.")
        if self.function == "gather":
            for run, target in zip(_runs(sources, many // few), _runs(targets, 1), strict=True):
                yield Block(run, target, self.along, self.against)
        else:
            yield from (Block(sources, run, self.along, self.against, True) for run in _runs(targets, few))


def _runs(ranges: Ranges, length: int) -> Iterator[Ranges]:
    run: list[range] = []
    missing = length
    for rest in ranges:
        while rest:
            run.append(rest[:missing])
            rest, missing = rest[missing:], missing - len(run[-1])
            if not missing:
                yield tuple(run)
                run, missing = [], length


def blocks(rope: Rope, numbering: Numbering) -> tuple[Block, ...]:
    found: dict[Block, None] = {}
    seen: set[int] = set()
    waiting = [rope] if rope else []
    while waiting:
        rope = waiting.pop()
        if id(rope) in seen:
            continue
        seen.add(id(rope))
        if len(rope) == 2:
            waiting += rope[::-1]
            continue
        wiring, sources, targets = rope[0], numbering[rope[1]], numbering[rope[2]]
        if not (sources and targets):
            continue
        if rope[3:] or (
            numbering.grids and any(each.positions > 1 for each in among(numbering.populations, sources + targets))
        ):
            found |= dict.fromkeys(wiring.on_grids(sources, targets, rope[3:], numbering.populations))
        elif wiring.function == "connect":
            found[tuple.__new__(Block, (sources, targets, wiring.along, wiring.against, False, None))] = None
        else:
            found |= dict.fromkeys(wiring.pairings(sources, targets))
        if len(found) > MAX_BLOCKS:
            raise error(wiring.place, f"The network passes the limit of {MAX_BLOCKS:,} blocks of connections here.")
    return merged(found) if numbering.grids else tuple(found)
