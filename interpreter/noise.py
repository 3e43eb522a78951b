"""Random numbers as a function of what they are for, so that both engines draw the same in any order."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..grammar.ir.spec import Spec
from .jit import jit

Keys = NDArray[np.uint64]
Indexes = NDArray[np.int64]

_U = np.uint64


@jit
def mix(key: Any, detail: Any) -> Any:
    """A new key from a key and a number (SplitMix64's step)."""
    bits = _U(key) + (_U(detail) + _U(1)) * _U(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> _U(30))) * _U(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> _U(27))) * _U(0x94D049BB133111EB)
    return bits ^ (bits >> _U(31))


@jit
def presentation_number(episode: int, step: int) -> Any:
    """What a presentation's noise follows from. An episode's first step has the episode's own number."""
    return _U(episode) + _U(step) * _U(0xD1342543DE82EF95)


@jit
def fresh_site(site: int, cycle: int) -> int:
    """Noise that is drawn afresh counts as another place in the program in each cycle."""
    return site + (cycle << 32)


@jit
def draw(key: Any, normal: bool) -> float:
    """Uniform strictly between 0 and 1, or standard normal."""
    uniform = (float(key >> _U(32)) + 0.5) / 2.0**32
    if not normal:
        return uniform
    return math.sqrt(-2 * math.log(uniform)) * math.cos(float(key & _U(0xFFFFFFFF)) * (2 * math.pi / 2.0**32))


def draws(owners: Keys, site: int, details: Keys, normal: bool) -> NDArray[np.float64]:
    """One number for each owner, at one place in its program, for one link or presentation."""
    _draw_all(found := np.empty(len(owners)), owners, site, details, normal)
    return found


@jit
def _draw_all(found: NDArray[np.float64], owners: Keys, site: int, details: Keys, normal: bool) -> None:
    for index in range(len(owners)):
        found[index] = draw(mix(mix(owners[index], _U(site)), details[index]), normal)


@jit
def shuffle(order: Indexes, seed: Any, epoch: int) -> None:
    """Fills `order` with the epoch's permutation of the rows."""
    bits = mix(seed, _U(epoch))
    for row in range(len(order)):
        bits = bits * _U(6364136223846793005) + _U(1442695040888963407)
        other = ((bits >> _U(32)) * _U(row + 1)) >> _U(32)
        order[row] = order[other]
        order[other] = row


@jit
def _node_keys(keys: Keys, seed: Any, identities: Keys, stops: Indexes) -> None:
    start = 0
    for population, stop in enumerate(stops):
        key = mix(mix(seed, _U(0)), identities[population])
        for node in range(start, stop):
            keys[node] = mix(key, _U(node - start))
        start = stop


def node_keys(spec: Spec, seed: np.uint64) -> Keys:
    keys = np.empty(spec.size, _U)
    identities = np.array([population.identity for population in spec.populations], _U)
    _node_keys(keys, seed, identities, np.array([population.nodes.stop for population in spec.populations], np.int64))
    return keys
