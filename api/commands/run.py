"""`syntapse run` and `syntapse resume`."""

import json
import shlex
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from syntapse.experiments.config import Config
    from syntapse.experiments.experiment import Progress
    from syntapse.experiments.records import Generation
    from syntapse.experiments.runs import Run

Out = Annotated[Path | None, typer.Option(metavar="DIR", help="The run's folder.  [default: a new one in runs/]")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a config key, as in search.workers=1."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the summary as one JSON object.")]

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def run(
    config: Annotated[str, typer.Argument(help="A TOML file, or a shipped config such as breast_cancer.")],
    out: Out = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Run one experiment."""
    from syntapse.experiments.config import load_config, parse_overrides

    run_and_report(load_config(config, parse_overrides(overrides or [])), out, as_json, Path(config).stem)


def resume(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The run's folder.")],
    generations: Annotated[int | None, typer.Option(help="A new budget: this many in all.")] = None,
    seconds: Annotated[float | None, typer.Option(help="A new budget: this many in all.")] = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Go on with a stopped run, or extend a finished one."""
    from syntapse.experiments.config import parse_overrides

    budgets = {"search.generations": generations, "search.seconds": seconds}
    changes = parse_overrides(overrides or []) | {key: n for key, n in budgets.items() if n is not None}

    def go_on(progress: "Progress") -> "Run":
        from syntapse.experiments import runner

        return runner.resume(folder, changes, progress=progress)

    _attend(go_on, folder, as_json)


def run_and_report(config: "Config", out: Path | None, as_json: bool, name: str | None = None) -> None:
    """`name` is what to call the folder if `out` doesn't say; by default the task's."""
    with _claimed(name or Path(config.task.name or config.task.table or "run").stem, out) as folder:

        def start(progress: "Progress") -> "Run":
            from syntapse.experiments import runner

            return runner.run(config, folder, progress=progress)

        _attend(start, folder, as_json)


@contextmanager
def _claimed(name: str, out: Path | None) -> Iterator[Path]:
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
            folder.rmdir()  # only if the run never began
            folder.parent.rmdir()


def _attend(search: "Callable[[Progress], Run]", folder: Path, as_json: bool) -> None:
    """Shows progress and then the summary. Whatever stops the search, says how to go on."""
    from syntapse.grammar.errors import InputError

    received: list[int] = []
    try:
        with _stoppable(received), _progress_bar(received) as progress, redirect_stdout(sys.stderr):
            finished = search(progress)
    except BaseException as error:
        if not received:
            if isinstance(error, OSError):
                _say_how_to_go_on(folder)
            raise
        from syntapse.experiments.runs import open_run

        with suppress(InputError), open_run(folder) as stopped:  # there may be no best so far
            _print_summary(stopped.summary(), as_json)
        print("Stopped.", file=sys.stderr)
        _say_how_to_go_on(folder)
        raise typer.Exit(128 + received[0]) from None
    with finished:
        _print_summary(finished.summary(), as_json)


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
def _progress_bar(received: list[int]) -> "Iterator[Progress]":
    """A bar on a terminal. A log gets a line for each tenth of the budget."""
    from rich import progress as rich
    from rich.console import Console

    console = Console(stderr=True, markup=False, highlight=False)
    columns = rich.BarColumn(30), rich.TimeElapsedColumn(), rich.TextColumn("{task.description}", markup=False)
    bar = rich.Progress(*columns, console=console, transient=True, disable=not console.is_interactive)
    line, tenths = bar.add_task("starting", total=None), set()

    def show(generation: "Generation", share: float) -> None:
        if received:  # a library swallowed the interrupt
            raise KeyboardInterrupt
        best = "none" if generation.best is None else f"{generation.best:.4f}"
        text = f"generation {generation.number}, {generation.evaluations:,} trained, best fitness {best}"
        bar.update(line, total=1, completed=share, description=text)
        if bar.disable and int(10 * share) not in tenths:
            tenths.add(int(10 * share))
            print(text, file=sys.stderr)

    with bar:
        yield show


def _print_summary(summary: dict[str, Any], as_json: bool) -> None:
    from syntapse.experiments.summary import describe

    print(json.dumps(summary) if as_json else describe(summary))


def _say_how_to_go_on(folder: Path) -> None:
    from syntapse.experiments.database import holds_run

    with suppress(OSError):
        if holds_run(folder):
            command = shlex.join(["syntapse", "resume", str(folder)])
            print(f"Every finished generation is saved. Go on with: {command}", file=sys.stderr)


COMMANDS = [run, resume]
