"""Rows that must stay in one part for a score to be honest: those of one subject, and copies."""

import re
from collections.abc import Iterable, Mapping

import numpy as np

from ..tables.table import Table
from ..tables.text import MISSING, Text
from .metrics import Array
from .splits import in_stretches

_ROW_NAMES = re.compile(r"Unnamed: 0(\.\d+)?|\.\.\.1|[Rr]ow[ ._]?names?|level_0|__index_level_0__")
"""What pandas and R call a table's row names once they are a column."""
_IDS = {"id", "identifier", "uid", "uuid", "guid"}
_NUMBERING = _IDS | {"no", "nr", "num", "number", "index", "idx", "key", "code", "name"}
_ROWS = {"row", "rowid", "record", "obs", "observation", "case", "sample", "serial", "s", "sl", "sr"}
_SUBJECTS = {"subject", "subj", "patient", "participant", "person", "user", "customer", "client", "student"}
_SUBJECTS |= {"employee", "speaker", "donor", "animal", "account", "respondent", "volunteer", "mrn", "pid"}
_RECORDINGS = _SUBJECTS | {"session", "trial", "recording", "episode"}
FEWEST_SUBJECTS = 5
MOST_KINDS = 20
"""A column such as `region_id` with no more values than this names kinds, and is an input."""


def name_words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def identities(table: Table, name: str, rows: Array) -> Array | None:
    """If the column plainly numbers the rows or names a subject, a code for each row."""
    words = name_words(name) or [""]
    nameless = re.fullmatch(r"column\d+", name) and (table.headed or name == table.names[0])
    row_names = _ROW_NAMES.fullmatch(name) or (
        name == table.names[0] == "column1" and table.headed and table.match("column2") is None
    )
    subject = words[0].removesuffix("id") in _SUBJECTS and _NUMBERING.issuperset(words[1:])
    numbering = row_names or name == "#" or (_NUMBERING | _ROWS).issuperset(words)
    named_id = not _IDS.isdisjoint((words[0], words[-1])) or (numbering and len(words) > 1)
    if not (nameless or subject or numbering or named_id):
        return None
    values = table.numbers(name).values[rows]
    numbers = values[~np.isnan(values)]
    if (numbers % 1).any():
        return None
    whole = 2 * len(numbers) > len(rows)
    if nameless and not row_names:
        return np.arange(len(rows)) if values[0] in (0, 1) and (np.diff(values) == 1).all() else None
    if (subject or named_id) and len(np.unique(numbers)) == len(rows) > MOST_KINDS:
        return np.arange(len(rows))  # Folding as many texts as there are rows would be slow.
    text = table.text(name)[rows].folded(MISSING)
    distinct = text.counts().keys() - {""}
    # Without digits or a word such as 'id', a few 'subjects' are more likely maths and history.
    coded = subject and (len(words) > 1 or all(re.search(r"\d", value) for value in distinct))
    fewest = FEWEST_SUBJECTS if coded else MOST_KINDS + 1
    if (subject or named_id) and len(distinct) >= fewest:
        return subject_codes(text)
    counts = whole and len(distinct) > 0.9 * len(rows) and (named_id or np.ptp(numbers) < 1.1 * table.rows)
    return np.arange(len(rows)) if (row_names and whole) or (numbering and counts) else None


def names_recordings(table: Table, name: str) -> bool:
    """Whether a column of a log names subjects or recordings, however few, and doesn't just count the steps."""
    words = name_words(name) or [""]
    named = words[0].removesuffix("id") in _RECORDINGS and _NUMBERING.issuperset(words[1:])
    if not named and _IDS.isdisjoint((words[0], words[-1])):
        return False
    codes = table.text(name).codes
    lasts = 2 * np.count_nonzero(np.diff(codes)) < table.rows
    whole = not (np.nan_to_num(table.numbers(name).values) % 1).any()
    counts_steps = not lasts and not _ROWS.union({"step", "frame"}).isdisjoint(words)
    return whole and not counts_steps and 1 < len(np.unique(codes)) <= table.rows / 2


def subject_codes(text: Text) -> Array:
    """A code for each row of folded text. Every empty cell has its own."""
    return np.where(text.positions([""]) < 0, text.codes, -1 - np.arange(len(text)))


def subjects_by_content(columns: Mapping[str, Array | Text], classes: Array) -> str | None:
    """A column that tells subjects apart, whatever it is called.

    It has many values, the rows of one value have one class, and they are alike in some measurement too. So a model
    could score well just by recognising them. Numbers whose order gives the class are a measurement themselves.
    """
    by_chance = 1 - ((np.bincount(classes) / len(classes)) ** 2).sum()
    measured = {name: np.nan_to_num(each) for name, each in columns.items() if not isinstance(each, Text)}
    for name, column in columns.items():
        values = column.codes if isinstance(column, Text) else column
        order = np.argsort(values, kind="stable")
        tied = np.diff(values[order]) == 0
        many = len(values) - tied.sum() > max(MOST_KINDS, FEWEST_SUBJECTS * len(np.unique(classes)))
        expected, changes = by_chance * tied.sum(), np.count_nonzero(np.diff(classes[order])[tied])
        if not many or expected < 20 or changes > expected / 50:
            continue
        if name in measured and in_stretches(values, classes):
            continue
        # Between unrelated rows, the mean squared difference is twice the variance.
        others = (each for other, each in measured.items() if other != name)
        if any((np.diff(each[order])[tied] ** 2).mean() < each.var() for each in others):
            return name
    return None


def copies(columns: Iterable[Array], truth: Array) -> Array:
    """A code for each row. Rows with equal inputs share one, if any two of them have an equal target too."""
    alone = np.arange(len(truth))
    codes, sizes, combinations = np.zeros_like(alone), np.array([len(truth)]), 1
    measured = np.zeros(len(truth), bool)
    for column in columns:
        values, own = np.unique(column, return_inverse=True)
        if len(values) == len(truth):
            return alone
        combinations *= len(values)
        measured |= (column % 1 > 0) & (len(values) > MOST_KINDS)
        _, codes, sizes = np.unique(codes * len(values) + own, return_inverse=True, return_counts=True)
        if len(sizes) == len(truth):
            return alone
    _, firsts = np.unique(codes * len(truth) + np.unique(truth, return_inverse=True)[1], return_index=True)
    targets = np.bincount(codes[firsts])
    common = sizes > max(10, len(truth) / 20)
    for value in np.unique(truth[common[codes]]):
        # A class that consists of several rows, each repeated often, was oversampled or weighted.
        if len(own := np.unique(codes[truth == value])) > 1 and sizes[own].min() > 10:
            common[own] = False
    # Rows that are very common, or whose inputs have few combinations, are equal by chance, and all need to be learned.
    by_chance = common | (combinations <= 2 * len(sizes) or len(sizes) < FEWEST_SUBJECTS)
    # But chance doesn't repeat a fractional measurement together with its target.
    by_chance[codes[measured & (targets[codes] == 1)]] = False
    copied = (targets < sizes) & ~by_chance
    return np.where(copied[codes], codes, len(sizes) + alone)


def linked(first: Array, second: Array) -> Array:
    """Codes that rows share if a chain of equal codes, of either kind, joins them."""
    (_, starts, first), (_, others, second) = (np.unique(each, True, True) for each in (first, second))
    if len(others) == len(second) or len(starts) == len(first):
        return first if len(others) == len(second) else second
    from scipy.sparse import coo_array, csgraph  # It is slow to import, and seldom needed.

    links = coo_array((np.ones(len(first)), (first, first[others][second])), shape=(len(starts),) * 2)
    return np.asarray(csgraph.connected_components(links, directed=False)[1][first])
