"""Rules of the kinds that a researcher would write, on both engines."""

import numpy as np
import pytest
from agreement import assert_engines_agree
from grammar_texts import ROOT, grammar_of

from syntapse import Network, NetworkFailure

FRAME = """
param rate = 0.05  param on = true  param mode = "soft" | "hard"  param width = 3  param budget = 7
signal A, F, L, B
S -> i h o o2:o f {
  i.count = S.inputs  h.count = width  o.count = 1  o2.count = S.outputs - 1  f.count = S.outputs
  new lone:h
  S.connections = connect(i, h, A) | connect(h, o | o2, A, against F) | pair(o | o2, f, A, against F)
                | connect(h, h, L, against B)
  S.budget = budget
}
node i { send A = input  send L = 0  reply B = 0 }
node f { when supervised and all(A) { reply F = target - sum(A) } }
node o {
  output A
  learned v[A] = uniform(-1, 1) / count(A)
  send A = sum(v * A)
  when all(F) { reply F = sum(F) }
}
"""
WEIGHT = "learned w[A] = uniform(-1, 1)  let y = sum(w * A)"
RULES = {
    "clipped": "send A = y  w += rate * y * A  apply { w = clip(w + pending(w), -0.5, 0.5) }",
    "normalised": """kept length = 1  send A = y  when all(A) { w += rate * y * A }
        apply { w = w + pending(w) / patterns  length = sqrt(sum(w ^ 2))  w = w / length }""",
    "winner takes all": """send L = y  memory won = false
        when all(A) and any(L) and not any(changed(L)) and y >= max(L) and not won { won = true  w += rate * (A - w) }
        send A = if won then 1 else 0""",
    "counters": """memory age = 0  learned wins = 0  kept steps = 0  age = age + 1  send A = y * age
        when age == 3 and y > 0 { wins += 1 }  apply { steps = steps + patterns }""",
    "outgoing memory": """learned back[F] = normal(0, 1)  kept seen[F] = 0  send A = y + sum(back)
        when all(F) { back += rate * y * F  w += rate * sum(back * F) * A }
        apply { seen = max(seen, abs(pending(back))) }""",
    "dropout": "when uniform(0, 1) < 0.7 { send A = y + normal(0, 0.1)  when all(F) { w += rate * sum(F) * A } }",
    "spiking": """memory u = 0  learned lateral[L] = uniform(-1, 0)  u = 0.8 * u + y + sum(lateral * L)
        when u > 0.5 { send A = u  send L = 1  u = 0  lateral += -rate * L  w += rate * A }""",
    "message under a guard": """learned k[L] = uniform(0, 1)  when y > 0 { reply B = y * k }
        send A = sum(B)  k += rate * y""",
    "flag as first value": "memory open = on  when open { send A = y  w += rate * A }",
    "word in first value": 'memory gain = if mode == "hard" then 2 else 0.5  send A = gain * y  w += gain * A',
    "guard against infinite signals": """learned k[L] = 0.5  send L = 1 / max(y + 0.5, 0)  send A = tanh(y)
        when max(L) < 100 { k += rate * L }  k += -rate * k""",
    "guard against infinite memory": """memory r = 0  r = 1 / max(y, 0)  send A = y
        when y > 0.1 { w += rate * (r * A) }""",
    "kept memory that is not finite": """kept best = -1 / 0, unknown[A] = 0 / 0  send A = y
        when y > 0.5 { w += rate * A }  apply { best = max(best, max(w)) }""",
}


def spec_of(rule, **parameters):
    grammar = grammar_of(f"{ROOT}{FRAME} node h {{ {WEIGHT} {RULES[rule]} }}")
    return grammar.specify(grammar.parse("i h o o f"), inputs=3, outputs=3, **parameters)


@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize("rule", RULES)
def test_both_engines_agree(rule, batch):
    assert "predictions" in assert_engines_agree(spec_of(rule), batch, rows=4)


@pytest.mark.parametrize("rule", ["normalised", "outgoing memory"])
def test_a_wide_layer_in_float32(rule):
    assert "predictions" in assert_engines_agree(spec_of(rule, width=19), 2, rows=3, dtype="float32", tolerance=1e-4)


def test_too_many_nodes_that_run_one_by_one_are_refused():
    network = Network(spec_of("message under a guard", width=400))
    with pytest.raises(NetworkFailure, match="with 'if' and not 'when'"):
        network.predict(np.ones((1, 3)))
