import json

import pytest
from searching import small

from syntapse.experiments.runs.runner import run
from syntapse.experiments.views.inspection.subject import Subject
from syntapse.experiments.views.report.explorer import decided_by, explore
from syntapse.grammar import load_grammar


@pytest.mark.parametrize(
    ("symbol", "kinds"), [("Inputs", {"gate"}), ("Shape", {"n"}), ("Optimiser", {"gate", "n", "o"})]
)
def test_a_subtree_that_builds_nothing_stands_for_the_nodes_that_it_decides(symbol, kinds):
    grammar = load_grammar("deep")
    tree = grammar.parse("i o f adam(0.02) train(32, cosine, 0.0001, 0.0003, gated(0.003)) phased(s t z_a) n(4, relu)")
    subject = Subject(grammar, tree, 3, 2)
    nodes = decided_by(subject, [each.symbol for each in tree].index(symbol))
    assert sorted(nodes) == [node for each in subject.spec.populations if each.kind in kinds for node in each.nodes]


@pytest.mark.parametrize(
    ("grammar", "tree"),
    [
        ("localbp", "i o f s t z_a seq(par(n, n), n)"),
        ("settling", "relax(0.7, 0.02) i o f adam(0.01) train(32, cosine) phased(s t z_a) n(4, tanh)"),
    ],
)
def test_the_presentation_is_the_one_that_trace_follows(syntapse, tmp_path, grammar, tree):
    with run(small(grammar=grammar, search__start=[tree], search__evaluations=1), tmp_path) as done:
        shown = explore(Subject.of(done))
    traced = json.loads(syntapse("trace", str(tmp_path), "--json")[1])
    lanes = [lane for row in shown.data["rows"] for lane in row["lanes"] if lane.signal]
    sent = [[cycle for cycle, mark in enumerate(lane.marks, 1) if mark != "·"] for lane in lanes]
    assert sent == [cycles for row in traced["rows"] for cycles in row["sent"].values()]
    assert shown.data["cycles"] == traced["cycles"] and "training row 0" in shown.outcome[0]
