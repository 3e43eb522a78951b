import numpy as np
import pytest

from syntapse.experiments.search.effort import settled
from syntapse.experiments.search.fit_defaults import fit_config
from syntapse.experiments.tasks import Rows, SupervisedProblem
from syntapse.experiments.tasks.encoding import Classes


def keys(rows, inputs, seconds, search=None, metric="accuracy", grid=(), /, **overrides):
    train, validation = (Rows(np.broadcast_to(0, (n, inputs)), np.zeros(n)) for n in (rows, rows // 3))
    problem = SupervisedProblem(train, validation, Classes("y", ("a", "b")), metric, shuffled=True, grid=grid)
    config = fit_config(
        {}, {"seconds": seconds} | (search or {}), None, 0, {f"training.{key}": n for key, n in overrides.items()}
    )
    return settled(config, problem)[0].training


def effort(rows, inputs, seconds, /, **overrides):
    found = keys(rows, inputs, seconds, **overrides)
    return found.epochs, found.folds, found.rows or rows


@pytest.mark.parametrize(("rows", "inputs"), [(3000, 20), (10**6, 20), (10**5, 2000)])
def test_a_candidates_cost_follows_the_budget_and_not_the_table(rows, inputs):
    short, long = (np.prod(effort(rows, inputs, seconds)) * max(inputs, 128) for seconds in (10, 100))
    assert short == pytest.approx(np.prod(effort(3000, 20, 10)) * 128, rel=0.1)
    assert long > 5 * short


@pytest.mark.parametrize(
    ("search", "metric", "grid", "folds"),
    [
        ({}, "accuracy", (), 1),
        ({"pick": "compact"}, "accuracy", (), 4),
        ({"members": 1}, "accuracy", (), 4),
        ({}, "balanced_accuracy", (), 4),
        ({}, "accuracy", (20, 1), 4),
    ],
)
def test_few_rows_are_cross_validated_unless_members_are_joined_on_a_table(search, metric, grid, folds):
    assert keys(300, 20, 10, search, metric, grid).folds == folds
    assert keys(30_000, 20, 10, search, metric, grid).folds == 1


@pytest.mark.parametrize(("rare", "copies", "folds"), [(39, 1, 4), (40, 1, 1), (100, 10, 4)])
def test_a_class_of_few_different_rows_is_cross_validated(rare, copies, folds):
    truth, groups = (np.arange(300) < rare).astype(int), np.arange(300) // copies
    train, validation = Rows(np.zeros((300, 2)), truth, groups), Rows(np.zeros((100, 2)), truth[::3])
    problem = SupervisedProblem(train, validation, Classes("y", ("a", "b")), "accuracy", shuffled=True)
    assert settled(fit_config({}, {}, None, 0, {}), problem)[0].training.folds == folds


def test_given_keys_are_kept():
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
