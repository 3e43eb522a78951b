"""Workers of a Dask cluster that the user runs."""

import pickle
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import cached_property
from queue import Empty, SimpleQueue
from threading import Lock
from typing import Any
from uuid import uuid4

from distributed import Client, KilledWorker, WorkerPlugin, get_worker

from syntapse.experiments.executors.base import Chunk, Executor, Item, Reply, Result, Shipment, work
from syntapse.grammar.errors import InputError

CHUNK_SECONDS = 0.2
CONNECT_SECONDS = 5
POLL_SECONDS = 0.5
ONE_AT_A_TIME = Lock()
"""Threads of one worker would only fight over the GIL, and a user's function need not be thread-safe."""


class Delivery(WorkerPlugin):
    """The scheduler hands a plugin to each worker once, and to every worker that joins later."""

    def __init__(self, payload: bytes) -> None:
        self.payload = payload

    @cached_property
    def function(self) -> Any:
        return pickle.loads(self.payload)


def work_on_delivery(name: str, chunk: bytes) -> Reply:
    delivery = get_worker().plugins[name]
    assert isinstance(delivery, Delivery)
    with ONE_AT_A_TIME:
        return work(delivery.function, pickle.loads(chunk))


class Cluster(Executor):
    def __init__(self, address: str, patience: float) -> None:
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"search.scheduler: no Dask scheduler answers at {address} ({error}). "
                "Start one with `dask scheduler`, or leave the key out to use this machine."
            ) from error
        self._address = address
        self._patience = patience
        self._shipment: Shipment | None = None
        self._name = f"syntapse-{uuid4().hex}"

    def map(
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> Generator[tuple[int, Result], None, None]:
        finished: SimpleQueue[Any] = SimpleQueue()
        futures = []
        try:
            shipment, waiting, running = self._deliver(function), deque(enumerate(items)), 0
            while waiting or running:
                slots = 2 * max(1, self._workers())  # one chunk in work and one on its way
                while waiting and running < slots:
                    futures.append(self._submit(shipment.take(waiting, slots - running)))
                    futures[-1].add_done_callback(finished.put)
                    running += 1
                for reply in self._next_replies(finished):
                    running -= 1
                    shipment.note(reply)
                    yield from reply.results
        except KilledWorker as error:
            raise ChildProcessError(
                f"{error.allowed_failures + 1} Dask workers died on the same evaluations. The fitness "
                "function may end its process, or the network may not fit in memory. See the workers' logs."
            ) from error
        except (OSError, CancelledError) as error:
            raise ConnectionError(f"The Dask cluster at {self._address} is lost: {error}") from error
        finally:
            for future in futures:
                future.release()

    def close(self) -> None:
        if self._shipment is not None and self._client.status == "running":
            with suppress(OSError, ValueError):  # the workers drop the data while we leave
                self._client.unregister_worker_plugin(self._name)
        self._client.close()

    def _deliver(self, function: Callable[[Any], Any]) -> Shipment:
        if self._shipment is None or self._shipment.function is not function:
            self._shipment = Shipment(function, CHUNK_SECONDS)
            self._client.register_plugin(Delivery(self._shipment.payload), name=self._name)
        return self._shipment

    def _submit(self, chunk: Chunk) -> Any:
        # As bytes, since Dask would search the trees for tasks of its own.
        return self._client.submit(work_on_delivery, self._name, pickle.dumps(chunk), pure=False)

    def _workers(self) -> int:
        if self._client.status != "running":
            raise ConnectionError("the scheduler has gone.")
        return len(self._client.nthreads())

    def _next_replies(self, finished: SimpleQueue[Any]) -> list[Reply]:
        staffed = time.monotonic()
        while time.monotonic() - staffed < self._patience:
            with suppress(Empty):
                futures = [finished.get(timeout=POLL_SECONDS)]
                futures += [finished.get() for _ in range(finished.qsize())]
                return list(self._client.gather(futures))
            if self._workers():
                staffed = time.monotonic()
        raise ConnectionError(
            f"it has had no worker for {self._patience:g} s. Start some with `dask worker {self._address}`, or "
            "raise search.patience. If they died, the fitness function may be ending their processes."
        )
