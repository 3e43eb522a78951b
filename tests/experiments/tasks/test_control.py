"""Whole searches in environments."""

import json
import pickle
from collections import Counter

import pytest
from acting import quick, seeker
from searching import course

from syntapse import InputError, compare, load_config, load_model, open_run, resume, resume_comparison, run
from syntapse.experiments.environments.compiled import ClosedLoop
from syntapse.experiments.search.executors import Executor
from syntapse.experiments.tasks import control


class Backwards(Executor):
    """Works on a copy, and gives the results last first, as workers may."""

    def map(self, function, items):
        yield from reversed(list(super().map(pickle.loads(pickle.dumps(function)), items)))


def test_an_environment_alone_is_a_whole_config():
    config = load_config({"task": {"environment": "MountainCarContinuous-v0"}}, {"search.workers": 1})
    summary = run(config).summary()
    assert (summary["grammar"], summary["ending"], summary["solved"]) == ("agent", "target", True)
    assert summary["test_score"] >= 90 and summary["baseline"] == 0


def test_a_users_file_gives_an_agent_that_outlives_it(tmp_path, syntapse):
    folder = tmp_path / "run"
    summary = run(quick(seeker(tmp_path), training__epochs=30, task__options={"reach": 2}), folder).summary()
    (tmp_path / "seeker.ag").unlink()
    (tmp_path / "agent.json").write_text(syntapse("export", str(folder), "--json")[1])
    for agent in (load_model(folder), pickle.loads(pickle.dumps(load_model(tmp_path / "agent.json")))):
        assert [agent.reset().act([goal])[0] for goal in (-0.5, 1.2, 9)] == pytest.approx([-1, 2.4, 3], abs=0.02)
    played = json.loads(syntapse("play", str(folder), "--json", "--out", str(tmp_path / "episode.svg"))[1])
    assert played["mean"] == summary["test_score"] and "solved" not in summary
    assert "Goal" in (tmp_path / "episode.svg").read_text()
    syntapse("show", str(folder), "--out", str(tmp_path / "network.dot"))
    assert "Move" in (tmp_path / "network.dot").read_text()
    assert "holds an agent" in syntapse("predict", str(folder), "rows.csv")[2]


def test_no_choice_sees_a_test_episode_and_every_episode_is_counted(tmp_path, monkeypatch):
    calls, play = [], ClosedLoop.__call__
    monkeypatch.setattr(
        ClosedLoop, "__call__", lambda self, W, numbers: calls.append(numbers) or play(self, W, numbers)
    )
    summary = run(quick(seeker(tmp_path), training__epochs=30, search__target=-0.1)).summary()
    *searched, tested, _ = calls
    uses = Counter(number // control.SPAN for numbers in searched for number in numbers)
    assert uses[control.CONFIRMATION] and not uses[control.TEST] and summary["ending"] == "target"
    assert len(set(tested)) == 100 and set(tested // control.SPAN) == {control.TEST}
    assert (summary["episodes"], summary["steps"]) == (uses.total(), 5 * uses.total())


def test_a_target_that_fresh_episodes_refute_does_not_end_the_search(tmp_path):
    path = seeker(
        tmp_path, f"0 * sum(Move) + (if floor(number / {control.SPAN}) == {control.CONFIRMATION} then 0 else 1)"
    )
    (tmp_path / "seeker.ag").write_text((tmp_path / "seeker.ag").read_text().replace("{", "{ learned number = 0", 1))
    summary = run(quick(path, search__target=4)).summary()
    assert (summary["ending"], summary["validation_score"]) == ("generations", 5) and summary["fitness"] < 4


@pytest.mark.parametrize("target", [None, -0.02])
def test_the_order_of_results_and_a_break_change_nothing(tmp_path, target):
    config = quick(seeker(tmp_path), search__target=target, search__generations=12 if target else 3)
    whole = run(config)
    run(load_config(config, {"search.generations": 1}), tmp_path / "run")
    (tmp_path / "seeker.ag").unlink()
    resumed = resume(tmp_path / "run", {"search.generations": config.search.generations}, executor=Backwards())
    assert course(resumed) == course(whole) and len(whole.history) > 1
    assert resumed.summary()["episodes"] == whole.summary()["episodes"]
    assert whole.ending == ("target" if target else "generations")


def test_children_build_on_their_parents_weights_and_all_are_kept(tmp_path):
    finished = run(quick(seeker(tmp_path), search__pick="compact", search__tolerance=1e6, search__generations=4))
    trained_on = [each for each in finished.individuals() if each.origin.operator == "training"]
    gains = [
        each.evaluation.fitness - finished.individual(each.origin.parents[0]).evaluation.fitness for each in trained_on
    ]
    assert min(gains) >= 0 < max(gains)
    assert finished.summary()["weights"] == min(each.weights for each in finished.evaluations().values())
    assert all(finished.model(each.id).act([0.5]).shape == (1,) for each in trained_on)


def test_nan_fails_only_the_candidates_that_meet_it(tmp_path):
    config = quick(
        seeker(tmp_path, "sqrt(sum(Move))"), training__epochs=0, search__population=30, search__generations=1
    )
    summary = run(config).summary()
    assert 0 < summary["failures"][control.NOT_FINITE] < 30 and summary["test_score"] > 0


def test_a_budget_in_seconds_ends_a_long_training_with_a_result(tmp_path):
    summary = run(quick(seeker(tmp_path), training__epochs=10**9, search__seconds=0.05)).summary()
    assert (summary["ending"], summary["evaluations"]) == ("seconds", 1)


def test_a_function_travels_to_workers_and_a_folder_runs_it_only_on_request(tmp_path, syntapse):
    (tmp_path / "mine.py").write_text(
        "import gymnasium\ndef make(steps): return gymnasium.make('CartPole-v1', max_episode_steps=steps)"
    )
    keys = {"task__options": {"steps": 12}, "search__generations": 2, "search__population": 3, "training__epochs": 1}
    config = quick(f"{tmp_path}/mine.py:make", **keys)
    with run(load_config(config, {"search.workers": 2}), tmp_path / "run") as finished:
        assert course(finished) == course(run(config))
    assert "--trust-code" in syntapse("play", str(tmp_path / "run"))[2]
    assert syntapse("play", str(tmp_path / "run"), "--trust-code", "--episodes", "2")[0] == 0
    assert open_run(tmp_path / "run").model().act([0, 0, 0, 0]) in (0, 1)


def test_a_comparison_of_environments_goes_on_as_it_began(tmp_path):
    config = {
        "repeats": 2,
        "training": {"epochs": 2},
        "search": {"evaluations": 2, "workers": 1, "fix": {"M": "direct"}},
        "tasks": {"seek": {"environment": seeker(tmp_path)}},
        "arms": {"short": {}, "long": {"training": {"epochs": 40}}},
    }
    short, long = compare(config, tmp_path / "out").series["seek"]
    assert max(row.test_score for row in short.rows) < min(row.test_score for row in long.rows)
    assert len(resume_comparison(tmp_path / "out", {"repeats": 3}).series["seek"][0].rows) == 3


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"training__method": "rules"}, 'must be "evolution"'),
        ({"search__members": 3}, "An agent is one network"),
        ({"task__metric": "rmse"}, "takes only 'options'"),
    ],
)
def test_settings_for_tables_are_refused(overrides, message):
    with pytest.raises(InputError, match=message):
        run(quick("CartPole-v1", **overrides))
