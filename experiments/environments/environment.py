"""What the search asks of an environment of either kind."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from numpy.typing import ArrayLike

from ...interpreter import Network
from ...interpreter.contract import Array
from .spaces import Spaces


class Outcomes(NamedTuple):
    """Of several episodes. A return is NaN if an action or a reward was."""

    returns: Array
    steps: int


class Episode(NamedTuple):
    """Each has a row for each step."""

    observations: Array
    actions: Array
    rewards: Array


class Rollouts(Protocol):
    """Copies of one agent that differ in their weights."""

    def __call__(self, weights: ArrayLike, episodes: ArrayLike) -> Outcomes:
        """Plays an episode for each row of `weights`. Episodes with the same number begin alike."""

    def record(self, weights: Array, episode: int) -> Episode: ...


class Environment(ABC):
    name: str
    spaces: Spaces
    solved: float | None
    """The mean return at which the task counts as solved, if it says."""
    varies: bool = True
    """Whether episodes with different numbers differ."""
    cheap: bool = False
    """Whether an episode costs so little that there is no need to be sparing."""

    @abstractmethod
    def rollouts(self, network: Network, usual: int) -> Rollouts:
        """For a network with the inputs and outputs that `spaces` asks for, in about `usual` episodes at a time."""

    @property
    def trials(self) -> Sequence[tuple["Environment", int]]:
        """If there are any, solving the task means solving each of these over so many episodes, numbered from 0."""
        return ()

    @abstractmethod
    def to_data(self) -> dict[str, Any]:
        """What a run stores, to play in the same environment later."""
