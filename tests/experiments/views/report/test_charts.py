from random import Random

import pytest
from searching import small

from syntapse.evolve.population import Evaluation
from syntapse.experiments.runs.runner import run
from syntapse.experiments.views.report.charts import cloud_of, usage_shares


def test_the_front_is_what_no_other_network_beats():
    rng = Random(0)
    evaluations = {id: Evaluation(0, rng.randint(1, 30), None, rng.randint(0, 40) / 40) for id in range(60)}
    cloud = cloud_of(evaluations | {60: Evaluation.failed("diverged")}, "accuracy")
    points = {(each.weights, 1 - each.score) for each in evaluations.values()}
    unbeaten = [a for a in sorted(points) if not any(b != a and b[0] <= a[0] and b[1] <= a[1] for b in points)]
    assert [(cloud.weights[k], cloud.errors[k]) for k in cloud.front] == unbeaten and len(cloud.ids) == 60


@pytest.mark.parametrize(("metric", "score", "error"), [("r2", 0.75, 0.25), ("rmse", 3.0, 3.0), ("r2", None, -2.0)])
def test_less_error_is_always_better(metric, score, error):
    assert cloud_of({1: Evaluation(2.0, 5, None, score)}, metric).errors.tolist() == [error]


def test_shares_are_of_the_symbols_occurrences_in_the_population():
    with run(small()) as done:
        shares = usage_shares(done.grammar, done.history)
        names = [each.name for individual in done.population(3) for each in individual.tree if each.symbol == "M"]
    assert set(shares) == {"C", "M"} and shares["M"]["n"][2] == names.count("M -> n") / len(names)
