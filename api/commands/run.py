"""`syntapse run`, and the options that other commands share with it."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .progress import Show, run_folder, run_with_progress

if TYPE_CHECKING:
    from ...experiments.runs.loop import Progress
    from ...experiments.runs.reader import Run
    from ...experiments.runs.records import Generation
    from ...experiments.search.config import Config

Out = Annotated[Path | None, typer.Option(metavar="DIR", help="The run's folder.  [default: a new one in runs/]")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a config key, as in search.workers=1."),
]
Generations = Annotated[int | None, typer.Option(help="Search for so many generations, which repeats exactly.")]
Workers = Annotated[int | None, typer.Option(help="How many cores to use. The default is all.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the summary as one JSON object.")]
TrustCode = Annotated[
    bool, typer.Option("--trust-code", help="Run the function that the folder names for its rows, if they are needed.")
]


def changes(overrides: list[str] | None, seed: int | None = None, **search: float | None) -> dict[str, Any]:
    """The config's keys that `--set` gives, and the flags that are short for it."""
    from ...experiments.search.config import parse_overrides

    flags = {"seed": seed} | {f"search.{key}": value for key, value in search.items()}
    return parse_overrides(overrides or []) | {key: value for key, value in flags.items() if value is not None}


def run(
    config: Annotated[str, typer.Argument(help="A TOML file, or a shipped config such as breast_cancer.")],
    seconds: Annotated[float | None, typer.Option(help="How long to search.")] = None,
    generations: Generations = None,
    seed: Annotated[int | None, typer.Option(help="Decides the split and the search.")] = None,
    workers: Workers = None,
    out: Out = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Run one experiment."""
    from ...experiments.search.config import load_config
    from ...grammar.errors import InputError

    loaded = load_config(config, changes(overrides, seed, seconds=seconds, generations=generations, workers=workers))
    if loaded.tasks and not loaded.task.is_given:
        raise InputError(f"{config} has [tasks] to compare on, and no [task]. Use `syntapse compare {config}`.")
    run_and_report(loaded, out, as_json, Path(config).stem)


def run_and_report(config: "Config", out: Path | None, as_json: bool, name: str | None = None) -> None:
    """`name` is what to call the folder if `out` doesn't say; by default the task's."""
    with run_folder(name or Path(config.task.name or config.task.table or "run").stem, out) as folder:

        def start(progress: "Progress") -> "Run":
            from ...experiments.runs import runner

            return runner.run(config, folder, progress=progress)

        report_run(start, folder, as_json)


def report_run(search: "Callable[[Progress], Run]", folder: Path, as_json: bool) -> None:
    from ...experiments.tables.text import number_text
    from ...experiments.views.summary import describe

    def work(show: Show) -> dict[str, Any]:
        def progress(generation: "Generation", share: float) -> None:
            best = "none" if generation.best is None else number_text(generation.best)
            show(f"generation {generation.number}, {generation.evaluations:,} trained, best fitness {best}", share)

        with search(progress) as finished:
            return finished.summary()

    def so_far() -> dict[str, Any]:
        from ...experiments.runs.reader import open_run

        with open_run(folder) as stopped:
            return stopped.summary()

    run_with_progress(work, so_far, describe, folder, as_json)


COMMANDS = [run]
