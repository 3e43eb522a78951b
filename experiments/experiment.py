"""The loop of a run: step the search, evaluate what is new, store the generation."""

import math
import time
from collections.abc import Callable
from contextlib import closing

from syntapse.evolve.population import Evaluation, Job, State
from syntapse.evolve.search import Search
from syntapse.experiments.budget import ending, searching_seconds, spent
from syntapse.experiments.config import SearchConfig
from syntapse.experiments.executors import Executor, cores
from syntapse.experiments.records import Generation
from syntapse.experiments.runs import Run
from syntapse.experiments.scoring import Order, Scored, Scorer

Progress = Callable[[Generation, float], object]
"""Hears of each generation once it is stored, with the share of the budget that is spent."""


def deadline_in(seconds: float, settings: SearchConfig) -> float:
    """When workers abandon their training. A cluster's are never told, as their clocks may differ from ours."""
    return math.inf if settings.scheduler else time.time() + seconds


class Experiment:
    def __init__(self, run: Run, scorer: Scorer, executor: Executor, loading: float = 0.0) -> None:
        """`loading` is how long the task took to load. It counts, up to half of a budget in seconds."""
        self._run = run
        self._settings = settings = run.config.search
        self._store = run.store
        self._scorer = scorer
        self._executor = executor
        self._latest = run.store.latest()
        self._earlier_seconds = self._latest.seconds if self._latest else min(loading, (settings.seconds or 0) / 2)
        self._began: float | None = None
        self._fresh: dict[int, Evaluation] = {}
        self._kept: dict[int, Scored] = {}

    def pursue(self, search: Search, progress: Progress | None) -> None:
        state = self._run.state()
        while ending(self._settings, self._latest, self._store) is None:
            before, state = state, search.step(state, self._evaluate)
            generation = self._commit(before, state)
            if progress is not None:
                progress(generation, min(1.0, max(spent(self._settings, generation, self._store).values())))

    def _commit(self, before: State, state: State) -> Generation:
        generation = Generation.of(state, self._evaluated + len(self._fresh), self._seconds())
        wanted, dead = {state.best.seed}, set()
        if self._settings.inherit:
            wanted = {each.seed for each in state.population}
            dead = {each.seed for each in before.population} - wanted
        states = {seed: scored.weights for seed, scored in self._kept.items() if seed in wanted}
        self._store.commit(generation, state, self._fresh, states, dead)
        self._latest, self._fresh, self._kept = generation, {}, {}
        return generation

    @property
    def _evaluated(self) -> int:
        return self._latest.evaluations if self._latest else 0

    def _seconds(self) -> float:
        """The clock starts at the first result, so starting workers and compiling are not on it."""
        self._began = self._began or time.perf_counter()
        return self._earlier_seconds + time.perf_counter() - self._began

    def _evaluate(self, jobs: list[Job]) -> dict[int, Evaluation]:
        known = self._store.evaluations([job.seed for job in jobs])
        new = [job for job in jobs if job.seed not in known]
        if self._settings.evaluations is not None:
            del new[self._settings.evaluations - self._evaluated :]
        if self._settings.seconds is None:
            new.sort(key=lambda job: -len(job.tree))  # small ones last, so that workers finish together
        elif self._began is None and new:
            workers = self._settings.workers or cores()
            self._score(new[:workers], math.inf)  # these start the workers and the clock, and there is always a result
            del new[:workers]
        limit = searching_seconds(self._settings, self._store, self._latest.number if self._latest else 0)
        self._score(new, limit or math.inf)
        return known | self._fresh

    def _score(self, jobs: list[Job], until: float) -> None:
        """Local workers give up by themselves. Leaving them early would end their processes."""
        record = -math.inf if self._latest is None or self._latest.best is None else self._latest.best
        deadline = deadline_in(until - self._seconds(), self._settings) if until < math.inf else until
        limit = min(self._settings.seconds or math.inf, until if self._settings.scheduler else math.inf)
        legacies = {id: self._run.legacies(id) for id in {job.parent for job in jobs} if id is not None}
        orders = [Order(job, legacies[job.parent] if job.parent else (), record, deadline) for job in jobs]
        with closing(self._executor.map(self._scorer, orders)) as results:
            for index, scored in results:
                if scored is not None:
                    self._keep(jobs[index].seed, scored)
                if self._seconds() >= limit:
                    break

    def _keep(self, seed: int, scored: Scored) -> None:
        """Of the weights that come back, only those that may yet be the winner's or be inherited stay in memory."""
        self._fresh[seed] = scored.evaluation
        if scored.weights:
            self._kept[seed] = scored
            if not self._settings.inherit:
                top = max(each.evaluation.rank for each in self._kept.values())
                self._kept = {seed: each for seed, each in self._kept.items() if each.evaluation.rank == top}
