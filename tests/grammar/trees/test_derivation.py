import random
from collections import Counter

import pytest

from syntapse.grammar import Tree, load_grammar
from syntapse.grammar.errors import InputError
from syntapse.grammar.trees.derivation import Deriver, count_trees

FFS1 = load_grammar("ffs1")


@pytest.mark.parametrize("max_size", [4, 5, 9, 200])
def test_trees_derive_from_the_grammar_and_fit(max_size):
    trees = [FFS1.derive(seed, max_size=max_size) for seed in range(100)]
    assert all(FFS1.parse(str(tree)) == tree for tree in trees)
    assert max(map(len, trees)) == max_size


def test_a_seed_gives_one_tree():
    assert FFS1.derive(3) == FFS1.derive(rng=random.Random(3)) != FFS1.derive(4)


def test_weights_are_the_odds_and_no_side_is_favoured():
    trees = [FFS1.derive(seed, symbol="M", max_size=31) for seed in range(3000)]
    roots = Counter(tree[0].name for tree in trees)
    assert [roots[each.name] / 3000 for each in FFS1.productions[-3:]] == pytest.approx([1 / 9, 4 / 9, 4 / 9], abs=0.03)
    left = sum(tree.end(1) - 1 for tree in trees if tree[1:])
    assert left / sum(len(tree) - 1 for tree in trees) == pytest.approx(0.5, abs=0.03)


def test_other_weights_replace_the_grammars():
    deriver = Deriver(FFS1.productions, [float("z_a" not in each.name) for each in FFS1.productions])
    assert all("z_b" in str(deriver.derive(0, random.Random(seed), 20)) for seed in range(30))
    with pytest.raises(InputError, match="No finite tree"):
        Deriver(FFS1.productions, [each.arity for each in FFS1.productions]).derive(0, random.Random(0), 20)
    with pytest.raises(InputError, match="the smallest has 4"):
        FFS1.derive(max_size=3)


def test_counts_match_an_enumeration():
    found, partial = Counter(), [((), (0,))]
    while partial:
        done, (symbol, *rest) = partial.pop()
        for production in (each for each in FFS1.productions if each.ret == symbol):
            tree, left = Tree((*done, production)), (*production.args, *rest)
            if not left:
                found[len(tree)] += 1
            elif len(tree) < 9:
                partial.append((tree, left))
    assert count_trees(FFS1.productions, 0, 9) == [found[size] for size in range(10)]
