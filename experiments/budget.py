"""When a search ends. It follows from what is stored, so a resumed run ends where an unbroken one would."""

from syntapse.experiments.config import SearchConfig
from syntapse.experiments.records import Generation
from syntapse.experiments.store import Store

BARREN = 25
"""Without a budget in generations, this many in a row with nothing new to train end the search."""


def spent(search: SearchConfig, latest: Generation) -> dict[str, float]:
    """The share that is used of each budget that the search has."""
    budgets = {
        "generations": (latest.number, search.generations),
        "seconds": (latest.seconds, search.searching_seconds),
        "evaluations": (latest.evaluations, search.evaluations),
    }
    return {name: used / limit for name, (used, limit) in budgets.items() if limit is not None}


def ending(search: SearchConfig, latest: Generation | None, store: Store) -> str | None:
    """`target`, the name of a spent budget, `exhausted`, or None while the search goes on."""
    if latest is None:
        return None
    if search.target is not None and latest.best is not None and latest.best >= search.target:
        return "target"
    for name, share in spent(search, latest).items():
        if share >= 1:
            return name
    if search.generations is None and (earlier := latest.number - BARREN) > 0:
        (then,) = store.generations(earlier, earlier)
        if then.evaluations == latest.evaluations:
            return "exhausted"
    return None
