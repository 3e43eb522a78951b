import csv
import io
import re
from html import escape

import pytest
from comparing import made_up
from markdown_it import MarkdownIt

from syntapse.experiments.comparison import formats
from syntapse.experiments.comparison.tables import findings, tables

NAMES = ["=1+1", "a|b", "<b>x</b>", "*z_b* _c_ `d`", "[x](y)", r"\input{x} 5% $a^2$ & #~", "-2+3", 'q,"r', "&amp;"]
AWKWARD = made_up({name: [0.1 * place, 0.5] for place, name in enumerate(NAMES)}, task="# @t", baseline="a|b")


def test_names_stay_text_in_markdown():
    page = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(formats.markdown(AWKWARD.summary()))
    page = page.replace("a|b (baseline)", "a|b")
    assert all(f"<td>{escape(name).replace('&#x27;', chr(39))}</td>" in page for name in NAMES)
    assert set(re.findall(r"<(\w+)", page)) == {"p", "h3", "table", "thead", "tbody", "tr", "th", "td"}


def test_names_stay_text_in_latex():
    text = formats.latex(AWKWARD.summary()).partition("\n")[2]
    assert r"\textbackslash{}input\{x\} 5\% \$a\textasciicircum{}2\$ \& \#\textasciitilde{}" in text
    assert text.isascii() and not re.search(r"(?<!\\)[%#_^~<>|]|^[\[*]", text, re.MULTILINE)
    for columns, body in re.findall(r"tabular\}\{(\w+)\}(.*?)\\bottomrule", text, re.DOTALL):
        rows = [line for line in body.splitlines() if line.endswith(r"\\")]
        assert {len(re.split(r"(?<!\\)&", row)) for row in rows} == {len(columns)}


def test_csv_has_a_row_for_each_repeat_with_exact_numbers_and_no_formula():
    rows = list(csv.DictReader(io.StringIO(formats.scores_csv(AWKWARD.scores))))
    assert [float(row["test_score"]) for row in rows] == [row.test_score for row in AWKWARD.scores]
    assert [row["arm"] for row in rows[::2]] == [f"'{name}" if name[0] in "=-" else name for name in NAMES]


@pytest.mark.parametrize(
    ("scores", "cell"),
    [([0.5, 0.7], "0.600 ± 1.271"), ([52000, 52200], "52,100 ± 1,271"), ([5e-5, 7e-5], "0.00006000 ± 0.00012706")],
)
def test_scores_keep_their_digits_in_any_unit(scores, cell):
    assert tables(made_up({"a": scores}, metric="rmse").summary())[0].rows[0][1] == cell


def test_the_searchs_own_score_stands_beside_the_retrained_one_in_every_format():
    comparison = made_up({"a": [0.5, 0.7]}, search_score=0.987, retrained_scores=[0.25, None])
    summary = comparison.summary()
    for write in (formats.describe, formats.markdown, formats.latex):
        assert all(text in write(summary) for text in ("as searched", "0.987", "2 fresh seeds", "2 of 4 trainings"))
    assert (summary["retrains"], summary["arms"][0]["search_score"]) == (2, 0.987)
    row = next(csv.DictReader(io.StringIO(formats.scores_csv(comparison.scores))))
    assert [row[key] for key in ("search_score", "retrained_1", "retrained_2")] == ["0.987", "0.25", ""]


def test_a_long_tally_shows_its_commonest_subtrees():
    summary = made_up({"a": [0.5]}).summary()
    summary["arms"][0]["picks"] = {"C": {"z_b": 3, "z_a": 1}, "M": {"n" * 99: 2, "x" * 30: 1, "n": 1}}
    assert tables(summary)[1].rows == [["a", "C", "z_b: 3; z_a: 1"], ["a", "M", f"{'n' * 55}…: 2; 2 more"]]
    assert formats.latex(summary).isascii()
    summary["arms"][0]["picks"] = {"M": {"n" * 99: 1, "x" * 99: 1}}
    assert tables(summary)[1].rows == [["a", "M", "2 different ones"]]


def test_a_comparison_with_no_score_yet_can_be_written():
    summary = made_up({"a": [None], "b": [None]}).summary()
    for write in (formats.describe, formats.markdown, formats.latex):
        assert "too few repeats" in write(summary)


def test_a_tie_is_called_a_tie_the_baseline_is_named_and_zero_has_no_minus():
    summary = made_up({"a": [0.5, 0.7], "b": [0.7, 0.49999], "c": [0.1, 0.2]}, baseline="a").summary()
    assert "'a' and 'b' tie for the best mean test accuracy, 0.600. The baseline arm is 'a'." in findings(summary)[0]
    arms, *_, pairs = tables(summary)
    assert (arms.rows[0][0], pairs.rows[0][2]) == ("a (baseline)", "+0.000")
