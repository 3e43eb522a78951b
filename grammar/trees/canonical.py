"""One tree for all those that the tags `associative`, `commutative` and `idempotent` make equivalent."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping, Sequence
from hashlib import blake2b
from operator import itemgetter
from typing import NamedTuple

from .production import Production
from .tree import Tree

_Subtree = tuple[int, bytes, Sequence["Production | _Subtree"]]
"""A canonical subtree: its size, a key that orders those of one size, and its parts in prefix order."""
_LONGEST_KEY = 64


class _Chain(NamedTuple):
    """Nested productions that may be rearranged, and their operands. A parent with the same tags extends the chain."""

    productions: set[Production]
    tags: frozenset[str]
    operands: deque[_Subtree]


class Canonicalizer:
    def __init__(self, tags: Mapping[str, frozenset[str]]) -> None:
        """`tags` has an entry for every production, by name, in the grammar's order."""
        self._tags = tags
        # Ordering by rank, and not by name, keeps results the same under renaming.
        self._keys = {name: b"%03d" % rank for rank, name in enumerate(self._tags)}

    def canonical(self, tree: Sequence[Production]) -> Tree:
        stack: list[_Subtree | _Chain] = []
        for production in reversed(tree):
            if not production.args:
                stack.append((1, self._key(production), (production,)))
                continue
            children = [stack.pop() for _ in production.args]
            if tags := self._tags.get(production.name):
                stack.append(self._chain(production, tags, children))
            else:
                stack.append(self._joined([production, *map(self._finished, children)]))
        return _flattened(self._finished(stack.pop()))

    def _key(self, production: Production) -> bytes:
        key = self._keys.get(production.name) or production.name.encode()
        return key + repr(production.values).encode() if production.values else key

    def _chain(self, production: Production, tags: frozenset[str], children: list[_Subtree | _Chain]) -> _Chain:
        own = {production}
        if "idempotent" in tags:
            if isinstance(below := children[0], _Chain) and "idempotent" in below.tags:
                below.productions.add(production)
                return below
            return _Chain(own, tags, deque([self._finished(below)]))
        left, right = [
            each.operands
            if isinstance(each, _Chain) and "associative" in tags and each.productions == own
            else deque([self._finished(each)])
            for each in children
        ]
        if len(left) >= len(right):  # Moving the shorter side keeps the time for a long chain at n log n.
            left.extend(right)
            return _Chain(own, tags, left)
        right.extendleft(reversed(left))
        return _Chain(own, tags, right)

    def _finished(self, chain: _Subtree | _Chain) -> _Subtree:
        if not isinstance(chain, _Chain):
            return chain
        productions = sorted(chain.productions, key=self._key)
        *others, last = sorted(chain.operands, key=itemgetter(0, 1)) if "commutative" in chain.tags else chain.operands
        return self._joined([*([part for each in others for part in (productions[0], each)] or productions), last])

    def _joined(self, parts: list[Production | _Subtree]) -> _Subtree:
        size, key = 0, bytearray()
        for part in parts:
            size += part[0] if isinstance(part, tuple) else 1
            key += part[1] if isinstance(part, tuple) else self._key(part)
        return size, bytes(key) if len(key) <= _LONGEST_KEY else blake2b(key, digest_size=16).digest(), parts


def _flattened(root: _Subtree) -> Tree:
    productions: list[Production] = []
    waiting: list[Production | _Subtree] = [root]
    while waiting:
        if isinstance(part := waiting.pop(), tuple):
            waiting += part[2][::-1]
        else:
            productions.append(part)
    return Tree(productions)
