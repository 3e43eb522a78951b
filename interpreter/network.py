"""The network that a specification describes. It trains, predicts and shows its memory, on either engine."""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..grammar.errors import InputError, suggestion
from ..grammar.ir.spec import Spec
from ..grammar.trees.drawing import rendered
from .contract import Array, Cells, Engine, NetworkFailure, TrainingCall
from .cpu.engine import Compiled
from .drawing.picture import network_picture
from .export.c import to_c
from .graph import graph_of
from .initial import initialise
from .noise import node_keys
from .patterns import Episodes, RowsOrEpisodes, checked_patterns
from .plan.arrangement import PlannedNetwork
from .reference.engine import Reference

if TYPE_CHECKING:
    import networkx as nx
    import onnx

_ENGINES: dict[str, Callable[..., Engine]] = {"compiled": Compiled, "reference": Reference}
_COUNTERS = "counters"
_FIRST_SAMPLE = 1 << 62
"""Samples are numbered apart from training, so that drawing them leaves its noise alone."""


class Network:
    spec: Spec
    seed: int
    engine_name: str
    dtype: np.dtype[Any]

    def __init__(self, spec: Spec, seed: int = 0, engine: str = "compiled", dtype: Any = "float32") -> None:
        if engine not in _ENGINES:
            raise InputError(f"There is no engine '{engine}'.{suggestion(engine, _ENGINES)}")
        if dtype not in ("float32", "float64", np.float32, np.float64):
            raise InputError(f"dtype is {dtype!r}, but must be 'float32' or 'float64'.")
        if not isinstance(seed, Integral):
            raise InputError(f"seed is {seed!r}, but must be a whole number.")
        self.spec, self.seed, self.engine_name, self.dtype = spec, seed, engine, np.dtype(dtype)
        self._seed: np.uint64 = np.uint64(int(seed) % 2**64)
        self._epochs: int = 0
        self._episodes: int = 0
        """How many rows or episodes it has been trained on. Their noise follows from this number."""
        self._samples: int = _FIRST_SAMPLE
        """The number of the next row or episode that is presented outside training, from which its noise follows."""
        self._episode: int = 0
        self._step: int = 0
        """The number of the episode that `step` is in, and of its next step."""
        self._inputs: int = len(spec.ports("input"))
        self._targets: int = len(spec.ports("target"))
        self._row: Array = np.zeros(self._inputs + self._targets, self.dtype)
        self._x: Array = self._row[: self._inputs]
        self._target: Array = self._row[self._inputs :]
        self.keys = node_keys(spec, self._seed)
        self.engine: Engine = _ENGINES[engine](spec, self.keys, self.dtype)
        initialise(self.engine, spec, self.keys)

    @property
    def weights(self) -> int:
        """The number of learned values, biases included."""
        return sum(len(cells.owners) for cells in self.engine.cells if cells.memory.role == "learned")

    def train(
        self,
        X: RowsOrEpisodes,
        Y: RowsOrEpisodes | None = None,
        epochs: int = 1,
        batch: int | None = None,
        shuffle: bool = True,
        progress: tuple[float, float] = (0.0, 1.0),
        pause: Callable[[], object] = lambda: None,
    ) -> Self:
        """Presents every row or episode `epochs` times, with no targets if `Y` is None, or at steps where it is NaN.

        Calls add up: two of 5 epochs equal one of 10, if `progress` says which stretch of the whole each is.
        `pause` is called about every 50 ms, and may raise to abandon the training.
        """
        patterns = checked_patterns(X, Y, self._inputs, self._targets, self.dtype)
        epochs, batch = (
            _whole("epochs", epochs, 0),
            _whole("batch", self.spec.batch if batch is None else batch, 1),
        )
        if epochs == 0 or patterns.episodes == 0:
            return self
        call = TrainingCall(patterns, epochs, batch, bool(shuffle), progress, self._seed, self._epochs, self._episodes)
        self._epochs += epochs
        self._episodes += epochs * patterns.episodes
        for _ in self.engine.train(call):
            if not np.isfinite(self.engine.memory).all() and self._diverged():
                raise NetworkFailure(NetworkFailure.DIVERGED)
            pause()
        return self

    def _diverged(self) -> bool:
        """Kept memory may well be infinite, as the start of a running maximum is."""
        learned = (cells for cells in self.engine.cells if cells.memory.role == "learned")
        return not all(np.isfinite(self.engine.memory[cells.span]).all() for cells in learned)

    @overload
    def predict(self, X: Episodes, sample: bool = False) -> Episodes: ...

    @overload
    def predict(self, X: NDArray[Any], sample: bool = False) -> Array: ...

    @overload
    def predict(self, X: RowsOrEpisodes, sample: bool = False) -> Any: ...

    def predict(self, X: RowsOrEpisodes, sample: bool = False) -> Any:
        """Outputs for each row, or for each step of each episode. With `sample`, each call draws new noise."""
        patterns, first = checked_patterns(X, None, self._inputs, self._targets, self.dtype), None
        if sample:
            count = patterns.episodes  # read first, so that no other thread runs between the reads of the counter
            first, self._samples = self._samples, self._samples + count
        outputs = self.engine.predict(patterns, first)
        if not np.isfinite(outputs).all():
            raise NetworkFailure(NetworkFailure.NOT_FINITE)
        if patterns.starts is None:
            return outputs
        if isinstance(X, np.ndarray) and X.ndim == 3:
            return outputs.reshape(*X.shape[:2], outputs.shape[1])
        episodes = Episodes(outputs, patterns.starts)
        return episodes if isinstance(X, Episodes) else episodes.unpacked()

    def reset(self) -> Self:
        """Makes the next `step` the first of an episode."""
        self._step = 0
        return self

    def step(self, x: ArrayLike, target: ArrayLike | None = None, learn: bool = False, sample: bool = False) -> Array:
        """The outputs for the episode's next step. With `learn`, it trains as `train` would at batch 1."""
        _fill(self._x, x, "x")
        supervised = target is not None
        if target is not None:
            _fill(self._target, target, "target")
        if not self._step:
            self._episode = self._episodes if learn else self._samples
        outputs = self.engine.advance(self._row, supervised, bool(learn), bool(sample), self._episode, self._step)
        if outputs is None:
            if supervised and np.isnan(self._target).all():
                return self.step(x, None, learn, sample)
            name, values = ("target", self._target) if np.isfinite(self._x).all() else ("x", self._x)
            raise InputError(f"{name} is {values} as {self.dtype}, but must be finite.")
        if not self._step:  # The episode takes a number even if this step draws no noise, since a later one may.
            self._episodes, self._samples = self._episodes + bool(learn), self._samples + (not learn)
        self._step += 1
        return outputs

    def state(self) -> dict[str, Array]:
        """All lasting memory, as `kind.memory` arrays ordered by node and then by the node at the far end."""
        return self._read(self.engine.cells)

    def load_state(self, state: Mapping[str, ArrayLike]) -> Self:
        if _COUNTERS in state:
            raise InputError("This is a checkpoint, not a state: it has counters. Use `restore`.")
        self._write(self.engine.cells, state)
        return self

    def _read(self, memories: list[Cells]) -> dict[str, Array]:
        return {cells.name: self.engine.memory[cells.order] for cells in memories}

    def _write(self, memories: list[Cells], state: Mapping[str, ArrayLike]) -> None:
        orders = {cells.name: cells.order for cells in memories}
        wanted = {name: order.shape for name, order in orders.items()}
        if (given := {name: np.shape(values) for name, values in state.items()}) != wanted:
            raise InputError(f"The state is another network's: it holds {given}, and this one needs {wanted}.")
        for name, order in orders.items():
            self.engine.memory[order] = state[name]

    def checkpoint(self) -> dict[str, NDArray[Any]]:
        """The state, what `step` carries, and the counters behind shuffling and noise. `numpy.savez` can store it."""
        counters = np.array([self._epochs, self._episodes, self._samples, self._episode, self._step], np.int64)
        return self._read(self.engine.cells + self.engine.carried) | {_COUNTERS: counters}

    def restore(self, checkpoint: Mapping[str, ArrayLike]) -> Self:
        """A network with the same spec and seed goes on exactly as the one that gave the checkpoint would have."""
        if _COUNTERS not in checkpoint:
            raise InputError("This is a state, not a checkpoint: it has no counters. Use `load_state`.")
        memory = {name: values for name, values in checkpoint.items() if name != _COUNTERS}
        self._write(self.engine.cells + self.engine.carried, memory)
        counters = np.asarray(checkpoint[_COUNTERS]).tolist()
        self._epochs, self._episodes, self._samples, self._episode, self._step = counters
        return self

    def planned(self) -> PlannedNetwork:
        """What a prediction computes, with the weights: all that an exporter needs."""
        return PlannedNetwork.of(self.spec, self.state())

    def to_c(self, name: str, int8: bool = False) -> str:
        """The text of a C header that predicts as it does. `name` begins every name in it."""
        return to_c(self.planned(), name, int8).text()

    def to_onnx(self) -> onnx.ModelProto:
        from .export.onnx import to_onnx  # the package onnx is an extra

        return to_onnx(self.planned())

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy must not share the addresses that compiled code was given.
        return Network, (self.spec, self.seed, self.engine_name, self.dtype.name), self.checkpoint()

    __setstate__ = restore

    def _repr_svg_(self) -> str:
        return rendered(network_picture(self.spec, self).graph, "svg").decode()

    def to_networkx(self) -> nx.DiGraph:
        """Nodes have `kind`, `position` in the tree, `index` if they are ports, and their own lasting memory.

        Edges have `signals`, which `along` and `against` split by direction, and their lasting memory.
        """
        return graph_of(self.spec, self.engine.cells, self.engine.memory)


def _fill(row: Array, given: Any, name: str) -> None:
    try:
        # NumPy would read text such as "12" as one number, and spread it over the row.
        if len(given) == len(row) and type(given) not in (str, bytes):
            row[...] = given
            return
    except (TypeError, ValueError, OverflowError):
        if len(row) == 1 and isinstance(given, Real | np.bool_ | np.ndarray) and not getattr(given, "ndim", 0):
            row[0] = given
            return
    raise InputError(f"{name} must be one row of {len(row)} numbers, not {reprlib.repr(given)}.")


def _whole(name: str, value: object, least: int) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} is {value!r}, but must be a whole number of at least {least}.")
    return int(value)
