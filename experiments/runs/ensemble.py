"""Making a run's model: the picked networks are trained for the last time, and joined into one."""

import math
import time
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from ...evolve.population import Individual, Job
from ...grammar.errors import InputError
from ...grammar.ir.joining import joined_spec, joined_state
from ...interpreter import Network, NetworkFailure
from ..search.effort import REFIT_GROWTH
from ..search.scoring import Candidate, Scorer, Weights, validation_fitness
from ..tasks import SupervisedProblem
from ..tasks.task import OutOfTime
from ..tasks.work import operations
from .experiment import Experiment
from .reader import Run
from .records import Ensemble

TRAINING_SHARE = 0.8
"""The share of the remaining time that the members may train for. The rest is for joining, storing and testing."""
PLANNED_SHARE = 0.6
"""The share of the remaining time that refits are planned to take, where their work is limited."""
LEAST_LEFT = 0.06
"""This share of a budget in seconds is always left for the model, even if the search stalled and overran."""


def load_engine(run: Run) -> None:
    """Joining needs the engine in this process. Loading it takes half a second, best spent while workers start."""
    search = run.config.search
    if search.makes_model and search.seconds and (inputs := run.problem.sample_inputs()) is not None:
        with suppress(InputError, NetworkFailure):
            Candidate(Job(run.grammar.derive(0), 0), run.factory, run.problem).unfitted.predict(inputs)


def make_model(experiment: Experiment) -> None:
    """Stores the winner's weights, so that using it needs neither the data nor any code, and then any ensemble."""
    run, winner = experiment.run, experiment.run.winner
    if run.store.state(winner.seed) is None and not run.problem.inherits:
        trainer, job = MemberTrainer(experiment.scorer, None), experiment.job(winner.id)
        with closing(experiment.executor.map(trainer, [(job, None, math.inf)])) as results:
            for _, weights in results:  # A user's fitness may favour a network that can't be trained on the task.
                run.store.keep_state(winner.seed, weights or {})
    if run.config.search.makes_model and run.ensemble is None:
        _make_ensemble(experiment)


def refit_scorer(run: Run, work: float | None) -> Scorer:
    """It trains on the validation rows too, for `training.refit_epochs` or as many as `work` pays for."""
    training = run.config.training
    factory = replace(run.factory, training=training.model_copy(update={"epochs": training.refit_epochs, "work": work}))
    problem = run.task().problem.whole().thinned(training.rows and REFIT_GROWTH * training.rows)
    return Scorer(factory, problem, validation_fitness)


@dataclass(frozen=True, eq=False)
class MemberTrainer:
    search: Scorer | None
    """A refit seldom needs it, so it is left out at first, and a worker holds the rows only once."""
    refit: Scorer | None
    chance: float = 0.0
    """By how much two losses may differ through luck."""

    def __call__(self, request: tuple[Job, float | None, float]) -> Weights | None:
        """Takes a job, its loss in the search and a deadline. Gives None if time ran out, or no training went well.

        Without `search`, a refit that went badly gives no weights, as {}, and should be tried again with it.
        """
        job, expected, deadline = request
        with suppress(OutOfTime, NetworkFailure):
            if self.refit is None:
                return self.search.trained(job, deadline).state() if self.search else None
            loss = self.refit.problem.loss
            with suppress(NetworkFailure):
                afresh = self.refit.trained(job, deadline)
                if not self.far_above(loss(afresh), expected):
                    return afresh.state()
            if self.search is None:
                return {}
            # The search may have chosen it for escaping a local minimum, which on other rows it didn't.
            searched = self.search.trained(job, deadline)
            onward = self.refit.trained(job, deadline, start=searched.state())
            if not self.far_above(loss(onward), loss(searched)):
                return onward.state()
        return None

    def far_above(self, loss: float | None, reference: float | None) -> bool:
        """A user's fitness function may give no loss."""
        return loss is not None and reference is not None and loss > reference + abs(reference) / 2 + self.chance


def _make_ensemble(experiment: Experiment) -> None:
    """Members far worse than the winner, or not trained in time, are left out. With none, it is the searched winner."""
    run, began = experiment.run, time.perf_counter()
    work = _refit_work(run)
    refit = refit_scorer(run, work) if run.config.search.refit and run.problem.trains else None
    trainer = MemberTrainer(experiment.scorer, refit, run.problem.chance(run.config.training.folds or 1))
    members = {} if run.problem.inherits else _train_members(experiment, trainer)
    refitted = refit is not None and bool(members)
    members = members or {run.picked[0]: run.network(run.picked[0])}
    first, network = next(iter(members.items()))
    members = {id: each for id, each in members.items() if each.spec.bounded == network.spec.bounded}
    if joined := _joined(run, list(members.values())):
        network = joined
    ids = list(members) if joined else [first]
    ensemble = Ensemble(run.picked, ids, network.weights, refitted, time.perf_counter() - began, work)
    run.store.keep_model(ensemble, network.state())


def _seconds_left(run: Run) -> float:
    budget = run.config.search.seconds or math.inf
    return max(budget - run.history[-1].seconds, LEAST_LEFT * budget)


def _refit_work(run: Run) -> float | None:
    """Under a budget in seconds, it is what fits at the pace of the search, so a slow machine loses no member."""
    training, search, problem, pace = run.config.training, run.config.search, run.problem, run.history[-1].pace
    if training.work is None or not isinstance(problem, SupervisedProblem):
        return None
    if search.seconds is None or not pace:
        return REFIT_GROWTH * training.work * (training.folds or 1)
    wanted = len(problem.train) * training.epochs_on(problem.train.cost)
    searched = fmean(min(wanted * operations(run.spec(id)), training.work) for id in run.picked)
    evaluations = PLANNED_SHARE * _seconds_left(run) / (pace * search.most_members)
    return max(evaluations * searched * (training.folds or 1) * training.seeds, training.work)


def _train_members(experiment: Experiment, trainer: MemberTrainer) -> dict[int, Network]:
    run = experiment.run
    left = _seconds_left(run)
    deadline, end = experiment.deadline_in(TRAINING_SHARE * left), time.perf_counter() + left
    picked = [run.individual(id) for id in run.picked]
    members = [each for each in picked if not trainer.far_above(each.evaluation.loss, picked[0].evaluation.loss)]
    states: dict[int, Weights | None] = {}

    def train(trainer: MemberTrainer, some: list[Individual]) -> None:
        requests = [(experiment.job(each.id), each.evaluation.loss, deadline) for each in some]
        with closing(experiment.executor.map(trainer, requests)) as results:
            for index, state in results:
                states[some[index].id] = state
                if time.perf_counter() > end:
                    break

    train(replace(trainer, search=None) if trainer.refit else trainer, members)
    if trainer.refit and (again := [each for each in members if states.get(each.id) == {}]):
        states |= dict.fromkeys(each.id for each in again)
        train(trainer, again)
    return {
        each.id: run.factory.network(run.spec(each.id), each.seed, states[each.id])
        for each in members
        if states.get(each.id) is not None
    }


def _joined(run: Run, members: list[Network]) -> Network | None:
    """None if it doesn't give their mean, as when members never come to rest, and have different cycle budgets."""
    if len(members) == 1 or (inputs := run.problem.sample_inputs()) is None:
        return None
    with suppress(InputError, NetworkFailure):  # The joined network may be past the limits on size.
        state = joined_state([each.state() for each in members])
        network = run.factory.network(joined_spec([each.spec for each in members]), members[0].seed, state)
        mean = np.mean([each.predict(inputs) for each in members], axis=0)
        if np.allclose(network.predict(inputs), mean, atol=1e-3):
            return network
    return None
