"""The last training of a model's members, and the fitting of its decision rule."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...evolve.population import Job
from ...interpreter import Network, NetworkFailure
from ..search.effort import REFIT_GROWTH
from ..search.scoring import Builder, Candidate, OutOfTime, Weights
from ..tasks import Problem
from ..tasks.decision import EXPECTED_STRENGTH, fitted_factors
from ..tasks.resampling import folds, thinned, whole
from .run import Run

CHANCE = 10
"""Two losses may differ by so much in sum over the validation rows, about five bad mistakes, and mean nothing."""
MOST_CHANCE = 0.05
"""Of their mean, however few the rows."""


@dataclass(frozen=True, eq=False)
class Course:
    builder: Builder
    problem: Problem

    def teach(self, job: Job, deadline: float, start: Weights | None = None) -> Network:
        candidate = Candidate(job, self.builder, self.problem, start, deadline)
        candidate.trained = False
        return candidate.network

    def loss(self, network: Network) -> float:
        rows = self.problem.validation
        return self.problem.score(network.predict(rows.inputs), network.spec.bounded, rows).loss


@dataclass(frozen=True, eq=False)
class Trainer:
    search: Course
    refit: Course | None

    @classmethod
    def of(cls, run: Run) -> Self:
        training, search = run.config.training, Course(run.builder, run.problem)
        if not run.config.search.refit:
            return cls(search, None)
        builder = replace(run.builder, training=training.model_copy(update={"epochs": training.refit_epochs}))
        rows = thinned(whole(run.task().problem), training.rows and REFIT_GROWTH * training.rows)
        return cls(search, Course(builder, rows))

    def __call__(self, order: tuple[Job, float | None, float]) -> Weights | None:
        """The order has the loss that the search saw. None if time ran out, or if no training went well."""
        job, expected, deadline = order
        with suppress(OutOfTime, NetworkFailure):
            if self.refit is None:
                return self.search.teach(job, deadline).state()
            with suppress(NetworkFailure):
                afresh = self.refit.teach(job, deadline)
                if not self.far_above(self.refit.loss(afresh), expected):
                    return afresh.state()
            # The search may have chosen it for escaping a local minimum, which on other rows it didn't.
            searched = self.search.teach(job, deadline)
            onward = self.refit.teach(job, deadline, searched.state())
            if not self.far_above(self.refit.loss(onward), self.refit.loss(searched)):
                return onward.state()
        return None

    def far_above(self, loss: float | None, reference: float | None) -> bool:
        """By half as much again, and by more than chance. A user's fitness function may give no loss."""
        rows = len(self.search.problem.validation) * (self.search.builder.training.folds or 1)
        chance = min(CHANCE / rows, MOST_CHANCE)
        return loss is not None and reference is not None and loss > reference + abs(reference) / 2 + chance


def decision_factors(run: Run) -> list[float] | None:
    """Fitted to the winner as the search trained it in each fold, since a refitted model has seen every row."""
    problem, winner = run.task().problem, run.winner
    if problem.metric not in EXPECTED_STRENGTH:
        return None
    job = Job(run.tree(winner.id), winner.seed)
    others = folds(run.problem, run.config.training.folds or 1)[1:]
    trained = [(run.network(winner.id), problem.validation)]
    trained += [(Candidate(job, run.builder, fold).network, fold.validation) for fold in others]
    truth = np.concatenate([rows.truth for _, rows in trained])
    outputs = np.concatenate([network.predict(rows.inputs) for network, rows in trained])
    probabilities = problem.target.decode(outputs, trained[0][0].spec.bounded)
    return list(map(float, fitted_factors(problem.metric, problem.train.truth, truth, probabilities)))
