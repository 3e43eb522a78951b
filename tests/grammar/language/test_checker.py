"""Every error, from one table of tiny broken grammars. § marks the place that each must be reported at."""

import random
import re

import pytest
from grammar_texts import DONE, ROOT, grammar_of, with_node

from syntapse.grammar import GrammarError, load_grammar
from syntapse.grammar.description import describe
from syntapse.grammar.diagnostics import MAX_PROBLEMS


def ffs1(text):
    return f'use "ffs1"\n{text}'


def leaf(clauses, before=""):
    return ffs1(f"{before}\noverride M -> n {{ {clauses} }}")


def depth(expression, before=""):
    return leaf(f"M.depth = {expression}", before)


def tiny(text, items="X", clauses=""):
    return f"{ROOT} S -> {items} {{ {DONE} {clauses} }}\n{text}"


def doubling(count):
    return "def d0(x) = x + 1\n" + "".join(f"def d{k + 1}(x) = d{k}(x) + d{k}(x)\n" for k in range(count))


SYNTAX = [
    ("§parm rate = 1", "Did you mean 'param' for 'parm'?"),
    ("§signals A", "Did you mean 'signal'"),
    ("§S = a b", "A production is written 'S -> ...'"),
    ("S §→ a", "Write '->'"),
    ("param rate = 1§;", "remove it"),
    ("param rate = §$", "Unexpected '$'"),
    ("param rate =§", "but found the end of the file"),
    ("param rate = §1e999", "too large"),
    ('use §"ffs1', "Close the quotes"),
    ("use §“ffs1”", "plain double quotes"),
    ("§// note", "A comment starts with '#'"),
    ("param §start = 1", "'start' is a reserved word"),
    ("node p {\n send Z\n§node q {}", "Close the '{' of line 1"),
    ("node p { sned §A = 1 }", "Did you mean 'send' for 'sned'?"),
    ("node p { when x §= 1 {} }", "Write '==' to compare"),
    ("node p { §if x { } }", "A rule starts with 'when'"),
    ("node p { when a &§& b {} }", "Write 'and'"),
    ("node p { w §-= 1 }", "Add the negative"),
    ("def f(x) = x *§* 2", "Write '^'"),
    ("def f(x) = 1 + §if x then 1 else 2", "Put the 'if' in brackets"),
    ("def f(x) = (x + §)", "Expected an expression, but found ')'"),
    ("M -> §{ }", "Expected a name"),
    ("M -> n weight 1 weight §2", "already has a weight"),
    ("M -> §" + "n " * 65, "at most 64 items"),
    ("node p { §" + "when true {" * 33 + "}" * 34, "nested at most 32"),
]

DECLARATIONS = [
    ("§", "no start symbol"),
    ("start §S", "Unknown symbol 'S'"),
    ('use §"main.ag"', "main.ag -> main.ag"),
    (ffs1("param §rate = 1"), "Put 'override' before"),
    (ffs1("def §relu(x) = x"), "already declared at prelude.ag"),
    (ffs1("start §S"), "'start' is already declared"),
    (ffs1("signal §A"), "already declared at ffs1.ag"),
    (ffs1("symbol §M"), "extend symbol"),
    (ffs1("param §A = 1"), "already declared"),
    (ffs1("gene §n = a | b"), "already declared"),
    (ffs1("§M -> seq(a:M, b:M)"), "'M -> seq(M, M)' is already declared"),
    (ffs1("override param §rat = 1"), "Did you mean 'rate'?"),
    (ffs1("drop §M -> par(M)"), "Did you mean 'M -> par(M, M)'?"),
    (ffs1("extend node §m {}"), "no node 'm' to extend"),
    (ffs1("extend node n extends §i {}"), "override node"),
    (ffs1("extend symbol M { inherited §depth: number }"), "already declared"),
    (ffs1("extend symbol M { inherited x: §nubmer }"), "Did you mean 'number'?"),
    (ffs1("param §inputs = 1"), "The task gives"),
    (ffs1("param k = 1 | §2"), "Only a param of words"),
    (ffs1("gene g = a | §2"), "all words or all numbers"),
    (ffs1("gene g = a | §a"), "already declared"),
    (ffs1('gene g = a | §"b c"'), "can't stand in a tree's text"),
    (ffs1("gene g = integer §1 to 2.5"), "whole numbers"),
    (ffs1("gene g = real §2 to 1"), "empty"),
    (ffs1("gene g = real §0 to 1 log"), "above 0"),
    (ffs1("def f(x, §x) = x"), "already declared"),
    (ffs1("def f(x) = §y"), "Unknown name 'y'"),
    (ffs1("def f(x) = §epx(x)"), "Did you mean 'exp'?"),
    (ffs1("def §f(x) = f(x)"), "f -> f"),
    (ffs1("signal §B"), "No node sends 'B'"),
    (ffs1("node §spare {}"), "No production uses the node"),
    (ffs1("symbol §X"), "can't be reached from 'S'"),
    (tiny("symbol §X { inherited " + ", ".join(f"a{k}" for k in range(101)) + ': flag } X -> "a"'), "100 attributes"),
    (ffs1("extend symbol S { inherited §width: number }"), "can inherit only"),
    (ffs1("extend symbol S { inherited classification: §number }"), "must have the type 'flag'"),
    ('start S symbol §S { synthesized budget: number } S -> "a" { S.budget = 1 }', "must give 'connections'"),
]

PRODUCTIONS = [
    (ffs1("§Q -> n"), "Unknown symbol 'Q'"),
    (tiny("node alpha {}", "§alpah", "alpah.count = 2"), "Did you mean 'alpha'?"),
    (tiny("", '§"+"'), "can't stand in a tree's text"),
    (ffs1("override M -> n weight §0"), "above 0"),
    (ffs1("override M -> n weight §-1"), "above 0"),
    (ffs1("override M -> n §associative"), "X -> f(X, X)"),
    (ffs1("override N -> C M §commutative"), "X -> f(Y, Y)"),
    (ffs1("override M -> par(M, M) §idempotent"), "X -> a X"),
    (tiny("symbol §X"), "has no production"),
    (tiny("symbol §X  X -> f(X)"), "never ends"),
    (tiny('symbol X  X -> "a"  §X -> X X'), "X -> keyword(X, X)"),
    (tiny("symbol X  gene a = 1 | 2  gene b = 3 | 4  X -> f(a)  §X -> f(b)"), "'X -> f(a)' and 'X -> f(b)'"),
    (tiny("symbol X  gene a = u | v  gene b = v | w  X -> f(a)  §X -> f(b)"), "more than one way"),
    (tiny('symbol X symbol Y  X -> Y  X -> "a"  §Y -> "a"'), "more than one way"),
    (tiny("symbol X" + "".join(f'\n{"§" * (k == 299)}X -> "w{k}"' for k in range(300))), "at most 300 productions"),
    (
        tiny("".join(f"symbol {'§' * (k == 27)}A{k}  A{k} -> A{k + 1} A{k + 1}\n" for k in range(40)), "A0")
        + 'symbol A40  A40 -> "a"',
        "16,383 productions, and the limit is 10,000",
    ),
]

EQUATIONS = [
    (tiny('symbol X { synthesized v: number }  §X -> "a"'), "no equation for 'X.v'. Add 'X.v = ...'"),
    (tiny('symbol X { inherited v: number }  X -> "a"  §X -> f(x:X)', clauses="X.v = 1"), "or 'copy v'"),
    (tiny('symbol X { inherited v: number }  X -> "a"  §X -> f(X)', clauses="X.v = 1"), "Label that 'X'"),
    (tiny('symbol X { synthesized v: number }  X -> "a" { X.v = 1 }  §X -> f(X, X) { copy v }'), "no one value"),
    (tiny("symbol X  node p(k) {}  §X -> p"), "no equation for 'p.k'"),
    (tiny('symbol X  node p(k: flag) {}  gene k = 1 | 2  X -> p k { copy §k }'), "needs a flag"),
    (leaf("copy §dept"), "Did you mean 'depth'?"),
    (leaf("M.depth = 1  §M.depth = 2"), "already has an equation"),
    (leaf("§M.dept = 1"), "Did you mean 'M.depth'?"),
    (leaf("§n.rate = 1"), "make it a parameter"),
    (leaf("let a = 1  let §a = 2"), "already declared"),
    (leaf("let §a = b  let b = a"), "a needs b needs a"),
    (leaf("new §m"), "Unknown node 'm'"),
    (leaf("new §n"), "already declared"),
    (leaf("§n.count = size(n)"), "n.count needs n.count"),
    (leaf("M.all_nodes = §1"), "needs a set of nodes, but this is a number"),
    (leaf("M.connections = §n"), "connect(...)"),
    (leaf("M.connections = §connect(n, n)"), "then signals"),
    (leaf("M.connections = connect(n, n, §B)"), "Unknown signal 'B'"),
    (leaf("M.connections = connect(n, n, §1)"), "name of a signal"),
    (leaf("M.connections = connect(n, n, A) | §n"), "needs a set of connections"),
    (leaf("M.connections = §feed(n, 1)"), "In 'feed', at ffs1.ag"),
    (ffs1("override M -> seq(a:M, §a:M)"), "already declared"),
    (ffs1("override N -> C M { §M.depth = 1 }"), "synthesized: set it in the productions of 'M'"),
    (ffs1("override C -> z_b { §C.nodes_to_control = {} }"), "inherited"),
    (ffs1("override N -> C M { §C.existing_controls = C.new_nodes | N.all_nodes  N.all_nodes = C.existing_controls }"),
     "C.existing_controls needs N.all_nodes needs C.existing_controls"),
    (
        tiny('symbol X { inherited a: number synthesized b: number } X -> "a" { X.b = X.a }', clauses="§X.a = X.b"),
        "X.a needs X.b, which in its subtree needs X.a",
    ),
    (depth("§dept"), "Unknown name 'dept'"),
    (depth("size(§all_nodes)"), "Did you mean 'M.all_nodes'?"),
    (depth("§M"), "name an attribute"),
    (depth("§N.depth"), "exactly one 'N'"),
    (depth("§n"), "size(...)"),
    (depth("1 + §true"), "if ... then 1 else 0"),
    (depth("if §1 then 1 else 2"), "Compare it"),
    (depth("if true then 1 else §false"), "needs a number"),
    (depth("if n §== n then 1 else 2"), "Sets can't be compared"),
    (depth("if A §== A then 1 else 2"), "only a node sees its value"),
    (depth("if true §| false then 1 else 2"), "write 'or'"),
    (depth("§sum(1)"), "Unknown function 'sum'"),
    (depth("§max(1)"), "takes 2 arguments, not 1"),
    (depth("§relu(1, 2)"), "takes 1 argument, not 2"),
    (depth("§logistic(n)"), "In 'logistic'"),
    (depth("abs(§against A)"), "goes before signals"),
    (depth("f(1)", "def §f(x) = g(x)  def g(x) = f(x)"), "f -> g -> f"),
    (depth("f(1)", "def f(x) = §M.depth"), "A def sees only"),
    (depth("§" + "-" * 5000 + "1"), "100 levels"),
    (depth("§d30(1)", doubling(30)), "50,000 terms"),
    (depth("§" + "twice(" * 30 + "1" + ")" * 30, "def twice(x) = x + x"), "50,000 terms"),
    (depth('if mode == §"c" then 1 else 2', 'param mode = "a" | "b"'), 'can never be "c"'),
    (tiny("gene g = relu | tanh", "g", "let x = g == §relu"), 'in quotes: "relu"'),
    (tiny("gene g = relu | tanh", "g", 'let h = g  let x = h != §"rleu"'), "Did you mean 'relu'?"),
    (tiny('gene g = relu | tanh node p(g: word) { let x = g == §"elu" }', "p g", "copy g"), 'can never be "elu"'),
]  # fmt: skip

NODES = [
    (with_node("", "§count"), "Choose another name"),
    (with_node("", "a = 1, §a = 2"), "already declared"),
    (with_node("", "a: flag = §1"), "its default is not"),
    (with_node("", "a: §text"), "Unknown type"),
    (tiny("node p extends §r {}", "p"), "Unknown node 'r'"),
    (tiny("node p extends §p {}", "p"), "p -> p"),
    (
        tiny("".join(f"node p{k} extends {'§' * (k == 32)}p{k + 1}\n" for k in range(40)) + "node p40", "p0"),
        "ancestors",
    ),
    (ffs1("extend node o { override def §slope(a, b) = 1 }"), "as many arguments as ffs1.ag"),
    (ffs1("extend node o { def §slope(a) = 1 }"), "Put 'override' before"),
    (ffs1("extend node o { §learn: when true {} }"), "Put 'override' before"),
    (ffs1("extend node o { override §lern: when true {} }"), "Did you mean 'learn'?"),
    (ffs1("extend node o { override §when true {} }"), "Name the rule"),
    (ffs1("extend node o { override §learn: " + "when true {" * 30 + "}" * 31), "more than 32 deep"),
    (ffs1("signal B  extend node o { let b = sum(§B) }"), "'B' is read, but no node sends it"),
    (with_node("memory §A = 0"), "already declared"),
    (with_node("memory x = 0  let §x = 1"), "already declared"),
    (with_node("memory x[§A] = 0"), "Only 'learned', 'kept' and 'carried'"),
    (with_node("learned w[§B] = 0"), "Unknown signal"),
    (with_node('memory x = §"a"'), "number or a flag"),
    (with_node("memory x = §normal(0, 1)"), "initial value of transient memory"),
    (with_node("learned v = 0, w = §v"), "initial value of lasting memory"),
    (with_node("learned w = §true"), "needs a number"),
    (with_node("output §Z  send Z"), "no value to output"),
    (with_node("output §A"), "never sends its output"),
    (with_node("output A  send §A = F"), "An output needs one value"),
    (with_node("send §B = 1"), "Unknown signal"),
    (with_node("send §A"), "needs a value"),
    (with_node("send §Z = 1"), "has no value"),
    (with_node("send A = §inptu"), "Did you mean 'input'?"),
    (with_node("when true { let a = 1 }  send A = §a"), "Unknown name 'a'"),
    (with_node("send A = §width") + "gene width = 1 | 2", "only through its parameters"),
    (with_node("memory x = 0  send A = f()") + "def f() = §x", "pass it in"),
    (with_node("when §A {}"), "Reduce it with all(...) or any(...)"),
    (with_node("memory x = 0  x = §A"), "Reduce it with sum(...)"),
    (with_node("learned b = 0  b += §A"), "one for each link"),
    (with_node("memory x = false  x = §1"), "needs a flag"),
    (with_node("let x = 1  §x = 2"), "is a let"),
    (with_node("learned bias = 0  §bais += 1"), "Did you mean 'bias'?"),
    (with_node("learned b = 0  §b = 1"), "Write 'b += ...'"),
    (with_node("kept b = 0  §b += 1"), "Only 'apply'"),
    (with_node("memory b = 0  §b += 1"), "'b = b + ...'"),
    (with_node("send A = sum(§1)"), "runs over links"),
    (with_node("send A = sum(§Z)"), "needs a number"),
    (with_node("send A = §sum(A, F)"), "takes 1 argument"),
    (with_node("send A = count(§1)"), "name of a signal"),
    (with_node("when any(changed(Z, §1)) {}"), "Remove the tolerance"),
    (with_node("when any(A) §| any(F) {}"), "write 'or'"),
    (with_node('let w = §if training then "a" else "b"'), "can't give a word"),
    (with_node("send A = §patterns"), "belongs in 'apply'"),
    (with_node("learned b = 0  apply { b = sum(§A) }"), "can't be used in 'apply'"),
    (with_node("learned b = 0  apply { b = §normal(0, 1) }"), "can't be used in 'apply'"),
    (with_node("learned b = 0  memory x = 0  apply { b = §x }"), "can't be used in 'apply'"),
    (with_node("learned b = 0  apply { §b += 1 }"), "holds only"),
    (with_node("memory x = 0  apply { §x = 1 }"), "Declare 'x' as 'kept'"),
    (with_node("kept k = 0  apply { k = pending(§k) }"), "learned memory"),
    (with_node("kept u[A] = 0, v[F] = 0  apply { u = §v }"), "on those of F"),
    (with_node("send A = §" + "uniform(0, " * 500 + "1" + ")" * 500), "100 levels"),
    (with_node("send A = §d30(input)") + doubling(30), "50,000 terms"),
]


@pytest.mark.parametrize(
    ("marked", "message"),
    [pytest.param(*case, id=case[1]) for case in SYNTAX + DECLARATIONS + PRODUCTIONS + EQUATIONS + NODES],
)
def test_a_mistake_gives_one_located_problem(marked, message):
    lines = marked.partition("§")[0].split("\n")
    with pytest.raises(GrammarError) as caught:
        grammar_of(marked.replace("§", ""))
    (problem,) = caught.value.problems
    assert message in problem.message
    assert problem.place == ("main.ag", len(lines), len(lines[-1]) + 1), problem


def test_one_pass_reports_problems_of_every_stage_in_order():
    lines = [
        "param rate = 1",
        "override M -> n weight 0",
        "override N -> C M { N.depth = M.dept  N.in_nodes = 3 }",
        "extend node n { send A = inptu  send Z = 1 }",
        "symbol X",
    ]
    with pytest.raises(GrammarError) as caught:
        grammar_of(ffs1("\n".join(lines)))
    assert [problem.place.line for problem in caught.value.problems] == [2, 3, 4, 4, 5, 5, 6]


def test_a_new_attribute_asks_for_overrides():
    with pytest.raises(GrammarError, match=r"ffs1.ag:.*Add 'N.x = ...' in 'override N -> C M \{ ... \}'"):
        grammar_of(ffs1("extend symbol N { synthesized x: number }"))


def test_a_flood_of_problems_is_cut_short():
    with pytest.raises(GrammarError) as caught:
        grammar_of(with_node("send A = missing\n" * 1000))
    assert len(caught.value.problems) == MAX_PROBLEMS


RICH = """
param mode = "a" | "b"  gene width = integer 1 to 8 log  gene act = relu | tanh
extend symbol S { inherited classification: flag  synthesized batch: number }
override S -> i o f N { S.batch = if S.classification and mode != "b" then 4 else 2 ^ 3 }
drop M -> par(M, M)
M -> layer(w:width, act) weight 2 {
  new u  let k = max(w, 2)  u.count = k  M.depth = size(u - {})  M.all_nodes, M.in_nodes, M.out_nodes = u
  M.connections = spread(u, u & u, A, against F)  copy *
}
node u(act: word, decay = 0.9) extends n {
  override def activation(x) = if act == "relu" then relu(x) else tanh(x)
  kept m[A] = 0
  override learn: when any(changed(F, 0.1)) { let g = delta * A  weight += g + normal(0, 1) }
  apply { let g = pending(weight) / patterns  m = decay * m + g  weight = weight + m }
}
"""


def mutated(tokens, vocabulary, rng):
    tokens = list(tokens)
    for _ in range(rng.choice([1, 1, 2, 4])):
        at = rng.randrange(len(tokens))
        alike = [word for word in vocabulary if word.isidentifier() == tokens[at].isidentifier()]
        options = [[], [rng.choice(alike)], [rng.choice(alike)], [tokens[at], rng.choice(vocabulary)]]
        tokens[at : at + 1] = rng.choice([*options, [chr(rng.randrange(0x2100))]])
    return " ".join(tokens)


def fuzz(seeds):
    """How many mutants load. Any other outcome than that or a located error is raised."""
    texts = [load_grammar("ffs1").sources["files"]["ffs1"], ffs1(RICH)]
    originals = [re.findall(r'"\w*"|[\w.]+|->|[=!+]=|\S|\n', re.sub("#.*", "", text)) for text in texts]
    vocabulary = [*originals[0], *originals[1], "0", "-1", "1e308", "{}", "()"]
    loaded = 0
    for seed in seeds:
        text = mutated(originals[seed % 2], vocabulary, random.Random(seed))
        try:
            grammar = grammar_of(text)
        except GrammarError as failure:
            assert failure.problems, text
            for place, message in failure.problems:
                assert message and place.column >= 1
                assert place.file != "main.ag" or 1 <= place.line <= text.count("\n") + 1
        else:
            loaded += 1
            for sample in describe(grammar).samples:
                assert str(grammar.parse(sample.tree)) == sample.tree
    return loaded


def test_any_text_loads_or_gives_a_located_error():
    grammar_of(ffs1(RICH))
    assert 0 < fuzz(range(500)) < 250
