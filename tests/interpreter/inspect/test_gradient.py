import json
from pathlib import Path

import pytest
from oracles import network

from syntapse.interpreter.inspect.gradient import MOST_WEIGHTS, Alignment, measure_gradient

EXAMPLES = Path(__file__).parents[3] / "docs/examples"
DEEP = "i o f adam(0.01) train(32, cosine) phased(s t z_a) "


def test_back_propagation_is_the_gradient_at_its_rate():
    report = measure_gradient(network("ffs1", "i o f s t z_a seq(par(n, n), n)", rate=0.3).spec)
    assert (report.loss, report.applied) == ("squared error", None)
    assert report.added == Alignment(15, 15, pytest.approx(1), pytest.approx(0.3))


def test_continuous_learning_moves_only_the_outputs_ten_times_a_pattern():
    report = measure_gradient(network("ffs1", "i o f z_b n").spec)
    assert report.by_memory["n.weight"] == Alignment(3, 0, None, None)
    assert report.by_memory["o.weight"] == Alignment(2, 2, pytest.approx(1), pytest.approx(10 * 0.5))


def test_a_wrong_sign_shows(tmp_path):
    (path := tmp_path / "up.ag").write_text('use "ffs1" extend node n { override def slope(a) = a * (a - 1) }')
    report = measure_gradient(network(path, "i o f s t z_a n", outputs=1).spec)
    assert [report.by_memory[name].cosine for name in ("o.weight", "n.weight")] == pytest.approx([-1, 1], abs=0.05)


@pytest.mark.parametrize("outputs", [1, 3])
def test_an_optimiser_is_told_apart_from_its_gradient_on_a_sample(outputs):
    report = measure_gradient(network("deep", DEEP + "n(60, tanh)", 20, outputs, classification=True).spec)
    assert (report.loss, report.by_memory["n.weight"].weights) == ("cross-entropy", MOST_WEIGHTS)
    assert report.added.cosine == pytest.approx(1) and 0.3 < report.applied < 0.9


def test_noise_is_averaged_out():
    report = measure_gradient(network(EXAMPLES / "perturbation.ag", "i o f s t z_a n").spec)
    assert 0.95 < report.added.cosine < 0.99999


DROPOUT = """use "ffs1"
extend node n {
  def mask() = if training then (if uniform(0, 1) < 0.5 then 0 else 2) else 1
  override def activation(net) = mask() * tanh(net)
  override def slope(a) = MASK * (1 - (a / 2) ^ 2)
}
extend node o { override def activation(net) = logistic(net)  override def slope(a) = a * (1 - a) }
"""


@pytest.mark.parametrize(("mask", "right"), [("(if a == 0 then 0 else 2)", True), ("mask()", False)])
def test_dropout_is_right_only_with_the_same_mask_in_both_directions(tmp_path, mask, right):
    (path := tmp_path / "dropout.ag").write_text(DROPOUT.replace("MASK", mask))
    report = measure_gradient(network(path, "i o f s t z_a par(n, par(n, n))").spec)
    cosine = report.by_memory["n.weight"].cosine
    assert cosine == pytest.approx(1) if right else cosine < 0.85
    assert (report.loss, report.rival_loss) == ("squared error", None) and report.averaged > 0.8


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("slope", "loss"), [("a * (1 - a)", "squared error"), ("1", "cross-entropy")])
def test_the_loss_is_named_though_the_hidden_nodes_follow_none(tmp_path, slope, loss, seed):
    text = (
        f'use "ffs1" extend node n {{ override def slope(a) = a }} extend node o {{ override def slope(a) = {slope} }}'
    )
    (path := tmp_path / "loss.ag").write_text(text)
    report = measure_gradient(network(path, "i o f s t z_a par(n, n)").spec, seed)
    assert (report.loss, report.rival_loss, report.averaged) == (loss, None, None)


@pytest.mark.parametrize("seed", range(5))
def test_noise_in_the_rule_does_not_turn_squared_error_into_cross_entropy(seed):
    spec = network(EXAMPLES / "perturbation.ag", "i o f s t z_a par(n, n)").spec
    assert measure_gradient(spec, seed).loss == "squared error"


def test_the_command(syntapse):
    code, out, _ = syntapse("check", "ffs1", "--gradient", "i o f s t z_a n", "--set", "rate=2", "--inputs", "2")
    assert code == 0 and "squared error: 7 of 7 change, cosine 1.0000, rate 2\n" in out
    found = json.loads(syntapse("check", "ffs1", "--gradient", "--samples", "3", "--json")[1])["gradient"]
    assert len(found) == 3 and all({"tree", "loss", "added"} <= each.keys() for each in found)


def test_the_command_says_what_it_cannot_measure(syntapse, tmp_path):
    code, _, err = syntapse("check", str(EXAMPLES / "oja.ag"), "--gradient")
    assert code == 2 and "reads 'target'" in err
    code, _, err = syntapse("check", "ffs1", "i o f z_a n")
    assert code == 2 and "--gradient" in err
    (path := tmp_path / "rushed.ag").write_text('use "ffs1" override S -> i o f N { S.budget = 1 }')
    assert "fails: an output never arrives" in syntapse("check", str(path), "--gradient")[1]


def test_a_network_with_nothing_to_learn(tmp_path):
    (path := tmp_path / "still.ag").write_text('use "ffs1" override node n { when all(A) { send A = sum(A) } }')
    assert measure_gradient(network(path, "i o f z_b n").spec).added == Alignment(0, 0, None, None)


@pytest.mark.parametrize(("credit", "exact"), [("traces", True), ("one_step", False)])
def test_carried_memory_is_measured_over_episodes(credit, exact):
    tree = f"i o f sgd(0.1, 0) train(4, constant) phased(s t z_a) cells(2, 9, gated, {credit}) direct"
    report = measure_gradient(network("online", tree, classification=True).spec)
    assert (report.steps, report.loss) == (6, "cross-entropy") and report.by_memory["o.weight"].cosine > 1 - 1e-8
    assert (report.by_memory["candidate.weight"].cosine > 1 - 1e-8) == exact
