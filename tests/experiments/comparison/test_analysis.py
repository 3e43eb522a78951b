import pytest
from comparing import made_up

from syntapse.experiments.comparison.tables import findings

HIGH, LOW, NEAR = [0.9, 0.92, 0.88, 0.91, 0.95], [0.5, 0.55, 0.52, 0.49, 0.51], [0.91, 0.9, 0.9, 0.93, 0.9]


def verdicts(comparison):
    return {(pair.a, pair.b): pair.verdict for pair in comparison.pairs}


def test_all_pairs_or_each_against_a_baseline():
    scores = {"low": LOW, "high": HIGH, "near": NEAR}
    everyone = made_up(scores)
    assert verdicts(everyone) == {("low", "high"): "worse", ("low", "near"): "worse", ("high", "near"): "can't tell"}
    assert findings(everyone.summary()) == [
        "task: 'high' has the best mean test accuracy, 0.912. Worse than 'high': 'low'. "
        "Can't be told from 'high': 'near'."
    ]
    assert verdicts(made_up(scores, baseline="low")) == {("high", "low"): "better", ("near", "low"): "better"}


def test_the_same_large_lead_in_every_repeat_is_better():
    assert verdicts(made_up({"high": [1.0] * 5, "low": [0.5] * 5}, overlap=1 / 4)) == {("high", "low"): "better"}


def test_a_smaller_error_is_better():
    comparison = made_up({"high": HIGH, "low": LOW}, metric="rmse")
    assert comparison.pairs[0].difference > 0 and comparison.pairs[0].verdict == "worse"
    assert findings(comparison.summary())[0].endswith("best mean test rmse, 0.514. Worse than 'low': 'high'.")


@pytest.mark.parametrize("repeats", [1, 2, 4])
def test_too_few_repeats_get_no_verdict(repeats):
    comparison = made_up({"high": HIGH[:repeats], "low": LOW[:repeats]})
    assert comparison.pairs[0].verdict == "too few repeats"
    assert f"Too few repeats to tell arms apart: {repeats}" in comparison.tasks[0].notes[-1]


def test_a_failed_repeat_leaves_the_others_paired_and_is_owned_up_to():
    comparison = made_up({"shaky": [None, *HIGH], "steady": [0.0, *LOW]})
    assert comparison.pairs[0][3:] == made_up({"shaky": HIGH, "steady": LOW}).pairs[0][3:]
    assert any("'shaky' has no score in 1 of 6 repeats" in note for note in comparison.tasks[0].notes)


@pytest.mark.parametrize(("rate", "warned"), [(0.1, True), (1, False), (10, True)])
def test_a_choice_at_the_end_of_the_grid_is_noted(rate, warned):
    comparison = made_up({"a": HIGH}, grid={"parameters.rate": [1, 0.1, 10]}, tuned={"parameters.rate": rate})
    assert any("one beyond may do better" in note for note in comparison.tasks[0].notes) == warned
    assert comparison.arms[0].tuned == {f"rate={rate}": 5}
