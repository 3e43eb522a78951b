"""What `syntapse check` tells about a sound grammar."""

from dataclasses import dataclass
from random import Random

from .errors import InputError
from .grammar import Grammar
from .ir.operators import Scalar
from .trees.derivation import Deriver, count_trees
from .trees.tree import Tree

SIZES_COUNTED = 12
LARGEST_COUNTED = 100
TRIAL_TASK = {"inputs": 4, "outputs": 2}


@dataclass(frozen=True)
class Sample:
    tree: str
    size: int
    nodes: int | None = None
    connections: int | None = None
    error: str | None = None
    """Why it gives no network on the trial task."""


@dataclass(frozen=True)
class Description:
    name: str
    start: str
    parameters: dict[str, Scalar]
    genes: dict[str, str]
    nodes: list[str]
    productions: dict[str, float]
    """The weight of each production, by name."""
    smallest: Sample
    trees_per_size: dict[int, int]
    """Trees that differ only in gene values count once."""
    samples: list[Sample]


def describe(grammar: Grammar, samples: int = 5, seed: int = 0) -> Description:
    rng = Random(seed)
    smallest = grammar.derive(rng=rng, max_size=Deriver(grammar.productions).smallest[0])
    largest = len(smallest) + SIZES_COUNTED - 1
    counts = count_trees(grammar.productions, 0, largest) if largest <= LARGEST_COUNTED else []
    drawn = dict.fromkeys(grammar.derive(rng=rng) for _ in range(4 * samples))
    return Description(
        grammar.name,
        grammar.start,
        grammar.parameters,
        {gene.name: str(gene) for production in grammar.productions for gene in production.genes},
        list(grammar.programs),
        {production.name: production.weight for production in grammar.productions},
        _sample(grammar, smallest),
        {size: count for size, count in enumerate(counts) if count},
        [_sample(grammar, tree) for tree in list(drawn)[:samples]],
    )


def _sample(grammar: Grammar, tree: Tree) -> Sample:
    try:
        spec = grammar.specify(tree, inputs=TRIAL_TASK["inputs"], outputs=TRIAL_TASK["outputs"])
    except InputError as failure:
        return Sample(str(tree), len(tree), error=str(failure))
    return Sample(str(tree), len(tree), spec.size, sum(block.size for block in spec.blocks))
