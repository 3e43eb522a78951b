"""What runs on a Dask cluster. It is sent as code, so it works on a scheduler or worker that lacks Syntapse."""

import pickle
from hashlib import sha256
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

from distributed import Scheduler, SchedulerPlugin, WorkerPlugin

PACKAGES = ("grammar", "interpreter", "evolve", "experiments")


def installation() -> str:
    """The version and a hash of the source, since two clones may differ and have the same version."""
    digest = sha256()
    for package in PACKAGES:
        (folder,) = import_module(f"syntapse.{package}").__path__
        for file in sorted(Path(folder).rglob("*.py"), key=Path.as_posix):
            digest.update(file.read_text(encoding="utf-8").encode())
    return f"{version('syntapse')} (source {digest.hexdigest()[:8]})"


class Delivery(WorkerPlugin):
    """The scheduler hands a plugin to each worker once, and to every worker that joins later."""

    def __init__(self, payload: bytes, expected: str) -> None:
        self.payload = payload
        self.expected = expected
        self.function: Any = None

    def work(self, chunk: bytes, address: str) -> Any:
        """A `Reply`, or a message if the worker can't do the work."""
        if self.function is None and (fault := self._unpack()):
            return f"The Dask worker at {address} {fault}."
        from .base import ONE_AT_A_TIME, work  # Only now is it known to be installed.

        with ONE_AT_A_TIME:
            return work(self.function, pickle.loads(chunk))

    def _unpack(self) -> str | None:
        """Returns what is wrong with this worker, if anything."""
        try:
            if (found := installation()) != self.expected:
                return f"has Syntapse {found}, and this machine has {self.expected}. Install the same on both"
            self.function = pickle.loads(self.payload)
        except ImportError as error:
            return f"lacks a package ({error}). It needs Syntapse {self.expected}, and all that your functions import"
        return None


class Cleanup(SchedulerPlugin):
    """Withdraws a client's delivery when that client has gone, even if it was killed."""

    def __init__(self, name: str, client: str) -> None:
        self.name = name
        self.client = client

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        if client == self.client:
            scheduler.remove_plugin(self.name)
            if self.name in scheduler.worker_plugins:
                scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, self.name)
