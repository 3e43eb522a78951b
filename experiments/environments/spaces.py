"""What an agent sees and does, and the nodes that translate these for a network."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...grammar import Spec
from ...grammar.ir.joining import chained_spec
from ...grammar.ir.program import Program
from ...grammar.ir.spec import Block, Population
from ...grammar.node_file import load_nodes
from ...interpreter import Network
from ...interpreter.contract import Array

Memory = dict[str, Any]

UNBOUNDED = float(np.finfo(np.float32).max)
"""Stands for infinity, which JSON lacks."""


class Discrete(NamedTuple):
    choices: int
    start: int = 0


class Box(NamedTuple):
    """For actions, `low` and `high` are bounds. For observations they are the usual range, scaled to [-1, 1]."""

    low: list[float]
    high: list[float]
    shape: list[int]
    dtype: str = "float32"

    def center_and_radius(self) -> tuple[Any, Any]:
        low, high = np.array(self.low), np.array(self.high)
        bounded = (low > -UNBOUNDED) & (high < UNBOUNDED)
        return np.where(bounded, (low + high) / 2, np.clip(0, low, high)), np.where(bounded, (high - low) / 2, 1)


class Spaces(NamedTuple):
    observation: Box | Discrete
    action: Box | Discrete
    observation_names: list[str]
    action_names: list[str]

    @property
    def inputs(self) -> int:
        return self.observation.choices if isinstance(self.observation, Discrete) else len(self.observation.low)

    @property
    def outputs(self) -> int:
        """One output is enough to choose between two actions."""
        if isinstance(self.action, Discrete):
            return 1 if self.action.choices == 2 else self.action.choices
        return len(self.action.low)

    @property
    def port_names(self) -> list[str]:
        """Of the network's inputs, and then of its outputs."""
        names: list[str] = []
        for space, given, count in (
            (self.observation, self.observation_names, self.inputs),
            (self.action, self.action_names, self.outputs),
        ):
            choices = range(space.start, space.start + count) if isinstance(space, Discrete) and count > 1 else ()
            names += [f"{given[0]} = {choice}" for choice in choices] or given
        return names

    def to_data(self) -> dict[str, Any]:
        return self._asdict() | {"observation": self.observation._asdict(), "action": self.action._asdict()}

    @staticmethod
    def from_data(data: Mapping[str, Any]) -> Spaces:
        observation, action = ((Discrete if "choices" in data[key] else Box)(**data[key]) for key in Spaces._fields[:2])
        return Spaces(observation, action, data["observation_names"], data["action_names"])

    def around(self, network: Network) -> tuple[Spec, Memory]:
        """The spec and the state of a network that takes the observation as it is, and gives the action."""
        front, front_state = _observing(self.observation)
        back, back_state = _acting(self.action, network.spec.bounded)
        return chained_spec([front, network.spec, back]), front_state | network.state() | back_state

    def as_actions(self, outputs: Array) -> Any:
        """For each row of such a network's outputs, an action of the type and the shape that the environment takes."""
        if isinstance(self.action, Discrete):
            return outputs[:, 0].astype(int).tolist()
        actions = outputs.astype(self.action.dtype)
        if actions.dtype != outputs.dtype:  # rounding may have carried a value past its bound
            actions = actions.clip(*np.array(self.action[:2], actions.dtype))
        return actions.reshape(len(outputs), *self.action.shape)


@cache
def port_programs() -> dict[str, Program]:
    """A space in their names keeps them apart from any grammar's nodes."""
    programs = load_nodes(Path(__file__).with_name("ports.ag")).programs
    return {name: replace(program, name=f"port {name}") for name, program in programs.items()}


def _stage(counts: dict[str, int], **memory: Any) -> tuple[Spec, Memory]:
    """One population, or two of which the second hears all of the first. The last has the `memory`."""
    programs, populations, start = [port_programs()[name] for name in counts], [], 0
    for program, count in zip(programs, counts.values(), strict=True):
        populations.append(Population(program.name, range(start, start := start + count), (), 0, 0))
    blocks = [Block((populations[0].nodes,), (each.nodes,), ("Value",)) for each in populations[1:]]
    spec = Spec({each.name: each for each in programs}, tuple(populations), tuple(blocks), 2, bounded=False)
    return spec, {f"{programs[-1].name}.{name}": np.atleast_1d(values) for name, values in memory.items()}


def _observing(space: Box | Discrete) -> tuple[Spec, Memory]:
    if isinstance(space, Discrete):
        return _stage({"observed": 1, "one_hot": space.choices}, number=space.start + np.arange(space.choices))
    center, radius = space.center_and_radius()
    return _stage({"scale": len(center)}, center=center, gain=1 / radius)


def _acting(space: Box | Discrete, bounded: bool) -> tuple[Spec, Memory]:
    """A network's outputs lie mostly between -1 and 1 or, if it is `bounded`, between 0 and 1."""
    if isinstance(space, Box):
        center, radius = space.center_and_radius()
        offset, gain = (center - radius, 2 * radius) if bounded else (center, radius)
        return _stage({"bound": len(center)}, offset=offset, gain=gain, low=space.low, high=space.high)
    if space.choices == 2:
        return _stage({"either": 1}, first=space.start, threshold=bounded / 2)
    return _stage({"score": space.choices, "greatest": 1}, number=space.start + np.arange(space.choices))
