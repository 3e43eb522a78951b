"""Whether a network learns exactly as it would with one of the controls that its config knows by name."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ....grammar import Spec, load_grammar
from ....grammar.errors import InputError
from ....grammar.trees.production import Production
from ....interpreter import Network, NetworkFailure
from ...discovery import training_cycles
from ...search.config import Known
from .subject import Subject

PATTERNS = 8


class Likeness(NamedTuple):
    name: str
    same_update: bool | None = None
    cycles: int | None = None
    """That the known control takes for a training pattern, on the same topology."""
    error: str | None = None
    """Why they couldn't be compared."""


def likenesses(subject: Subject) -> Iterator[Likeness]:
    for name, known in subject.run.config.known.items() if subject.run else ():
        try:
            other = spec_with(known, subject)
            yield Likeness(name, same_update(subject.spec, other), training_cycles(other))
        except (InputError, NetworkFailure) as error:
            yield Likeness(name, error=str(error))


def spec_with(known: Known, subject: Subject) -> Spec:
    """The subject's network, with the known subtrees in place of its own."""
    grammar = load_grammar(known.grammar) if known.grammar else subject.grammar
    if missing := known.fix.keys() - {each.symbol for each in subject.tree}:
        raise InputError(f"The tree has no non-terminal '{min(missing)}'.")
    texts = {symbol: Production(text, symbol, 0, (), (text,)) for symbol, text in known.fix.items()}
    tree = grammar.parse(str(subject.tree.replaced(texts)))
    parameters = {name: value for name, value in subject.parameters.items() if name in grammar.parameters}
    return Subject(grammar, tree, subject.inputs, subject.outputs, subject.classification, parameters).spec


def same_update(first: Spec, second: Spec) -> bool:
    """Whether a few random patterns take both from the same learned memory to the same, up to rounding."""
    rng = np.random.default_rng(0)
    inputs, targets = (rng.uniform(0, 1, (PATTERNS, len(first.ports(port)))) for port in ("input", "target"))
    networks = (
        Network(spec, dtype="float64").train(inputs, targets if targets.size else None) for spec in (first, second)
    )
    ours, theirs = (
        {cells.name: each.engine.memory[cells.order] for cells in each.engine.cells if cells.memory.role == "learned"}
        for each in networks
    )
    return ours.keys() == theirs.keys() and all(
        ours[name].shape == theirs[name].shape and np.allclose(ours[name], theirs[name], rtol=0, atol=1e-12)
        for name in ours
    )
