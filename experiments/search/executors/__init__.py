"""Where evaluations run: in this process, on local workers or on a Dask cluster."""

import os

from ....grammar.errors import InputError
from .base import Executor
from .local import LocalWorkers

__all__ = ["Executor", "cores", "open_executor"]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def open_executor(
    workers: int | None = None, scheduler: str | None = None, *, patience: float = 60, isolated: bool = False
) -> Executor:
    """A context manager that any number of runs can use in turn. By default there is a worker for each core.

    One worker means this process, unless `isolated`. `patience` is how long a cluster may have no workers.
    """
    if scheduler is None:
        workers = workers or cores()
        return LocalWorkers(workers) if workers > 1 or isolated else Executor()
    try:
        from .cluster import Cluster
    except ModuleNotFoundError as error:
        raise InputError("search.scheduler needs Dask: pip install 'dask[distributed]'.") from error
    return Cluster(scheduler, patience)
