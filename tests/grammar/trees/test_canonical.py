import random
from collections import defaultdict

from grammar_texts import DONE, ROOT, body_text, grammar_of, random_body

from syntapse.grammar import load_grammar

FFS1 = load_grammar("ffs1")


def normal_form(body):
    if body == "n":
        return ("n",)
    parts = [normal_form(each) for each in body[1:]]
    flat = [each for part in parts for each in (part[1:] if part[0] == body[0] else [part])]
    return (body[0], *(sorted(flat) if body[0] == "par" else flat))


def test_trees_share_a_canonical_tree_exactly_if_they_are_equivalent():
    rng, classes = random.Random(0), defaultdict(set)
    for _ in range(1000):
        body, controls = random_body(rng.randint(1, 6), rng), rng.choices("st", k=rng.randrange(4))
        tree = FFS1.canonical(FFS1.parse(f"i o f {' '.join(controls)} z_a {body_text(body)}"))
        classes[frozenset(controls), normal_form(body)].add(tree)
    assert all(len(trees) == 1 for trees in classes.values())
    trees = set.union(*classes.values())
    assert len(trees) == len(classes) > 200
    assert all(FFS1.canonical(tree) == tree == FFS1.parse(str(tree)) for tree in trees)


def test_gene_values_keep_productions_apart():
    grammar = grammar_of(f"""{ROOT} symbol X  gene k = 1 | 2  S -> X {{ {DONE} }}
        X -> mix(k, X, X) associative  X -> swap(X, X) commutative  X -> mark(k) X idempotent  X -> leaf(k)""")

    def canonical(text):
        return str(grammar.canonical(grammar.parse(text)))

    assert canonical("mark(2) mark(1) mark(2) leaf(1)") == "mark(1) mark(2) leaf(1)"
    assert canonical("swap(leaf(2), leaf(1))") == canonical("swap(leaf(1), leaf(2))")
    assert canonical("mix(1, mix(1, leaf(2), leaf(1)), leaf(1))") == "mix(1, leaf(2), mix(1, leaf(1), leaf(1)))"
    assert canonical(text := "mix(1, mix(2, leaf(2), leaf(1)), leaf(1))") == text


def test_deep_trees_need_no_recursion():
    tree = FFS1.parse("i o f z_a " + "seq(par(" * 1000 + "n" + ", n), n)" * 1000)
    assert len(FFS1.canonical(tree)) == len(tree)
