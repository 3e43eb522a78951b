"""The processor that kernels are compiled for, and how many nodes fit in its registers at once."""

import os
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import llvmlite.binding as llvm

from ...grammar.errors import InputError


@dataclass(frozen=True, eq=False)
class Target:
    triple: str
    cpu: str
    features: str
    itemsize: int
    batch_vectors: int = 2
    """The vectors of patterns that run together. Two use each weight twice for one load."""

    @cached_property
    def width(self) -> int:
        """The numbers in a vector. Where registers are narrower, LLVM uses several."""
        return (64 if "+avx512f" in self.features else 32) // self.itemsize

    @cached_property
    def lanes(self) -> int:
        return self.batch_vectors * self.width

    @cached_property
    def for_small_batches(self) -> "Target":
        return replace(self, batch_vectors=1)

    @cached_property
    def fuses(self) -> bool:
        """Whether a multiplication and an addition round once."""
        return "+fma" in self.features.split(",") or self.triple.startswith(("aarch64", "arm64"))

    @cached_property
    def registers(self) -> int:
        return 32 if "+avx512f" in self.features else 16


OLDER_PROCESSORS = {"avx2": ("haswell", "+avx2,+fma"), "sse": ("x86-64", "+sse2")}


@cache
def host(itemsize: int) -> Target:
    """This processor, or the older one that `SYNTAPSE_CPU` names."""
    triple, cpu, features = llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    if wanted := os.environ.get("SYNTAPSE_CPU"):
        possible = [
            name for name, (_, needs) in OLDER_PROCESSORS.items() if {*needs.split(",")} <= {*features.split(",")}
        ]
        if wanted not in possible:
            raise InputError(f"SYNTAPSE_CPU is '{wanted}', but here it can be {' or '.join([*possible, 'unset'])}.")
        cpu, features = OLDER_PROCESSORS[wanted]
    return Target(loadable(triple), cpu, features, itemsize)


def loadable(triple: str) -> str:
    """On Windows, LLVM's loader takes only ELF objects."""
    return f"{triple}-elf" if "windows" in triple else triple


class Tiling(NamedTuple):
    """How a group of some width is cut into tiles, for each kind of kernel."""

    nodes: int
    """Nodes in a tile, when vectors run over patterns."""
    summed: int
    """Nodes in a tile whose sums over the patterns are gathered into one vector."""
    vectors: int
    """Vectors in a tile, when they run over the nodes."""
    exact: int
    """The same where nothing is reduced, so that padding would gain nothing. Only such kernels write a matrix."""
    across: int
    """Nodes in a tile, when vectors run over the far nodes."""
    rows: int
    """The nodes that a buffer of patterns has room for."""
    summed_pitch: int
    vector_pitch: int


def round_up(size: int, step: int) -> int:
    return -(-size // step) * step


def power_of_two(size: int, most: int) -> int:
    return min(most, 1 << (size - 1).bit_length())


def _even_tile(size: int, most: int) -> int:
    tiles = -(-size // most)
    return -(-size // tiles)


@cache
def tiling(target: Target, width: int) -> Tiling:
    most = target.registers // 4
    if target.batch_vectors == 1:  # a smaller tile would only wait on its additions
        nodes = width if width <= 2 else most
    else:  # the least padding, with the same wait below half of the most
        nodes = min(range(most, 0, -1), key=lambda tile: -(-width // tile) * (max(tile, min(width, most // 2)) + 0.1))
    # Gathering the sums of a tile takes about three shuffles and additions a node, and five more at the end.
    # A tile as wide as a vector needs none: it is turned on its side once, and then only multiplies and adds.
    costs = {tile: 5 + 5 / tile for tile in (8, 4, 2, 1) if tile <= most and tile < target.width} | {target.width: 3.3}
    summed = min(costs, key=lambda tile: round_up(width, tile) * costs[tile])
    needed = -(-width // target.width)
    vectors, exact = _even_tile(needed, 4), max(tile for tile in (1, 2, 3, 4) if needed % tile == 0)
    summed_pitch, vector_pitch = round_up(width, summed), round_up(width, vectors * target.width)
    rows = max(round_up(width, nodes), summed_pitch)
    across = power_of_two(width, target.width)
    return Tiling(nodes, summed, vectors, exact, across, rows, summed_pitch, vector_pitch)
