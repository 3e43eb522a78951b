import numpy as np
import pytest
from oracles import layered_weights, network, patterns, with_ones
from scipy.optimize import linprog

from syntapse import load_config, run
from syntapse.experiments import rule_tasks
from syntapse.experiments.search.config import Training

PRODUCTS = ["w", "x", "y", "t", "wx", "wy", "wt", "xy", "xt", "yt"]


def outputs_of(weights, X):
    return 1 / (1 + np.exp(-with_ones(X) @ weights))


@pytest.mark.parametrize("seed", range(3))
def test_the_update_is_the_sum_that_the_tree_spells(seed):
    rng = np.random.default_rng(seed)
    terms = [(rng.choice([-4, -2, -1, 1, 2, 4]), product) for product in [*PRODUCTS, *rng.choice(PRODUCTS, 4)]]
    text = "".join(f"add(term({k}, {product}), " for k, product in terms[1:]) + "term({}, {})".format(*terms[0])
    net, (X, Y) = network("rules", f"i o f rule(0.01, {text}{')' * len(terms)}"), patterns(5)
    (weights,) = layered_weights(net)
    for x, t in zip(X[:, None], Y, strict=True):
        factors = {"w": weights, "x": with_ones(x).T, "y": outputs_of(weights, x), "t": t}
        weights = weights + 0.01 * sum(k * factors[p[0]] * factors.get(p[1:], 1) for k, p in terms)
    assert layered_weights(net.train(X, Y, shuffle=False))[0] == pytest.approx(weights, abs=1e-12)


def test_tasks_are_separable_and_the_unseen_ones_are_new():
    seen, unseen = rule_tasks.training_tasks(), rule_tasks.unseen_tasks()
    assert not {each.inputs.tobytes() for each in seen} & {each.inputs.tobytes() for each in unseen}
    for inputs, targets in (*seen, *unseen[::10]):
        assert np.abs(targets.mean(axis=0) - 0.5).max() <= 0.25
        for signs in 1 - 2 * targets.T[:3]:
            margins = signs[:, None] * with_ones(inputs)
            assert linprog(np.zeros(margins.shape[1]), margins, -np.ones(len(inputs)), bounds=(None, None)).success


def test_the_baseline_is_as_good_as_a_delta_rule_written_by_hand():
    rng = np.random.default_rng(0)

    def accuracy(rate, X, Y):
        weights = rng.uniform(-1, 1, (X.shape[1] + 1, Y.shape[1]))
        for row in np.concatenate([rng.permutation(len(X)) for _ in range(10)]):
            weights += rate * with_ones(X[[row]]).T * (Y[row] - outputs_of(weights, X[[row]]))
        return np.mean((outputs_of(weights, X) > 0.5) == Y)

    best = max(np.mean([accuracy(rate, *each) for each in rule_tasks.unseen_tasks()]) for rate in (1, 2, 4))
    assert rule_tasks.tuned_delta_rule(Training(epochs=10)) == pytest.approx(best, abs=0.005)


def test_the_shipped_config_plants_nothing_and_show_prints_the_rule(tmp_path, syntapse):
    assert not load_config("rules").search.start
    small = {"search.population": 4, "search.generations": 1, "search.start": [rule_tasks.DELTA_RULE]}
    with run(load_config("rules", small | {"search.workers": 1}), tmp_path / "run") as finished:
        assert finished.verdict.score == pytest.approx(finished.verdict.baseline, abs=0.02)
    assert "weight += (-a + t) * A" in syntapse("show", str(tmp_path / "run"))[1]
