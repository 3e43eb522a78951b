"""What long commands share: a default folder, a progress bar, and stopping on a signal."""

import json
import os
import shlex
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from itertools import count
from pathlib import Path
from typing import Any

import typer

Show = Callable[[str, float], None]
"""Displays progress, given a text and the share of the work that is done."""
Summary = dict[str, Any]

STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGBREAK") if hasattr(signal, name)]
"""SIGBREAK is Ctrl-Break, which only Windows has."""


@contextmanager
def run_folder(name: str, out: Path | None) -> Iterator[Path]:
    """`out`, or a new folder in runs/ that is made at once, so that no other run can pick the same."""
    if out is not None:
        yield out
        return
    for number in count(1):
        with suppress(FileExistsError):
            (folder := Path("runs") / f"{name}-{number}").mkdir(parents=True)
            break
    try:
        yield folder
    finally:
        with suppress(OSError):
            folder.rmdir()  # This fails unless the run never began.
            folder.parent.rmdir()


def run_with_progress(
    work: Callable[[Show], Summary],
    so_far: Callable[[], Summary],
    describe: Callable[[Summary], str],
    folder: Path,
    as_json: bool,
) -> None:
    """Shows progress and then the summary. If the work is stopped, it says how to resume."""
    from ...grammar.errors import InputError

    received: list[int] = []
    render: Callable[[Summary], str] = json.dumps if as_json else describe
    try:
        with _stoppable(received), _progress_bar(received) as show, redirect_stdout(sys.stderr):
            summary = work(show)
    except BaseException as error:
        if not received:
            if isinstance(error, OSError):
                _say_how_to_go_on(folder)
            raise
        with suppress(InputError):  # there may be no best so far
            print(render(so_far()))
        print("Stopped.", file=sys.stderr)
        _say_how_to_go_on(folder)
        raise typer.Exit(128 + received[0]) from None
    print(render(summary))


@contextmanager
def _stoppable(received: list[int]) -> Iterator[None]:
    """Makes SIGTERM act like Ctrl-C, and notes which came."""

    def stop(number: int, _: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    before = {number: signal.signal(number, stop) for number in STOP_SIGNALS}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def _progress_bar(received: list[int]) -> Iterator[Show]:
    """A bar on a terminal. A log gets a line for each tenth of the budget."""
    from rich import progress as rich
    from rich.console import Console

    console = Console(stderr=True, markup=False, highlight=False)
    columns = rich.BarColumn(30), rich.TimeElapsedColumn(), rich.TextColumn("{task.description}", markup=False)
    bar = rich.Progress(*columns, console=console, transient=True, disable=not console.is_interactive)
    line, tenths = bar.add_task("starting", total=None), set()

    def show(text: str, share: float) -> None:
        if received:  # a library swallowed the interrupt
            raise KeyboardInterrupt
        bar.update(line, total=1, completed=share, description=text)
        if bar.disable and int(10 * share) not in tenths:
            tenths.add(int(10 * share))
            print(text, file=sys.stderr)

    with bar:
        yield show


def _say_how_to_go_on(folder: Path) -> None:
    from ...experiments.runs.database import holds_run

    with suppress(OSError):
        if holds_run(folder):
            join = subprocess.list2cmdline if os.name == "nt" else shlex.join
            command = join(["syntapse", "resume", str(folder)])
            print(f"Every finished generation is saved. Go on with: {command}", file=sys.stderr)
