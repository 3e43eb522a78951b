import random
import statistics
from collections import Counter

import pytest
from searching import grammar_with_genes

from syntapse.evolve.space import Space
from syntapse.evolve.variation import Variation, nearby
from syntapse.grammar import Gene, Tree, load_grammar
from syntapse.grammar.errors import InputError

FFS1 = load_grammar("ffs1")


@pytest.fixture(scope="module")
def genes(tmp_path_factory):
    return grammar_with_genes(tmp_path_factory.mktemp("genes"))


@pytest.mark.parametrize("max_size", [4, 9, 40])
def test_offspring_derive_from_the_grammar_and_fit_the_limit(genes, max_size):
    rng, space = random.Random(max_size), Space(genes, max_size, {})
    variation, made = Variation(space, rng, max_size), 0
    trees = [space.random_tree(rng) for _ in range(10)]
    for _ in range(150):
        parent, donor = rng.sample(trees, 2)
        children = variation.crossover(parent, donor), variation.mutation(parent), variation.gene_mutation(parent)
        for genome in filter(None, (*children, variation.duplication(parent))):
            child, at = Tree(genome), genome.changed
            assert len(child) <= max_size and child != parent
            assert genes.parse(str(child)) == child
            assert child[:at] == parent[:at] and child[child.end(at) :] == parent[parent.end(at) :]
            trees[rng.randrange(10)], made = child, made + 1
    assert made > 200


def test_crossover_takes_a_subtree_of_the_donor():
    variation = Variation(Space(FFS1, 40, {}), random.Random(0), 40)
    tree, donor = FFS1.parse("i o f s t z_a par(n, n)"), FFS1.parse("i o f t z_b seq(n, seq(n, n))")
    for genome in [variation.crossover(tree, donor) for _ in range(30)]:
        assert Tree(genome).subtree(genome.changed) in [donor.subtree(at) for at in range(len(donor))]


def test_duplication_joins_a_subtree_with_its_copy():
    variation = Variation(Space(FFS1, 8, {}), random.Random(0), 8)
    children = {str(Tree(variation.duplication(FFS1.parse("i o f z_b n")))) for _ in range(30)}
    assert children == {"i o f z_b par(n, n)", "i o f z_b seq(n, n)"}
    pinned = Space(FFS1, 8, {"M": "n"})
    assert Variation(pinned, random.Random(0), 8).duplication(pinned.fold(FFS1.parse("i o f z_b n"))) is None


def test_duplication_prefers_large_subtrees_among_those_that_fit():
    tree = FFS1.parse("i o f z_b par(n, par(n, n))")
    assert tree.sizes() == [len(tree.subtree(at)) for at in range(len(tree))]
    for max_size, expected in [(14, {5: 5 / 11, 3: 3 / 11, 1: 3 / 11}), (13, {3: 0.5, 1: 0.5})]:
        variation = Variation(Space(FFS1, max_size, {}), random.Random(0), max_size)
        copied = Counter(len(variation.duplication(tree)) - len(tree) - 1 for _ in range(1000))
        assert {size: count / 1000 for size, count in copied.items()} == pytest.approx(expected, abs=0.05)


def test_gene_mutation_changes_one_value(genes):
    variation = Variation(Space(genes, 40, {}), random.Random(0), 40)
    tree = genes.parse("i o f z_b par(n, wide(8, 0.5, salty))")
    changed = set()
    for genome in [variation.gene_mutation(tree) for _ in range(40)]:
        (gene,) = [k for k in range(3) if genome[-1].values[k] != tree[-1].values[k]]
        changed.add(gene)
    assert changed == {0, 1, 2}
    assert variation.gene_mutation(genes.parse("i o f z_b n")) is None


def test_a_gene_moves_on_its_own_scale_and_stays_in_range():
    rng, rate = random.Random(0), Gene("rate", "real", 1e-4, 1, log=True)
    moved = [nearby(rate, 0.01, rng) for _ in range(1000)]
    assert min(moved) >= 1e-4 and max(moved) <= 1
    assert 0.008 < statistics.geometric_mean(moved) < 0.0125
    assert {nearby(Gene("depth", "integer", 1, 3), 2, rng) for _ in range(50)} == {1, 3}


def test_variation_leaves_the_global_generator_alone():
    before = random.getstate()
    variation = Variation(Space(FFS1, 40, {}), random.Random(0), 40)
    tree = FFS1.parse("i o f s t z_a par(n, n)")
    assert variation.mutation(tree) and variation.crossover(tree, tree)
    assert random.getstate() == before


@pytest.mark.parametrize(
    ("max_size", "fix", "message"),
    [
        (3, {}, "max_size is 3, but the smallest tree has 4"),
        (9, {"c": "z_b"}, "no non-terminal 'c'. Did you mean 'C'"),
        (9, {"C": "s t"}, "search.fix.C: "),
        (9, {"C": "par(n, n)"}, "search.fix.C: "),
    ],
)
def test_an_impossible_space_is_refused(max_size, fix, message):
    with pytest.raises(InputError, match=message):
        Space(FFS1, max_size, fix)
