"""A trained network with the encoding of its task: all that it takes to predict."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from ...grammar.errors import InputError
from ...grammar.ir.spec import Spec
from ...interpreter import Network
from ..tasks.config import Format
from ..tasks.encoding import Classes, Encoding
from ..tasks.metrics import Array
from .model_json import read_model, written_model

INPUTS_AT_ONCE = 2**22
"""Rows are encoded a slice at a time, since a column of categories may become hundreds of inputs."""


@dataclass(frozen=True, eq=False)
class Model:
    encoding: Encoding
    spec: Spec
    state: Mapping[str, Array]
    seed: int = 0
    """Matters only to networks that draw noise while they predict."""

    @property
    def labels(self) -> tuple[str, ...]:
        """In the order of the probabilities. Empty for regression."""
        return self.encoding.target.labels if isinstance(self.encoding.target, Classes) else ()

    @property
    def dtype(self) -> str:
        return next((values.dtype.name for values in self.state.values()), "float32")

    def network(self) -> Network:
        return Network(self.spec, self.seed, dtype=self.dtype).load_state(self.state)

    @cached_property
    def _predictor(self) -> Network:
        return self.network()

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.encoding, self.spec, self.state, self.seed)

    def predict(self, rows: Any, **written: Any) -> Array:
        """A label or value for each row of a file, data frame or array. `written` says how a file is written."""
        return self.decide(self.estimate(rows, Format(**written)))

    def decide(self, estimates: Array) -> Array:
        return np.array(self.labels, object)[estimates.argmax(axis=1)] if self.labels else estimates

    def probabilities(self, rows: Any, **written: Any) -> Array:
        if not self.labels:
            raise InputError("A regression model has no probabilities.")
        return self.estimate(rows, Format(**written))

    def estimate(self, rows: Any, written: Format, remark: Callable[[str], object] | None = None) -> Array:
        """For each row, the probability of each label, or the value.

        `remark` is told how a file was read, and of odd cells. Without it, odd cells raise a warning.
        """
        from ..tables.file_format import Expected
        from ..tables.reading import read_file, read_memory
        from ..tasks.cells import read_columns

        if isinstance(rows, str | PathLike):
            names = tuple(column.name for column in self.encoding.columns)
            table = read_file(Path(rows), written, Expected(names, self.encoding.decimal, predicting=True))
        else:
            table = read_memory(rows, "the data", written.decimal, self.encoding.decimal)
        columns, odd = read_columns(table, self.encoding, written)
        if remark is not None:
            for note in table.notes + odd:
                remark(note)
        elif odd:
            warnings.warn(" ".join(odd), stacklevel=3)
        step = max(1, INPUTS_AT_ONCE // self.encoding.width)
        outputs = [
            self._predictor.predict(self.encoding.encode(columns, slice(start, start + step)))
            for start in range(0, max(table.rows, 1), step)
        ]
        return self.encoding.target.decode(np.concatenate(outputs), self.spec.bounded)

    def to_json(self) -> str:
        return written_model({"encoding": self.encoding.to_data()}, self.spec, self.state, self.seed, self.dtype)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        encoding, spec, state, seed = read_model(text)
        if not isinstance(encoding, Encoding):
            raise InputError("This is an agent, not a model of a table. Open it with `load_model`.")
        return cls(encoding, spec, state, seed)
