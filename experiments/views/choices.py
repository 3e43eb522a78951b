"""What a run's fitness is, and why it has the winner and the model that it has, in words."""

from ..runs.reader import Run
from ..tables.text import counted
from ..tasks.control import MARGIN
from ..tasks.metrics import METRICS


def fitness_meaning(run: Run) -> str:
    facts, folds = run.task_facts, run.config.training.folds or 1
    if run.store.fact("functions")["fitness"]:
        return "Fitness is what the run's own fitness function gave. More is better."
    if facts.kind == "control":
        return f"Fitness is the mean return of the validation episodes, less {MARGIN} standard errors. More is better."
    rows = "validation" if " validation" in facts.split else "training"
    measure = f"{'' if METRICS[facts.metric].maximised else 'minus '}the {rows} {facts.metric}"
    penalty = ", less half the Brier score (the squared error of the probabilities)" * facts.classification
    return f"Fitness is {measure}{penalty}{f', averaged over {folds} folds' * (folds > 1)}. More is better."


def score_name(run: Run) -> str:
    """The heading of the search's scores. A task that is only a shape has no metric."""
    return "score" if run.task_facts.kind == "custom" else run.task_facts.metric


def winner_reason(run: Run) -> str:
    if run.config.search.pick == "compact":
        return "the smallest network whose fitness is within search.tolerance of the best"
    return "the fittest network" if run.ending else "the fittest network so far"


def model_text(run: Run) -> str | None:
    """None if the model is the winner as the search trained it."""
    if (model := run.ensemble) is None or (model.members == run.picked[:1] and not model.refitted):
        return None
    who = f"{'the mean of individuals' if model.members[1:] else 'individual'} {', '.join(map(str, model.members))}"
    return f"{who}{', trained again with the validation rows' * model.refitted}, {counted(model.weights, 'weight')}"
