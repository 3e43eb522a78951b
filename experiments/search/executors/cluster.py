"""Workers of a Dask cluster that the user runs."""

import pickle
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Lock
from typing import Any
from uuid import uuid4

import cloudpickle
from distributed import Client, KilledWorker, get_worker

from ....grammar.errors import InputError
from . import remote
from .base import Chunk, Executor, Item, PickledFunction, Reply, Result

CHUNK_SECONDS = 0.2
CONNECT_SECONDS = 5
POLL_SECONDS = 0.5

cloudpickle.register_pickle_by_value(remote)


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
        self._pickled: PickledFunction | None = None
        self._name = f"syntapse-{uuid4().hex}"
        self._installation = remote.installation()
        self._turn = Lock()

    def map(
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> Generator[tuple[int, Result], None, None]:
        with self._turn:  # Threads that share the cluster would otherwise replace each other's function.
            yield from self._map(function, items)

    def _map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[tuple[int, Result]]:
        finished: SimpleQueue[Any] = SimpleQueue()
        futures = []
        try:
            pickled, waiting, running = self._deliver(function), deque(enumerate(items)), 0
            while waiting or running:
                slots = 2 * max(1, self._workers())  # Each worker has one chunk in work and one on its way.
                while waiting and running < slots:
                    futures.append(self._submit(pickled.take(waiting, slots - running)))
                    futures[-1].add_done_callback(finished.put)
                    running += 1
                for reply in self._next_replies(finished):
                    if isinstance(reply, str):
                        raise InputError(reply)
                    running -= 1
                    pickled.note(reply)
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
        self._client.close()

    def _deliver(self, function: Callable[[Any], Any]) -> PickledFunction:
        if self._pickled is None or self._pickled.function is not function:
            if self._pickled is None:
                self._client.register_plugin(remote.Cleanup(self._name, self._client.id), name=self._name)
            self._pickled = PickledFunction(function, CHUNK_SECONDS)
            self._client.register_plugin(remote.Delivery(self._pickled.payload, self._installation), name=self._name)
        return self._pickled

    def _submit(self, chunk: Chunk) -> Any:
        def evaluate(name: str, items: bytes) -> Any:
            """Dask sends a local function as code, so it needs no Syntapse to arrive."""
            worker: Any = get_worker()
            return worker.plugins[name].work(items, worker.address)

        # The chunk goes as bytes, since Dask would search the trees for tasks of its own.
        return self._client.submit(evaluate, self._name, pickle.dumps(chunk), pure=False)

    def _workers(self) -> int:
        if self._client.status != "running":
            raise ConnectionError("the scheduler has gone.")
        return len(self._client.nthreads())

    def _next_replies(self, finished: SimpleQueue[Any]) -> list[Reply | str]:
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
