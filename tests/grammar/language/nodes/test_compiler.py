import math

import pytest
from grammar_texts import grammar_of, program_of

from syntapse.grammar.formula import formula
from syntapse.grammar.ir.expression import evaluate, walk
from syntapse.grammar.ir.program import Rule, expression_of, statements


def listing(program):
    """Each statement's kind, subject and expression, in order."""
    return [
        (type(each).__name__, *(part for part in vars(each).values() if isinstance(part, str)), formula(value))
        for each in statements(program.body)
        if (value := expression_of(each))
    ]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1 + 2 * 3 - 4 / 8 - 1", 5.5),
        ("-2 ^ 2 + 2 ^ -1 + 2 ^ 3 ^ 2", 508.5),
        ("if 2 > 1 and not 1 >= 2 or 1 != 1 then 1 else 0", 1),
        ("logistic(0.3)", 1 / (1 + math.exp(-0.3))),
        ("tanh(0.3) + tanh(-1000)", math.tanh(0.3) - 1),
        ("softplus(-2) + softplus(1000)", math.log1p(math.exp(-2)) + 1000),
        ("relu(-1) + sign(-3) + sign(0) + step(2) + clip(7, 0, 5) + ceil(0.2) + round(1.6) + min(1, 2)", 9),
    ],
)
def test_both_languages_compute_the_same(text, value):
    grammar = grammar_of(f'use "ffs1"  extend node z_b {{ let x = {text} }}  override C -> z_b {{ let x = {text} }}')
    assert grammar.programs["z_b"].body[-1].value.name == pytest.approx(value)
    assert grammar.attributes(grammar.parse("i o f z_b n"), inputs=1, outputs=1)[2].local["x"] == pytest.approx(value)


def test_a_signal_is_its_presence_where_a_flag_is_wanted():
    program = program_of("when all(A or not F) and any(Z) { send A = sum(if F then F else 1) + input ^ 2 }")
    assert listing(program) == [
        ("Rule", "", "all(present(A) or not present(F)) and any(present(Z))"),
        ("Send", "A", "sum(if present(F) then F else 1) + input * input"),
    ]


def test_lets_are_renamed_apart_and_scoped():
    program = program_of("let d = input  when training { let d = d + 1  send A = d }  send F = d")
    assert listing(program)[2:] == [("Let", "d'2", "d + 1"), ("Send", "A", "d'2"), ("Send", "F", "d")]


def test_a_per_link_let_keeps_the_memory_that_it_saw():
    program = program_of("memory x = 1  let scaled = x * A  x = 2  send A = sum(scaled) + x")
    assert listing(program) == [("Let", "x'2", "x"), ("Assign", "x", "2"), ("Send", "A", "sum(x'2 * A) + x")]


def test_each_call_draws_once_and_initialisers_come_first():
    program = program_of(
        "def noise() = normal(0, 1)  def two(x) = x + x  send A = two(noise()) * noise()  learned w = uniform(-1, 3)"
    )
    draws = [(each.op, each.name) for each in walk([program.memories[0].initial, *program.expressions])]
    assert [each for each in draws if each[0] in ("uniform", "normal")] == [
        ("uniform", 0),
        ("normal", 1),
        ("normal", 2),
    ]
    assert evaluate(program.memories[0].initial, lambda draw: 0.25) == 0


def test_apply_runs_in_sequence():
    program = program_of("""learned w[A] = 0  kept m[A] = 0, t = 0
        apply { t = t + 1  m = m + pending(w) / patterns  let old = w
                w = w + m / t  w = w / sum(w) + old + pending(w) }""")
    assert {each.memory: formula(each.value) for each in program.apply} == {
        "t": "t + 1",
        "m": (m := "m + pending(w) / patterns"),
        "w": f"({(w := f'w + ({m}) / (t + 1)')}) / sum({w}) + w + pending(w)",
    }


def test_a_second_apply_continues_the_first():
    program = program_of("kept t = 0, u = 0  apply { let one = 1  t = t + one }  apply { u = t - one }")
    assert {each.memory: formula(each.value) for each in program.apply} == {"t": "t + 1", "u": "t + 1 - 1"}


def test_an_heir_overrides_in_place_and_appends():
    grammar = grammar_of("""use "ffs1"  override node o(rate = 2) extends n {
        output A  override learned bias = 0  last: when closed { send F = 0 }
        override learn: when any(Z) { bias += rate * delta * a } }""")
    heir, parent = grammar.programs["o"], grammar.programs["n"]
    rules = [[each.name for each in statements(p.body) if isinstance(each, Rule)] for p in (heir, parent)]
    assert rules[0] == [*rules[1], "last"]
    assert [each for each in listing(heir) if each[0] == "Add"] == [("Add", "bias", "rate * delta * a")]
    assert (heir.memories[0].name, formula(heir.memories[0].initial)) == ("bias", "0")
    populations = grammar.specify(grammar.parse("i o f z_b n"), inputs=1, outputs=1).populations
    assert (populations[1].parameters[:2], populations[-1].parameters[:2]) == ((2, 1), (1, 0.5))
