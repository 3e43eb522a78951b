"""Scoring a run's model on the data that no choice has seen."""

from collections.abc import Iterator

from ...grammar.errors import InputError
from ...interpreter import Network, NetworkFailure
from ..search.scoring import Candidate, judge
from ..tasks import Problem
from ..tasks.task import Verdict
from .experiment import Experiment
from .reader import Run


def score_model(experiment: Experiment) -> None:
    run, task = experiment.run, experiment.run.task()
    if run.verdict is not None:
        return
    try:
        factors = task.problem.decision_factors(_winner_by_fold(experiment))
        if not experiment.can_judge(run.spec()):
            verdict = Verdict(run.winner.evaluation.fitness, "fitness", task.rated_on)
        else:
            candidate = experiment.candidate(run.winner.id if saw_final_rows(run) else None)
            verdict = judge(experiment.final, candidate, task.with_decision(factors))
    except NetworkFailure as failure:
        raise InputError(f"The winner failed its final test: {failure.reason}. Are some test rows extreme?") from None
    run.store.note(decision=factors, verdict={"picked": run.picked, **verdict._asdict()})


def saw_final_rows(run: Run) -> bool:
    """With no test rows the score is on validation rows, which a refitted model has been trained on."""
    return run.ensemble is not None and run.ensemble.refitted and run.task().scored_on == "validation"


def _winner_by_fold(experiment: Experiment) -> Iterator[tuple[Network, Problem]]:
    """The winner as the search trained it in each fold, since a refitted model has no rows left to validate on."""
    run = experiment.run
    yield run.network(run.winner.id), run.task().problem
    for fold in run.problem.folds(run.config.training.folds or 1)[1:]:
        yield Candidate(experiment.job(run.winner.id), run.factory, fold).network, fold
