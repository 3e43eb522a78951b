"""The tables of a run, as records. Each generation is written in one transaction, and each row has a checksum."""

import json
import sqlite3
import weakref
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ...evolve.population import Evaluation, Individual, Origin, State
from ...grammar.trees.tree import Tree
from ..checksums import Damaged, row_checksum
from . import database
from .records import Ensemble, Generation

_AMONG = "IN (SELECT value FROM json_each(?))"
_TABLES = ("facts", "evaluations", "individuals", "generations", "states", "model")


@cache
def _schema() -> str:
    return (Path(__file__).parent / "schema.sql").read_text(encoding="utf-8")


class Store:
    def __init__(self, connection: sqlite3.Connection, folder: Path | None) -> None:
        self.folder = folder
        self._connection = connection
        self.close = weakref.finalize(self, connection.close)

    def create(self, facts: Mapping[str, Any]) -> None:
        stamp = f"PRAGMA application_id = {database.APPLICATION_ID};"
        with self._transaction(stamp + _schema()):
            self._put(facts)

    def note(self, **facts: Any) -> None:
        with self._transaction():
            self._put(facts)

    def commit(
        self,
        generation: Generation,
        search: State,
        evaluations: Mapping[int, Evaluation],
        states: Mapping[int, Mapping[str, Any]],
        counts: Counter[str],
    ) -> None:
        """`evaluations` and `states` are by seed, and hold only what is new. `counts` are added to the run's."""
        born = [each for each in search.population if each.generation == search.generation]
        with self._transaction():
            self._insert("evaluations", [(seed, *each) for seed, each in evaluations.items()])
            self._insert("individuals", [_individual_row(each) for each in born])
            self._insert("states", [(seed, *row) for seed, state in states.items() for row in _array_rows(state)])
            self._insert("generations", [(*generation[:-2], *map(json.dumps, generation[-2:]))])
            if counts:
                self._put({"counts": counts + Counter(self.fact("counts"))})

    def keep_state(self, seed: int, state: Mapping[str, Any]) -> None:
        with self._transaction():
            self._insert("states", [(seed, *row) for row in _array_rows(state)])

    def keep_model(self, ensemble: Ensemble, state: Mapping[str, Any]) -> None:
        with self._transaction("DELETE FROM model; DELETE FROM facts WHERE name = 'verdict';"):
            self._insert("model", _array_rows(state))
            self._put({"model": ensemble._asdict()})

    def fact(self, name: str) -> Any:
        rows = self._checked("facts WHERE name = ?", name)
        return json.loads(rows[0][1]) if rows else None

    def generations(self, first: int = 1, last: int = 2**62) -> list[Generation]:
        rows = self._checked("generations WHERE number BETWEEN ? AND ? ORDER BY number", first, last)
        return [Generation._make([*row[:-2], *map(json.loads, row[-2:])]) for row in rows]

    def latest(self) -> Generation | None:
        ((number,),) = self._rows("SELECT max(number) FROM generations")
        return self.generations(number, number)[0] if number else None

    def born(self) -> int:
        return int(self._rows("SELECT coalesce(max(id), 0) FROM individuals")[0][0])

    def evaluations(self, seeds: list[int]) -> dict[int, Evaluation]:
        """Leaves out unknown seeds. A search uses this as its cache, so that its own memory doesn't grow."""
        rows = self._checked(f"evaluations WHERE seed {_AMONG}", json.dumps(seeds))
        return {seed: Evaluation._make(evaluation) for seed, *evaluation in rows}

    def evaluations_by_individual(self) -> dict[int, Evaluation]:
        firsts = dict(self._rows("SELECT seed, min(id) FROM individuals GROUP BY seed ORDER BY 2"))
        known = self.evaluations(list(firsts))
        return {id: known[seed] for seed, id in firsts.items() if seed in known}

    def failures(self) -> dict[str, int]:
        query = "SELECT failure, count(*) FROM evaluations WHERE failure NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1"
        return dict(self._rows(query))

    def individuals(self, ids: list[int], parse: Callable[[str], Tree]) -> list[Individual]:
        """In the order of `ids`, leaving out those that don't exist."""
        rows = self._checked(f"individuals WHERE id {_AMONG}", json.dumps(ids))
        known = self.evaluations([row[3] for row in rows])
        found = {row[0]: _individual(row, known, parse) for row in rows if row[3] in known}
        return [found[id] for id in ids if id in found]

    def state(self, seed: int) -> dict[str, Any] | None:
        return self._arrays("states WHERE seed = ?", seed) or None

    def model_state(self) -> dict[str, Any]:
        return self._arrays("model")

    def _arrays(self, source: str, *values: Any) -> dict[str, Any]:
        rows = self._checked(f"{source} ORDER BY rowid", *values)
        return {name: np.frombuffer(data, dtype) for *_, name, dtype, data in rows}

    def _checked(self, source: str, *values: Any) -> list[Any]:
        """Whole rows of one table, without their checksums. Format 1 has none."""
        with database.explained(self.folder):
            cursor = self._connection.execute(f"SELECT * FROM {source}", values)
            rows = cursor.fetchall()
        if cursor.description[-1][0] != "checksum":
            return rows
        if any(row_checksum(row[:-1]) != row[-1] for row in rows):
            raise Damaged(
                f"{self.folder or 'The run'} is damaged: a row of the table '{source.split()[0]}' in "
                f"{database.DATABASE} doesn't match its checksum. Restore the folder from a copy, or run it again."
            )
        return [row[:-1] for row in rows]

    def _rows(self, query: str, *values: Any) -> list[Any]:
        with database.explained(self.folder):
            return self._connection.execute(query, values).fetchall()

    def _put(self, facts: Mapping[str, Any]) -> None:
        rows = [(name, json.dumps(value)) for name, value in facts.items()]
        self._insert("facts", rows, "REPLACE")

    def _insert(self, table: str, rows: list[tuple[Any, ...]], verb: str = "INSERT") -> None:
        if rows:
            query = f"{verb} INTO {table} VALUES ({'?, ' * len(rows[0])}?)"
            self._connection.executemany(query, [(*row, row_checksum(row)) for row in rows])

    @contextmanager
    def _transaction(self, script: str = "") -> Iterator[None]:
        with database.explained(self.folder), self._connection:
            self._connection.executescript(f"BEGIN IMMEDIATE; {script}")
            if self._rows("PRAGMA user_version")[0][0] < 2:
                self._add_checksums()
            yield

    def _add_checksums(self) -> None:
        """Turns format 1 into format 2. It is part of the first write, so that reading changes nothing."""
        for table in _TABLES:
            rows = self._connection.execute(f"SELECT rowid, * FROM {table}")
            checksums = [(row_checksum(row), rowid) for rowid, *row in rows]
            self._connection.execute(f"ALTER TABLE {table} ADD COLUMN checksum INTEGER")
            self._connection.executemany(f"UPDATE {table} SET checksum = ? WHERE rowid = ?", checksums)
        self._connection.execute(f"PRAGMA user_version = {database.FORMAT}")


@contextmanager
def new_store(folder: Path | None) -> Iterator[Store]:
    """An empty store to write to. One with no folder stays open afterwards, as nothing else could read it."""
    if folder is None:
        yield Store(database.connect(None), None)
        return
    folder.mkdir(parents=True, exist_ok=True)
    with database.sole_writer(folder):
        database.refuse_to_overwrite(folder)  # Another run may have begun before we took the lock.
        with database.writing(folder) as connection:
            yield Store(connection, folder)


@contextmanager
def old_store(folder: Path) -> Iterator[Store]:
    database.open_existing(folder).close()  # This refuses a folder that isn't ours before we write to it.
    with database.sole_writer(folder), database.writing(folder) as connection:
        yield Store(connection, folder)


def _array_rows(state: Mapping[str, Any]) -> list[tuple[Any, ...]]:
    return [(name, array.dtype.str, array.tobytes()) for name, array in state.items()]


def _individual_row(individual: Individual) -> tuple[Any, ...]:
    operator, parents, position = individual.origin
    parent, donor = (*parents, None, None)[:2]
    tree = str(individual.tree)
    return individual.id, individual.generation, tree, individual.seed, operator, parent, donor, position


def _individual(
    row: tuple[Any, ...], evaluations: Mapping[int, Evaluation], parse: Callable[[str], Tree]
) -> Individual:
    id, generation, text, seed, operator, parent, donor, position = row
    origin = Origin(operator, tuple(each for each in (parent, donor) if each is not None), position)
    return Individual(id, generation, parse(text), origin, seed, evaluations[seed])
