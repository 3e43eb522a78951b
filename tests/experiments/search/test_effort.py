import numpy as np
import pytest

from syntapse.experiments.search.effort import settled
from syntapse.experiments.search.fit_defaults import fit_config
from syntapse.experiments.tasks import Rows, SupervisedProblem
from syntapse.experiments.tasks.encoding import Classes


def keys(rows, inputs, seconds, /, **overrides):
    train, validation = (Rows(np.broadcast_to(0, (n, inputs)), np.zeros(n)) for n in (rows, rows // 3))
    problem = SupervisedProblem(train, validation, Classes("y", ("a", "b")), "accuracy", shuffled=True)
    config = fit_config({}, {"seconds": seconds}, None, 0, {f"training.{key}": n for key, n in overrides.items()})
    return settled(config, problem)[0].training


def effort(rows, inputs, seconds, /, **overrides):
    found = keys(rows, inputs, seconds, **overrides)
    return found.epochs, found.folds, found.rows or rows


@pytest.mark.parametrize(("rows", "inputs"), [(3000, 20), (10**6, 20), (10**5, 2000)])
def test_a_candidates_cost_follows_the_budget_and_not_the_table(rows, inputs):
    short, long = (np.prod(effort(rows, inputs, seconds)) * max(inputs, 128) for seconds in (10, 100))
    assert short == pytest.approx(np.prod(effort(3000, 20, 10)) * 128, rel=0.1)
    assert long > 5 * short


def test_few_rows_are_cross_validated_and_given_keys_are_kept():
    assert effort(300, 20, 10)[1:] == (4, 300) and effort(30_000, 20, 10)[1] == 1
    assert effort(300, 20, 10, epochs=7, folds=2, rows=50) == (7, 2, 50)


@pytest.mark.parametrize(
    ("rows", "given", "epochs"),
    [
        (750, {"epochs": 30}, 60),
        (6000, {"epochs": 30}, 120),
        (6000, {"epochs": 200}, 300),
        (6000, {"epochs": 500}, 500),
        (10**6, {"epochs": 30}, 30),
        (6000, {"epochs": 30, "adapt": False}, 30),
        (6000, {"refit_epochs": 7}, 7),
    ],
)
def test_a_refit_is_longer_where_there_are_rows_to_bear_it_and_time_to_spare(rows, given, epochs):
    assert keys(rows, 20, 10, **given).refit_epochs == epochs


@pytest.mark.parametrize("overrides", [{}, {"grammar": "ffs1"}, {"search.population": 5}])
def test_a_fits_starting_trees_fit_its_population_and_the_users_keys_hold(overrides):
    search = fit_config({}, {}, None, 0, overrides).search
    assert len(search.start) <= search.population
    given = fit_config({}, {}, None, 0, overrides | {"search.elite": 2, "search.max_size": 9}).search
    assert (given.elite, given.max_size) == (2, 9)
