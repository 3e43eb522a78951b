from random import Random

import numpy as np
import pytest

from syntapse.evolve.population import Evaluation
from syntapse.experiments.search.config import SearchConfig
from syntapse.experiments.search.picking import front, picked, standard_error
from syntapse.experiments.tasks.metrics import METRICS

FAILED = Evaluation.failed("no")
FOUND = {1: Evaluation(0.5, 5), 2: Evaluation(0.895, 20), 3: Evaluation(0.9, 90), 4: FAILED, 5: Evaluation(0.8, 30)}


@pytest.mark.parametrize("seed", range(5))
def test_the_front_is_what_nothing_dominates(seed):
    rng = Random(seed)
    points = [(rng.randint(0, 30), rng.randint(1, 30)) for _ in range(40)]
    best = {p for p in points if not any(q != p and q[0] >= p[0] and q[1] <= p[1] for q in points)}
    found = front({id: Evaluation(*point) for id, point in enumerate(points)} | {99: FAILED})
    assert list(found) == [points.index(point) for point in sorted(best)]


@pytest.mark.parametrize(
    ("keys", "ids"),
    [
        ({}, [3]),
        ({"members": 9}, [3, 2, 5, 1]),
        ({"members": 9, "max_weights": 120}, [3, 2]),
        ({"members": 9, "pick": "compact"}, [2]),
        ({"pick": "compact", "tolerance": 0}, [3]),
    ],
)
def test_who_is_picked(keys, ids):
    assert picked(FOUND, SearchConfig(**keys), "accuracy") == ids


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_a_compact_pick_does_not_depend_on_the_targets_unit(unit):
    errors = {1: Evaluation(-2 * unit, 5), 2: Evaluation(-1.005 * unit, 20), 3: Evaluation(-unit, 90)}
    assert picked(errors, SearchConfig(pick="compact"), "rmse") == [2]


@pytest.mark.parametrize(("rows", "tolerance", "id"), [(100, None, 1), (1000, None, 2), (10**5, None, 3), (100, 0, 3)])
def test_a_compact_pick_gives_up_only_what_may_be_noise(rows, tolerance, id):
    found = {id: Evaluation(score, 10**id, None, score) for id, score in {1: 0.77, 2: 0.795, 3: 0.8}.items()}
    assert picked(found, SearchConfig(pick="compact", tolerance=tolerance), "accuracy", rows) == [id]


@pytest.mark.parametrize("metric", ["accuracy", "log_loss", "r2", "rmse", "mae"])
def test_the_standard_error_is_near_the_spread_over_samples(metric):
    rng, scores = np.random.default_rng(0), []
    for _ in range(200):
        signal = rng.normal(0, 2, 400)
        if METRICS[metric].classification:
            chance = 1 / (1 + np.exp(-signal))
            truth, prediction = (rng.random(400) < chance).astype(int), np.c_[1 - chance, chance]
        else:
            truth, prediction = signal + rng.normal(size=400), signal
        scores.append(METRICS[metric].measure(truth, prediction))
    assert standard_error(np.mean(scores), metric, 400) == pytest.approx(np.std(scores), rel=0.3)
