"""A comparison's summary as sentences and as tables of plain text."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ...grammar.trees.drawing import abbreviated
from ..tables.text import counted
from .analysis import BETTER, IDENTICAL, TOO_FEW, UNCLEAR, WORSE
from .statistics import ALPHA

Summary = Mapping[str, Any]
"""`Comparison.summary()`, or one of its tasks, arms or pairs."""

LEVEL = f"{1 - ALPHA:.0%}"
SMALLEST_P = 1e-4
SUBTREE_WIDTH, TALLY_WIDTH = 56, 72
ACTIVITY = "'cycles' is how many a training pattern takes, and 'updates' in how many of them the busiest node learns."


class ResultTable(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    numeric: list[bool]
    """For each column, whether it is set flush right."""
    notes: list[str]


class _Column(NamedTuple):
    heading: str
    cell: Callable[[Summary], str]
    numeric: bool = True


def tables(summary: Summary) -> list[ResultTable]:
    """For each task, a table of its arms, one of their winning subtrees and one of its pairs, unless empty."""
    found = []
    for task in summary["tasks"]:
        arms, pairs = _of(task, summary["arms"]), _of(task, summary["pairs"])
        found.append(_arm_table(task, arms, summary["retrains"], summary["baseline"]))
        found += [_subtree_table(task, arms), _pair_table(task, pairs, _decimals(arms))]
    return [table for table in found if table.rows]


def findings(summary: Summary) -> list[str]:
    """For each task, how the other arms stand to the baseline or, with none, to the best."""
    found = []
    for task in summary["tasks"]:
        if not (arms := [arm for arm in _of(task, summary["arms"]) if arm["test_score"] is not None]):
            continue
        best = (max if task["maximised"] else min)(arms, key=lambda arm: arm["test_score"])
        means = {f"'{arm['arm']}'": _number(arm["test_score"], f",.{_decimals(arms)}f") for arm in arms}
        top = means[f"'{best['arm']}'"]
        *others, last = (name for name, mean in means.items() if mean == top)
        leaders = f"{', '.join(others)} and {last} tie for" if others else f"{last} has"
        lead = f"{leaders} the best mean {_measure(task)}, {top}."
        if summary["baseline"]:
            lead += f" The baseline arm is '{summary['baseline']}'."
        standings = _standings(summary["baseline"] or best["arm"], _of(task, summary["pairs"]))
        found.append(" ".join([f"{task['task']}: {lead}", *standings]))
    return found


def marked(arm: str, baseline: str | None) -> str:
    return f"{arm} (baseline)" if arm == baseline else arm


def _standings(focus: str, pairs: Sequence[Summary]) -> list[str]:
    wordings = {
        BETTER: "Better than",
        WORSE: "Worse than",
        IDENTICAL: "Identical to",
        UNCLEAR: "Can't be told from",
        TOO_FEW: "Too few repeats to tell from",
    }
    others: dict[str, list[str]] = {verdict: [] for verdict in wordings}
    for pair in pairs:
        verdict: str = pair["verdict"]
        if pair["b"] == focus:
            others[verdict].append(f"'{pair['a']}'")
        elif pair["a"] == focus:
            others[{BETTER: WORSE, WORSE: BETTER}.get(verdict, verdict)].append(f"'{pair['b']}'")
    return [f"{wordings[verdict]} '{focus}': {', '.join(names)}." for verdict, names in others.items() if names]


def _arm_table(task: Summary, arms: Sequence[Summary], retrains: int, baseline: str | None) -> ResultTable:
    decimals = _decimals(arms)

    def score(arm: Summary) -> str:
        reach = "" if arm["interval"] is None else f" ± {arm['interval'][1] - arm['test_score']:,.{decimals}f}"
        return _number(arm["test_score"], f",.{decimals}f") + reach

    columns = [
        _Column("arm", lambda arm: marked(arm["arm"], baseline), numeric=False),
        _Column(_measure(task), score),
        _Column("as searched", lambda arm: _number(arm["search_score"] if retrains else None, f",.{decimals}f")),
        _Column("weights", lambda arm: _number(arm["weights"], ",.0f")),
        _Column("cycles", lambda arm: _number(arm["cycles"], ".1f")),
        _Column("updates", lambda arm: _number(arm["updates"], ".1f")),
        _Column("search s", lambda arm: _number(arm["seconds"], ",.2f")),
        _Column("train ms", lambda arm: _number(arm["training_seconds"] and 1000 * arm["training_seconds"], ",.1f")),
        _Column("tuned to", lambda arm: next(iter(arm["tuned"]), ""), numeric=False),
        _Column("same as", lambda arm: arm["identical_to"] or "", numeric=False),
    ]
    repeats = sorted({arm["repeats"] for arm in arms})
    span = str(repeats[0]) if len(repeats) == 1 else f"{repeats[0]} to {repeats[-1]}"
    title = f"{task['task']}: means of {span} repeat{'s' * (span != '1')}, with {LEVEL} intervals"
    chance = [] if task["baseline"] is None else [f"Ignoring the inputs scores {task['baseline']:z,.{decimals}f}."]
    method = (
        f"Each winner was trained again from {counted(retrains, 'fresh seed')}. "
        "'as searched' is its score from the seed that won, which may be luck."
    )
    key = [ACTIVITY] * any(arm["cycles"] is not None for arm in arms)
    notes = [" ".join([f"{task['split']}.", *chance]), *[method] * bool(retrains), *key, *task["notes"]]
    return _table(title, columns, arms, notes)


def _subtree_table(task: Summary, arms: Sequence[Summary]) -> ResultTable:
    rows = [[arm["arm"], symbol, _commonest(counts)] for arm in arms for symbol, counts in arm["picks"].items()]
    title = f"{task['task']}: how often each subtree won"
    return ResultTable(title, ["arm", "symbol", "subtrees"], rows, [False] * 3, [])


def _commonest(counts: Mapping[str, int]) -> str:
    """As many of the tally's first entries as fit on a line."""
    shown: list[str] = []
    brief = abbreviated(counts, SUBTREE_WIDTH)
    for text, count in counts.items():
        entry = f"{brief[text]}: {count}"
        if len("; ".join([*shown, entry])) > TALLY_WIDTH:
            if max(counts.values()) == 1:
                return f"{len(counts):,} different ones"
            return f"{'; '.join(shown)}; {len(counts) - len(shown):,} more"
        shown.append(entry)
    return "; ".join(shown)


def _pair_table(task: Summary, pairs: Sequence[Summary], decimals: int) -> ResultTable:
    def signed(value: float | None) -> str:
        return _number(value, f",.{decimals}f", sign="+")

    columns = [
        _Column("a", lambda pair: pair["a"], numeric=False),
        _Column("b", lambda pair: pair["b"], numeric=False),
        _Column("a − b", lambda pair: signed(pair["difference"])),
        _Column(f"{LEVEL} interval", lambda pair: " to ".join(map(signed, pair["interval"] or ()))),
        _Column("p", lambda pair: _p(pair["p"])),
        _Column("verdict on a", lambda pair: pair["verdict"], numeric=False),
    ]
    adjusted = f"p has Holm's correction for {len(pairs):,} pairs, and the intervals have none."
    return _table(f"{task['task']}: paired t-tests on {_measure(task)}", columns, pairs, [adjusted] * (len(pairs) > 1))


def _table(title: str, columns: list[_Column], records: Sequence[Summary], notes: list[str]) -> ResultTable:
    """Leaves out the columns that are empty."""
    kept = [column for column in columns if any(map(column.cell, records))]
    rows = [[column.cell(record) for column in kept] for record in records]
    return ResultTable(title, [column.heading for column in kept], rows, [column.numeric for column in kept], notes)


def _of(task: Summary, records: Sequence[Summary]) -> list[Summary]:
    return [each for each in records if each["task"] == task["task"]]


def _measure(task: Summary) -> str:
    return f"{task['scored_on']} {task['metric']}"


def _decimals(arms: Sequence[Summary]) -> int:
    """Scores up to 1 get three decimals. Others get enough to show four digits of the smallest."""
    sizes = [abs(arm["test_score"]) for arm in arms if arm["test_score"]]
    if not sizes or 0.1 <= max(sizes) <= 1:
        return 3
    return min(12, max(0, 3 - int(f"{min(sizes):e}".partition("e")[2])))


def _number(value: float | None, form: str, sign: str = "") -> str:
    """A value that rounds to 0 has no minus sign."""
    return "" if value is None else format(value, f"{sign}z{form}").replace("-", "−")


def _p(p: float | None) -> str:
    return f"< {SMALLEST_P:.4f}" if p is not None and p < SMALLEST_P else _number(p, ".2g")
