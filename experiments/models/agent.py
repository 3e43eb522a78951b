"""An evolved network with the spaces of its environment: all that it takes to act."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ...grammar.ir.spec import Spec
from ...interpreter import Network
from ...interpreter.contract import Array
from ..environments.spaces import Spaces
from .model_json import written_model


@dataclass(frozen=True, eq=False)
class Agent:
    spaces: Spaces
    spec: Spec
    """Of the network that evolved, without the nodes that scale its inputs and choose its action."""
    state: Mapping[str, Array]
    seed: int = 0

    @property
    def dtype(self) -> str:
        return next((values.dtype.name for values in self.state.values()), "float32")

    def network(self) -> Network:
        """It takes an observation's numbers as they are, and gives the action's."""
        spec, state = self.spaces.around(Network(self.spec, self.seed, dtype=self.dtype).load_state(self.state))
        return Network(spec, self.seed, dtype=self.dtype).load_state(state)

    @cached_property
    def _actor(self) -> Network:
        return self.network()

    def __reduce__(self) -> tuple[Any, ...]:
        return Agent, (self.spaces, self.spec, self.state, self.seed)

    def reset(self) -> Self:
        """Begins an episode, so the agent forgets the last."""
        self._actor.reset()
        return self

    def act(self, observation: ArrayLike) -> Any:
        """An action that the environment accepts as it is: an int, or an array within its bounds."""
        return self.spaces.as_actions(self._actor.step(np.ravel(observation), sample=True)[None])[0]

    def to_json(self) -> str:
        return written_model({"spaces": self.spaces.to_data()}, self.spec, self.state, self.seed, self.dtype)
