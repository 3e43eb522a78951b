"""The search of a run: breed a generation, evaluate what is new in it, and store it."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import accumulate

from ...evolve.population import Evaluation, Job, State
from ...evolve.search import Search
from ..search.executors import cores
from ..search.scoring import Request, Scored, Weights
from .budget import ending, pace, searching_seconds, spent
from .experiment import Experiment
from .records import Generation

Progress = Callable[[Generation, float], object]
"""Is called with each generation once it is stored, and with the share of the budget that is spent."""

BATCH = 512
"""Under a time budget, at least so many children are bred between two looks at the clock."""
BATCH_PER_WORKER = 32


def evolve(experiment: Experiment, search: Search, progress: Progress | None, loading: float) -> None:
    """Goes on from the last stored generation. The task's `loading` time counts, up to half of a budget in seconds."""
    run, store, settings = experiment.run, experiment.run.store, experiment.run.config.search
    latest = store.latest()
    state = State(latest.number, tuple(run.population(latest.number)), store.born()) if latest else State()
    clock = Clock(latest.seconds if latest else min(loading, (settings.seconds or 0) / 2))
    batch = max(BATCH, BATCH_PER_WORKER * (settings.workers or cores())) if settings.seconds else None
    timings: dict[int, float] = {}
    while ending(settings, latest, store) is None:
        evaluator, began = Evaluator(experiment, clock, latest), latest.seconds if latest else clock.seconds
        state = search.step(state, evaluator.evaluate, batch, evaluator.is_over)
        timings = {each.seed: timings[each.seed] for each in state.population if each.seed in timings}
        timings |= evaluator.timings
        # A generation with nothing new to train has timed nothing, and keeps the last pace.
        at_once = sum(evaluator.timings.values()) / max(clock.seconds - began, 1e-6)
        now = pace(settings, _fittest_first(state, timings), at_once) if at_once else latest.pace if latest else 0.0
        latest = Generation.of(state, evaluator.evaluated, clock.seconds, now)
        store.commit(latest, state, evaluator.new, evaluator.weights_of(state.best.seed), evaluator.counts)
        if progress is not None:
            progress(latest, min(1.0, max(spent(settings, latest, store).values())))


def _fittest_first(state: State, timings: dict[int, float]) -> list[float]:
    """Of a resumed run's population, only those born since have been timed."""
    ranked = sorted(state.population, key=lambda each: each.evaluation.rank, reverse=True)
    return [timings[each.seed] for each in ranked if each.seed in timings]


class Clock:
    """The seconds that a run has searched. It starts at the first result, so that starting workers is not on it."""

    def __init__(self, earlier: float) -> None:
        self._earlier = earlier
        self._began = 0.0
        self.running = False

    def start(self, ago: float = 0.0) -> None:
        if not self.running:
            self._began, self.running = time.perf_counter() - ago, True

    @property
    def seconds(self) -> float:
        return self._earlier + (time.perf_counter() - self._began if self.running else 0)


class Evaluator:
    """Evaluates the jobs of one generation that the store doesn't know yet, as far as the budget goes."""

    def __init__(self, experiment: Experiment, clock: Clock, before: Generation | None) -> None:
        self._experiment, self._clock, self._before = experiment, clock, before
        self._settings = experiment.run.config.search
        self._limit = searching_seconds(self._settings, before) or math.inf
        self._inherits, self._reached = experiment.run.problem.inherits, False
        self._leaders: dict[int, Scored] = {}
        self.new: dict[int, Evaluation] = {}
        self._trained = 0
        self.timings: dict[int, float] = {}
        self.counts: Counter[str] = Counter()

    @property
    def evaluated(self) -> int:
        """How many networks the whole run has trained."""
        return (self._before.evaluations if self._before else 0) + self._trained

    def is_over(self) -> bool:
        return self._reached or self._clock.seconds >= self._limit

    def weights_of(self, seed: int) -> dict[int, Weights]:
        """Those to store, given the seed of the best."""
        if self._inherits:
            return {each: scored.weights for each, scored in self._leaders.items() if scored.weights}
        leader = self._leaders.get(seed)
        return {seed: leader.weights} if leader and leader.weights else {}

    def evaluate(self, jobs: list[Job]) -> dict[int, Evaluation]:
        known = self._experiment.run.store.evaluations([job.seed for job in jobs])
        for batch, until in self._schedule([job for job in jobs if job.seed not in known and job.seed not in self.new]):
            (self._score_in_order if self._inherits else self._score)(batch, until)
        return known | {job.seed: self.new[job.seed] for job in jobs if job.seed in self.new}

    def _schedule(self, jobs: list[Job]) -> Iterator[tuple[list[Job], float]]:
        """The jobs that the budget allows, in batches, each with the time on the clock at which it is abandoned."""
        if self._settings.evaluations is not None:
            before = accumulate((job.seeds for job in jobs), initial=self.evaluated)
            jobs = [job for job, used in zip(jobs, before, strict=False) if used < self._settings.evaluations]
        if self._inherits:  # These trainings end in time by themselves, with a result.
            yield jobs, self._limit
            return
        if self._settings.seconds is None:
            jobs.sort(key=lambda job: -len(job.tree))  # The small ones come last, so that workers finish together.
        workers = self._settings.workers or cores()
        while self._settings.seconds and jobs and (not self._clock.running or self._lacks_a_result()):
            yield jobs[:workers], math.inf  # These have no deadline, so that there is always a result.
            jobs = jobs[workers:]
        yield jobs, self._limit

    def _lacks_a_result(self) -> bool:
        """Whether all networks have failed so far, as too large ones do at once, and there is time to start another."""
        worked = self._before is not None and self._before.best is not None
        failed = not worked and all(each.failure for each in self.new.values())
        return failed and self._clock.seconds < self._limit

    def _score(self, jobs: list[Job], until: float) -> None:
        record = -math.inf if self._before is None or self._before.best is None else self._before.best
        deadline = self._experiment.deadline_in(until - self._clock.seconds)
        # Local workers keep the deadline by themselves, and leaving them early would end their processes.
        leave = min(self._settings.seconds or math.inf, until if self._settings.scheduler else math.inf)
        requests = [Request(job, record, deadline) for job in jobs]
        with closing(self._experiment.executor.map(self._experiment.scorer, requests)) as results:
            for index, scored in results:
                self._clock.start()
                self._keep(jobs[index], scored)
                if self._clock.seconds >= leave:
                    break

    def _score_in_order(self, jobs: list[Job], until: float) -> None:
        """The first job to reach the target ends the generation, however many workers there are."""
        store, target, left = self._experiment.run.store, self._settings.target, until - self._clock.seconds
        deadline = self._experiment.deadline_in(left)
        requests: list[Request] = []
        for job in jobs:
            inheritance = store.state(job.parent.seed) if job.parent else None
            first = not (self.evaluated or requests)  # It has no deadline, so that there is always a result.
            requests.append(Request(job, -math.inf, math.inf if first else deadline, left, inheritance))
        arrived: dict[int, Scored] = {}
        turn = 0
        with closing(self._experiment.executor.map(self._experiment.scorer, requests)) as results:
            for index, scored in results:
                self._clock.start(scored.seconds)
                arrived[index] = scored
                while turn in arrived:
                    self._keep(jobs[turn], scored := arrived.pop(turn))
                    if target is not None and scored.evaluation and scored.evaluation.fitness >= target:
                        self._reached = True
                        return
                    turn += 1
                if self._settings.scheduler and self.evaluated and self.is_over():
                    break
        for index, scored in arrived.items():
            self._keep(jobs[index], scored)

    def _keep(self, job: Job, scored: Scored) -> None:
        self.counts.update(scored.counts)
        if scored.evaluation is None:
            return
        seed = job.seed
        self.new[seed], self.timings[seed] = scored.evaluation, scored.seconds
        self._trained += job.seeds
        if self._inherits:
            self._leaders[seed] = scored
        elif scored.weights is not None:  # Only the weights that may yet be the winner's stay in memory.
            contenders = self._leaders | {seed: scored}
            top = max(self.new[each].rank for each in contenders)
            self._leaders = {each: kept for each, kept in contenders.items() if self.new[each].rank == top}
