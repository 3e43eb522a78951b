import dataclasses

import numpy as np
import pytest
from searching import course, small, write

from syntapse.evolve.population import WORST
from syntapse.experiments.runs.runner import resume, run
from syntapse.experiments.search.scoring import Verdict
from syntapse.experiments.tasks import Rows, load_task
from syntapse.grammar.errors import InputError
from syntapse.interpreter import NetworkFailure


def test_fitness_is_validation_accuracy_less_half_the_brier_score():
    result = run(small())
    rows = result.task().problem.validation
    outputs = result.network().predict(rows.inputs)
    chances = outputs / outputs.sum(axis=1, keepdims=True)
    accuracy = np.mean(chances.argmax(axis=1) == rows.truth)
    brier = np.square(chances - np.eye(3)[rows.truth]).sum(axis=1).mean()
    assert result.winner.evaluation.score == accuracy
    assert result.winner.evaluation.fitness == pytest.approx(accuracy - brier / 2, abs=1e-5)


def test_test_rows_change_nothing_but_the_test_score():
    config = small(training__epochs=20)
    task = load_task(config.task, config.seed)
    spoilt = dataclasses.replace(task, test=Rows(task.test.inputs, (task.test.truth + 1) % 3))
    *search, verdict = course(run(config, task=task))
    *same_search, other_verdict = course(run(config, task=spoilt))
    assert search == same_search
    assert verdict.score > 0.7 > 0.3 > other_verdict.score
    assert (verdict.scored_on, verdict.baseline) == ("test", pytest.approx(1 / 3))


def test_regression_is_scored_by_r2_and_beats_the_mean():
    summary = run(small(task__name="diabetes", training__epochs=10)).summary()
    assert summary["metric"] == "r2" and summary["fitness"] == summary["validation_score"]
    assert summary["test_score"] > 0.25 > summary["baseline"]


def test_a_network_that_diverges_gets_the_worst_fitness_and_never_wins():
    result = run(small(parameters__rate=1e39, search__start=["i o f s t z_a n", "i o f z_a n"]))
    assert result.individual(1).evaluation[:3] == (WORST, 0, NetworkFailure.DIVERGED)
    assert result.winner.evaluation.failure is None and np.isfinite([each.mean for each in result.history]).all()
    assert result.summary()["failures"][NetworkFailure.DIVERGED] > 0
    with pytest.raises(InputError, match="no trained network: a learned value is not finite"):
        result.network(1)


def test_oversized_networks_fail_and_a_run_of_failures_says_why():
    result = run(small(search__max_weights=20))
    assert result.winner.evaluation.weights <= 20
    assert list(result.summary()["failures"]) == ["more weights than search.max_weights"]
    with pytest.raises(InputError, match=r"every network failed: more weights than search\.max_weights"):
        run(small(search__max_weights=1))


def test_a_users_fitness_steers_the_search_and_sees_each_network_once():
    seen = []

    def nine_nodes(candidate):
        seen.append(str(candidate.tree))
        return np.nan if "z_b" in seen[-1] else -abs(seen[-1].count("n") - 9)

    result = run(small(search__generations=15, search__max_size=30), fitness=nine_nodes)
    assert str(result.tree()).count("n") == 9 and "z_b" not in str(result.tree())
    assert len(seen) == len(set(seen)) == result.summary()["evaluations"] < len(list(result.individuals()))
    assert list(result.summary()["failures"]) == ["fitness is not finite"]


def test_a_fitness_over_generated_tasks_has_its_own_final_score(tmp_path):
    def accuracy_on(candidate, seed):
        rng = np.random.default_rng(seed)
        inputs = rng.normal(size=(30, 2 + seed % 3))
        targets = inputs @ rng.normal(size=(inputs.shape[1], 1)) > 0
        network = candidate.build(inputs.shape[1], 1)
        network.train(inputs, targets, epochs=20)
        return np.mean((network.predict(inputs) > 0.5) == targets)

    def family(candidate):
        return np.mean([accuracy_on(candidate, seed) for seed in range(3)])

    def unseen(candidate, task):
        return Verdict(accuracy_on(candidate, 100), "accuracy", "unseen tasks", 0.5, "chance")

    summary = run(small(), tmp_path, fitness=family, final=unseen).summary()
    assert summary["test_score"] > 0.85 and (summary["scored_on"], summary["baseline"]) == ("unseen tasks", 0.5)
    with pytest.raises(InputError, match="began with the fitness function 'family'"):
        resume(tmp_path)
    assert len(resume(tmp_path, {"search.generations": 5}, fitness=family, final=unseen).history) == 5


@pytest.mark.parametrize(
    ("fitness", "message"),
    [
        (lambda candidate: 1 / 0, r"fitness function '<lambda>' failed at .*test_scoring.py:\d+: ZeroDivisionError"),
        (lambda candidate: None, "returned None, which is not a number"),
        (lambda candidate: (1.0,), r"returned \(1.0,\), which is not a number"),
    ],
)
def test_a_faulty_fitness_ends_the_run_with_its_cause(fitness, message):
    with pytest.raises(InputError, match=message):
        run(small(), fitness=fitness)


def test_a_winner_that_fails_its_final_test_gets_a_message():
    def final(candidate, task):
        raise NetworkFailure(NetworkFailure.NOT_FINITE)

    with pytest.raises(InputError, match="winner failed its final test: an output is not finite"):
        run(small(), final=final)


def test_learning_controls_take_over_and_parity_is_solved():
    def learning(population):
        controls = [set(str(each.tree).split()) for each in population]
        return sum("z_b" in words or {"s", "t"} <= words for words in controls)

    still = ["i o f z_a par(n, n)", "i o f s z_a par(n, n)", "i o f t z_a n", "i o f z_a n"] * 5
    result = run(small(search__population=20, search__generations=8, search__start=still, training__epochs=20))
    assert learning(result.population(1)) == 0 and learning(result.population(8)) >= 14
    assert run("parity").verdict[:3] == (1, "accuracy", "training")


def test_a_misspelt_function_or_parameter_is_refused_before_anything_is_written(tmp_path):
    file = write(tmp_path / "mine.py", "def smallest(candidate): return 0")
    for config, fix in [(small(final=f"{file}:smalest"), "smallest"), (small(parameters__rte=1), "rate")]:
        with pytest.raises(InputError, match=f"Did you mean '{fix}'"):
            run(config, tmp_path / "out")
    assert not (tmp_path / "out").exists()
