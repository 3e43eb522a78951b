"""The target column: whether it holds classes or a quantity, and each row's truth."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ...grammar.errors import InputError
from ..tables.table import Table
from ..tables.text import MISSING, Text, as_numbers, counted, fold, listed
from .cells import check_na_label
from .config import TaskConfig
from .encoding import Classes, Quantity, Target
from .features import read_numeric
from .metrics import METRICS, Array
from .probes import fitting_knee

MOST_NUMBERED_CLASSES = 20
"""Whole numbers with more distinct values than this are a quantity."""
MOST_CLASSES = 1000
SMALLEST_RANGE = 1e-140


@dataclass(frozen=True)
class TargetColumn:
    table: Table
    name: str
    config: TaskConfig

    def kind(self) -> tuple[bool, str]:
        """Whether the task is classification, and a sentence that says so and why."""
        config = self.config
        if config.kind is not None:
            return config.kind == "classification", f"The task is {config.kind}."
        numeric = None if self._as_written else read_numeric(self.table, self.name, config, np.arange(self.table.rows))
        if numeric is None:
            return True, f"Taken as classification, since '{self.name}' holds labels."
        values = numeric.values[~np.isnan(numeric.values)]
        distinct = np.unique(values)
        few = len(distinct) <= min(MOST_NUMBERED_CLASSES, len(values) / 3) and (distinct == distinct.round()).all()
        classification = bool(few) or len(distinct) <= 2
        reason = f"'{self.name}' holds {counted(len(distinct), 'distinct number')}"
        if config.metric is not None:
            classification, reason = METRICS[config.metric].classification, f"the metric is {config.metric}"
        kind = "classification" if classification else "regression"
        return classification, f"Taken as {kind}, since {reason} (the option 'kind' sets it)."

    def read(self, classification: bool) -> tuple[Array | Text, Array]:
        """The column as labels or values, and which rows have one."""
        cells = self._labels() if classification else self._values()
        labelled = cells.positions([""]) < 0 if isinstance(cells, Text) else ~np.isnan(cells)
        if not labelled.any():
            raise InputError(f"The target '{self.name}' is empty in every row of {self.table.source}.")
        return cells, labelled

    def fit(self, cells: Array | Text, training: Array, inputs: Array | None) -> tuple[Target, list[str]]:
        """The target's encoding, from the training rows and notes on it. A logarithmic scale needs `inputs`."""
        if not isinstance(cells, Text):
            knee = None if inputs is None else fitting_knee(inputs, cells[training])
            target = Quantity.of(self.name, cells[training], knee)
            return target, [f"'{self.name}' is skewed, and is learned on a logarithmic scale."] if target.knee else []
        spellings: dict[str, Counter[str]] = {}
        for cell, count in sorted(self.table.text(self.name)[training].counts().items()):
            spellings.setdefault(self.key(cell), Counter())[cell.strip()] += count
        keys = sorted(spellings, key=lambda key: (as_numbers([key]) or [np.inf], key))
        labels = tuple(spellings[key].most_common(1)[0][0] for key in keys)
        notes = [f"Taken as one class: {listed(spellings[key])}." for key in keys if len(spellings[key]) > 1]
        words = [label for label in labels if not as_numbers([label])]
        if 2 <= len(labels) - len(words) >= len(words) > 0:
            notes.insert(0, f"Besides the numbers, taken as classes: {listed(words)} (the option 'missing' skips one).")
        return Classes(self.name, labels), notes[:5]

    def check(self, cells: Array | Text, where: str) -> None:
        """Refuse a target that there is nothing to learn about."""
        if not isinstance(cells, Text):
            if np.ptp(cells) == 0:
                raise InputError(f"The target '{self.name}' is {cells[0]:g} in all {where}: there is nothing to learn.")
            if np.ptp(cells) < SMALLEST_RANGE:
                raise InputError(
                    f"The target '{self.name}' varies by only {np.ptp(cells):.2g}, too little for its errors to be "
                    "squared. Give it in a smaller unit."
                )
            return
        counts = cells.counts()
        if len(counts) < 2:
            raise InputError(
                f"The target '{self.name}' has only one class, {listed(counts)}, in the {where}. "
                "Classification needs at least two."
            )
        if len(counts) > min(MOST_CLASSES, MOST_CLASSES if self.config.kind else max(10, len(cells) / 2)):
            raise InputError(
                f"The target '{self.name}' has {len(counts):,} different labels in {len(cells):,} rows, such as "
                f"{listed(counts, 3)}: too many for classes. Is it the right column?"
            )

    def truth(self, cells: Array | Text, target: Target) -> Array:
        """Values, or class numbers. Labels that no training row had are numbered after those that one did."""
        if not isinstance(cells, Text):
            return cells
        assert isinstance(target, Classes)
        return cells.positions(dict.fromkeys([*map(self.key, target.labels), *sorted(cells.counts())]))

    def key(self, label: str) -> str:
        """What decides whether two labels are one class, or "" for no label."""
        if self._as_written:
            return label.strip()
        return "" if (key := fold(label)) in MISSING or key in self.config.missing else key

    @property
    def _as_written(self) -> bool:
        return self.name in map(self.table.match, self.config.categories)

    def _values(self) -> Array:
        numeric = read_numeric(self.table, self.name, self.config, np.arange(self.table.rows))
        if numeric is None or numeric.date_format is not None:
            raise InputError(
                f"Regression needs numbers, but '{self.name}' in {self.table.source} holds "
                f"{listed(sorted(self.table.text(self.name).values), 3)}."
            )
        return numeric.values

    def _labels(self) -> Text:
        text = self.table.text(self.name)
        labels = text.renamed(map(self.key, text.values))
        if not self._as_written and "na" not in self.config.missing:
            check_na_label(self.table, self.name)
        for infinite in {"inf", "-inf", "infinity", "-infinity"}.intersection(labels.values):
            if len(as_numbers(labels.values)) >= len(set(labels.values) - {""}):
                raise InputError(f"{self.table.place(self.name, labels.first_row(infinite))}: the target is infinite.")
        return labels
