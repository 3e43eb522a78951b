"""When a search ends. It follows from what is stored, so a resumed run ends where an unbroken one would."""

import math
from collections.abc import Sequence
from statistics import fmean, median

from ..search.config import SearchConfig
from .records import Generation
from .store import Store

STALLED = 25
"""Without a budget in generations, this many in a row with nothing new to train end the search."""
RESERVED = (0.02, 0.4)
"""The least and the greatest share of a budget in seconds that is kept for making the model."""
OUTLYING = 3
"""No candidate counts as slower than so many times the median, since now and then one also pays for compiling."""
ASSUMED_CANDIDATES = 150
"""Until a generation shows the pace, the budget is taken to be enough for so many candidates."""


def pace(search: SearchConfig, timings: Sequence[float], at_once: float) -> float:
    """The seconds that one more member takes. `timings` come fittest first, and `at_once` trainings overlap."""
    fittest = timings[: search.members]
    slowest = OUTLYING * median(fittest)
    rounds = math.ceil(search.most_members / max(round(at_once), 1))
    return fmean(min(each, slowest) for each in fittest) * rounds / search.most_members


def searching_seconds(search: SearchConfig, latest: Generation | None) -> float | None:
    """The budget, less what is kept for making the model, at the pace that the search had then."""
    if search.seconds is None or not search.reserve:
        return search.seconds
    least, most = (share * search.seconds for share in RESERVED)
    return search.seconds - min(
        least + search.reserve * (latest.pace if latest else search.seconds / ASSUMED_CANDIDATES), most
    )


def spent(search: SearchConfig, latest: Generation, store: Store) -> dict[str, float]:
    """The share that is used of each budget. A generation that the clock cut short is the last, whatever its pace."""
    before = next(iter(store.generations(latest.number - 1, latest.number - 1)), None)
    limits = [limit for each in (before, latest) if (limit := searching_seconds(search, each))]
    budgets = {
        "generations": (latest.number, search.generations),
        "seconds": (latest.seconds, min(limits, default=None)),
        "evaluations": (latest.evaluations, search.evaluations),
    }
    return {name: used / limit for name, (used, limit) in budgets.items() if limit is not None}


def ending(search: SearchConfig, latest: Generation | None, store: Store) -> str | None:
    """`target`, the name of a spent budget, `exhausted`, or None while the search goes on."""
    if latest is None:
        return None
    if search.target is not None and latest.best is not None and latest.best >= search.target:
        return "target"
    for name, share in spent(search, latest, store).items():
        if share >= 1:
            return name
    if search.generations is None and (earlier := latest.number - STALLED) > 0:
        (then,) = store.generations(earlier, earlier)
        if then.evaluations == latest.evaluations:
            return "exhausted"
    return None
