"""Environments written as node programs. One is joined with its agent into a closed network, which runs compiled."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, reduce
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...grammar import Spec
from ...grammar.errors import InputError, suggestion
from ...grammar.ir.expression import NOISE, Expr, call, constant, leaf, walk
from ...grammar.ir.joining import chained_spec
from ...grammar.ir.operators import Scalar
from ...grammar.ir.program import Program, Rule, Send
from ...grammar.ir.spec import Block, Population
from ...grammar.language.nodes.expressions import INDEX
from ...grammar.node_file import NodeFile
from ...interpreter import Network
from ...interpreter.contract import Array
from ...interpreter.copies import Copies
from .environment import Environment, Episode, Outcomes
from .spaces import Box, Discrete, Spaces, port_programs

SHIPPED = Path(__file__).parent / "shipped"
MAIN, REWARD, ENDED = "environment", "Reward", "Ended"
MAX_STEPS = 10_000_000
CYCLES = 32
"""The most that an environment's own nodes may take for a step."""
RETURN, STEPS, END = -3, -2, -1
"""The closed network's last outputs. Before them come the actions, and then the observations."""


def shipped_environments() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.ag") if path.stem != "poles")


class CompiledEnvironment(Environment):
    """The node `environment` of a file, or one of the trials beside it. docs/agents.md has the conventions."""

    cheap = True

    def __init__(self, name: str, file: NodeFile, options: Mapping[str, Scalar], node: str = MAIN) -> None:
        self.name, self._file, self._options, self._node = name, file, dict(options), node
        if node not in file.programs:
            raise InputError(f"The environment '{name}' needs a node called '{MAIN}'.")
        for key, value in options.items():
            if key not in file.params:
                raise InputError(f"The environment '{name}' has no param '{key}'.{suggestion(key, file.params)}")
            if isinstance(value, str) != isinstance(file.params[key], str) or not isinstance(value, int | float | str):
                raise InputError(f"The param '{key}' of '{name}' must be like {file.params[key]!r}, not {value!r}.")
        self._settings = self._settings_of(node)
        program = file.programs[node]
        parts = [each for each in file.programs if "copies" in file.defaults[each]]
        self._parts = [each for each in parts if _sent(file.programs[each]) & program.hears]
        internal = {REWARD, ENDED}.union(*(file.programs[each].hears | _sent(file.programs[each]) for each in parts))
        self._observations = [each for each in file.signals if each in _sent(program) - internal]
        self._actions = [each for each in file.signals if each in program.hears - internal]
        if not (self._observations and self._actions and REWARD in _sent(program)):
            raise InputError(
                f"The node '{node}' of '{name}' must send an observation, hear an action and send {REWARD}."
            )
        self.steps = self._whole("steps", 1, MAX_STEPS)
        self.solved = float(self._settings["solved"]) if "solved" in self._settings else None
        self.spaces = Spaces(self._box(self._observations), self._action_space(), self._observations, self._actions)
        self.varies = any(_draws_noise(file.programs[each]) for each in (node, *self._parts))

    def __reduce__(self) -> tuple[Any, ...]:
        return CompiledEnvironment, (self.name, self._file, self._options, self._node)

    def to_data(self) -> dict[str, Any]:
        return {"name": self.name, "sources": self._file.sources, "options": self._options}

    @cached_property
    def trials(self) -> Sequence[tuple[Environment, int]]:
        nodes = [each for each, own in self._file.defaults.items() if {"episodes", "solved"} <= own.keys()]
        trials = [CompiledEnvironment(self.name, self._file, self._options, each) for each in nodes]
        return [(each, each._whole("episodes", 1, 100_000)) for each in trials]

    def rollouts(self, network: Network, usual: int) -> ClosedLoop:
        return ClosedLoop(self, network, usual)

    def _settings_of(self, node: str) -> dict[str, Scalar]:
        options = {key: float(value) if type(value) is int else value for key, value in self._options.items()}
        return self._file.params | options | self._file.defaults[node]

    def _whole(self, name: str, least: int, most: int, node: str | None = None) -> int:
        value = self._settings_of(node or self._node).get(name)
        if not isinstance(value, float) or not least <= value <= most or value % 1:
            raise InputError(f"The environment '{self.name}' needs '{name}', a whole number from {least} to {most:,}.")
        return int(value)

    def _box(self, signals: list[str]) -> Box:
        high = [float(self._settings.get(f"{each}_high", 1)) for each in signals]
        low = [float(self._settings.get(f"{each}_low", -top)) for each, top in zip(signals, high, strict=True)]
        for signal, bottom, top in zip(signals, low, high, strict=True):
            if not bottom < top:
                raise InputError(f"In the environment '{self.name}', {signal}_low must be below {signal}_high.")
        return Box(low, high, [len(signals)])

    def _action_space(self) -> Box | Discrete:
        if not any(f"{each}_choices" in self._settings for each in self._actions):
            return self._box(self._actions)
        if len(self._actions) > 1:
            raise InputError(f"An action with choices must be the only one, but '{self.name}' hears {self._actions}.")
        return Discrete(self._whole(f"{self._actions[0]}_choices", 2, 10_000))

    @cached_property
    def spec(self) -> Spec:
        """Its inputs are the actions. Its outputs are the observations, the return so far, the steps and the end."""
        programs: dict[str, Program] = {}
        populations: list[Population] = []

        def add(program: Program, count: int = 1, settings: Mapping[str, Scalar] = {}) -> tuple[range]:
            start = populations[-1].nodes.stop if populations else 0
            values = tuple(settings[name] for name in program.parameters)
            programs[program.name] = program
            populations.append(Population(program.name, range(start, start + count), values, len(programs), 0))
            return (populations[-1].nodes,)

        main = self._file.programs[self._node]
        core = add(_renamed(main), 1, self._settings)
        observers = add(_observer(tuple(self._observations)), len(self._observations))
        total, _, end = (add(port_programs()[name]) for name in ("total", "clock", "end"))
        blocks = [Block(core, observers, tuple(self._observations)), Block(core, total, (REWARD,))]
        blocks += [Block(core, end, (ENDED,))] * (ENDED in _sent(main))
        for signal in self._actions:
            actuator = add(_actuator(signal))
            blocks += [Block(actuator, core, (signal,)), Block(actuator, total, ("Action",))]
        for name in self._parts:
            part = self._file.programs[name]
            nodes = add(_renamed(part), self._whole("copies", 1, 10_000, name), self._settings_of(name))
            blocks += [Block(core, nodes, (*sorted(part.hears),)), Block(nodes, core, (*sorted(_sent(part)),))]
        return Spec(programs, tuple(populations), tuple(blocks), CYCLES)


class ClosedLoop:
    """An environment's learned memory, if it has any, is given the number of the episode."""

    def __init__(self, environment: CompiledEnvironment, network: Network, usual: int) -> None:
        agent, state = environment.spaces.around(network)
        # The seed is the same for every agent, so that an episode's number alone decides how it begins.
        loop = Network(chained_spec([agent, environment.spec], closed=True), 0, network.engine_name, network.dtype)
        self._copies = Copies(loop.load_state(loop.state() | state), usual)
        self._numbered = loop.weights - network.weights
        self._steps, self._actions = environment.steps, len(environment.spaces.action_names)
        self._until = len(loop.spec.ports("output")) + END

    def _begin(self, weights: ArrayLike, episodes: ArrayLike) -> None:
        if self._numbered:
            weights = np.column_stack([weights, *[episodes] * self._numbered])
        self._copies.begin(weights, episodes)

    def __call__(self, weights: ArrayLike, episodes: ArrayLike) -> Outcomes:
        self._begin(weights, episodes)
        outputs = self._copies.run(self._steps, self._until)
        return Outcomes(outputs[:, RETURN].astype(float), int(outputs[:, STEPS].sum(dtype=float)))

    def record(self, weights: Array, episode: int) -> Episode:
        self._begin([weights], [episode])
        rows: list[Array] = []
        while len(rows) < self._steps and not (rows and rows[-1][END]):
            rows.append(self._copies.step([[]])[0])
        table = np.array(rows)
        rewards = np.diff(table[:, RETURN], prepend=0)
        return Episode(table[:, self._actions : RETURN], table[:, : self._actions], rewards)


def _sent(program: Program) -> set[str]:
    return {send.signal for send in program.sends}


def _draws_noise(program: Program) -> bool:
    starts = walk(memory.initial for memory in program.carried)
    return any(expr.op in NOISE for expr in (*program.expressions, *starts))


@lru_cache(maxsize=64)  # the engine's plans are cached by program
def _renamed(program: Program) -> Program:
    return replace(program, name=f"environment {program.name}")


@lru_cache(maxsize=64)
def _actuator(signal: str) -> Program:
    sends = tuple(Send(each, leaf("input")) for each in dict.fromkeys([signal, "Action"]))
    return Program(f"action {signal}", (), (), sends)


@lru_cache(maxsize=64)
def _observer(signals: tuple[str, ...]) -> Program:
    """The k-th node gives the k-th signal."""

    def either(later: Expr, number: int) -> Expr:
        return call("select", call("equal", INDEX.value, constant(number)), values[number], later)

    values = [call("sum", leaf("signal", signal=each)) for each in signals]
    arrived = [call("all", leaf("present", signal=each, type="flag")) for each in signals]
    send = Send("port value", reduce(either, range(len(values) - 1), values[-1]))
    rule = Rule(reduce(lambda one, other: call("and", one, other), arrived), (send,))
    return Program("port observer", (), (INDEX,), (rule,), output=send.signal)
