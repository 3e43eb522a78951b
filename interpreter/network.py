"""A specification brought to life: it trains, predicts and shows its memory, on either engine."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from syntapse.grammar.errors import InputError, suggestion
from syntapse.grammar.spec import Spec
from syntapse.interpreter.contract import OWN, Array, Engine, NetworkFailure, TrainingCall
from syntapse.interpreter.cpu.compiled import Compiled
from syntapse.interpreter.initial import initialise
from syntapse.interpreter.noise import node_keys
from syntapse.interpreter.plan.arrangement import PlannedNetwork
from syntapse.interpreter.reference import Reference

if TYPE_CHECKING:
    import networkx as nx

_ENGINES: dict[str, Callable[..., Engine]] = {"compiled": Compiled, "reference": Reference}
_COUNTERS = "counters"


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
        self._patterns: int = 0
        self._columns: dict[str, int] = {port: len(spec.ports(port)) for port in ("input", "target")}
        self.keys = node_keys(spec, self._seed)
        self.engine: Engine = _ENGINES[engine](spec, self.keys, self.dtype)
        initialise(self.engine, spec, self.keys)

    @property
    def weights(self) -> int:
        """The number of learned values, biases included."""
        return sum(len(cells.owners) for cells in self.engine.cells if cells.memory.role == "learned")

    def train(
        self,
        X: ArrayLike,
        Y: ArrayLike | None = None,
        epochs: int = 1,
        batch: int | None = None,
        shuffle: bool = True,
        progress: tuple[float, float] = (0.0, 1.0),
        pause: Callable[[], object] = lambda: None,
    ) -> Self:
        """Presents every row `epochs` times, with no targets if `Y` is None.

        Calls add up: two of 5 epochs equal one of 10, if `progress` says which stretch of the whole each is.
        `pause` is called about every 50 ms, and may raise to abandon the training.
        """
        inputs = self._table("X", X, "input")
        targets = None if Y is None else self._table("Y", Y, "target")
        if targets is not None and len(targets) != len(inputs):
            raise InputError(f"X has {len(inputs)} rows, but Y has {len(targets)}.")
        epochs, batch = (
            _whole("epochs", epochs, 0),
            _whole("batch", self.spec.batch if batch is None else batch, 1),
        )
        if epochs == 0 or len(inputs) == 0:
            return self
        call = TrainingCall(
            inputs, targets, epochs, batch, bool(shuffle), progress, self._seed, self._epochs, self._patterns
        )
        self._epochs += epochs
        self._patterns += epochs * len(inputs)
        for _ in self.engine.train(call):
            if not np.isfinite(self.engine.memory).all() and self._diverged():
                raise NetworkFailure(NetworkFailure.DIVERGED)
            pause()
        return self

    def _diverged(self) -> bool:
        """Kept memory may well be infinite, as the start of a running maximum is."""
        learned = (cells for cells in self.engine.cells if cells.memory.role == "learned")
        return not all(np.isfinite(self.engine.memory[cells.span]).all() for cells in learned)

    def predict(self, X: ArrayLike) -> Array:
        outputs = self.engine.predict(self._table("X", X, "input"))
        if not np.isfinite(outputs).all():
            raise NetworkFailure(NetworkFailure.NOT_FINITE)
        return outputs

    def _table(self, name: str, given: ArrayLike, port: str) -> Array:
        try:
            with np.errstate(over="ignore"):
                table = np.require(given, self.dtype, ["C_CONTIGUOUS", "ALIGNED", "ENSUREARRAY"])
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} must be a table of numbers: {error}") from error
        if table.ndim != 2 or table.shape[1] != self._columns[port]:
            raise InputError(
                f"{name} has shape {table.shape}, but must be (rows, {self._columns[port]}): "
                f"a 2-D array with a column for each of the network's {port}s."
            )
        if table.size and not (np.isfinite(table.min()) and np.isfinite(table.max())):
            row, column = np.argwhere(~np.isfinite(table))[0]
            raise InputError(f"{name}[{row}, {column}] is {table[row, column]} as {self.dtype}, but must be finite.")
        return table

    def state(self) -> dict[str, Array]:
        """All lasting memory, as `kind.memory` arrays ordered by node and then by the node at the far end."""
        return {cells.name: self.engine.memory[cells.order] for cells in self.engine.cells}

    def load_state(self, state: Mapping[str, ArrayLike]) -> Self:
        orders = {cells.name: cells.order for cells in self.engine.cells}
        wanted = {name: order.shape for name, order in orders.items()}
        if (given := {name: np.shape(values) for name, values in state.items()}) != wanted:
            raise InputError(f"The state is another network's: it holds {given}, and this one needs {wanted}.")
        for name, order in orders.items():
            self.engine.memory[order] = state[name]
        return self

    def checkpoint(self) -> dict[str, NDArray[Any]]:
        """The state, with the counters that shuffling and noise follow from. `numpy.savez` can store it."""
        return self.state() | {_COUNTERS: np.array([self._epochs, self._patterns], np.int64)}

    def restore(self, checkpoint: Mapping[str, ArrayLike]) -> Self:
        """Training goes on exactly as it would have, in a network with the same spec and seed."""
        if _COUNTERS not in checkpoint:
            raise InputError("This is a state, not a checkpoint: it has no counters. Use `load_state`.")
        self.load_state({name: values for name, values in checkpoint.items() if name != _COUNTERS})
        self._epochs, self._patterns = np.asarray(checkpoint[_COUNTERS]).tolist()
        return self

    def planned(self) -> PlannedNetwork:
        """What a prediction computes, with the weights: all that an exporter needs."""
        return PlannedNetwork.of(self.spec, self.state())

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy must not share the addresses that compiled code was given.
        return Network, (self.spec, self.seed, self.engine_name, self.dtype.name), self.checkpoint()

    __setstate__ = restore

    def _repr_svg_(self) -> str:
        from syntapse.grammar.drawing import rendered
        from syntapse.interpreter.drawing import network_picture

        return rendered(network_picture(self.spec, self).graph, "svg").decode()

    def to_networkx(self) -> nx.DiGraph:
        """Nodes have `kind`, `position` in the tree, `index` if they are ports, and their own lasting memory.

        Edges have `signals`, which `along` and `against` split by direction, and their lasting memory.
        """
        import networkx as nx

        graph = nx.DiGraph()
        for population in self.spec.populations:
            graph.add_nodes_from(population.nodes, kind=population.kind, position=population.position)
        for port in ("input", "target", "output"):
            nx.set_node_attributes(graph, {node: k for k, node in enumerate(self.spec.ports(port))}, "index")
        for pair, (along, against) in self.spec.connections().items():
            signals = (*sorted(along), *sorted(against - along))
            graph.add_edge(*pair, signals=signals, along=tuple(sorted(along)), against=tuple(sorted(against)))
        for cells in self.engine.cells:
            values = self.engine.memory[cells.span].tolist()
            for owner, link, value in zip(cells.owners.tolist(), cells.links.tolist(), values, strict=True):
                far, outgoing = divmod(link, 2)
                pair = (owner, far) if outgoing else (far, owner)
                (graph.nodes[owner] if link == OWN else graph.edges[pair])[cells.memory.name] = value
        return graph


def _whole(name: str, value: object, least: int) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} is {value!r}, but must be a whole number of at least {least}.")
    return int(value)
