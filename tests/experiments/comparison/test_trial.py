import numpy as np
import pytest
from comparing import controls, outcome, tiny
from scipy import stats

from syntapse import Data, compare, open_run, run
from syntapse.experiments.comparison import trial
from syntapse.experiments.search.config import load_config

CLASSES = ["z_a", "s z_a", "t z_a", "s t z_a", "z_b", "t z_b", "s z_b", "s t z_b"]
TREE = "i o f z_a seq(par(n, n), n)"


def test_back_propagation_beats_no_learning_and_the_statistics_are_scipys():
    keys = {"task__name": "iris", "repeats": 10, "arms": controls("s t z_a", "z_a"), "training__epochs": 50}
    comparison = compare(tiny(**keys, compare__tree="i o f z_a par(n, par(n, n))"))
    (pair,) = comparison.pairs
    a, b = np.reshape([row.test_score for row in comparison.scores], (2, 10))
    t = stats.ttest_rel(a, b).statistic / np.sqrt(1 + 10 * 30 / 120)  # 30 of the 150 rows are for testing
    assert pair.p == pytest.approx(2 * stats.t.sf(t, 9)) and pair.p < 0.01 and pair.verdict == "better"
    assert pair.interval == pytest.approx(stats.t.interval(0.95, 9, (a - b).mean(), (a - b).mean() / t))


def test_one_arm_under_two_seeds_is_seldom_called_different(monkeypatch):
    """On a task with no resplits, where no correction widens the intervals."""
    monkeypatch.setattr(trial, "activity", lambda *_: (None, None))
    monkeypatch.setattr(trial, "learning_curve", lambda *_: ((), None))
    keys = {"task": {"name": "parity"}, "repeats": 5, "training__epochs": 40, "parameters__rate": 3}
    config = tiny(**keys, compare__tree="i o f s z_b par(n, par(n, n))", compare__retrains=1)
    pairs = [
        compare(load_config(config, {"arms": {"a": {"seed": seed}, "b": {"seed": seed + 1}}})).pairs[0]
        for seed in range(0, 200, 2)
    ]
    assert sum(pair.verdict in ("better", "worse") for pair in pairs) <= 10
    assert sum(pair.difference != 0 for pair in pairs) > 75 and 0.35 < np.median([pair.p for pair in pairs]) < 0.75


def test_one_topology_under_every_control():
    comparison = compare(tiny(arms=controls(*CLASSES), repeats=1, compare__tree=TREE))
    assert [row.tree for row in comparison.scores] == [TREE.replace("z_a", each) for each in CLASSES]
    assert {(row.evaluations, row.weights, row.learning[0][1]) for row in comparison.scores} == {
        (1, 13, comparison.scores[0].learning[0][1])
    }
    assert [arm.identical_to for arm in comparison.arms] == [None, "z_a", "z_a", None, None, "z_b", None, "s z_b"]
    assert {pair.p for pair in comparison.pairs if pair.verdict == "identical"} == {1}
    depth = 2
    assert [arm.updates for arm in comparison.arms] == [0, 0, 0, 1, depth + 9, depth + 9, 2, 2]
    assert (comparison.arms[3].cycles, comparison.arms[4].cycles) == (2 * depth + 10, 2 * depth + 12)


def test_searching_arms_train_equally_many_networks_and_a_free_one_shows_its_picks():
    arms = controls("z_a", "s z_a") | {"free": {}, "random": {"search": {"strategy": "random", "population": 5}}}
    comparison = compare(tiny(arms=arms, search__max_size=12, search__generations=4))
    assert {row.evaluations for row in comparison.scores} == {12}
    first, second, free, _ = comparison.arms
    assert second.identical_to == "z_a" and list(first.picks) == ["M"] and list(free.picks) == ["C", "M"]
    trees = [row.tree for row in comparison.scores if row.arm == "free"]
    assert sum(free.picks["C"].values()) == 2
    assert all(any(tree.startswith(f"i o f {pick} ") for tree in trees) for pick in free.picks["C"])


def test_what_is_pinned_is_not_tallied():
    arms = {"module": {"search.fix.N": "z_b n"}, "body": {"search.fix.M": "par(n, n)"}}
    assert [list(arm.picks) for arm in compare(tiny(arms=arms)).arms] == [[], ["N", "C"]]


def test_tuning_picks_the_fittest_rate_and_each_row_is_an_ordinary_run(tmp_path):
    rates = [0.001, 1, 30]
    config = tiny(task__name="iris", compare__tune={"parameters.rate": rates}, arms=controls("z_b", "z_a"), repeats=1)
    learner, idler = compare(config, tmp_path).scores
    alone = load_config(tmp_path / learner.folder / "config.toml")
    pilots = {rate: run(load_config(alone, {"parameters.rate": rate, "search.evaluations": 3})) for rate in rates}
    assert learner.tuned == {"parameters.rate": max(rates, key=lambda rate: pilots[rate].summary()["fitness"])}
    assert (idler.tuned, learner.pilot_evaluations) == ({}, 9)
    assert run(alone).verdict.score == open_run(tmp_path / learner.folder).verdict.score == learner.search_score
    assert learner.learning[-1][0] == 10 and learner.search[-1] == [6, learner.fitness]


def rows(seed, count=40):
    inputs = np.random.default_rng(seed).normal(size=(count, 2))
    return inputs, inputs[:, 0] > 0


def test_test_rows_influence_no_choice_and_given_ones_are_not_corrected_for():
    config = tiny(task={}, compare__tune={"parameters.rate": [0.01, 0.1, 1]})
    inputs, truth = rows(1)
    honest, inverted = (compare(config, source=Data(*rows(0), test=Data(inputs, each))) for each in (truth, ~truth))
    for one, other in zip(honest.scores, inverted.scores, strict=True):
        assert (one.tuned, one.tree, one.learning) == (other.tuned, other.tree, other.learning)
        assert one.test_score == pytest.approx(1 - other.test_score)
    assert honest.series["data"][0].outline.overlap == 0


@pytest.mark.parametrize(
    ("task", "overlap"), [({}, 8 / 32), ({"test": 0, "validation": 0.25}, 10 / 30), ({"time": "day"}, 0)]
)
def test_only_resplits_are_corrected_for(task, overlap):
    inputs, truth = rows(0)
    table = {"x": inputs[:, 0], "day": np.arange(40) * 7 % 40, "y": truth}
    config = tiny(task={"target": "y", **task}, arms=controls("z_a"), compare__tree="i o f z_a n")
    assert compare(config, source=Data(table)).series["data"][0].outline.overlap == pytest.approx(overlap)


def test_an_arm_whose_networks_all_fail_does_not_stop_the_others():
    arms = {"fine": {}, "hopeless": {"search.max_weights": 1}}
    comparison = compare(tiny(arms=arms, compare__tune={"parameters.rate": [1, 2]}))
    assert [row.test_score is None for row in comparison.scores] == [False, False, True, True]
    assert "max_weights" in comparison.scores[-1].failure and comparison.pairs[0].p is None


def test_a_users_functions_score_the_arms(tmp_path):
    code = "def small(candidate): return -len(candidate.tree)\ndef size(candidate, task): return len(candidate.tree)\n"
    (tmp_path / "mine.py").write_text(code)
    comparison = compare(tiny(fitness=f"{tmp_path}/mine.py:small", final=f"{tmp_path}/mine.py:size"))
    assert all(row.test_score == -row.fitness > 0 and not row.learning for row in comparison.scores)


def test_a_final_score_that_is_no_number_is_a_failure(tmp_path):
    (tmp_path / "mine.py").write_text("def lost(candidate, task): return float('nan')\n")
    comparison = compare(tiny(repeats=1, final=f"{tmp_path}/mine.py:lost"))
    assert {(row.test_score, row.failure) for row in comparison.scores} == {(None, "The final score is not finite.")}


@pytest.mark.parametrize("repeats", [1, 2])
def test_workers_change_nothing_whether_they_take_trials_or_evaluations(repeats):
    config = tiny(arms=controls("z_b"), repeats=repeats, compare__tune={"parameters.rate": [1, 2]})
    assert outcome(compare(load_config(config, {"search.workers": 2}))) == outcome(compare(config))
