"""An evolved network with the spaces of its environment: all that it takes to act."""

from __future__ import annotations

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ...grammar.errors import InputError
from ...grammar.ir.spec import Spec
from ...interpreter import Network
from ...interpreter.contract import Array
from ..environments.spaces import Spaces
from .export_c import c_header
from .model_json import state_dtype, written_model

if TYPE_CHECKING:
    import onnx


@dataclass(frozen=True, eq=False)
class Agent:
    spaces: Spaces
    spec: Spec
    """Of the network that evolved, without the nodes that scale its inputs and choose its action."""
    state: Mapping[str, Array]
    seed: int = 0

    @property
    def dtype(self) -> str:
        return state_dtype(self.state)

    def _evolved(self) -> Network:
        return Network(self.spec, self.seed, dtype=self.dtype).load_state(self.state)

    def network(self) -> Network:
        """It takes an observation's numbers as they are, and gives the action's."""
        spec, state = self.spaces.around(self._evolved())
        return Network(spec, self.seed, dtype=self.dtype).load_state(state)

    @cached_property
    def _actor(self) -> Network:
        return self.network()

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy goes on with the episode.
        actor = {"_actor": copy(self._actor)} if "_actor" in vars(self) else None
        return Agent, (self.spaces, self.spec, self.state, self.seed), actor

    def reset(self) -> Self:
        """Begins an episode, so the agent forgets the last."""
        self._actor.reset()
        return self

    def act(self, observation: ArrayLike) -> Any:
        """An action that the environment accepts as it is: an int, or an array within its bounds."""
        if isinstance(observation, tuple) and any(isinstance(each, dict) for each in observation):
            raise InputError("Give `act` the observation alone, as in `observation, info = environment.reset()`.")
        return self.spaces.as_actions(self._actor.step(np.ravel(observation), sample=True)[None])[0]

    def to_c(self, name: str, int8: bool = False) -> str:
        """The text of a C header from the observation to the action. `name` begins every name in it."""
        return c_header(self._evolved(), self.spaces, name, int8).text()

    def to_onnx(self) -> onnx.ModelProto:
        return self.network().to_onnx()

    def to_json(self) -> str:
        return written_model({"spaces": self.spaces.to_data()}, self.spec, self.state, self.seed)
