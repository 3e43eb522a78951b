from grammar_texts import DONE, ROOT, grammar_of

from syntapse.grammar import load_grammar
from syntapse.grammar.formula import formula


def on_ffs1(text):
    return grammar_of(f'use "ffs1"\n{text}')


def specified(grammar, text="i o f s z_a seq(n, par(n, n))"):
    return grammar.specify(grammar.parse(text), inputs=2, outputs=1)


def test_an_override_keeps_what_it_does_not_mention():
    grammar = on_ffs1("override M -> seq(M, then_:M) weight 7 { M.depth = first.depth + 10 * then_.depth }")
    assert {each.name: each.weight for each in grammar.productions}["M -> seq(M, M)"] == 7
    assert specified(grammar).budget == 2 * 11 + 12
    assert specified(grammar).blocks == specified(load_grammar("ffs1")).blocks
    assert str(grammar.canonical(grammar.parse("seq(seq(n, n), n)", "M"))) == "seq(n, seq(n, n))"


def test_overriding_a_def_changes_its_users_in_both_languages():
    grammar = on_ffs1("override def logistic(x) = 2 * x  override def feed(a, b) = connect(a, b, A)")
    assert "2 * (bias + sum(weight * A))" in map(formula, grammar.programs["o"].expressions)
    assert [block.paired for block in specified(grammar).blocks if block.against] == [True]


def test_heirs_follow_an_extended_node():
    grammar = on_ffs1("extend node n(gain = 3) { override def activation(net) = gain * net }")
    expected = ("gain", "init_scale", "rate", "z_closes")
    assert grammar.programs["o"].parameters == grammar.programs["n"].parameters == expected
    assert specified(grammar).populations[1].parameters == (3, 1, 0.5, "after_feedback")


def test_dropping_leaves_unused_imports_in_peace():
    grammar = on_ffs1("drop C -> s C  drop C -> t C  drop C -> z_a  drop M -> par(M, M)")
    assert list(grammar.programs) == ["i", "o", "f", "z_b", "n"]
    root = (
        'symbol R { synthesized connections: connections, budget: number } R -> "r" { R.connections = {} R.budget = 1 }'
    )
    assert on_ffs1(f"override start R  {root}").symbols == ("R",)


def test_an_override_may_narrow_the_words_of_a_used_file():
    base = f'{ROOT} gene g = a | b  S -> g {{ {DONE} let x = g == "b" }}'
    assert str(grammar_of('use "base.ag"  override gene g = a', base=base).derive()) == "a"


def test_soft_keywords_stay_free_as_names():
    grammar = grammar_of(f"""{ROOT} gene weight = real -1 to 1  gene log = integer | real | to  node extends
        S -> f(weight) log extends weight 2 {{ {DONE} let inherited = log(weight) }}""")
    assert str(grammar.parse("f(0.5) to extends")) == "f(0.5) to extends"
