"""A local worker process. It reads requests on standard input and answers on standard output."""

import importlib
import os
import pickle
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from typing import IO, Any

import cloudpickle

from .base import Reply, work

Request = tuple[tuple[bytes, list[bytearray]] | None, bytes]
"""Any new function with its arrays' memory, and then the items to call it on."""


def send(pipe: IO[bytes], message: object) -> None:
    """If the other end has died, `listen` finds out."""
    with suppress(OSError):
        pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
        pipe.flush()


def listen(pipe: IO[bytes], on_message: Callable[[Any], object], on_close: Callable[[], object]) -> None:
    def read() -> None:
        with pipe, suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                on_message(pickle.load(pipe))
        on_close()

    Thread(target=read, daemon=True).start()


def serve() -> None:
    # The pipes are moved aside, so that a user's `print` or `input` can't get into them.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    inbox: SimpleQueue[Request | None] = SimpleQueue()
    listen(requests, inbox.put, lambda: os._exit(0))  # However the parent ends, its pipe closes.
    importlib.import_module("syntapse.experiments.search.scoring")  # The parent is loading its data meanwhile.
    reply: Reply | Exception = Reply([], 0.0)
    function: Any
    while True:
        send(replies, cloudpickle.dumps(reply))
        while (request := inbox.get()) is None:  # A new function follows, so the old one's data must make room.
            function = payload = None
        payload, chunk = request
        try:
            if payload is not None:
                function = pickle.loads(payload[0], buffers=payload[1])
            reply = work(function, pickle.loads(chunk))
        except Exception as error:
            error.add_note(f"In a worker:\n{traceback.format_exc()}")
            reply = error
