import random

import pytest
from grammar_texts import program_of

from syntapse.grammar.formula import formula


def expression(text):
    return (
        program_of(f"learned w[A] = 0  let x = {text}", 'a = 0, b = 0, c = 0, on = true, kind = "relu"').body[0].value
    )


@pytest.mark.parametrize(
    "text",
    [
        "a - (b - c) * -a / (b * c)",
        "(-a) ^ b ^ -c - -(a + 1)",
        'if a > 0 and not (on or kind != "relu") then max(a, b) else sum(w * A) / count(A)',
        "all(present(A)) and not any(changed(A)) or any(changed(F, 0.01) and changed(Z)) or all(not changed(Z))",
        "(if on then a else b) * normal(0, 1) + progress",
    ],
)
def test_text_comes_back_as_written(text):
    assert formula(expression(text)) == text


def test_random_expressions_read_back_as_themselves():
    def text(depth):
        if depth == 0:
            return rng.choice(["a", "b", "2.5", "(-4)"])
        forms = ["({} + {})", "({} - {})", "({} * {})", "({} / {})", "(a ^ {})", "(-{})", "(if {} < {} then a else b)"]
        return rng.choice(forms).format(text(rng.randrange(depth)), text(depth - 1)).replace("2.5", "c", 3)

    rng = random.Random(0)
    for _ in range(60):
        original = expression(text(5))
        assert expression(formula(original)) is original


def test_values_are_substituted_and_zero_terms_dropped():
    rule = expression("rate * (a * input + b * target * input + c * target)")
    assert formula(rule, {"rate": 0.5, "a": 0, "b": 1, "c": -2}) == "0.5 * (target * input - 2 * target)"
    assert formula(rule, {"a": -1, "b": 0, "c": 0}) == "rate * -input"
    assert formula(rule, {"a": 0, "b": 0, "c": 0}) == "0"


def test_shared_parts_do_not_blow_up():
    assert len(formula(expression("(" * 40 + "a" + ")^2" * 40))) < 3000
