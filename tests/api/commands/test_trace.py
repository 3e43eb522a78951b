import json
import re

import pytest
from inspecting import awkward_run, layered
from searching import small, write

from syntapse.experiments.runs.reader import open_run
from syntapse.experiments.runs.runner import run

TREE = "i o f s t z_a par(n, n)"


def test_the_diagram_puts_each_mark_under_its_cycle(syntapse):
    code, out, _ = syntapse("trace", "ffs1", TREE)
    lines = out.splitlines()
    header = next(line for line in lines if "cycle  " in line)
    cycle_at = {found.end() - 1: int(found[0]) for found in re.finditer(r"\d+", header)}
    firsts = [cycle_at[line.index(mark)] for mark in "●▲" for line in lines if mark in line and "new value" not in line]
    assert code == 0 and firsts == [5, 9, 10, 11, 11]
    assert "It ended after cycle 12" in out and "The weights of o 2, n 7–8 changed in cycle 11." in out


def test_a_network_that_does_not_learn_is_explained(syntapse):
    out = syntapse("trace", "ffs1", "i o f s z_a n")[1]
    assert "No weight changed." in out and "o 2, n 6 didn't learn\n  The rule 'learn' never fired" in out


def test_values_and_memory_on_request(syntapse):
    arguments = ["trace", "ffs1", TREE, "--input", "1,0,-2", "--target", "1"]
    (output,) = json.loads(syntapse(*arguments, "--predict", "--json")[1])["outputs"]
    out = syntapse(*arguments, "--values", "--node", "3", "--node", "4")[1]
    assert f"sends A = {output:.4g}" in out and f"sends F = {1 - output:.4g}" in out and "started = true" in out
    assert re.search(r"o 3 +bias +\S+ +⇒", out) and "i 0" not in out


def test_a_run_is_traced_on_its_own_rows_with_its_weights(syntapse, tmp_path):
    with run(small(), tmp_path) as done:
        expected = done.network().predict(done.task().problem.train.inputs[[7]])[0]
    traced = json.loads(syntapse("trace", str(tmp_path), "--row", "7", "--predict", "--json")[1])
    assert traced["outputs"] == pytest.approx(expected, rel=1e-4) and traced["updates"] == 0
    assert "go from 0 to 89" in syntapse("trace", str(tmp_path), "--row", "90")[2]


def test_a_run_whose_table_is_gone_is_traced_on_a_made_up_pattern(syntapse, tmp_path):
    folder = awkward_run(tmp_path)
    code, out, _ = syntapse("trace", str(folder))
    with open_run(folder) as stored:
        assert code == 0 and str(stored.tree()) in out and "a made-up pattern (" in out
    assert syntapse("trace", str(folder), "--row", "0")[0] == 2


def test_long_presentations_are_folded_and_paged(syntapse, tmp_path):
    grammar = write(tmp_path / "long.ag", 'use "ffs1"\noverride S -> i o f N { S.budget = 200 }')
    out = syntapse("trace", grammar, "i o f z_b n")[1]
    assert "budget of 200 cycles" in out and out.count("  cycle ") == 1 and "… 200" in out
    out = syntapse("trace", "ffs1", f"i o f s t z_a {layered(*[1] * 14)}")[1]
    assert out.count("  cycle ") == 2 and max(map(len, out.splitlines())) <= 120


def test_a_wide_network_is_traced_in_miniature(syntapse):
    traced = json.loads(syntapse("trace", "ffs1", f"i o f s t z_a {layered(400, 100)}", "--json")[1])
    assert (traced["miniature"], traced["cycles"], traced["outputs"]) == (True, 14, [])
    assert [(len(row["nodes"]), row["added"]) for row in traced["rows"] if row["kind"] == "n"] == [
        (400, [13]),
        (100, [13]),
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--input", "1;2"], "commas between them"),
        (["--input", "1", "--inputs", "2"], "2, not 1"),
        (["--row", "1"], "needs a run's folder"),
        (["--node", "9"], "from 0 to 8"),
    ],
)
def test_bad_input_gets_a_message(syntapse, arguments, message):
    code, out, err = syntapse("trace", "ffs1", TREE, *arguments)
    assert (code, out) == (2, "") and message in err


RECURRENT = "i o f sgd(0.1, 0) train(1, constant) phased(s t z_a) cells(2, 9, gated, traces) direct"


def test_several_steps_show_what_is_carried(syntapse):
    arguments = ["trace", "online", RECURRENT, "--input", "1,0;0,1;0,0", "--target", ";;1"]
    code, out, _ = syntapse(*arguments)
    assert code == 0 and out.count("Carried memory") == 3 and "The timing is that of step 0." in out
    assert "didn't learn" not in out and re.search(r"cell \d+ +h +0 +⇒", out)
    whole, end = (json.loads(syntapse(*arguments, *more, "--json")[1])["steps"] for more in ([], ["--steps", "1"]))
    assert [(each["step"], each["updates"]) for each in whole] == [(0, 0), (1, 0), (2, 1)]
    assert [each["step"] for each in end] == [2] and end[0]["outputs"] == pytest.approx(whole[2]["outputs"], rel=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--input", "1,0;0,1", "--target", "1;1;1"], "--input has 2 steps, but the episode has 3"),
        (["--input", "1,0;0"], "one value for each input of the network: 2, not 1"),
        (["--input", "1,0;0,1", "--from", "2"], "Its steps go from 0 to 1"),
    ],
)
def test_bad_steps_are_named(syntapse, options, message):
    code, _, error = syntapse("trace", "online", RECURRENT, *options)
    assert code == 2 and message in error


def test_a_rule_that_parameters_turn_off_is_explained_and_not_shown(syntapse):
    reservoir = RECURRENT.replace("traces", "fixed")
    assert (
        'turned off by the node\'s parameters: it needs credit != "fixed"' in syntapse("trace", "online", reservoir)[1]
    )
    assert "next trace = " in syntapse("show", "online", RECURRENT)[1]
    assert len(json.loads(syntapse("show", "online", reservoir, "--json")[1])["learning"]) == 1
