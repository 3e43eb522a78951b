import random

import numpy as np
import pytest
from textbook import Textbook, layered_body, random_body, weights_of

from syntapse import Network, load_grammar
from syntapse.interpreter.reference.refinement import Activation, BackPropagation, Backward, External, Forward

FFS1 = load_grammar("ffs1")
RATE = 0.7


def network_and_data(body, engine, inputs=3, outputs=2, rows=7, dtype="float64"):
    rng = np.random.default_rng(len(body))
    spec = FFS1.specify(FFS1.parse(f"i o f s t z_a {body}"), inputs=inputs, outputs=outputs, rate=RATE)
    return Network(spec, 5, engine, dtype), rng.normal(size=(rows, inputs)), rng.random((rows, outputs))


def random_bodies(count):
    return [random_body(random.Random(seed), 1 + 2 * seed) for seed in range(count)]


@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize("engine", ["reference", "compiled"])
@pytest.mark.parametrize("body", random_bodies(6))
def test_s_t_z_a_is_back_propagation(body, engine, batch):
    network, X, Y = network_and_data(body, engine)
    textbook = Textbook(network).train(X, Y, RATE, batch, epochs=2)
    network.train(X, Y, epochs=2, batch=batch, shuffle=False)
    assert weights_of(network) == pytest.approx(textbook.weights, abs=1e-9, rel=0)
    np.testing.assert_allclose(network.predict(X), textbook.predict(X), atol=1e-9, rtol=0)


@pytest.mark.parametrize("batch", [1, 16, 37])
@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-9), ("float32", 3e-5)])
@pytest.mark.parametrize("widths", [(1, 7, 1), (17, 16, 9, 3), (5, 70, 19), (33, 10, 35, 2)])
def test_widths_that_do_not_fill_their_tiles(widths, dtype, tolerance, batch):
    network, X, Y = network_and_data(layered_body(*widths[1:-1]), "compiled", widths[0], widths[-1], 41, dtype)
    textbook = Textbook(network).train(X, Y, RATE, batch)
    network.train(X, Y, batch=batch, shuffle=False)
    assert weights_of(network) == pytest.approx(textbook.weights, abs=tolerance, rel=0)
    np.testing.assert_allclose(network.predict(X), textbook.predict(X), atol=tolerance, rtol=0)


class Refined:
    """The NAM paper's machine for a textbook network, whose biases and inputs become external inputs."""

    def __init__(self, textbook, scheduler):
        self.textbook = textbook
        self.sources = {None: External(0), **{node: External(1 + k) for k, node in enumerate(textbook.inputs)}}
        weights = {}
        for (source, unit), weight in textbook.weights.items():
            weights.setdefault(unit, {})[self.sources.get(source, source)] = weight
        self.machine = BackPropagation(weights, textbook.outputs, RATE, scheduler)

    def inputs(self, x):
        return {unit: [1.0, *x] for unit in self.machine.status}

    def learn(self, x, y, update):
        self.machine.learn(self.inputs(x), dict(zip(self.textbook.outputs, y, strict=True)), update)

    def error(self, x, y):
        self.machine.macro_step(Forward(self.inputs(x)))
        return sum((t - self.machine.output[unit]) ** 2 for unit, t in zip(self.textbook.outputs, y, strict=True)) / 2

    def weights(self):
        return {(u, v): self.machine.status[v].weights[self.sources.get(u, u)] for u, v in self.textbook.weights}


@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize("scheduler", ["ordered", "data-flow"])
@pytest.mark.parametrize("body", random_bodies(6))
def test_the_refinement_is_back_propagation(body, scheduler, batch):
    network, X, Y = network_and_data(body, "reference")
    refined = Refined(Textbook(network), scheduler)
    for row, (x, y) in enumerate(zip(X, Y, strict=True), 1):
        refined.learn(x, y, update=row % batch == 0 or row == len(X))
    assert refined.weights() == pytest.approx(Textbook(network).train(X, Y, RATE, batch).weights, abs=1e-9, rel=0)


@pytest.mark.parametrize("scheduler", ["ordered", "data-flow"])
def test_the_refinements_gradients_match_finite_differences(scheduler):
    network, (x, *_), (y, *_) = network_and_data("seq(par(n, seq(n, n)), par(n, n))", "reference")
    refined, step = Refined(Textbook(network), scheduler), 1e-6
    refined.learn(x, y, update=False)
    machine = refined.machine
    for status in machine.status.values():
        for source, weight in status.weights.items():
            errors = []
            for nudged in (weight - step, weight + step, weight):
                status.weights[source] = nudged
                errors.append(refined.error(x, y))
            assert status.delta_weights[source] == pytest.approx((errors[0] - errors[1]) / (2 * step), abs=1e-8)
    for column, nudge in enumerate(np.eye(len(x)) * step):
        sent_back = sum(value for (_, port), value in machine.output_back.items() if port == External(1 + column))
        difference = refined.error(x - nudge, y) - refined.error(x + nudge, y)
        assert sent_back == pytest.approx(difference / (2 * step), abs=1e-8)


def test_the_refinement_has_a_rate_for_each_unit_and_any_activation():
    x, target, u, v = 0.7, 0.2, 0.4, -1.3
    weights = {"hidden": {External(0): u}, "output": {"hidden": v}}
    machine = BackPropagation(weights, ["output"], {"hidden": 0.1, "output": 3}, activation=Activation(np.sin, np.cos))
    machine.learn({"hidden": [x]}, {"output": target})

    def error(u, v):
        return (target - np.sin(v * np.sin(u * x))) ** 2 / 2

    # A complex step gives the derivative with no rounding error.
    by_u, by_v = error(u + 1e-20j, v).imag / 1e-20, error(u, v + 1e-20j).imag / 1e-20
    assert machine.status["hidden"].weights[External(0)] == pytest.approx(u - 0.1 * by_u)
    assert machine.status["output"].weights["hidden"] == pytest.approx(v - 3 * by_v)


@pytest.mark.parametrize("scheduler", ["ordered", "data-flow"])
def test_each_unit_runs_once_in_a_macro_step(scheduler, monkeypatch):
    network, X, _ = network_and_data("seq(par(n, seq(n, n)), n)", "reference")
    refined, ran = Refined(Textbook(network), scheduler), []
    machine, compute = refined.machine, refined.machine.compute_unit
    monkeypatch.setattr(machine, "compute_unit", lambda unit: (ran.append(unit), compute(unit)))
    machine.macro_step(Forward(refined.inputs(X[0])))
    machine.macro_step(Backward({}))
    assert sorted(ran) == sorted([*machine.status] * 2)
    assert machine.steps == 4
