import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from searching import course, small

from syntapse import InputError, open_executor, run
from syntapse.evolve.search import Search
from syntapse.experiments.runs import loop as experiment

OJA = str(Path(__file__).parents[3] / "docs" / "examples" / "oja.ag")


def test_breeding_stops_when_the_time_is_up(monkeypatch):
    bred, new_job = [], Search._new_job
    monkeypatch.setattr(Search, "_new_job", lambda *arguments: bred.append(1) or new_job(*arguments))
    monkeypatch.setattr(experiment, "BATCH", 32)
    finished = run(small(search__population=1_000_000, search__seconds=1e-6))
    assert finished.ending == "seconds" and len(bred) <= 4 * 32


def test_a_generation_bred_in_batches_is_the_same(monkeypatch):
    monkeypatch.setattr(experiment, "BATCH", 3)
    monkeypatch.setattr(experiment, "BATCH_PER_WORKER", 1)
    whole = run(small(search__evaluations=25, search__max_size=9, search__generations=5))
    batched = run(small(search__evaluations=25, search__max_size=9, search__generations=5, search__seconds=1e6))
    assert course(batched) == course(whole)


@pytest.mark.parametrize("refit", [False, True])
def test_a_grammar_without_targets_runs_with_a_fitness_of_the_users(tmp_path, syntapse, refit):
    def variance(candidate):
        return candidate.network.predict(candidate.problem.validation.inputs).var()

    config = small(grammar=OJA, training__epochs=30, search__generations=1, search__refit=refit)
    with run(config, tmp_path, fitness=variance) as finished:
        component = np.linalg.svd(finished.problem.train.inputs, full_matrices=False).Vh[0]
        assert abs(component @ finished.network().predict(np.eye(4))).min() > 0.98
        assert finished.verdict[:3] == (finished.winner.evaluation.fitness, "fitness", "validation")
    assert "training row 0" in syntapse("trace", str(tmp_path))[1]


def test_a_grammar_without_targets_says_what_it_needs():
    with pytest.raises(InputError, match="no target nodes needs a fitness function"):
        run(small(grammar=OJA))


@pytest.mark.parametrize(
    ("task", "used", "reason"), [("xor", 1, "no rows are held out"), ("iris", 4, "every row has then validated")]
)
def test_folds_that_the_split_has_no_room_for_are_reported(task, used, reason):
    finished = run(small(task__name=task, training__folds=9, search__generations=1))
    assert f"training.folds is 9, but the search used {used}, as {reason}" in finished.summary()["notes"][0]
    assert finished.config.training.folds == used


@pytest.mark.parametrize("workers", [1, 2])
def test_threads_that_search_at_once_get_what_each_would_alone(workers):
    configs = [small(seed=seed, search__generations=3, search__members=2) for seed in range(3)]
    alone, interval = [course(run(config)) for config in configs], sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with open_executor(workers) as executor, ThreadPoolExecutor(3) as pool:
            assert list(pool.map(lambda config: course(run(config, executor=executor)), configs)) == alone
    finally:
        sys.setswitchinterval(interval)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"training__epochs": 10**23}, "training.epochs: should be less than"),
        ({"training__refit_epochs": 10**23}, "training.refit_epochs: should be less than"),
        ({"parameters__rate": 10**400}, "a finite number"),
        ({"search__crossover": 1e308, "search__mutation": 1e308}, "too large"),
    ],
)
def test_an_absurd_number_is_refused(overrides, message):
    with pytest.raises(InputError, match=message):
        run(small(**overrides))
