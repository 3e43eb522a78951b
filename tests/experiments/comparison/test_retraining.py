from pathlib import Path
from statistics import fmean

import numpy as np
import pytest
from comparing import controls, tiny

from syntapse import InputError, Network, compare, open_run
from syntapse.experiments.comparison import trial
from syntapse.experiments.comparison.plan import plan, trials

LABELLED = 'use "ffs1"\ngene label = integer 1 to 1000000\nC -> labelled(label) { new z_b\n'
LABELLED += "C.new_nodes, C.visible_controls = z_b  C.connections = command(z_b, C.nodes_to_control) }\n"
LABELLED += "drop C -> s C\ndrop C -> t C\ndrop C -> z_a\ndrop C -> z_b\n"
"""Every control is the same one, under a label that only changes the tree's seed."""


def test_an_arm_that_only_draws_more_seeds_is_not_called_better(tmp_path, monkeypatch):
    monkeypatch.setattr(trial, "activity", lambda *_: (None, None))
    (grammar := tmp_path / "labelled.ag").write_text(LABELLED)
    keys = {
        "grammar": str(grammar),
        "task": {"name": "xor", "metric": "log_loss"},
        "repeats": 8,
        "parameters__rate": 0.1,
    }
    keys |= {"search__fix": {"M": "par(n, par(n, n))"}, "search__population": 12, "search__evaluations": 12}
    keys |= {"parameters__init_scale": 3, "training__epochs": 1}
    keys["arms"] = {"many": {}, "one": {"search.fix.C": "labelled(1)"}}
    lucky, fair = (compare(tiny(**keys, compare__retrains=retrains)) for retrains in (0, 2))
    assert lucky.pairs[0].verdict == "better" and "luckier" in lucky.notes[0]
    assert (fair.pairs[0].difference, fair.pairs[0].p, fair.notes) == (0, 1, [])
    assert [row.search_score for row in fair.scores] == [row.test_score for row in lucky.scores]
    assert fair.scores[0].learning == fair.scores[8].learning != lucky.scores[0].learning


@pytest.mark.parametrize(("members", "refit"), [(1, False), (2, False), (1, True), (2, True)])
def test_the_score_is_that_of_the_model_trained_by_hand_from_each_fresh_seed(tmp_path, members, refit):
    keys = {"task": {"name": "iris", "metric": "log_loss"}, "search__members": members, "search__refit": refit}
    config = tiny(**keys, repeats=1, arms=controls("s t z_a"), search__max_size=12, training__epochs=3)
    (row,) = compare(config, tmp_path).scores
    with open_run(tmp_path / row.folder) as run:
        task, summary = run.task(), run.summary()
        specs = [run.spec(id) for id in summary["members"]]
    assert (len(specs), summary["refitted"]) == (members, refit)
    parts = [task.problem.train, *[task.problem.validation] * refit]
    inputs, truth = np.vstack([each.inputs for each in parts]), np.concatenate([each.truth for each in parts])
    targets, expected = task.problem.target.encode(truth, True), []
    for seed in next(trials(plan(config, {}))).fresh_seeds:
        networks = [Network(spec, seed + place).train(inputs, targets, 3) for place, spec in enumerate(specs)]
        outputs = np.mean([network.predict(task.test.inputs) for network in networks], axis=0)
        expected.append(task.final_score(outputs, True).value)
    assert row.retrained_scores == pytest.approx(expected, abs=1e-5) and len(set(expected)) == 2
    assert (row.test_score, row.search_score) == (fmean(row.retrained_scores), summary["test_score"])


def test_a_fresh_seed_that_fails_counts_as_ignoring_the_inputs(tmp_path):
    first, _ = next(trials(plan(tiny(), {}))).fresh_seeds
    (code := tmp_path / "mine.py").write_text(
        "from syntapse.experiments.search.scoring import Verdict\n"
        f"def shaky(candidate, task): return Verdict(float('nan') if candidate.seed == {first} else 1, baseline=0.5)\n"
    )
    comparison = compare(tiny(repeats=1, arms=controls("z_b"), final=f"{code}:shaky"))
    assert [(row.retrained_scores, row.test_score) for row in comparison.scores] == [([None, 1], 0.75)]
    assert any("1 of 2 trainings from fresh seeds failed" in note for note in comparison.tasks[0].notes)


def test_a_network_without_targets_is_scored_by_its_fitness_from_fresh_seeds(tmp_path):
    (code := tmp_path / "mine.py").write_text("def seed(candidate): return candidate.seed % 1000\n")
    oja = Path(__file__).parents[3] / "docs" / "examples" / "oja.ag"
    config = tiny(grammar=str(oja), repeats=1, arms={"oja": {}}, fitness=f"{code}:seed")
    (row,) = compare(config).scores
    assert row.retrained_scores == [seed % 1000 for seed in next(trials(plan(config, {}))).fresh_seeds]


def test_no_arm_has_a_method_of_its_own():
    with pytest.raises(InputError, match=r"compare\.retrains is for the whole comparison"):
        compare(tiny(arms={"a": {}, "b": {"compare.retrains": 0}}))
