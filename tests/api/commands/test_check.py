import json

import pytest

from syntapse.api.cli import main
from syntapse.grammar import load_grammar


def check(capsys, *arguments):
    with pytest.raises(SystemExit) as stopped:
        main(["check", *map(str, arguments)])
    return stopped.value.code, *capsys.readouterr()


def test_a_sound_grammar_is_described(capsys):
    code, out, _ = check(capsys, "ffs1")
    assert code == 0 and "M -> par(M, M)  weight 4" in out and "size 4, 10 nodes" in out
    described = json.loads(check(capsys, "ffs1", "--json", "--samples", 3)[1])
    assert described["ok"] and described["smallest"]["tree"] in ("i o f z_a n", "i o f z_b n")
    assert list(described["trees_per_size"].items())[:3] == [("4", 2), ("5", 4), ("6", 12)]
    assert len({load_grammar("ffs1").parse(sample["tree"]) for sample in described["samples"]}) == 3


def test_problems_exit_with_2(capsys, tmp_path):
    (path := tmp_path / "bad.ag").write_text('use "ffs1"\noverride M -> n weight 0 { M.dept = 1 }')
    code, out, err = check(capsys, path, "--json")
    assert code == 2 and "2 problems" in err and f"{path}:2:28: Unknown attribute 'M.dept'" in err
    assert [(each["line"], each["column"]) for each in json.loads(out)["problems"]] == [(2, 24), (2, 28)]


NOISE = "def noise() = normal(0, 1)\ndef twice() = 2 * noise()\n"


@pytest.mark.parametrize(
    ("members", "culprit"),
    [
        ("override def activation(net) = net + noise()\noverride def slope(a) = noise()", "noise"),
        ("override def activation(net) = net + twice()\noverride def slope(a) = twice()", "twice"),
        ("override def activation(net) = net + twice()\noverride def slope(a) = noise()", "noise"),
        ("override def activation(net) = net + noise()", None),
        ("override def activation(net) = net + normal(0, 1) + normal(0, 1)", None),
        ("override learned bias = noise()  override learned weight[A] = noise()", None),
    ],
)
def test_a_def_that_draws_noise_twice_in_a_nodes_rules_is_pointed_out(capsys, tmp_path, members, culprit):
    (path := tmp_path / "noisy.ag").write_text(f'use "ffs1"\n{NOISE}extend node n {{\n{members}\n}}')
    code, out, _ = check(capsys, path)
    warnings = json.loads(check(capsys, path, "--json")[1])["warnings"]
    assert code == 0 and out.count("draws noise") == bool(culprit)
    assert [(each["line"], each["message"].split()[0]) for each in warnings] == [(6, f"'{culprit}'")] * bool(culprit)


def test_a_sample_that_gives_no_network_is_a_warning(capsys, tmp_path):
    (path := tmp_path / "odd.ag").write_text('use "ffs1"\noverride S -> i o f N { f.count = 1 }')
    code, out, _ = check(capsys, path)
    assert code == 0 and "warning: this tree gives no network." in out and "'pair' needs two sets of one size" in out
