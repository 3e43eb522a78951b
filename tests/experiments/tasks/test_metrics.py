import numpy as np
import pytest
from sklearn import metrics

from syntapse.experiments.tasks import Rows, SupervisedProblem
from syntapse.experiments.tasks.encoding import Classes, Quantity

ON_PROBABILITIES = {
    "accuracy": lambda truth, p: metrics.accuracy_score(truth, p.argmax(1)),
    "balanced_accuracy": lambda truth, p: metrics.balanced_accuracy_score(truth, p.argmax(1)),
    "f1": lambda truth, p: metrics.f1_score(truth, p.argmax(1), average="macro"),
    "roc_auc": lambda truth, p: metrics.roc_auc_score(np.eye(p.shape[1])[truth], p),
    "log_loss": metrics.log_loss,
}
ON_VALUES = {"r2": metrics.r2_score, "rmse": metrics.root_mean_squared_error, "mae": metrics.mean_absolute_error}


def problem_of(truth, target, metric):
    rows = Rows(np.zeros((len(truth), 1), np.float32), truth)
    return SupervisedProblem(rows, rows, target, metric)


@pytest.mark.parametrize("metric", ON_PROBABILITIES)
@pytest.mark.parametrize("classes", [2, 5])
def test_class_metrics_match_scikit_learn(metric, classes):
    rng = np.random.default_rng(classes)
    truth = rng.permutation(np.append(np.arange(classes), rng.integers(classes, size=40) // 2))
    outputs = rng.integers(1, 5, (len(truth), classes)) / 4  # with ties
    probabilities = outputs / outputs.sum(1, keepdims=True)
    problem = problem_of(truth, Classes("y", tuple("abcde"[:classes])), metric)
    score = problem.score(outputs, bounded=True, rows=problem.validation)
    assert score.value == pytest.approx(ON_PROBABILITIES[metric](truth, probabilities))
    assert score.merit == (-score.value if metric == "log_loss" else score.value)
    assert score.loss == pytest.approx(metrics.mean_squared_error(np.eye(classes)[truth], probabilities) * classes)


@pytest.mark.parametrize("metric", ON_VALUES)
@pytest.mark.parametrize("bounded", [True, False])
def test_value_metrics_match_scikit_learn_in_the_targets_units(metric, bounded):
    rng = np.random.default_rng(0)
    truth = rng.normal(5000, 300, 50)
    guess = truth + rng.normal(0, 100, 50)
    target = Quantity.of("y", truth)
    score = problem_of(truth, target, metric).score(target.encode(guess, bounded), bounded)
    assert score.value == pytest.approx(ON_VALUES[metric](truth, guess), rel=1e-5)
    assert score.merit == (score.value if metric == "r2" else -score.value)


def test_targets_suit_the_outputs():
    truth = np.random.default_rng(0).lognormal(10, 1, 50)
    problem = problem_of(truth, Quantity.of("y", truth), "r2")
    assert (problem.targets(True).min(), problem.targets(True).max()) == pytest.approx((0.1, 0.9))
    assert (problem.targets(False).mean(), problem.targets(False).std()) == pytest.approx((0, 1), abs=1e-6)


@pytest.mark.parametrize("metric", ON_PROBABILITIES)
def test_negative_outputs_and_unseen_classes_still_score(metric):
    problem = problem_of(np.array([0, 1, 2]), Classes("y", ("a", "b")), metric)
    score = problem.score(np.array([[2.0, -1.0], [-3.0, 0.5], [-1.0, -1.0]]), bounded=False)
    assert np.isfinite(score).all()
    assert metric != "accuracy" or score.value == 2 / 3
