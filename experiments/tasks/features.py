"""What each column is taken for, and its encoding. Both follow from the training rows alone."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from syntapse.experiments.tasks.cells import finite, strays
from syntapse.experiments.tasks.config import TaskConfig
from syntapse.experiments.tasks.dates import read_dates
from syntapse.experiments.tasks.encoding import CategoryColumn, Column, NumberColumn
from syntapse.experiments.tasks.metrics import Array
from syntapse.experiments.tasks.table import Parsed, Table
from syntapse.experiments.tasks.text import CURRENCY, MISSING, Text, counted, fold, listed

MOST_CATEGORIES = 256
_CELLS_AT_ONCE = 2**20
_SAMPLED_ROWS = 20_000
_UNIT = re.compile(rf"[^\w]{{0,2}}\d[\d.,\s]*?(\s*[^\d\s.,][^\d]{{0,9}}[23]?)|[-−(]?({CURRENCY})[-−\s]*\d.*")
_ROW_NAMES = re.compile(r"Unnamed: 0(\.\d+)?|\.\.\.1|[Rr]ow[ ._]?names?|level_0|__index_level_0__")
"""What pandas and R call a table's row names once they are a column."""
_IDENTIFIER_WORDS = {"id", "identifier", "uid", "uuid", "rowid", "index", "idx", "key", "number", "no", "nr"}


@dataclass(frozen=True)
class Numeric:
    """A column that was found to hold numbers or dates."""

    values: Array
    strays: Counter[str]
    unit: str = ""
    date_format: str | None = None


def read_numeric(table: Table, name: str, config: TaskConfig, rows: Array, forced: bool = False) -> Numeric | None:
    """The whole column as numbers or dates, if that is what `rows` hold."""

    def numeric(parsed: Parsed, unit: str = "", date_format: str | None = None) -> Numeric:
        return Numeric(finite(table, name, parsed, config.missing), strays(parsed, config.missing), unit, date_format)

    rows = rows[:: len(rows) // _SAMPLED_ROWS + 1]
    parsed = table.numbers(name)
    unread = strays(parsed, config.missing, rows)
    if _mostly_read(parsed.values[rows], unread):
        return numeric(parsed)
    # Beside many bare numbers, the k of 12k would be a factor and no unit.
    if 9 * np.count_nonzero(np.nan_to_num(parsed.values[rows])) <= unread.total() and (unit := _common_unit(unread)):
        measured = table.numbers(name, unit)
        if _mostly_read(measured.values[rows], strays(measured, config.missing, rows)):
            return numeric(measured, unit)
    if forced:
        return numeric(parsed)
    dates = read_dates(table, name, config.date_format)
    if dates and _mostly_read(dates.parsed.values[rows], strays(dates.parsed, config.missing, rows)):
        return numeric(dates.parsed, date_format=dates.format)
    return None


def _mostly_read(values: Array, unread: Counter[str]) -> bool:
    """Whether the other cells are few, or are a few words, such as 'not measured', among many values."""
    read = values[~np.isnan(values)]
    return 9 * unread.total() <= len(read) or (len(unread) <= 3 and len(np.unique(read)) > 10)


def _common_unit(unread: Counter[str]) -> str:
    units = Counter((found[1] or found[2]).strip() for cell in unread if (found := _UNIT.fullmatch(cell.strip())))
    return next((unit for unit, count in units.most_common(1) if 2 * count > len(unread)), "")


def name_words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


@dataclass
class Features:
    """Gathers the encodings of a table's columns, and what there is to say about them."""

    table: Table
    config: TaskConfig
    training: Array
    columns: list[Column] = field(default_factory=list)
    cells: dict[str, Array | Text] = field(default_factory=dict)
    remarks: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """For each remark, the columns that it is true of."""
    warnings: list[str] = field(default_factory=list)

    @property
    def notes(self) -> list[str]:
        return [f"{remark}: {listed(names)}." for remark, names in self.remarks.items()] + self.warnings

    def add(self, name: str, alone: bool) -> None:
        """A column that is `alone` is kept even if it looks like a row number."""
        declared = self.table.declared.get(name)
        numeric = None
        if declared != "categories":
            numeric = read_numeric(self.table, name, self.config, self.training, forced=bool(declared))
        if numeric is None:
            self._add_categories(name, forced=bool(declared))
            if not declared:
                self._warn_of_numbers(name)
        elif declared or alone or not self.config.guess or not _is_identifier(self.table, name, numeric, self.training):
            self._add_numbers(name, numeric)
        else:
            self.remarks["Left out as identifiers (the option 'numbers' keeps one)"].append(name)

    def fit_numbers(self) -> None:
        """Ends the adding. It takes many columns at once, since a call of scikit-learn costs more than a short one."""
        numbers = [(place, each) for place, each in enumerate(self.columns) if isinstance(each, NumberColumn)]
        step = max(1, _CELLS_AT_ONCE // len(self.training))
        for some in (numbers[start : start + step] for start in range(0, len(numbers), step)):
            known = np.array([self.cells[column.name][self.training] for _, column in some]).T
            imputer = SimpleImputer(strategy="median")
            scaler = StandardScaler().fit(imputer.fit_transform(known))
            fitted = np.transpose([imputer.statistics_, scaler.mean_, scaler.scale_]).tolist()
            for (place, column), (fill, centre, scale) in zip(some, fitted, strict=True):
                self.columns[place] = replace(column, fill=fill, centre=centre, scale=scale)

    def _add_numbers(self, name: str, numeric: Numeric) -> None:
        known = numeric.values[self.training]
        gaps = np.isnan(known)
        if gaps.all() or (not gaps.any() and known.min() == known.max()):
            self.remarks["Left out as constant or empty"].append(name)
            return
        column = NumberColumn(
            name,
            fill=0.0,
            centre=0.0,
            scale=1.0,
            flagged=bool(gaps.any()),
            kind="number" if numeric.date_format is None else "date",
            unit=numeric.unit,
            date_format=numeric.date_format,
            strays=tuple(sorted(set(map(fold, numeric.strays)))),
        )
        self.cells[name] = numeric.values
        self.columns.append(column)
        self._remark_on(column, numeric.strays)

    def _remark_on(self, column: NumberColumn, unread: Counter[str]) -> None:
        if column.kind == "date":
            self.remarks["Read as dates"].append(column.name)
        if column.unit:
            self.remarks[f"Read as numbers of {listed([column.unit])}"].append(column.name)
        if column.flagged:
            self.remarks["Missing values were given the training median in"].append(column.name)
        if unread:
            self.warnings.append(
                f"In '{column.name}', {counted(unread.total(), 'cell')} with no {column.kind} counted as missing: "
                f"{listed(sorted(unread), 3)}."
            )

    def _warn_of_numbers(self, name: str) -> None:
        parsed = self.table.numbers(name)
        values, unread = parsed.values[self.training], strays(parsed, self.config.missing, self.training)
        read = values[~np.isnan(values)]
        if len(read) >= unread.total() and len(np.unique(read)) > 10:
            self.warnings.append(
                f"'{name}' is mostly numbers, but was taken for text because of {listed(sorted(unread), 3)}. "
                "The option 'numbers' counts those as missing."
            )

    def _add_categories(self, name: str, forced: bool) -> None:
        written = self.table.text(name)
        text = written.folded(MISSING.union(self.config.missing))
        counts = text[self.training].counts()
        present = [count for value, count in counts.items() if value]
        if len(counts) < 2:
            self.remarks["Left out as constant or empty"].append(name)
        elif not forced and 2 * present.count(1) > sum(present):
            self.remarks["Left out as identifiers or free text (the option 'categories' keeps one)"].append(name)
        else:
            encoder = OneHotEncoder(min_frequency=1 if forced else 2, max_categories=MOST_CATEGORIES + 1)
            encoder.fit(text.codes[self.training, None])
            rare = encoder.infrequent_categories_[0]
            categories = tuple(
                text.values[code] for code in np.setdiff1d(encoder.categories_[0], [] if rare is None else rare)
            )
            spellings = written[text.positions(categories) >= 0].counts()
            self.remarks["Read as categories"].append(name)
            self.cells[name] = text
            self.columns.append(CategoryColumn(name, categories, tuple(sorted(spellings))))


def _is_identifier(table: Table, name: str, numeric: Numeric, rows: Array) -> bool:
    """Whole numbers that name or count the rows, or that are named like an identifier and vary like one."""
    values = numeric.values[rows]
    values = values[~np.isnan(values)]
    if len(values) < 2 or (values != values.round()).any():
        return False
    # Rows keep their numbers when others are filtered out, and those of a sorted table give the target away.
    nameless = table.headed and name == table.names[0] == "column1" and table.match("column2") is None
    if numeric.date_format is None and (nameless or _ROW_NAMES.fullmatch(name)):
        return True
    distinct = len(np.unique(values))
    words = name_words(name) or [""]
    if "id" in (words[0], words[-1]) and distinct > 20:
        return True
    counts_rows = len(values) >= 10 and values.min() >= 0 and np.ptp(values) < 1.1 * table.rows
    return distinct >= 0.98 * len(values) and (counts_rows or words[-1] in _IDENTIFIER_WORDS)
