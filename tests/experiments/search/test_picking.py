from random import Random

import pytest

from syntapse.evolve.population import Evaluation
from syntapse.experiments.search.config import SearchConfig
from syntapse.experiments.search.picking import front, picked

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
