"""Carried memory, episodes, steps and noise, against NumPy and between the engines."""

import copy
import tracemalloc

import numpy as np
import pytest
from agreement import assert_engines_agree, random_episodes
from random_specs import random_spec

from syntapse import InputError, Network, NetworkFailure, Spec, load_grammar
from syntapse.interpreter.copies import Copies, learned_places
from syntapse.interpreter.cpu import engine as compiled
from syntapse.interpreter.plan.structure import Mode

ENGINES = ["compiled", "reference"]
LAYER = """
signal A, F
start Net
symbol Net { inherited inputs, outputs: number  synthesized connections: connections, budget: number }
Net -> sensor unit teacher {
  sensor.count = Net.inputs
  unit.count, teacher.count = Net.outputs
  Net.connections = connect(sensor, unit, A) | pair(unit, teacher, A, against F)
  Net.budget = 6
}
node sensor { send A = input }
node teacher { when supervised and all(A) { reply F = target - sum(A) } }
node unit { output A  %s }
"""
LEAKY = """
  learned w[A] = uniform(-1, 1), h0 = uniform(-1, 1)
  carried h = h0, trace[A] = 0
  memory closed = false
  when all(A) and not closed {
    let now = 0.8 * h + sum(w * A)
    let e = 0.8 * trace + A
    h = now  trace = e  send A = now
    when all(F) { w += 0.05 * sum(F) * e  closed = true }
  }
"""


@pytest.fixture
def layer(tmp_path):
    def specify(body, inputs=3, outputs=2):
        (tmp_path / "layer.ag").write_text(LAYER % body)
        return load_grammar(tmp_path / "layer.ag").specify("sensor unit teacher", inputs=inputs, outputs=outputs)

    return specify


def leaky_by_hand(state, X, Y, batch):
    """Returns the weights after an epoch, and the outputs during it."""
    w, outputs = state["unit.w"].reshape(len(state["unit.h0"]), -1).copy(), []
    for first in range(0, len(X), batch):
        pending = 0 * w
        for xs, ys in zip(X[first : first + batch], Y[first : first + batch], strict=True):
            h, trace = state["unit.h0"], 0
            for x, y in zip(xs, ys, strict=True):
                h, trace = 0.8 * h + w @ x, 0.8 * trace + x
                outputs.append(h)
                change = 0 if np.isnan(y).all() else 0.05 * np.outer(y - h, trace)
                w, pending = (w + change, pending) if batch == 1 else (w, pending + change)
        w = w + pending
    return w.ravel(), np.array(outputs)


@pytest.mark.parametrize(("engine", "outputs"), [("reference", 2), ("compiled", 2), ("compiled", 19)])
@pytest.mark.parametrize("batch", [1, 3, 20])
def test_traces_over_uneven_episodes_with_some_targets(layer, engine, outputs, batch):
    network = Network(layer(LEAKY, outputs=outputs), engine=engine, dtype="float64")
    X, Y = random_episodes(network.spec, 22, 6)
    _, predictions = leaky_by_hand(network.state(), X, [np.nan * y for y in Y], 1)
    np.testing.assert_allclose(np.vstack(network.predict(X)), predictions, atol=1e-12)
    weights, _ = leaky_by_hand(network.state(), X, Y, batch)
    np.testing.assert_allclose(network.train(X, Y, batch=batch, shuffle=False).state()["unit.w"], weights, atol=1e-12)


@pytest.mark.parametrize("engine", ENGINES)
def test_steps_learn_as_training_does_whatever_happens_between_them(layer, engine):
    network = Network(layer(LEAKY), engine=engine, dtype="float64")
    X, Y = random_episodes(network.spec, 4, 5)
    weights, expected = leaky_by_hand(network.state(), X, Y, 1)
    outputs = []
    for xs, ys in zip(X, Y, strict=True):
        network.reset()
        for x, y in zip(xs, ys, strict=True):
            outputs.append(network.step(x, y, learn=True) if np.isfinite(y).all() else network.step(list(x)))
            network.predict(X)
            network = copy.deepcopy(network.train(X, batch=2))
    np.testing.assert_allclose(outputs, expected, atol=1e-12)
    np.testing.assert_allclose(network.state()["unit.w"], weights, atol=1e-12)


@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize("seed", range(300, 320))
def test_random_programs_with_carried_memory(seed, batch):
    spec = Spec.from_json(random_spec(seed, remembers=True).to_json())
    assert_engines_agree(spec, batch, rows=4, steps=3, seed=seed, tolerance=1e-8)


@pytest.mark.parametrize(("seed", "wide", "batch"), [(303, (9,), 18), (306, (17, 5), 1), (309, (6,), 2)])
def test_random_programs_with_carried_memory_in_wide_groups(seed, wide, batch):
    spec = random_spec(seed, wide, remembers=True)
    assert_engines_agree(spec, batch, rows=max(1, batch - 1), steps=3, seed=seed, tolerance=1e-8)


def test_the_random_programs_carry_memory_with_and_without_a_loop():
    mode = Mode(True, None, True, True)
    schedules = [Network(random_spec(seed, remembers=True)).engine.schedule(mode) for seed in range(300, 320)]
    assert {bool(each.presentations[1].looped) for each in schedules if each.presentations[1].finish} == {False, True}


@pytest.mark.parametrize("seed", range(320, 326))
def test_steps_and_copies_of_random_programs(seed):
    spec, rng = random_spec(seed, remembers=True), np.random.default_rng(seed)
    X, Y = random_episodes(spec, 2, 4, seed)
    weights = rng.uniform(-0.5, 0.5, (3, Network(spec).weights))

    def outcome(network):
        try:
            outputs = [network.step(x, y, learn=k % 3 > 0) for k, (x, y) in enumerate(zip(X[0], Y[0], strict=True))]
            (copies := Copies(network)).begin(weights, [5, 6, 5])
            return np.vstack([*outputs, *(copies.step([x, -x, x / 2]) for x in X[1])])
        except NetworkFailure:
            return np.nan

    np.testing.assert_allclose(*(outcome(Network(spec, seed, each, "float64")) for each in ENGINES), atol=1e-8)


@pytest.mark.parametrize("engine", ENGINES)
def test_copies_run_until_each_is_done_with_its_own_weights(layer, engine):
    body = "learned pace = 0  carried total = 0  total = total + pace"
    body += "  send A = if index == 0 then total else step(total - 9.5)"
    network = Network(layer(body, inputs=0), engine=engine)
    paces = np.repeat(np.r_[0.25, np.nan, 1:40][:, None], 2, axis=1)
    (copies := Copies(network)).begin(paces, range(41))
    expected = [[4.75, 0], [np.nan, 0], *([pace * np.ceil(10 / pace), 1] for pace in range(1, 40))]
    np.testing.assert_equal(copies.run(20, until=1), expected)
    assert len(learned_places(network)) == network.weights == 2


def test_pauses_in_the_middle_of_an_episode_change_nothing(layer, monkeypatch):
    spec = layer(LEAKY)
    X, Y = random_episodes(spec, 40, 9)
    whole = Network(spec).train(X, Y, epochs=2, batch=35)
    expected = whole.predict(X)
    monkeypatch.setattr(compiled._Pace, "turns", lambda _: 2)
    paused = Network(spec).train(X, Y, epochs=2, batch=35)
    np.testing.assert_equal((paused.state(), paused.predict(X)), (whole.state(), expected))


def test_a_long_episode_takes_no_more_memory_than_its_data(layer):
    network, X = Network(layer(LEAKY)), np.zeros((2, 200_000, 3), np.float32)
    Y = X[..., :2].copy()
    network.train(X[:, :2], Y[:, :2], batch=2)
    tracemalloc.start()
    network.train(X, Y, batch=2)
    assert tracemalloc.get_traced_memory()[1] < X.nbytes / 20
    tracemalloc.stop()


@pytest.mark.parametrize("engine", ENGINES)
def test_fresh_noise_differs_in_each_cycle_and_is_drawn_only_on_request(layer, engine):
    body = "memory once = 0, afresh = 0  once = once + %s  afresh = afresh + fresh(%s)"
    body += "  send A = if index == 0 then once else afresh"
    network, X = Network(layer(body % (("normal(1, 1)",) * 2), inputs=1), engine=engine), np.zeros((400, 1))
    assert (network.predict(X[:3]) == 6).all()
    samples = network.predict(X, sample=True)
    assert samples.std(axis=0) == pytest.approx([6, 6**0.5], rel=0.1)
    assert not np.isin(network.predict(X[:5], sample=True), samples).any()


@pytest.mark.parametrize("engine", ENGINES)
def test_the_least_of_the_links_and_the_index_of_a_node(layer, engine):
    network = Network(
        layer("learned w[A] = index + 1  when all(A) { send A = min(w * A) + index }", 3, 3), engine=engine
    )
    assert network.predict([[4, -2, 7]]).tolist() == [[-2, -3, -4]]


def test_the_new_words_are_still_free_as_names(layer):
    body = "def fresh(x) = 2 * x  memory carried = 1, index = 3  carried = fresh(index)  send A = carried"
    assert Network(layer(body)).predict([[0, 0, 0]]).tolist() == [[6, 6]]


def test_predictions_have_the_form_of_the_episodes(layer):
    network = Network(layer(LEAKY))
    assert (
        network.predict(np.zeros((4, 5, 3))).shape == network.predict(np.zeros((4, 5, 3)).tolist()).shape == (4, 5, 2)
    )
    assert network.predict(np.zeros((0, 5, 3))).shape == (0, 5, 2)
    assert [each.shape for each in network.predict([np.zeros((1, 3)), np.zeros((7, 3))])] == [(1, 2), (7, 2)]
    np.testing.assert_equal(network.predict(np.eye(3)), network.predict(np.eye(3)[:, None])[:, 0])


@pytest.mark.parametrize(
    ("X", "Y", "message"),
    [
        (np.zeros((2, 4, 5)), None, r"5 columns at each step, but must be \(episodes, steps, 3\)"),
        ([np.zeros((2, 3)), np.zeros((2, 4))], None, r"X\[1\] has shape \(2, 4\), but must be \(steps, 3\)"),
        ([np.zeros((2, 3)), np.zeros((0, 3))], None, r"X\[1\] has 0 steps"),
        (np.zeros((1, 1_000_001, 3), np.float32), None, "from 1 to 1,000,000"),
        (np.zeros((2, 4, 3)), np.zeros((2, 2)), "so Y must too"),
        (np.zeros((2, 4, 3)), np.zeros((3, 4, 2)), "X has 2 episodes, but Y has 3"),
        (np.zeros((2, 4, 3)), np.zeros((2, 1, 2)), r"X\[0\] has 4 steps, but Y\[0\] has 1"),
        (np.zeros((1, 2, 3)), [[[np.nan, np.nan], [1, np.nan]]], r"Y\[0, 1, 1\] is nan .* NaN in every column"),
        ([[[0, 0, 0]], [[0, 0, 0], [0, np.inf, 0]]], None, r"X\[1, 1, 1\] is inf"),
    ],
)
def test_bad_episodes_are_named(layer, X, Y, message):
    with pytest.raises(InputError, match=message):
        Network(layer(LEAKY)).train(X, Y)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("x", "target", "message"),
    [
        ([1], None, "x must be one row of 3"),
        (1, None, "x must be one row of 3"),
        ("123", None, "x must be one row of 3"),
        ([1, 2, 10**400], None, "x must be one row of 3"),
        ([1, 2, np.nan], None, "x is .* must be finite"),
        ([1, 2, 3], [np.nan, 1], "target is .* must be finite"),
    ],
)
def test_a_bad_step_is_refused_and_the_episode_goes_on(layer, engine, x, target, message):
    network = Network(layer(LEAKY), engine=engine)
    network.step([1, 1, 1])
    with pytest.raises(InputError, match=message):
        network.step(x, target)
    np.testing.assert_allclose(network.step([1, 1, 1]), network.predict(np.ones((1, 2, 3)))[0, 1], atol=1e-6)


@pytest.mark.parametrize("later", [{"sample": True}, {"learn": True}])
def test_episodes_whose_first_step_draws_no_noise_differ_in_their_later_noise(layer, later):
    network, drawn = Network(layer("send A = uniform(0, 1)")), set()
    for _ in range(5):
        network.reset().step([0, 0, 0])
        drawn.add(network.step([0, 0, 0], **later)[0])
    assert len(drawn) == 5


@pytest.mark.parametrize("engine", ENGINES)
def test_a_step_has_the_progress_of_a_prediction_or_of_a_first_epoch(layer, engine):
    network = Network(layer("send A = progress", 1, 1), engine=engine)
    assert [network.predict([[0]])[0], network.step(np.array(0)), network.step(np.False_, learn=True)] == [1, 1, 0]


def test_a_masked_target_is_no_target(layer):
    spec, X, Y = layer(LEAKY), np.ones((2, 4, 3)), np.full((2, 4, 2), 99)
    Y[:, -1] = 1
    expected = Network(spec).train(X, np.where(Y == 99, np.nan, Y)).state()
    for masked in (np.ma.masked_equal(Y, 99), list(np.ma.masked_equal(Y, 99))):
        np.testing.assert_equal(Network(spec).train(X, masked).state(), expected)


def test_a_checkpoint_is_not_taken_for_a_state(layer):
    network = Network(layer(LEAKY))
    with pytest.raises(InputError, match="Use `restore`"):
        network.load_state(network.checkpoint())
