import copy
import pickle
import random
from collections import Counter

import pytest
from deap import gp

from syntapse.grammar import Gene, Tree, load_grammar

TEXT = "i o f s z_a seq(par(n, n), n)"


def test_positions():
    tree = load_grammar("ffs1").parse(TEXT)
    assert tree.children() == [[1], [2, 4], [3], [], [5, 8], [6, 7], [], [], []]
    assert (tree.end(5), str(tree.subtree(5))) == (8, "par(n, n)")


def test_trees_survive_deap_and_pickle():
    tree = load_grammar("ffs1").parse(TEXT)
    individual = copy.deepcopy(gp.PrimitiveTree(tree))
    assert str(individual) == TEXT
    assert len({tree, Tree(individual), pickle.loads(pickle.dumps(tree))}) == 1


def test_an_integer_gene_gives_its_ends_their_share():
    rng = random.Random(0)
    counts = Counter(Gene("g", "integer", 1, 3).sample(rng) for _ in range(3000))
    assert [counts[value] / 3000 for value in (1, 2, 3)] == pytest.approx([1 / 3] * 3, abs=0.03)


def test_a_log_gene_is_even_over_decades_and_short():
    rng = random.Random(0)
    values = [Gene("g", "real", 0.001, 1, log=True).sample(rng) for _ in range(3000)]
    assert min(values) >= 0.001 and max(values) <= 1
    assert sum(value < 0.01 for value in values) / 3000 == pytest.approx(1 / 3, abs=0.03)
    assert all(len(repr(value).lstrip("0.")) <= 3 for value in values)


def test_rounding_stays_in_range():
    assert Gene("g", "real", 0.9, 0.9999).nearest(0.99989) == 0.9999
