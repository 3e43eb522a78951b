import copy
import json
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from random_specs import random_spec
from textbook import layered_body

from syntapse import InputError, Network, NetworkFailure, Spec, load_grammar
from syntapse.interpreter.cpu import engine as compiled
from syntapse.interpreter.noise import draws, shuffle

FFS1 = load_grammar("ffs1")
SPEC = FFS1.specify(FFS1.parse("i o f s t z_a seq(par(n, n), n)"), inputs=2, outputs=1)
RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(70, 2)), RNG.random((70, 1))
ENGINES = pytest.mark.parametrize("engine", ["reference", "compiled"])


def changed_ffs1(tmp_path, text, tree="i o f s t z_a seq(par(n, n), n)"):
    (tmp_path / "changed.ag").write_text(f'use "ffs1"\n{text}')
    grammar = load_grammar(tmp_path / "changed.ag")
    return grammar.specify(grammar.parse(tree), inputs=2, outputs=1)


def test_it_learns_exclusive_or():
    rows, wanted = [[0, 0], [0, 1], [1, 0], [1, 1]], [[0], [1], [1], [0]]
    spec = FFS1.specify(FFS1.parse(f"i o f s t z_a {layered_body(6)}"), inputs=2, outputs=1, rate=2)
    np.testing.assert_allclose(Network(spec).train(rows, wanted, epochs=3000).predict(rows), wanted, atol=0.1)


def test_the_graph_shows_kinds_ports_signals_and_memory():
    network = Network(SPEC)
    graph = network.to_networkx()
    kinds = dict(graph.nodes(data="kind"))
    assert sorted(kinds.values()) == ["f", "i", "i", "n", "n", "n", "o", "s", "t", "z_a"]
    assert [graph.nodes[node]["index"] for node in graph if kinds[node] == "i"] == [0, 1]
    assert {kinds[node] for node in graph if "bias" in graph.nodes[node]} == {"n", "o"}
    weighted = [data["signals"] for *_, data in graph.edges(data=True) if "weight" in data]
    assert weighted == [("A", "F")] * 7
    assert network.weights == 7 + 4


@pytest.mark.parametrize("batch", [1, 8, 50])
def test_calls_add_up(tmp_path, batch):
    spec = changed_ffs1(tmp_path, "extend node n { when all(F) { bias += normal(0, 0.01) * progress } }")
    whole, parts = Network(spec).train(X, Y, 4, batch), Network(spec)
    parts.train(X, Y, 2, batch, progress=(0, 0.5)).predict(X)
    parts.train(X, Y, 2, batch, progress=(0.5, 1))
    np.testing.assert_equal(parts.state(), whole.state())


@pytest.mark.parametrize("batch", [1, 50])
def test_pausing_for_python_changes_nothing(monkeypatch, batch):
    whole = Network(SPEC).train(X, Y, 3, batch)
    expected = whole.state(), whole.predict(X)
    monkeypatch.setattr(compiled, "_SECONDS_BETWEEN_PAUSES", 0)
    paused = Network(SPEC).train(X, Y, 3, batch)
    np.testing.assert_equal((paused.state(), paused.predict(X)), expected)


@ENGINES
def test_predicting_changes_nothing(tmp_path, engine):
    network = Network(changed_ffs1(tmp_path, "extend node n { bias += 1 }"), engine=engine)
    before = network.state()
    np.testing.assert_array_equal(network.predict(X[:3])[::-1], network.predict(X[:3][::-1]))
    np.testing.assert_equal(network.state(), before)


def test_threads_can_share_a_network():
    network, tables = Network(SPEC), [RNG.normal(size=(5000, 2)) for _ in range(8)]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_equal(list(pool.map(network.predict, tables)), list(map(network.predict, tables)))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda network: pickle.loads(pickle.dumps(network))])
def test_a_copy_goes_on_as_the_original_would(duplicate):
    network = Network(SPEC).train(X, Y)
    np.testing.assert_equal(duplicate(network).train(X, Y).state(), network.train(X, Y).state())


@ENGINES
@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("extend node n { bias += exp(1000 + bias) }", NetworkFailure.DIVERGED),
        ("extend node o { send A = 1 / sum(0 * A) }", NetworkFailure.NOT_FINITE),
        ("override node i { when training { send A = input } }", NetworkFailure.NO_OUTPUT),
        ("override node i { when input > 0 { send A = input } }", NetworkFailure.NO_OUTPUT),
    ],
)
def test_failures_are_named(tmp_path, change, reason, engine):
    network = Network(changed_ffs1(tmp_path, change), engine=engine)
    with pytest.raises(NetworkFailure) as raised:
        network.train(X[:4], None if "send A = 1" in change else Y[:4]).predict(X[:4])
    assert raised.value.reason == reason


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Network(SPEC, engine="compile"), "Did you mean 'compiled'"),
        (lambda: Network(SPEC, dtype="float16"), "'float32' or 'float64'"),
        (lambda: Network(SPEC, seed=0.5), "whole number"),
        (lambda: Network(SPEC).train(X, Y[:, 0]), r"Y has shape \(70,\), but must be \(rows, 1\)"),
        (lambda: Network(SPEC).train(X, Y[:5]), "X has 70 rows, but Y has 5"),
        (lambda: Network(SPEC).train(X, Y, batch=0), "batch is 0"),
        (lambda: Network(SPEC).train(X, Y, epochs=1.5), "epochs is 1.5"),
        (lambda: Network(SPEC).predict([[1, 2, 3]]), r"must be \(rows, 2\)"),
        (lambda: Network(SPEC).predict([[1, 2], [3, np.nan]]), r"X\[1, 1\] is nan"),
        (lambda: Network(SPEC).predict([[1e39, 0]]), r"X\[0, 0\] is inf as float32"),
        (lambda: Network(SPEC).predict([["a", "b"]]), "table of numbers"),
        (lambda: Network(SPEC).load_state({"n.bias": [1.0]}), "another network's"),
    ],
)
def test_bad_arguments_are_explained(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_any_memory_layout_and_no_rows():
    network = Network(SPEC)
    frozen = np.asfortranarray(X, np.float32)
    frozen.flags.writeable = False
    np.testing.assert_array_equal(network.predict(frozen), network.predict(X))
    assert network.train(X[:0], Y[:0]).predict(X[:0]).shape == (0, 1)


def test_a_value_for_each_link_can_only_be_summed(tmp_path):
    with pytest.raises(InputError, match=r"read it only as sum\(F\)"):
        changed_ffs1(tmp_path, "extend node n { bias += max(F) }")


def test_a_deep_chain_runs():
    tree = FFS1.parse("i o f s t z_a " + "seq(n, " * 400 + "n" + ")" * 400)
    network = Network(FFS1.specify(tree, inputs=2, outputs=1))
    before = network.predict(X)
    assert not np.array_equal(network.train(X, Y).predict(X), before)


@pytest.mark.parametrize("seed", range(5))
def test_a_spec_survives_json(seed):
    spec = random_spec(seed)
    loaded = Spec.from_json(spec.to_json())
    assert (loaded.populations, loaded.blocks, loaded.budget) == (spec.populations, spec.blocks, spec.budget)
    for name, program in spec.programs.items():
        again = loaded.programs[name]
        assert (again.memories, again.body, again.apply) == (program.memories, program.body, program.apply)


def test_a_damaged_spec_is_refused_or_runs():
    rng, refused = random.Random(0), 0
    for _ in range(300):
        inner = data = json.loads(SPEC.to_json())
        while inner and isinstance(inner, list | dict):
            holder, key = inner, rng.choice(list(inner) if isinstance(inner, dict) else range(len(inner)))
            inner = holder[key]
        holder[key] = rng.choice([-1, 0, 1, 2, 7, 10**9, None, "A", "number", "flag", "input", "signal", []])
        try:
            network = Network(Spec.from_json(json.dumps(data)))
            network.predict(np.ones((2, len(network.spec.ports("input")))))
        except (InputError, NetworkFailure):
            refused += 1
    assert 100 < refused < 300


def test_shuffles_and_draws_are_even():
    order, counts = np.zeros(5, np.int64), np.zeros((5, 5))
    for epoch in range(5000):
        shuffle(order, np.uint64(1), epoch)
        assert sorted(order) == [0, 1, 2, 3, 4]
        counts[np.arange(5), order] += 1
    np.testing.assert_allclose(counts, 1000, atol=120)
    keys = np.arange(40_000, dtype=np.uint64)
    uniform, normal = (draws(keys, 0, keys * np.uint64(0), kind) for kind in (False, True))
    np.testing.assert_allclose(
        [uniform.mean(), uniform.var(), normal.mean(), normal.var()], [0.5, 1 / 12, 0, 1], atol=0.02
    )


def test_training_goes_on_exactly_from_a_stored_checkpoint(tmp_path):
    tree = "i o f adam(0.01) train(8, constant, 0.0001, 0.0001, noisy(0.3)) phased(s t z_a) n(5, tanh)"
    spec, rows = load_grammar("deep").specify(tree, inputs=3, outputs=1), np.random.default_rng(0).random((20, 4))
    first = Network(spec, 3).train(rows[:, :3], rows[:, 3:], epochs=2)
    np.savez(tmp_path / "checkpoint.npz", **first.checkpoint())
    resumed = Network(spec, 3).restore(np.load(tmp_path / "checkpoint.npz")).train(rows[:, :3], rows[:, 3:], epochs=3)
    np.testing.assert_equal(resumed.state(), Network(spec, 3).train(rows[:, :3], rows[:, 3:], epochs=5).state())
    with pytest.raises(InputError, match="not a checkpoint"):
        resumed.restore(first.state())
