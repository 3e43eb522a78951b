"""What is inspected: an individual of a run, or a tree that the user typed."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ....grammar import Grammar, Spec, Tree
from ....grammar.errors import InputError
from ....grammar.language.attributes.evaluator import Attributes
from ....interpreter import Network
from ...checksums import Damaged

if TYPE_CHECKING:
    from ....evolve.population import Individual
    from ...runs.run import Run
    from ...tasks import Encoding


@dataclass(frozen=True, eq=False)
class Subject:
    grammar: Grammar
    tree: Tree
    inputs: int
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
        shape = facts.inputs, facts.outputs, facts.classification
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
        """The task's names for the input and output nodes. Generated names such as `column3` are left out."""
        if self.run is None:
            return {}
        ports = [*self.spec.ports("input"), *self.spec.ports("output")]
        names = _port_names(self.run.encoding)
        named = zip(ports, names, strict=True) if len(ports) == len(names) else ()
        return {node: name for node, name in named if not re.fullmatch(r"column\d+", name)}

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


def _port_names(encoding: Encoding) -> list[str]:
    inputs: list[str] = []
    for column in encoding.columns:
        if column.kind == "category":
            inputs += [f"{column.name} = {category}" for category in column.categories]
        else:
            cycles = [f"{column.name} {wave} {k + 1}" for k in range(len(column.cycles)) for wave in ("sin", "cos")]
            inputs += [column.name, *[f"{column.name} missing"] * column.flagged, *cycles]
    target = encoding.target
    return [*inputs, *(target.labels if target.kind == "classification" else [target.name])]
