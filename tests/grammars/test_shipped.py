"""What holds for every shipped grammar and example."""

from pathlib import Path

import pytest
from agreement import assert_engines_agree

from syntapse import Network, load_config, load_grammar, run
from syntapse.grammar import shipped_grammars

EXAMPLES = Path(__file__).parents[2] / "docs/examples"
NEW = [name for name in shipped_grammars() if name != "ffs1"]
WIDTHS = ("width", "filters")


def narrowed(tree):
    """The reference interpreter is slow on wide layers."""
    for production in tree:
        values = zip(production.genes, production.values, strict=True)
        yield production.with_values([2 + value % 2 if gene.name in WIDTHS else value for gene, value in values])


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("name", [*NEW, EXAMPLES / "perturbation.ag"], ids=lambda name: Path(name).stem)
def test_the_engines_agree_on_random_trees(name, seed):
    grammar = load_grammar(name)
    tree = list(narrowed(grammar.derive(seed, max_size=14)))
    spec = grammar.specify(tree, inputs=2, outputs=1 + seed % 2, classification=seed % 3 > 0)
    for batch in (1, 2):
        assert_engines_agree(spec, batch, rows=3, seed=seed, tolerance=1e-7)


@pytest.mark.parametrize("name", [name for name in NEW if name not in ("rules", "circuits", "online", "agent")])
def test_each_has_a_config_that_learns(name):
    config = load_config(name, {"search.population": 8, "search.generations": 2, "search.workers": 1})
    with run(config) as finished:
        assert config.grammar == name and finished.verdict.score > finished.verdict.baseline + 0.2


@pytest.mark.parametrize("name", NEW)
def test_the_tree_in_each_heading_parses(name):
    grammar = load_grammar(name)
    heading = grammar.sources["files"][grammar.sources["main"]].partition("\n\n")[0]
    text = heading.splitlines()[-1].lstrip("# ")
    assert str(grammar.parse(text)) == text


@pytest.mark.parametrize("name", NEW)
def test_init_scale_scales_the_first_weights(name):
    grammar = load_grammar(name)
    plain, halved = (
        Network(grammar.specify(grammar.derive(0), inputs=2, outputs=2, init_scale=each)) for each in (1, 0.5)
    )
    for memory in (cells.name for cells in plain.engine.cells if cells.memory.role == "learned"):
        assert halved.state()[memory] == pytest.approx(plain.state()[memory] / 2)
