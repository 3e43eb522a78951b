"""One tree for all those that the tags `associative`, `commutative` and `idempotent` make equivalent."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from hashlib import blake2b
from typing import NamedTuple

from syntapse.grammar.tree import Production, Tree


class Tags(NamedTuple):
    rank: int
    """The production's index. Ordering by it, and not by name, keeps results the same under renaming."""
    tags: frozenset[str]


class _Subtree(NamedTuple):
    size: int
    digest: bytes
    """Orders subtrees of one size without walking them again."""
    parts: Sequence[Production | _Subtree]


_UNTAGGED = Tags(-1, frozenset())


def canonical(tree: Tree, known: Mapping[str, Tags]) -> Tree:
    tags = [known.get(production.name, _UNTAGGED).tags for production in tree]
    children = tree.children()

    def continues(parent: int, child: int) -> bool:
        if "idempotent" in tags[parent]:
            return "idempotent" in tags[child]
        return "associative" in tags[parent] and tree[parent] == tree[child]

    inner = {
        child for parent, each in enumerate(children) if tags[parent] for child in each if continues(parent, child)
    }
    done: dict[int, _Subtree] = {}
    for top in reversed(range(len(tree))):
        if top in inner:
            continue
        chain, operands, waiting = [tree[top]], [], children[top][::-1]
        while waiting:
            if (position := waiting.pop()) in inner:
                chain.append(tree[position])
                waiting += children[position][::-1]
            else:
                operands.append(done.pop(position))
        done[top] = _subtree(_arranged(chain, operands, tags[top], known), known)
    return _flattened(done[0])


def _arranged(
    chain: list[Production], operands: list[_Subtree], tags: frozenset[str], known: Mapping[str, Tags]
) -> list[Production | _Subtree]:
    if "idempotent" in tags:
        chain = sorted(set(chain), key=lambda each: (known[each.name].rank, each.values))
    if "commutative" in tags:
        operands.sort(key=lambda each: each[:2])
    if "associative" in tags:
        return [*(part for operand in operands[:-1] for part in (chain[0], operand)), operands[-1]]
    return [*chain, *operands]


def _subtree(parts: list[Production | _Subtree], known: Mapping[str, Tags]) -> _Subtree:
    size, keys = 0, []
    for part in parts:
        if isinstance(part, _Subtree):
            size += part.size
            keys.append(part.digest)
        else:
            size += 1
            keys.append(f"{known[part.name].rank if part.name in known else part.name}{part.values}".encode())
    return _Subtree(size, blake2b(b"".join(keys), digest_size=16).digest(), parts)


def _flattened(root: _Subtree) -> Tree:
    productions: list[Production] = []
    waiting: list[Production | _Subtree] = [root]
    while waiting:
        if isinstance(part := waiting.pop(), _Subtree):
            waiting += reversed(part.parts)
        else:
            productions.append(part)
    return Tree(productions)
