"""Trees, runs and awkward names for the tests of show, trace and report."""

from functools import reduce

from searching import small, write

from syntapse.experiments.runs.runner import run
from syntapse.grammar import load_grammar
from syntapse.interpreter import Network

AWKWARD = ['<img src=x onerror="window.hit=1">', "</script>&amp; \\N $x$", "[red]é\x1b[2J"]


def network(tree, grammar="ffs1", inputs=2, outputs=1, **parameters):
    grammar = load_grammar(grammar)
    spec = grammar.specify(grammar.parse(tree), inputs=inputs, outputs=outputs, **parameters)
    return Network(spec, seed=3, engine="reference", dtype="float64")


def nest(operator, parts):
    return reduce(lambda rest, part: f"{operator}({part}, {rest})", reversed(parts))


def layered(*widths):
    return nest("seq", [nest("par", ["n"] * width) for width in widths])


def tangled(size, rng):
    if size == 1:
        return "n"
    left = rng.randint(1, size - 1)
    return f"{rng.choice(['par', 'par', 'seq'])}({tangled(left, rng)}, {tangled(size - left, rng)})"


def awkward_run(folder, **overrides):
    """A small run on a table, since deleted, whose columns and classes look like markup."""
    quoted = ['"{}"'.format(name.replace('"', '""')) for name in AWKWARD]
    rows = [f"{k % 7 + 0.5},{k % 5 + 0.25},{quoted[2 * (k % 7 > 3)]}" for k in range(60)]
    table = write(folder / "table.csv", "\n".join([f"{quoted[0]},{quoted[1]},class", *rows]))
    task = {"task__name": None, "task__table": table, "task__target": "class", "search__max_size": 12}
    run(small(**task | overrides), folder / "run").store.close()
    (folder / "table.csv").unlink()
    return folder / "run"
