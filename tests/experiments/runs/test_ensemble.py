import dataclasses
import json
import signal
import subprocess
import sys

import numpy as np
import pytest
from searching import course, small, write

from syntapse.experiments.models.model import Model
from syntapse.experiments.runs import ensemble
from syntapse.experiments.runs.loop import Clock
from syntapse.experiments.runs.reader import load_model, open_run
from syntapse.experiments.runs.runner import resume, run
from syntapse.experiments.search.fit_defaults import fit_config
from syntapse.experiments.search.scoring import Rating
from syntapse.experiments.tasks import Data, Rows, load_task
from syntapse.interpreter import Network


def fitting(task=None, seed=0, **search):
    search = {"generations": 2, "population": 6, "members": 3, "workers": 1} | search
    epochs = {"training.epochs": 8, "training.refit_epochs": 11}
    return fit_config({"name": "iris"} if task is None else task, search, None, seed, epochs)


def half_planes(folder):
    rows = np.random.default_rng(0).normal(size=(200, 2))
    return write(folder / "t.csv", "a,b,label\n" + "".join(f"{a},{b},{'xy'[int(a > b)]}\n" for a, b in rows))


def test_the_model_is_the_mean_of_the_fittest_trained_on_all_known_rows(tmp_path):
    result = run(fitting(), tmp_path)
    problem, test = result.task().problem, result.task().test
    inputs = np.vstack([problem.train.inputs, problem.validation.inputs])
    targets = np.eye(3)[np.concatenate([problem.train.truth, problem.validation.truth])]
    fittest = sorted(result.evaluations(), key=lambda id: -result.evaluations()[id].fitness)[:3]
    members = [Network(result.spec(id), result.individual(id).seed).train(inputs, targets, 11) for id in fittest]
    expected = np.mean([each.predict(test.inputs) for each in members], axis=0)
    summary, reloaded = result.summary(), Model.from_json(load_model(tmp_path).to_json()).network()
    assert reloaded.predict(test.inputs) == pytest.approx(expected, abs=1e-6)
    assert summary["test_score"] == np.mean(reloaded.predict(test.inputs).argmax(axis=1) == test.truth)
    assert (summary["members"], summary["weights"]) == (fittest, sum(each.weights for each in members))
    assert result.network(summary["winner"]).weights == members[0].weights


def test_without_refitting_the_members_are_as_the_search_trained_them():
    result = run(fitting(refit=False))
    inputs = result.problem.validation.inputs
    members = [result.network(id).predict(inputs) for id in result.ensemble.members]
    assert len(members) == 3 and result.network().predict(inputs) == pytest.approx(np.mean(members, axis=0), abs=1e-6)


def test_fitness_is_the_mean_over_the_folds():
    result = run(small(training__folds=3))
    scores = []
    for fold in result.problem.folds(3):
        network = Network(result.spec(), result.winner.seed).train(fold.train.inputs, fold.targets(True), epochs=3)
        scores.append(np.mean(network.predict(fold.validation.inputs).argmax(axis=1) == fold.validation.truth))
    assert len(scores) == 3 and result.winner.evaluation.score == pytest.approx(np.mean(scores))


@pytest.mark.parametrize("pick", ["best", "compact"])
def test_a_run_that_is_stopped_while_finishing_or_extended_equals_an_unbroken_one(tmp_path, monkeypatch, pick):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(ensemble, "_joined", interrupt)
        run(fitting(pick=pick), tmp_path)
    assert open_run(tmp_path).summary()["test_score"] is None
    assert course(resume(tmp_path)) == course(run(fitting(pick=pick)))
    assert course(resume(tmp_path, {"search.generations": 4})) == course(run(fitting(pick=pick, generations=4)))


DYING = """
import os, sys
from syntapse.api.cli import main
from syntapse.experiments.runs.ensemble import MemberTrainer
train, lives = MemberTrainer.__call__, iter([True])
MemberTrainer.__call__ = lambda *order: train(*order) if next(lives, False) else os.kill(os.getpid(), 9)
main(sys.argv[1:])
"""


def test_a_fit_that_is_killed_between_two_refits_resumes_to_the_same_model(tmp_path, syntapse):
    flags = "--target label --generations 3 --workers 1 --set search.population=10 --set training.epochs=8 --out"
    command = ["fit", half_planes(tmp_path), *flags.split()]
    killed = subprocess.run([sys.executable, "-c", DYING, *command, tmp_path / "killed"], capture_output=True)
    with open_run(tmp_path / "killed") as left:
        assert (killed.returncode, left.ending, left.ensemble) == (-signal.SIGKILL, "generations", None)
    syntapse(*command, str(tmp_path / "whole"))
    assert course(resume(tmp_path / "killed")) == course(open_run(tmp_path / "whole"))


def test_test_rows_change_nothing_but_the_test_score():
    task = load_task(fitting().task, 0)
    spoilt = dataclasses.replace(task, test=Rows(-task.test.inputs, task.test.truth))
    (*search, verdict), (*same_search, other) = (course(run(fitting(), task=each)) for each in (task, spoilt))
    assert search == same_search and verdict.score > other.score


@pytest.mark.parametrize("test", [0.5, 0])
def test_on_shuffled_labels_the_reported_score_stays_at_chance(test):
    """The model memorises its rows, so a score on any that it was trained on would show."""
    rng, reported, memorised = np.random.default_rng(0), [], []
    for seed in range(4):
        data = Data(rng.normal(size=(400 if test else 300, 40)), rng.permutation(np.arange(400 if test else 300) % 2))
        result = run(fitting({"test": test, "validation": 0.25}, seed, generations=1, members=6), source=data)
        seen = result.problem.validation
        reported.append(result.summary()["test_score"])
        memorised.append(np.mean(result.network().predict(seen.inputs).argmax(axis=1) == seen.truth))
    assert np.mean(memorised) > 0.75
    assert np.mean(reported) == pytest.approx(0.5, abs=0.05 if test else 0.1)


def test_max_weights_limits_the_joined_model():
    summary = run(fitting(max_weights=700, members=10, generations=3)).summary()
    assert summary["weights"] <= 700 and summary["failures"]


def test_members_whose_outputs_depend_on_their_cycle_budget_are_not_joined(tmp_path):
    restless = 'use "ffs1"\noverride node i { memory k = 0  k = k + 1  send A = 3 * sin(k) + input }'
    trees = {"search__start": ["i o f z_a n", "i o f z_a seq(n, n)"], "search__population": 2, "search__generations": 1}
    result = run(small(grammar=write(tmp_path / "restless.ag", restless), search__members=2, **trees))
    assert len(result.picked) == 2 and result.summary()["members"] == [result.winner.id]


def test_with_no_time_left_the_model_is_the_winner_as_searched():
    result = run(fitting(generations=None, seconds=1e-9))
    summary = result.summary()
    assert (summary["evaluations"], summary["members"], summary["refitted"]) == (1, [1], False)
    assert all(np.array_equal(values, result.weights(1)[name]) for name, values in result.weights().items())


def test_a_search_that_stalls_past_its_budget_still_makes_its_model(monkeypatch):
    monkeypatch.setattr(Clock, "seconds", 1001.0)
    result = run(fitting(generations=None, seconds=1000))
    assert result.ending == "seconds" and result.ensemble.refitted


def test_a_member_whose_refit_fails_is_left_out(monkeypatch):
    train, lives = ensemble.MemberTrainer.__call__, iter([False, True, True])
    monkeypatch.setattr(ensemble.MemberTrainer, "__call__", lambda *order: train(*order) if next(lives) else None)
    result = run(fitting())
    assert result.ensemble.refitted and result.ensemble.members == result.picked[1:]


def two_members(**keys):
    start = ["i o f s t z_a par(n, n)", "i o f s t z_a par(n, par(n, n))"]
    search = {"search__start": start, "search__population": 2, "search__generations": 1, "search__members": 2}
    return small(training__epochs=60, **search, **keys)


@pytest.mark.parametrize(
    ("losses", "members"), [((0.1, 0.19), [1, 2]), ((0.1, 0.21), [1]), ((-2, -1.5), [1, 2]), ((None, None), [1, 2])]
)
def test_a_network_that_is_far_worse_than_the_winner_is_not_joined(losses, members):
    def fitness(candidate):
        second = str(candidate.tree).count("par") == 2
        return Rating(-second, loss=losses[second])

    result = run(two_members(), fitness=fitness)
    assert (result.picked, result.ensemble.members) == ([1, 2], members)


def test_a_refit_that_loses_what_the_search_found_goes_on_from_the_searched_weights():
    result = run(two_members(search__refit=True, training__refit_epochs=1))
    known, inputs = result.problem.whole(), result.task().test.inputs
    members = [
        Network(result.spec(id), result.individual(id).seed)
        .load_state(result.weights(id))
        .train(known.train.inputs, known.targets(bounded=True), epochs=1)
        for id in (1, 2)
    ]
    expected = np.mean([each.predict(inputs) for each in members], axis=0)
    assert result.ensemble.refitted and result.network().predict(inputs) == pytest.approx(expected, abs=1e-6)


def test_a_training_that_would_outlast_the_budget_is_abandoned():
    def fitness(candidate):
        if len(candidate.tree) > 5:
            candidate.training = candidate.training.model_copy(update={"epochs": 10**9})
        return candidate.network.weights

    start = ["i o f z_b n", "i o f s t z_a n"]
    summary = run(small(search__seconds=0.2, search__start=start), fitness=fitness).summary()
    assert (summary["ending"], summary["evaluations"], summary["failures"]) == ("seconds", 1, {})


def test_a_compact_fit_is_small_and_its_front_is_shown(tmp_path, syntapse):
    table = half_planes(tmp_path)
    flags = "--target label --generations 2 --workers 1 --set search.population=8 --pick compact --json"
    summary = json.loads(syntapse("fit", table, "--out", str(tmp_path / "run"), *flags.split())[1])
    assert summary["weights"] < 60 and summary["test_score"] > 0.9 and summary["members"] == [summary["winner"]]
    shown = json.loads(syntapse("show", str(tmp_path / "run"), "--json")[1])
    assert shown["individual"]["id"] == summary["winner"] in [each["id"] for each in shown["front"]]
    out = syntapse("show", str(tmp_path / "run"))[1]
    assert "the winner" in out and "Front" in out and "trained again" in out
