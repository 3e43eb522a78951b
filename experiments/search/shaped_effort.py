"""How much each candidate is trained on series or images. All get the same work, so a cheap one gets more epochs."""

import math

from ..tasks import SupervisedProblem
from ..tasks.training import Training
from ..tasks.work import FEWEST_PATTERNS, PREDICTIONS_A_PATTERN, fewest_patterns
from .config import SearchConfig

WORK_A_SECOND = 20e9
"""About what one core does."""
CANDIDATES = 30
"""The budget lets each core try at least so many."""
ASSUMED_SECONDS = 10
"""The budget that sets the work if the real one is not in seconds."""
PATTERNS = 40_000
"""No candidate is shown more than this times the square root of the budget's seconds, in all its folds."""
TYPICAL = (1000, 100)
"""The operations of a typical network, for each position and for each value of its input."""


def candidate_work(search: SearchConfig, problem: SupervisedProblem, rows: int | None, folds: int) -> float:
    """For one fold. However short the budget, a typical network can be trained."""
    training, validation = (min(len(each), rows or len(each)) for each in (problem.train, problem.validation))
    least = typical_operations(problem) * fewest_patterns(training, validation * problem.holds_out)
    return max(_all_work(search) / folds, math.ceil(least))


def patterns(search: SearchConfig, problem: SupervisedProblem) -> tuple[float, float]:
    """How many the cheapest candidates are shown, and how many a typical one."""
    most = PATTERNS * math.sqrt(search.seconds or ASSUMED_SECONDS)
    return most, min(most, _all_work(search) / typical_operations(problem))


def enough_rows(typical_patterns: float) -> int:
    """More rows than a typical candidate is shown would only take memory, and time to validate on."""
    return max(math.ceil(typical_patterns), FEWEST_PATTERNS * PREDICTIONS_A_PATTERN)


def refit_ratio(training: Training, problem: SupervisedProblem, ratio: float, most: float) -> float:
    """A typical network's refit as a multiple of its search training. `ratio` is that if work is no limit."""
    wanted = min(len(problem.train), training.rows or math.inf) * (training.epochs or 0) * typical_operations(problem)
    return min(ratio * max(wanted / (training.work or math.inf), 1), max(most, ratio))


def typical_operations(problem: SupervisedProblem) -> int:
    return TYPICAL[0] * math.prod(problem.grid[:-1]) + TYPICAL[1] * problem.inputs


def _all_work(search: SearchConfig) -> float:
    return WORK_A_SECOND * (search.seconds or ASSUMED_SECONDS) / CANDIDATES
