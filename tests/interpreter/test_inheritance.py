import numpy as np
import pytest
from oracles import layered_weights, patterns

from syntapse import Network, load_grammar
from syntapse.interpreter.inheritance import common_positions, inherit

DEEP = "i o f adam(0.05) train(8, cosine, 0.001, 0.001, {}) phased(s t z_a) {}"
X, Y = patterns(8)


def family(grammar, parent_text, child_text, engine="compiled", share=1):
    """A trained parent, its heir, and what the heir would have been."""
    grammar = load_grammar(grammar)
    trees = [grammar.parse(text) for text in (parent_text, child_text, child_text)]
    parent, child, stranger = (
        Network(grammar.specify(tree, inputs=3, outputs=2), seed, engine)
        for tree, seed in zip(trees, (1, 2, 2), strict=True)
    )
    inherit(child, parent.train(X, Y, epochs=3), common_positions(trees[1], trees[0]), share)
    return parent, child, stranger


@pytest.mark.parametrize("engine", ["compiled", "reference"])
@pytest.mark.parametrize(
    ("grammar", "parent", "child"),
    [
        ("ffs1", "i o f s t z_a par(n, seq(n, n))", "i o f z_b par(n, seq(n, n))"),
        ("ffs1", "i o f s t z_a seq(par(n, n), n)", "i o f s t z_a seq(par(n, par(seq(n, n), n)), n)"),
        ("deep", DEEP.format("plain", "n(4, tanh)"), DEEP.format("noisy(0.1)", "n(9, tanh)")),
        ("deep", DEEP.format("plain", "n(4, tanh)"), DEEP.format("plain", "skip(n(4, tanh))")),
        ("deep", DEEP.format("gated(0.01)", "n(4, tanh)"), DEEP.format("curved(0.01, 2, sine)", "n(4, tanh)")),
    ],
)
def test_a_network_that_only_grew_computes_what_its_parent_did(grammar, parent, child, engine):
    parent, child, stranger = family(grammar, parent, child, engine)
    assert child.predict(X) == pytest.approx(parent.predict(X), abs=1e-6)
    assert stranger.predict(X) != pytest.approx(parent.predict(X), abs=1e-2)


def test_a_layer_keeps_its_first_nodes_and_new_nodes_keep_their_own_start():
    bodies = (DEEP.format("plain", f"seq(n({a}, tanh), n({b}, tanh))") for a, b in [(5, 2), (3, 4)])
    parent, child, stranger = map(layered_weights, family("deep", *bodies))
    assert np.array_equal(child[0], parent[0][:, :3])
    assert np.array_equal(child[1], np.hstack([parent[1][[0, 1, 2, 5]], stranger[1][:, 2:]]))
    assert np.array_equal(child[2], np.vstack([parent[2][:2], np.zeros((2, 2)), parent[2][2:]]))


def test_only_learned_memory_is_inherited_and_only_its_share():
    text = DEEP.format("plain", "n(4, tanh)")
    parent, child, stranger = (each.state() for each in family("deep", text, text, share=0.75))
    assert child["n.weight"] == pytest.approx(0.75 * parent["n.weight"] + 0.25 * stranger["n.weight"])
    assert np.array_equal(child["n.trend"], stranger["n.trend"]) and parent["n.trend"].all()


@pytest.mark.parametrize("name", ["ffs1", "deep", "localbp", "modular", "credit"])
def test_between_any_two_trees_a_value_is_the_parents_or_its_own_or_zero(name):
    for seed in range(5):
        texts = (str(load_grammar(name).derive(seed + k, max_size=14)) for k in (0, 5))
        parent, child, stranger = (each.state() for each in family(name, *texts))
        for memory, values in child.items():
            assert (np.isin(values, parent.get(memory, [])) | (values == stranger[memory]) | (values == 0)).all()
