"""Any Gymnasium environment. Its copies step one by one in Python, and all their agents act in one call."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...grammar.errors import InputError
from ...interpreter import Network, NetworkFailure
from ...interpreter.contract import Array
from ...interpreter.copies import Copies
from .environment import Environment, Episode, Outcomes
from .spaces import UNBOUNDED, Box, Discrete, Spaces

MAX_STEPS = 10_000
"""Ends an episode of an environment that has no time limit of its own."""
MAX_VALUES = 100_000
MAX_OPEN = 64
"""The most copies of an environment that play at once."""
PROBES = 10
"""So many episodes of random actions show the usual range of each observation."""


def make_registered(name: str, **options: Any) -> Any:
    try:
        import gymnasium
    except ImportError:
        raise ImportError("it needs Gymnasium, so install 'syntapse[gymnasium]'") from None
    return gymnasium.make(name, **options)


class GymnasiumEnvironment(Environment):
    def __init__(self, name: str, factory: partial[Any], spaces: Spaces | None = None) -> None:
        self.name, self._factory = name, factory
        self._idle: list[Any] = []
        with self.opened(1) as (environment,):
            registration = getattr(environment, "spec", None)
            self.solved = getattr(registration, "reward_threshold", None)
            self.steps = getattr(registration, "max_episode_steps", None) or MAX_STEPS
            self.spaces = spaces or self._spaces(environment)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_idle": []}

    def to_data(self) -> dict[str, Any]:
        return {"name": self.name, "registered": self._factory.func is make_registered}

    def rollouts(self, network: Network, usual: int) -> OpenLoop:
        return OpenLoop(self, network, usual)

    @contextmanager
    def opened(self, count: int) -> Iterator[list[Any]]:
        """Copies that no other thread has. What they raise is worded, since no traceback is shown."""
        taken: list[Any] = []
        try:
            while len(taken) < count:
                try:
                    taken.append(self._idle.pop())
                except IndexError:
                    taken.append(self._factory())
            if len({id(getattr(each, "unwrapped", each)) for each in taken}) < count:
                raise InputError(f"The function of '{self.name}' must make a new environment each time it is called.")
            yield taken
        except (InputError, NetworkFailure):
            raise
        except Exception as error:
            raise InputError(f"The environment '{self.name}' failed: {type(error).__name__}: {error}") from error
        self._idle += taken

    def _spaces(self, environment: Any) -> Spaces:
        observation = self._space("observation", environment.observation_space)
        action = self._space("action", environment.action_space)
        if isinstance(action, Box) and not action.dtype.startswith("float"):
            raise InputError(f"The actions of '{self.name}' are a Box of {action.dtype}, but must be of floats.")
        if isinstance(observation, Box):
            low, high = _usual_range(np.array(list(self._probe(environment)), float))
            observation = observation._replace(low=low.tolist(), high=high.tolist())
        return Spaces(observation, action, _names("observation", observation), _names("action", action))

    def _space(self, role: str, space: Any) -> Box | Discrete:
        kinds = [kind.__name__ for kind in type(space).__mro__]
        if "Discrete" in kinds:
            found: Box | Discrete = Discrete(int(space.n), int(space.start))
        elif "Box" in kinds:
            low, high = (np.clip(each.astype(float), -UNBOUNDED, UNBOUNDED).ravel() for each in (space.low, space.high))
            found = Box(low.tolist(), high.tolist(), list(space.shape), space.dtype.name)
        else:
            fix = "FlattenObservation" if role == "observation" else "TransformAction"
            raise InputError(
                f"The {role} space of '{self.name}' is a {kinds[0]}, but must be a Box or a Discrete. "
                f"Name a function that wraps the environment in gymnasium.wrappers.{fix}."
            )
        if (size := found.choices if isinstance(found, Discrete) else len(found.low)) > MAX_VALUES:
            raise InputError(f"The {role} space of '{self.name}' has {size:,} values, and the limit is {MAX_VALUES:,}.")
        return found

    def _probe(self, environment: Any) -> Iterator[Any]:
        environment.action_space.seed(0)
        for episode in range(PROBES):
            yield np.array(environment.reset(seed=episode)[0]).ravel()
            for _ in range(min(self.steps, 200)):
                observation, _, terminated, truncated, _ = environment.step(environment.action_space.sample())
                yield np.array(observation).ravel()
                if terminated or truncated:
                    break


def _usual_range(observations: Array) -> tuple[Array, Array]:
    """It is centred on 0 unless the values lie far from it, since 0 often means at rest or upright."""
    seen = np.ma.masked_invalid(observations)
    mean, deviation = seen.mean(axis=0).filled(0), seen.std(axis=0).filled(0)
    center = np.where(abs(mean) > 3 * deviation, mean, 0)
    # A flag that is seldom set has a small deviation, but must not become large.
    radius = np.maximum(2 * np.hypot(deviation, mean - center), abs(seen - center).max(axis=0).filled(0) / 2)
    radius = np.where(radius > 1e-6 * np.maximum(abs(center), 1e-6), radius, 1)
    return center - radius, center + radius


def _names(role: str, space: Box | Discrete) -> list[str]:
    return [role] if isinstance(space, Discrete) else [f"{role} {number}" for number in range(len(space.low))]


class OpenLoop:
    def __init__(self, environment: GymnasiumEnvironment, network: Network, usual: int) -> None:
        spec, state = environment.spaces.around(network)
        self._copies = Copies(Network(spec, 0, network.engine_name, network.dtype).load_state(state), usual)
        self._environment, self._spaces, self._dtype = environment, environment.spaces, network.dtype

    def __call__(self, weights: ArrayLike, episodes: ArrayLike) -> Outcomes:
        weights, episodes = np.asarray(weights), np.asarray(episodes)
        parts = (slice(first, first + MAX_OPEN) for first in range(0, len(episodes), MAX_OPEN))
        returns, steps = zip(*(self._play(weights[part], episodes[part].tolist()) for part in parts), strict=True)
        return Outcomes(np.concatenate(returns), sum(steps))

    def record(self, weights: Array, episode: int) -> Episode:
        rows: list[tuple[Any, Any, float]] = []
        self._play(weights[None], [episode], lambda *row: rows.append(row))
        observations, actions, totals = map(np.array, zip(*rows, strict=True))
        return Episode(observations, actions, np.diff(totals, prepend=0))

    def _play(self, weights: Array, episodes: list[int], watch: Callable[..., None] | None = None) -> Outcomes:
        """An episode is over once it is terminated or truncated. `watch` hears of each step of the first."""
        space, count = self._spaces.observation, len(episodes)
        observations = np.zeros((count, *(space.shape if isinstance(space, Box) else ())), self._dtype)
        rows, returns, playing, steps = observations.reshape(count, -1), [0.0] * count, list(range(count)), 0
        self._copies.begin(weights, episodes)
        with self._environment.opened(count) as environments:
            for copy, environment in enumerate(environments):
                observations[copy] = environment.reset(seed=episodes[copy])[0]
            advance = [environment.step for environment in environments]
            for _ in range(self._environment.steps):
                outputs, seen = self._copies.step(rows), rows[0].copy() if watch else None
                if not math.isfinite(outputs.sum()):
                    broken = np.unique(np.nonzero(~np.isfinite(outputs))[0])
                    for copy in set(playing).intersection(broken.tolist()):
                        returns[copy] = math.nan
                        playing.remove(copy)
                    outputs[broken] = 0
                actions, going_on = self._spaces.as_actions(outputs), []
                for copy in playing:
                    observations[copy], reward, terminated, truncated, _ = advance[copy](actions[copy])
                    returns[copy] += float(reward)
                    if not (terminated or truncated):
                        going_on.append(copy)
                steps, playing = steps + len(playing), going_on
                if watch:
                    watch(seen, outputs[0], returns[0])
                if not playing:
                    break
        return Outcomes(np.array(returns), steps)
