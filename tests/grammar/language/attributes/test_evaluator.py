import random
import re
from itertools import count, product

import pytest
from grammar_texts import ROOT, body_text, grammar_of, members, random_body

from syntapse.grammar import load_grammar
from syntapse.grammar.errors import InputError

FFS1 = load_grammar("ffs1")


def links(spec):
    """Each signal that passes, as (sender, receiver, signal)."""
    pairs = spec.connections().items()
    along = {(a, b, signal) for (a, b), (signals, _) in pairs for signal in signals}
    return along | {(b, a, signal) for (a, b), (_, signals) in pairs for signal in signals}


def expected_ffs1(controls, body):
    """The links and the budget with three inputs and two outputs, by plain recursion."""

    def feed(sources, targets):
        for a, b in product(sources, targets):
            found.update([(a, b, "A"), (b, a, "F")])

    def build(body):
        if body == "n":
            units.append(next(numbers))
            return units[-1:], units[-1:], 1
        (in1, out1, depth1), (in2, out2, depth2) = build(body[1]), build(body[2])
        if body[0] == "par":
            return in1 + in2, out1 + out2, max(depth1, depth2)
        feed(out1, in2)
        return in1, out2, depth1 + depth2

    found, units, numbers = set(), [3, 4], count(7 + len(controls))
    ins, outs, depth = build(body)
    for ends in (range(3), ins), (outs, [3, 4]), ([3], [5]), ([4], [6]):
        feed(*ends)
    for (node, kind), unit in product(enumerate(controls, 7), units):
        wiring = {"s": [(unit, node, "A"), (node, unit, "S")], "t": [(unit, node, "F")]}
        found.update(wiring.get(kind, [(node, unit, "Z")]))
    if controls[-1] == "z_a":
        found.update((node, 6 + len(controls), kind.upper()) for node, kind in enumerate(controls[:-1], 7))
    return found, 2 * depth + 12


def test_ffs1_builds_what_plain_recursion_does():
    rng = random.Random(0)
    for _ in range(100):
        controls = [*rng.choices("st", k=rng.randrange(4)), rng.choice(["z_a", "z_b"])]
        body = random_body(rng.randint(1, 12), rng)
        spec = FFS1.specify(FFS1.parse(f"i o f {' '.join(controls)} {body_text(body)}"), inputs=3, outputs=2)
        assert (links(spec), spec.budget) == expected_ffs1(controls, body)


def test_identity_follows_from_the_path_alone():
    def identities(grammar, text):
        return [each.identity for each in grammar.specify(grammar.parse(text), inputs=1, outputs=1).populations]

    small = identities(FFS1, "i o f z_a seq(n, n)")
    assert small[:3] == [5134842306203939064, 8506871556132505036, 11878900799570238160]  # in every process
    assert identities(FFS1, "i o f s t z_b par(seq(n, n), n)")[-1] == small[-1]
    renamed = grammar_of(re.sub(r"\b(n|M|seq)\b", r"\1_2", FFS1.sources["files"]["ffs1"]))
    assert identities(renamed, "i o f z_a seq_2(n_2, n_2)") == small
    many = identities(FFS1, f"i o f {'s ' * 500} z_a {body_text(random_body(1000, random.Random(0)))}")
    assert len(set(many)) == len(many) and all(0 <= each < 2**64 for each in many)


def wired(connections, counts=(2, 6), more=""):
    grammar = grammar_of(f"""{ROOT} signal A, F  node p(gain = 1) {{ send A = gain }}  node q {{ reply F = sum(A) }}
        S -> "net" {{ new a:p  new gap:q  new b:q  new c:p  a.count = {counts[0]}  b.count = {counts[1]}
                     c.count = 0  S.budget = 1  S.connections = {connections}  {more} }}""")
    return grammar.specify(grammar.derive(), inputs=1, outputs=1)


@pytest.mark.parametrize(
    ("connections", "pairs"),
    [
        ("connect(a, gap, A)", [(0, 2), (1, 2)]),
        ("pair(a, a, A)", [(0, 0), (1, 1)]),
        ("spread(a, b, A)", [(0, 3), (1, 4), (0, 5), (1, 6), (0, 7), (1, 8)]),
        ("gather(b, a, A)", [(3, 0), (4, 0), (5, 0), (6, 1), (7, 1), (8, 1)]),
        ("spread(a, a | b, A)", [(0, 0), (1, 1), (0, 3), (1, 4), (0, 5), (1, 6), (0, 7), (1, 8)]),
        ("gather(a | b, a, A)", [(0, 0), (1, 0), (3, 0), (4, 0), (5, 1), (6, 1), (7, 1), (8, 1)]),
        ("connect(a, c, A) | pair(c, b, A) | connect({}, a, A) | {}", []),
        ("connect(gap, gap, A, A) | connect(gap, (gap | b) - b, A) | connect(gap | c, gap & gap, A)", [(2, 2)]),
        ("connect(sending(a | gap, F), hearing(a | gap, A), A)", [(2, 2)]),
        ("if size(a | b | c) == 8 then connect(gap, a, A) else {}", [(2, 0), (2, 1)]),
    ],
)
def test_wiring(connections, pairs):
    assert [pair for block in wired(connections).blocks for pair in block.pairs()] == pairs


def test_against_covers_the_signals_after_it():
    assert wired("connect(a, b, against F, A)").blocks[0][2:4] == ((), ("A", "F"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["pair(a, b, A)"], r"main.ag:4:\d+: 'pair' needs two sets of one size, but here they have 2 and 6 nodes"),
        (["spread(a, b, A)", (4, 6)], "a multiple of 'few'"),
        (["{}", (1.5, 1)], "'a.count' is 1.5 in this tree"),
        (["{}", (-1, 1)], "'a.count' is -1"),
        (["{}", ("1 / 0", 1)], "'a.count' is inf"),
        (["{}", ("1e308", "1e308"), "let n = size(a | b)"], "limit is 200,000"),
        (["{}", (1, 1), "a.gain = log(-1)"], "'a.gain' is nan"),
        (["connect(a, b, A)", (50_000, 50_000)], "connections, and the limit"),
        (["spread(a, b, A)", (1, 150_000)], "100,000 blocks"),
    ],
)
def test_trees_that_give_no_network(arguments, message):
    with pytest.raises(InputError, match=message):
        wired(*arguments)


def test_a_set_that_doubles_at_each_level_is_flattened_once():
    grammar = grammar_of('use "ffs1"  override C -> s rest:C { C.connections = rest.connections | rest.connections }')
    assert len(grammar.specify(grammar.parse(f"i o f {'s ' * 200} z_b n"), inputs=1, outputs=1).blocks) == 7


def test_copy_genes_lets_and_the_roots_options():
    grammar = grammar_of("""
        start S  param scale = 2  gene batch = 16 | 32  gene kind = hard | soft  gene gain = real 0 to 9
        symbol S { inherited classification: flag
                   synthesized connections: connections, budget, batch: number, bounded: flag }
        symbol X { inherited gain: number  synthesized budget: number, connections: connections, all: nodes }
        node p(gain, kind: word, spare = 7)
        S -> net(batch, g:gain, X) { S.bounded = S.classification  copy * }
        X -> p(kind) { X.budget = b  let b = a + 1  let a = scale * X.gain  X.all = p  X.connections = {}  copy * }
        X -> two(a:X, b:X) { X.budget = a.budget + b.budget  b.gain = 1  copy gain, all, connections }""")
    tree = grammar.parse("net(32, 4, two(p(soft), p(hard)))")
    spec = grammar.specify(tree, inputs=1, outputs=1, scale=3)
    assert (spec.batch, spec.bounded, spec.budget) == (32, False, 13 + 4)
    assert [(each.parameters, each.position) for each in spec.populations] == [((4, "soft", 7), 2), ((1, "hard", 7), 3)]
    values = grammar.attributes(tree, inputs=1, outputs=1, classification=True)
    assert values[0].synthesized["bounded"] is True
    assert (values[1].inherited, members(values[1].synthesized["all"])) == ({"gain": 4}, [0, 1])
    assert values[2].local == {"a": 8, "b": 9, "p.count": 1, "p.gain": 4, "p.kind": "soft", "p.spare": 7}
