"""What is inspected: an individual of a run, or a tree that the user typed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ....grammar import Grammar, Spec, Tree
from ....grammar.errors import InputError
from ....grammar.language.attributes.evaluator import Attributes
from ....interpreter import Network
from ...checksums import Damaged
from ...models.port_names import port_names

if TYPE_CHECKING:
    from ....evolve.population import Individual
    from ...runs.reader import Run


@dataclass(frozen=True, eq=False)
class Subject:
    grammar: Grammar
    tree: Tree
    inputs: int | tuple[int, ...]
    """Their number, or the shape of a series or an image."""
    outputs: int
    classification: bool = False
    parameters: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    run: Run | None = None
    individual: Individual | None = None

    @classmethod
    def of(cls, run: Run, id: int | None = None) -> Subject:
        """The winner, unless an id is given. Its tree is the canonical one, which is the one that was trained."""
        individual, facts = run.individual(id), run.task_facts
        shape = facts.shape, facts.outputs, facts.classification
        return cls(
            run.grammar, run.tree(individual.id), *shape, run.config.parameters, individual.seed, run, individual
        )

    @cached_property
    def _task(self) -> dict[str, Any]:
        shape = {"inputs": self.inputs, "outputs": self.outputs, "classification": self.classification}
        return self.grammar.resolve(self.parameters) | shape

    @cached_property
    def spec(self) -> Spec:
        return self.grammar.specify(self.tree, **self._task)

    @cached_property
    def attributes(self) -> list[Attributes]:
        return self.grammar.attributes(self.tree, **self._task)

    @property
    def batch(self) -> int:
        return (self.run.config.training.batch if self.run else None) or self.spec.batch

    @cached_property
    def names(self) -> dict[int, str]:
        return port_names(self.spec, (self.run.encoding or self.run.spaces) if self.run else None)

    def untrained(self) -> Network:
        return Network(self.spec, self.seed, dtype=self.run.config.training.dtype if self.run else "float32")

    def stored(self) -> Network | None:
        """The trained network, if the run kept its weights."""
        state = self.run and self.run.store.state(self.seed)
        return self.untrained().load_state(state) if state else None

    def network(self) -> tuple[Network, str]:
        """The trained network if it is stored or can be trained again, or else a new one. The text says which."""
        if self.run is None or self.individual is None:
            return self.untrained(), f"initial weights from seed {self.seed}"
        try:
            return self.run.network(self.individual.id), "trained weights"
        except Damaged:
            raise
        except InputError as error:
            return self.untrained(), f"initial weights ({str(error).rstrip('.')})"
