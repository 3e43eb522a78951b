"""When a search ends. It follows from what is stored, so a resumed run ends where an unbroken one would."""

from syntapse.experiments.config import SearchConfig
from syntapse.experiments.records import Generation
from syntapse.experiments.store import Store

BARREN = 25
"""Without a budget in generations, this many in a row with nothing new to train end the search."""
RESERVED = (0.02, 0.4)
"""Shares of a budget in seconds: what joining and storing the model take, and the most that is kept for making it."""
PACE = 3
"""How many generations show what a candidate costs."""
GUESS = 150
"""Until two do, the budget is taken to be enough for so many."""


def searching_seconds(search: SearchConfig, store: Store, generations: int) -> float | None:
    """The budget, less what is kept for making the model, at the pace that the search had after so many generations."""
    if search.seconds is None or not search.reserve:
        return search.seconds
    pace = search.seconds / GUESS
    if len(recent := store.generations(generations - PACE, generations)) > 1:
        pace = (recent[-1].seconds - recent[0].seconds) / max(recent[-1].evaluations - recent[0].evaluations, 1)
    least, most = (share * search.seconds for share in RESERVED)
    return search.seconds - min(least + search.reserve * pace, most)


def spent(search: SearchConfig, latest: Generation, store: Store) -> dict[str, float]:
    """The share that is used of each budget. A generation that the clock cut short is the last, whatever its pace."""
    limits = [limit for back in (0, 1) if (limit := searching_seconds(search, store, latest.number - back))]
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
    if search.generations is None and (earlier := latest.number - BARREN) > 0:
        (then,) = store.generations(earlier, earlier)
        if then.evaluations == latest.evaluations:
            return "exhausted"
    return None
