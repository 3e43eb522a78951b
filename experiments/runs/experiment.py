"""A run in progress: what its steps need beside the stored run."""

import math
import time
from dataclasses import dataclass
from functools import cached_property

from ...evolve.population import Job
from ...grammar import Spec
from ..models.export_c import ByteLimit
from ..search.executors import Executor
from ..search.scoring import Candidate, Final, Fitness, Scorer, held_out_verdict
from .reader import Run


@dataclass(frozen=True, eq=False)
class Experiment:
    run: Run
    fitness: Fitness
    final: Final
    executor: Executor

    @cached_property
    def scorer(self) -> Scorer:
        search = self.run.config.search
        byte_limit = ByteLimit(search.max_bytes, self.run.encoding or self.run.spaces) if search.max_bytes else None
        limits = search.max_weights, search.target, search.max_multiply_adds, byte_limit
        return Scorer(self.run.factory, self.run.problem, self.fitness, *limits)

    def can_judge(self, spec: Spec) -> bool:
        """If not, the fitness stands for the final score. A network whose weights evolved needs no target nodes."""
        evolved = self.run.config.training.method == "evolution" and self.run.problem.trains
        return self.final is not held_out_verdict or evolved or self.run.task().can_judge(spec)

    def job(self, id: int) -> Job:
        return Job(self.run.tree(id), self.run.individual(id).seed)

    def candidate(self, id: int | None = None) -> Candidate:
        """An individual as the search left it or, with no id, the run's model."""
        run = self.run
        if id is None and (ensemble := run.ensemble):
            job = Job(run.tree(), run.individual(ensemble.members[0]).seed)
            return Candidate(job, run.factory, run.problem, spec=run.spec(), weights=run.weights())
        job = self.job(run.individual(id).id)
        return Candidate(job, run.factory, run.problem, weights=run.store.state(job.seed))

    def deadline_in(self, seconds: float) -> float:
        """When workers abandon their training. A cluster's are never told, as their clocks may differ from ours."""
        return math.inf if self.run.config.search.scheduler else time.time() + seconds
