"""Workers on this machine.

They are fresh interpreters on pipes. Forking is unsafe beside a notebook's threads, and `multiprocessing`'s
other methods run the user's script again. loky avoids both, but its workers outlive a killed run, and the death
of one fails the work of all.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Lock
from typing import IO, cast

from .base import Chunk, Executor, Item, PickledFunction, Reply, Result
from .worker import listen, send, serve

CHUNK_SECONDS = 0.05
POLL_SECONDS = 0.1
DEATHS = 3
"""An item that this many workers died on is taken for the cause."""
STARTING = -1
"""Deaths of workers that had not yet been given an item are counted under this index."""
ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)


class Worker:
    def __init__(self, replies: "SimpleQueue[tuple[Worker, bytes | None]]") -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {serve.__module__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
            # Ctrl-C is for the parent alone. The first option is for POSIX, and the second for Windows.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self.chunk: Chunk | None = []
        """None when idle, and empty while starting."""
        self._pickled: PickledFunction | None = None
        self._requests = cast(IO[bytes], self.process.stdin)
        listen(
            cast(IO[bytes], self.process.stdout),
            on_message=lambda reply: replies.put((self, reply)),
            on_close=lambda: replies.put((self, None)),
        )

    def give(self, pickled: PickledFunction, chunk: Chunk) -> None:
        payload = None
        if pickled is not self._pickled:
            send(self._requests, None)
            payload = pickled.payload, pickled.buffers
        self.chunk, self._pickled = chunk, pickled
        send(self._requests, (payload, pickle.dumps(chunk)))

    def stop(self) -> str:
        """Kills the process, and returns its exit code or signal in words."""
        self.process.kill()
        code = self.process.wait()
        with suppress(OSError):
            self._requests.close()
        return f"exit code {code}" if code >= 0 else f"signal {-code} ({signal.strsignal(-code)})"


class LocalWorkers(Executor):
    def __init__(self, count: int) -> None:
        self._count = count
        self._turn = Lock()
        self._replies: SimpleQueue[tuple[Worker, bytes | None]] = SimpleQueue()
        self._workers = [Worker(self._replies) for _ in range(count)]
        self._pickled: PickledFunction | None = None

    def map(
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> Generator[tuple[int, Result], None, None]:
        with self._turn:  # Threads that share the workers would otherwise get each other's results.
            yield from self._map(function, items)

    def _map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[tuple[int, Result]]:
        if self._pickled is None or self._pickled.function is not function:
            self._pickled = PickledFunction(function, CHUNK_SECONDS, arrays_apart=True)
        waiting = deque(enumerate(items))
        deaths: Counter[int] = Counter()
        try:
            while waiting or any(worker.chunk for worker in self._workers):
                self._hand_out(self._pickled, waiting, deaths)
                worker, message = self._next_reply()
                if worker not in self._workers:
                    continue
                if message is None:
                    waiting.extendleft(self._recover(worker, deaths))
                    continue
                reply: Reply | Exception = pickle.loads(message)
                if isinstance(reply, Exception):
                    raise reply
                worker.chunk = None
                self._pickled.note(reply)
                yield from reply.results
        finally:
            for worker in [worker for worker in self._workers if worker.chunk]:
                self._dismiss(worker)

    def close(self) -> None:
        while self._workers:
            self._dismiss(self._workers[-1])

    def _next_reply(self) -> tuple[Worker, bytes | None]:
        """On Windows, Ctrl-C doesn't interrupt a wait that has no timeout."""
        while True:
            with suppress(Empty):
                return self._replies.get(timeout=POLL_SECONDS)

    def _hand_out(self, pickled: PickledFunction, waiting: deque[tuple[int, Item]], deaths: Counter[int]) -> None:
        while len(self._workers) < self._count:
            self._workers.append(Worker(self._replies))
        for worker in self._workers:
            if waiting and worker.chunk is None:
                suspect = deaths[waiting[0][0]]
                chunk = [waiting.popleft()] if suspect else pickled.take(waiting, 2 * self._count)
                worker.give(pickled, chunk)

    def _recover(self, worker: Worker, deaths: Counter[int]) -> Chunk:
        """Removes a dead worker, and returns the items that it left undone."""
        ending, chunk = self._dismiss(worker), worker.chunk or []
        deaths.update([index for index, _ in chunk] or [STARTING])
        if deaths[STARTING] >= DEATHS * self._count:
            raise ChildProcessError(f"Workers keep dying as they start, the last with {ending}.")
        if any(deaths[index] >= DEATHS for index, _ in chunk):
            raise ChildProcessError(
                f"{DEATHS} workers died on the same evaluation, the last with {ending}. "
                "The fitness function may end its process, or the network may not fit in memory."
            )
        return chunk

    def _dismiss(self, worker: Worker) -> str:
        self._workers.remove(worker)
        return worker.stop()
