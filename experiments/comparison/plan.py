"""What a comparison will run. Everything that a config can get wrong is found here, before any training."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple

from ...evolve.search import Search
from ...evolve.space import Space
from ...grammar import Grammar, load_grammar
from ...grammar.errors import InputError
from ...grammar.limits import MAX_TREE_SIZE
from ..search.compare_config import AUTO, RATE, RETRAINS, CompareConfig
from ..search.config import Config, overridden
from .arms import TUNE, Overrides, arms_of, combinations, flattened, tasks_of
from .records import trial_key

MAX_TRIALS = 100_000
RATE_FACTORS = (1, 1 / 4, 4, 1 / 16, 16)
"""In a tie the first is chosen, so 1 comes first."""
RUNS = "runs"
LOCATION_KEYS = (
    *(f"search.{key}" for key in ("workers", "scheduler", "patience")),
    *(f"task.{key}" for key in ("table", "validation", "test", "function")),
)
"""Keys that may change, as they only say where the work is done and where the rows are. A hash checks the rows."""


@dataclass(frozen=True)
class Entry:
    """One arm on one task."""

    task: str
    arm: str
    repeats: int
    config: Config
    """The config of its runs, before a repeat's seed and the tuned values are put in."""
    grammar: Grammar
    grid: dict[str, list[Any]]
    """The values to tune, by key."""
    pilot: int
    pinned: dict[str, str]
    """`search.fix` as the user wrote it."""
    retrains: int
    grammar_named: bool = True

    @property
    def definition(self) -> dict[str, Any]:
        """All that decides its results, beside the rows."""
        keys = flattened(self.config.model_dump(mode="json", exclude={"compare"}))
        keys = {key: value for key, value in keys.items() if key not in LOCATION_KEYS}
        functions = {role: keys[role] and keys[role].rpartition(":")[2] for role in ("fitness", "final")}
        grammar = sorted(self.grammar.sources["files"].values())
        method = {TUNE: self.grid, "compare.pilot": self.grid and self.pilot, "compare.retrains": self.retrains}
        return keys | functions | {"grammar": grammar} | method


class Trial(NamedTuple):
    """One repeat of an entry: its pilots, and then one run."""

    entry: Entry
    repeat: int

    @property
    def key(self) -> str:
        return trial_key(self.entry.task, self.entry.arm, self.repeat)

    @property
    def seed(self) -> int:
        """It is a hash, because with seed + repeat, comparisons under seeds 1 and 2 would share all runs but one."""
        return _hashed(f"{self.entry.config.seed}/{self.repeat}")

    @property
    def fresh_seeds(self) -> list[int]:
        """They don't depend on the arm, so arms whose winners are the same network get the same score."""
        return [_hashed(f"{self.seed}/retrain/{number}") for number in range(self.entry.retrains)]

    @property
    def folder(self) -> str:
        return f"{RUNS}/{_slug(self.entry.task)}/{_slug(self.entry.arm)}/{self.repeat}"


def plan(config: Config, grammars: Mapping[str, Grammar]) -> list[Entry]:
    """`grammars` are used in place of the files that they are listed under."""
    tasks, arms, folder = tasks_of(config), arms_of(config), Path(config.compare.folder or "")
    _refuse_too_many(len(tasks) * len(arms))
    unswept = config.compare.model_copy(update={"sweep": {}})
    common = config.model_copy(update={"tasks": {}, "arms": {}, "compare": unswept})
    entries, known = [], dict(grammars)
    for task, task_keys in tasks.items():
        shared = _in_evaluations(overridden(common, task_keys, f"tasks.{task}", folder))
        for arm, arm_keys in arms.items():
            own = _in_evaluations(overridden(shared, arm_keys, f"arms.{arm}", folder))
            named, own = own.grammar, own.model_copy(update={"grammar": own.grammar or own.task.default_grammar})
            try:
                known[own.grammar] = known.get(own.grammar) or _portable(load_grammar(own.grammar))
                entry = _entry(task, arm, own, known[own.grammar], arm_keys, shared.search.population)
                entries.append(replace(entry, grammar_named=bool(named)))
            except InputError as error:
                raise InputError(f"Arm '{arm}' on '{task}': {error}") from error
    _refuse_too_many(sum(entry.repeats for entry in entries))
    return entries


def trials(entries: list[Entry]) -> Iterator[Trial]:
    """They come repeat by repeat, so that a comparison which is stopped early has got equally far with every arm."""
    for repeat in range(1, max(entry.repeats for entry in entries) + 1):
        yield from (Trial(entry, repeat) for entry in entries if repeat <= entry.repeats)


def refuse_changes(before: list[Entry], now: list[Entry]) -> None:
    """A comparison can only grow, so that no stored result stands for anything but what was run."""
    entries = {(entry.task, entry.arm): entry for entry in now}
    for old in before:
        if (new := entries.get((old.task, old.arm))) is None:
            change = "would be dropped"
        elif new.repeats < old.repeats:
            change = f"would go from {old.repeats} repeats to {new.repeats}"
        elif (was := old.definition) != (now_is := new.definition):
            change = f"would get another {next(key for key in was | now_is if was.get(key) != now_is.get(key))}"
        else:
            continue
        raise InputError(
            f"Arm '{old.arm}' on '{old.task}' {change}, but a comparison that has begun can only gain repeats, arms "
            "and tasks. For any other change, start a new one with another --out."
        )


def _entry(task: str, arm: str, config: Config, grammar: Grammar, arm_keys: Overrides, population: int) -> Entry:
    grammar.resolve(config.parameters)
    grid = _grid(config, grammar, arm_keys)
    for setting in combinations(grid, TUNE):
        grammar.resolve(overridden(config, setting, TUNE).parameters)
    of_run = {"repeats": 1, "compare": CompareConfig()}
    searching = _without_needless_search(config, grammar).model_copy(update=of_run)
    Search(grammar, searching.search, config.seed)
    pilot = config.compare.pilot or population
    pilot = min(pilot, searching.search.evaluations or pilot)
    retrains = RETRAINS if config.compare.retrains is None else config.compare.retrains
    return Entry(task, arm, config.repeats, searching, grammar, grid, pilot, config.search.fix, retrains)


def _in_evaluations(config: Config) -> Config:
    """Turns a budget of generations into evaluations. Generations vary in work, as no tree is trained twice."""
    search = config.search
    if search.generations is None:
        return config
    most = search.population * search.generations * config.training.seeds
    budget = {"generations": None, "evaluations": min(most, search.evaluations or most)}
    return config.model_copy(update={"search": search.model_copy(update=budget)})


def _grid(config: Config, grammar: Grammar, arm_keys: Overrides) -> dict[str, Any]:
    """A value that the arm sets itself is what it is there to test, and so isn't tuned."""
    grid = {key: values for key, values in flattened(config.compare.tune).items() if key not in arm_keys}
    for key in grid:
        if not key.startswith(("parameters.", "training.")):
            raise InputError(f"{TUNE}: only keys of [parameters] and [training] can be tuned, not '{key}'.")
    if grid.get(RATE) == AUTO:
        del grid[RATE]
        if isinstance(rate := grammar.resolve(config.parameters).get("rate"), float) and rate:
            grid[RATE] = [rate * factor for factor in RATE_FACTORS]
    return grid


def _without_needless_search(config: Config, grammar: Grammar) -> Config:
    """Where only one tree is left to find, it is trained once."""
    fix = config.search.fix
    if text := config.compare.tree:
        try:
            grammar.parse(text)
        except InputError as error:
            raise InputError(f"compare.tree: {error}") from error
        fix = {grammar.start: str(Space(grammar, MAX_TREE_SIZE, fix).admit(text))}
    if free_symbols(grammar, fix):
        return config
    once = {"fix": fix, "start": (), "population": 2, "elite": 1, "evaluations": 1, "seconds": None}
    return config.model_copy(update={"search": config.search.model_copy(update=once)})


def free_symbols(grammar: Grammar, fix: Mapping[str, str]) -> list[str]:
    """The symbols that a search reaches outside the pinned subtrees, and that have several productions or a gene."""
    reached, free = [grammar.start], []
    for symbol in reached:
        if symbol not in fix:
            productions = [each for each in grammar.productions if each.symbol == symbol]
            if len(productions) > 1 or productions[0].genes:
                free.append(symbol)
            children = dict.fromkeys(grammar.symbols[child] for each in productions for child in each.args)
            reached += [child for child in children if child not in reached]
    return free


def _hashed(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=4).digest())


def _refuse_too_many(count: int) -> None:
    if count > MAX_TRIALS:
        raise InputError(f"Tasks × arms × repeats come to {count:,} runs or more, and the limit is {MAX_TRIALS:,}.")


def _slug(name: str) -> str:
    """A safe name for a folder. Different names give different ones, even where the disk ignores case."""
    plain = re.sub(r"[^a-z0-9_]+", "-", name.lower())[:40].strip("-")
    return name if plain == name else f"{plain or 'x'}.{blake2b(name.encode(), digest_size=4).hexdigest()}"


def _portable(grammar: Grammar) -> Grammar:
    """The grammar with no folder in its error messages, since they end up in tables that people share."""
    return Grammar.from_sources(grammar.sources)
