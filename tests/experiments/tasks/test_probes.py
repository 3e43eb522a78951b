import numpy as np
import pandas as pd
import pytest

from syntapse import run
from syntapse.experiments.tasks import Data, TaskConfig, load_task
from syntapse.experiments.views.summary import describe

X, Z = np.random.default_rng(0).normal(size=(2, 300))
LABELS = (X + Z > 0).astype(int)


def task_of(targets, **columns):
    return load_task(TaskConfig(), 0, Data(pd.DataFrame({"x": X, **columns}), targets))


@pytest.mark.parametrize(
    ("targets", "column", "leaks"),
    [
        (LABELS, np.array(["open", "closed"])[LABELS], True),
        (LABELS, LABELS ^ (np.arange(300) % 150 == 1), True),
        (LABELS, LABELS * (1 + Z**2), True),
        (LABELS, np.where(LABELS, Z, np.nan), True),
        (Z, 3 * Z + 1, True),
        (LABELS, Z, False),
        (np.sort(LABELS), np.arange(300) % 2, False),
        (Z, Z + X / 2, False),
        ((Z > 1.2) & (X > 0), np.maximum(Z, 1.2), False),
    ],
)
def test_a_column_that_alone_gives_the_target(targets, column, leaks):
    assert task_of(targets, status=column).giveaways == ("status",) * leaks


def test_the_result_line_names_it():
    config = {"search": {"generations": 1, "population": 2, "workers": 1}, "training": {"epochs": 1}}
    with run(config, task=task_of(LABELS, status=LABELS)) as finished:
        assert "'status' alone gives the target" in " ".join(describe(finished.summary()).split("Result")[1].split())


@pytest.mark.parametrize(
    ("targets", "compressed"),
    [
        (np.exp(2 * X + Z / 5), True),
        (np.round(np.exp(2 * X)), True),
        (-np.exp(2 * X + Z / 5), True),
        (10 + X, False),
        (20 + 5 * X + np.exp(1.5 * Z), False),
    ],
)
def test_a_target_is_compressed_where_that_fits_better(targets, compressed):
    task = task_of(targets)
    problem, target = task.problem, task.encoding.target
    assert (target.knee is not None) == compressed
    for bounded in (False, True):
        assert target.decode(problem.targets(bounded), bounded) == pytest.approx(problem.train.truth, 1e-4, 1e-5)
    truth = task.test.truth
    assert task.baseline == pytest.approx(
        1 - np.mean((truth - problem.train.truth.mean()) ** 2) / truth.var(), abs=1e-5
    )
