"""A trained network with the encoding of its task: all that it takes to predict."""

import warnings
from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ...grammar.errors import InputError
from ...grammar.ir.spec import Spec
from ...interpreter import Network
from ...interpreter.patterns import Episodes, is_episodes
from ..tables.table import Table
from ..tasks.config import Format
from ..tasks.encoding import Classes, Columns, Encoding
from ..tasks.episode_layout import EpisodeLayout, stacked
from ..tasks.metrics import Array
from .export_c import c_header
from .model_json import read_model, state_dtype, written_model

if TYPE_CHECKING:
    import onnx

Remark = Callable[[str], object]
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
        return state_dtype(self.state)

    def network(self) -> Network:
        return Network(self.spec, self.seed, dtype=self.dtype).load_state(self.state)

    @cached_property
    def _predictor(self) -> Network:
        return self.network()

    @cached_property
    def _stepper(self) -> Network:
        return self.network()

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy goes on with the episode that `step` is in, apart from the original.
        stepping = {"_stepper": copy(self._stepper)} if "_stepper" in vars(self) else None
        return Model, (self.encoding, self.spec, self.state, self.seed), stepping

    def predict(self, rows: Any, **written: Any) -> Any:
        """A label or value for each row of a file, data frame or array. `written` says how a file is written.

        A model of episodes also takes a 3-D array or a list of episodes, and answers in the same shape.
        """
        return self._answers(rows, Format(**written), self.decide)

    def probabilities(self, rows: Any, **written: Any) -> Any:
        if not self.labels:
            raise InputError("A regression model has no probabilities.")
        return self._answers(rows, Format(**written), lambda estimates: estimates)

    def reset(self) -> None:
        """Makes the next `step` the first of an episode."""
        self._stepper.reset()

    def step(self, row: Any) -> Any:
        """The label or value for the episode's next step. `row` has its values by name, if columns had names."""
        if self.encoding.log is not None:
            rows = self.encoding.shape[0]
            raise InputError(
                f"This model takes windows. Give `predict` the last {rows} rows, and take its last answer."
            )
        if self.encoding.shape:
            raise InputError("This model takes whole series or images, not steps. Use `predict`.")
        _, columns = self._read([dict(row) if hasattr(row, "keys") else row], Format.model_validate({}), None)
        outputs = self._stepper.step(self.encoding.encode(columns)[0])
        return self.decide(self.encoding.target.decode(outputs[None], self.spec.bounded))[0]

    def decide(self, estimates: Array) -> Array:
        return np.array(self.labels, object)[estimates.argmax(axis=1)] if self.labels else estimates

    def estimate(
        self, rows: Any, written: Format, remark: Remark | None = None, layout: EpisodeLayout | None = None
    ) -> Array:
        """For each row, the probability of each label, or the value.

        `remark` is told how a file was read, and of odd cells. Without it, odd cells raise a warning.
        """
        most = max(1, INPUTS_AT_ONCE // self.encoding.inputs)
        if self.encoding.shape:
            return self.encoding.target.decode(self._shaped_outputs(rows, written, remark, most), self.spec.bounded)
        table, columns = self._read(rows, written, remark)
        if self.encoding.episode is not None and table.rows:
            outputs = self._episode_outputs(columns, layout or self._layout(table), most)
        else:
            slices = (slice(start, start + most) for start in range(0, max(table.rows, 1), most))
            outputs = np.concatenate([self._predictor.predict(self.encoding.encode(columns, each)) for each in slices])
        return self.encoding.target.decode(outputs, self.spec.bounded)

    def _answers(self, rows: Any, written: Format, finish: Callable[[Array], Array]) -> Any:
        if self.encoding.episode is None or not is_episodes(rows):
            return finish(self.estimate(rows, written))
        steps, layout = stacked(rows, "the data")
        return Episodes(finish(self.estimate(steps, written, layout=layout)), layout.starts).unpacked()

    def _read(self, rows: Any, written: Format, remark: Remark | None) -> tuple[Table, Columns]:
        # These bring in DuckDB, which is slow to import.
        from ..tasks.cells import read_columns
        from .inputs import read_table

        table = read_table(rows, self.encoding, written)
        columns, odd = read_columns(table, self.encoding, written)
        _tell(table.notes, odd, remark)
        return table, columns

    def _shaped_outputs(self, rows: Any, written: Format, remark: Remark | None, most: int) -> Array:
        from .inputs import shaped_inputs  # It brings in DuckDB, which is slow to import.

        count, inputs_of, notes, odd = shaped_inputs(rows, self.encoding, written)
        _tell(notes, odd, remark)
        pieces = (np.arange(start, min(start + most, count)) for start in range(0, max(count, 1), most))
        return np.concatenate([self._predictor.predict(inputs_of(each)) for each in pieces])

    def _layout(self, table: Table) -> EpisodeLayout:
        """A model that was fitted to arrays knows no column of episodes, and takes a table for one episode."""
        if not self.encoding.episode:
            return EpisodeLayout.consecutive([table.rows], table.source)
        if (name := table.match(self.encoding.episode)) is None:
            raise InputError(f"{table.source} lacks '{self.encoding.episode}', which names the episode of each row.")
        return EpisodeLayout.by_column(table, name)

    def _episode_outputs(self, columns: Columns, layout: EpisodeLayout, most: int) -> Array:
        """In the order of the table's rows. Whole episodes go through together, about `most` steps at a time."""
        outputs = np.empty((len(layout.rows), self.encoding.target.width), self.dtype)
        for batch in np.unique(batches := layout.starts[:-1] // most):
            rows, starts = layout.among(batches == batch)
            outputs[rows] = self._predictor.predict(Episodes(self.encoding.encode(columns, rows), starts)).rows
        return outputs

    def to_c(self, name: str, int8: bool = False) -> str:
        """The text of a C header that takes the raw columns. `name` begins every name in it."""
        return c_header(self.network(), self.encoding, name, int8).text()

    def to_onnx(self) -> "onnx.ModelProto":
        from .export_onnx import model_to_onnx  # the package onnx is an extra

        return model_to_onnx(self.network(), self.encoding)

    def to_json(self) -> str:
        return written_model({"encoding": self.encoding.to_data()}, self.spec, self.state, self.seed)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        encoding, spec, state, seed = read_model(text)
        if not isinstance(encoding, Encoding):
            raise InputError("This is an agent, not a model of a table. Open it with `load_model`.")
        return cls(encoding, spec, state, seed)


def _tell(notes: list[str], odd: list[str], remark: Remark | None) -> None:
    if remark is not None:
        for note in notes + odd:
            remark(note)
    elif odd:
        warnings.warn(" ".join(odd), stacklevel=6)
