"""What all executors share, and the simplest of them."""

import math
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from pickle import PickleBuffer, PicklingError
from threading import Lock
from typing import Any, NamedTuple, Self, TypeVar

import cloudpickle

from ....grammar.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")
Chunk = list[tuple[int, Any]]
"""Items, or their results, each with its index."""
ONE_AT_A_TIME = Lock()
"""Threads of one Dask worker would only fight over the GIL, and a user's function need not be thread-safe."""


class Executor:
    """Runs everything in this process."""

    def map(
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> Generator[tuple[int, Result], None, None]:
        """Yields each result with its item's index, in any order. Closing the generator drops the rest."""
        for index, item in enumerate(items):
            yield index, function(item)

    def close(self) -> None:
        pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Reply(NamedTuple):
    results: Chunk
    seconds: float


def work(function: Callable[[Any], Any], chunk: Chunk) -> Reply:
    start = time.perf_counter()
    return Reply([(index, function(item)) for index, item in chunk], time.perf_counter() - start)


class PickledFunction:
    """A function and the data in it, pickled once for all workers, and how long it takes on an item."""

    def __init__(self, function: Callable[[Any], Any], chunk_seconds: float, arrays_apart: bool = False) -> None:
        """With `arrays_apart`, the payload leaves out the arrays' memory, and `buffers` refers to it without a copy."""
        self.function = function
        self.buffers: list[PickleBuffer] = []
        try:
            self.payload: bytes = cloudpickle.dumps(function, 5, self.buffers.append if arrays_apart else None)
        except (TypeError, PicklingError) as error:
            raise InputError(
                f"The fitness function can't be sent to workers: {error}. Create such objects inside the function."
            ) from error
        self._chunk_seconds = chunk_seconds
        self._items = 0
        self._seconds = 0.0

    def note(self, reply: Reply) -> None:
        """Older timings count for less, since networks grow and a worker's first reply includes its warming up."""
        self._items = self._items // 2 + len(reply.results)
        self._seconds = self._seconds / 2 + reply.seconds

    def take(self, waiting: deque[tuple[int, Any]], shares: int) -> Chunk:
        """Takes the next chunk: at most 1/`shares` of the waiting items, so that workers finish together."""
        affordable = int(self._chunk_seconds * self._items / self._seconds) if self._seconds else 0
        size = max(1, min(affordable, math.ceil(len(waiting) / shares)))
        return [waiting.popleft() for _ in range(size)]
