"""The loop of a run: step the search, evaluate what is new, store the generation."""

import math
import time
from collections.abc import Callable
from contextlib import closing

from ...evolve.population import Evaluation, Job, State
from ...evolve.search import Search
from ..search.budget import ending, pace, searching_seconds, spent
from ..search.config import SearchConfig
from ..search.executors import Executor, cores
from ..search.scoring import Order, Scored, Scorer
from .records import Generation
from .run import Run

Progress = Callable[[Generation, float], object]
"""Hears of each generation once it is stored, with the share of the budget that is spent."""

BATCH = 512
"""Under a time budget, at least so many children are bred between two looks at the clock."""
BATCH_PER_WORKER = 32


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
        self._leaders: dict[int, Scored] = {}
        self._timings: dict[int, float] = {}

    def pursue(self, search: Search, progress: Progress | None) -> None:
        state = self._run.state()
        workers = self._settings.workers or cores()
        batch = max(BATCH, BATCH_PER_WORKER * workers) if self._settings.seconds else None
        while ending(self._settings, self._latest, self._store) is None:
            state = search.step(state, self._evaluate, batch, self._out_of_time)
            generation = self._commit(state)
            if progress is not None:
                progress(generation, min(1.0, max(spent(self._settings, generation, self._store).values())))

    def _commit(self, state: State) -> Generation:
        generation = Generation.of(state, self._evaluated + len(self._fresh), self._seconds(), self._pace(state))
        leader = self._leaders.get(state.best.seed)
        states = {state.best.seed: leader.weights} if leader and leader.weights else {}
        self._store.commit(generation, state, self._fresh, states)
        self._latest, self._fresh, self._leaders = generation, {}, {}
        self._timings = {each.seed: self._timings[each.seed] for each in state.population if each.seed in self._timings}
        return generation

    def _pace(self, state: State) -> float:
        """Of a resumed run's population, only those born since have been timed."""
        if not self._fresh:
            return self._latest.pace if self._latest else 0.0
        ranked = sorted(state.population, key=lambda each: each.evaluation.rank, reverse=True)
        timings = [self._timings[each.seed] for each in ranked if each.seed in self._timings]
        elapsed = self._seconds() - (self._latest.seconds if self._latest else self._earlier_seconds)
        return pace(self._settings, timings, sum(self._timings[seed] for seed in self._fresh) / max(elapsed, 1e-6))

    @property
    def _evaluated(self) -> int:
        return self._latest.evaluations if self._latest else 0

    def _seconds(self) -> float:
        """The clock starts at the first result, so starting workers and compiling are not on it."""
        self._began = self._began or time.perf_counter()
        return self._earlier_seconds + time.perf_counter() - self._began

    def _out_of_time(self) -> bool:
        limit = searching_seconds(self._settings, self._latest)
        return limit is not None and self._seconds() >= limit

    def _evaluate(self, jobs: list[Job]) -> dict[int, Evaluation]:
        known = self._store.evaluations([job.seed for job in jobs])
        new = [job for job in jobs if job.seed not in known and job.seed not in self._fresh]
        if self._settings.evaluations is not None:
            del new[self._settings.evaluations - self._evaluated - len(self._fresh) :]
        if self._settings.seconds is None:
            new.sort(key=lambda job: -len(job.tree))  # small ones last, so that workers finish together
        elif self._began is None and new:
            workers = self._settings.workers or cores()
            self._score(new[:workers], math.inf)  # these start the workers and the clock, and there is always a result
            del new[:workers]
        limit = searching_seconds(self._settings, self._latest)
        self._score(new, limit or math.inf)
        return known | {job.seed: self._fresh[job.seed] for job in jobs if job.seed in self._fresh}

    def _score(self, jobs: list[Job], until: float) -> None:
        """Local workers give up by themselves. Leaving them early would end their processes."""
        record = -math.inf if self._latest is None or self._latest.best is None else self._latest.best
        deadline = deadline_in(until - self._seconds(), self._settings) if until < math.inf else until
        limit = min(self._settings.seconds or math.inf, until if self._settings.scheduler else math.inf)
        orders = [Order(job, record, deadline) for job in jobs]
        with closing(self._executor.map(self._scorer, orders)) as results:
            for index, scored in results:
                if scored is not None:
                    self._keep(jobs[index].seed, scored)
                if self._seconds() >= limit:
                    break

    def _keep(self, seed: int, scored: Scored) -> None:
        """Of the weights that come back, only those that may yet be the winner's stay in memory."""
        self._fresh[seed], self._timings[seed] = scored.evaluation, scored.seconds
        if scored.weights is not None:
            contenders = self._leaders | {seed: scored}
            top = max(each.evaluation.rank for each in contenders.values())
            self._leaders = {seed: each for seed, each in contenders.items() if each.evaluation.rank == top}
