import json
import re

import networkx as nx
import pandas as pd
import pytest
from inspecting import AWKWARD, awkward_run, layered
from searching import small

from syntapse.experiments.runs.reader import NoWinner, open_run
from syntapse.experiments.runs.runner import run
from syntapse.experiments.views.inspection.subject import Subject

TREE = "i o f s t z_a seq(par(n, n), n)"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("show")
    run(small(), folder).store.close()
    return str(folder)


def test_a_typed_tree_is_shown_with_its_network_and_its_rule(syntapse):
    code, out, _ = syntapse("show", "ffs1", TREE, "--inputs", "3", "--set", "rate=0.25")
    assert code == 0 and "    6        ├─ M → par(M, M)" in out
    assert "i 0–2 → n 8–9  [A; F back]" in out and "11 nodes" in out and "at most 16 cycles" in out
    assert "weight += 0.25 * delta * A" in out and "where  delta = a * (1 - a) * sum(F)" in out


def test_attributes_are_told_apart(syntapse):
    out = syntapse("show", "ffs1", TREE, "--at", "3")[1]
    assert re.search(r"↓ inherited +existing_controls +s 4\n", out)
    assert re.search(r"↑ synthesized +new_nodes +t 5, z_a 6\n", out)
    found = json.loads(syntapse("show", "ffs1", TREE, "--at", "3", "--json")[1])["attributes"]
    assert found["inherited"] == {"nodes_to_control": ["n 7–9"], "existing_controls": ["s 4"]}


def test_an_evolved_rule_is_printed_as_a_formula(syntapse):
    out = syntapse("show", "rules", "i o f rule(2, add(term(1, xt), term(-1, xy)))")[1]
    assert "weight += 2 * (-a + t) * A" in out and "t = sum(F)" in out


def test_each_step_of_a_lineage_turns_the_parent_into_the_child(syntapse, folder):
    with open_run(folder) as stored:
        line = max((stored.lineage(each.id) for each in stored.individuals()), key=len)[::-1]
    steps = json.loads(syntapse("show", folder, "--individual", str(line[-1].id), "--json")[1])["lineage"]
    assert len(steps) > 2 and [step["id"] for step in steps] == [each.id for each in line]
    assert steps[0]["after"] == str(line[0].tree)
    for step, parent, child in zip(steps[1:], line, line[1:], strict=False):
        text, old = str(parent.tree), step["before"]
        starts = [k for k in range(len(text)) if text.startswith(old, k)]
        assert str(child.tree) in [text[:k] + step["after"] + text[k + len(old) :] for k in starts]
    assert f"{steps[-1]['operator']} of {line[-2].id}" in syntapse("show", folder, "--individual", str(line[-1].id))[1]


@pytest.mark.parametrize(
    ("suffix", "start"), [("svg", b"<?xml"), ("PNG", b"\x89PNG"), ("pdf", b"%PDF"), ("dot", b"digraph")]
)
def test_pictures_need_no_system_graphviz(syntapse, folder, tmp_path, monkeypatch, suffix, start):
    monkeypatch.setenv("PATH", "")
    assert "the winner" in syntapse("show", folder, "--out", str(tmp_path / "new" / f"best.{suffix}"))[1]
    assert all((tmp_path / "new" / f"{name}.{suffix}").read_bytes().startswith(start) for name in ("best", "best.tree"))


def test_graphml_holds_the_whole_trained_network_and_the_names(syntapse, tmp_path):
    folder = awkward_run(tmp_path)
    syntapse("show", str(folder), "--out", str(tmp_path / "net.graphml"))
    with open_run(folder) as stored:
        expected, tree = stored.network().to_networkx(), stored.tree()
    graph = nx.read_graphml(tmp_path / "net.graphml", node_type=int)
    assert nx.get_edge_attributes(graph, "weight") == nx.get_edge_attributes(expected, "weight")
    assert set(graph.edges) == set(expected.edges) and {graph.nodes[k]["name"] for k in (0, 1)} == set(AWKWARD[:2])
    assert {data["kind"] for _, data in graph.nodes(data=True) if not data["control"]} == set("iofn")
    parsed = nx.read_graphml(tmp_path / "net.tree.graphml", node_type=int)
    assert [sorted(parsed[k]) for k in range(len(tree))] == tree.children()


def test_a_huge_tree_fills_a_screen_or_two(syntapse):
    code, out, _ = syntapse("show", "ffs1", f"i o f s t z_a {layered(*[2] * 600)}")
    assert code == 0 and len(out.splitlines()) < 70 and "×600" in out


def test_an_individual_with_no_network_still_has_a_tree(syntapse, tmp_path):
    (tmp_path / "huge.ag").write_text('use "ffs1"\noverride M -> n { n.count = 300000 }')
    with pytest.raises(NoWinner):
        run(small(grammar=str(tmp_path / "huge.ag"), search__generations=1), tmp_path / "run")
    code, out, _ = syntapse("show", str(tmp_path / "run"), "--individual", "1")
    assert code == 0 and "the limit is 200,000" in out and "S → i o f N" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ffs1"], "Give a tree after the grammar"),
        (["nowhere"], "holds no run"),
        (["RUN", TREE], "is a folder"),
        (["RUN", "--individual", "9999"], "no individual 9999"),
        (["RUN", "--inputs", "3"], "go with a typed tree"),
        (["ffs1", TREE, "--individual", "1"], "needs a run's folder"),
        (["ffs1", TREE, "--at", "-1"], "from 0 to 9"),
        (["ffs1", TREE, "--out", "net.sgv"], ".svg, .png"),
        (["ffs1", TREE, "--set", "inputs=1"], "no parameter 'inputs'"),
        (["ffs1", "i o f n"], "column 7"),
    ],
)
def test_bad_input_gets_a_message(syntapse, folder, arguments, message):
    code, out, err = syntapse("show", *(folder if each == "RUN" else each for each in arguments))
    assert (code, out) == (2, "") and message in err


def test_a_run_in_a_notebook(folder):
    with open_run(folder) as stored:
        frame, history = stored.history_frame(), stored.history
        assert "setosa" in stored._repr_svg_()
    assert frame.index.tolist() == [1, 2, 3, 4] and frame["best"].tolist() == [each.best for each in history]
    assert frame.filter(like="->").sum(axis=1).tolist() == pytest.approx([10 * each.size for each in history])


def test_a_picture_names_the_inputs_that_a_date_gives(tmp_path):
    frame = pd.DataFrame({"when": pd.date_range("2024-01-01", periods=40, freq="h"), "y": range(40)})
    config = {"task": {"target": "y"}, "search": {"population": 2, "generations": 1, "workers": 1}}
    with run(config, source=frame) as finished:
        assert list(Subject.of(finished).names.values()) == ["when", "when sin 1", "when cos 1", "y"]
