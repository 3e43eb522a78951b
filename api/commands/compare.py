"""`syntapse compare`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .progress import Show, run_folder, run_with_progress
from .run import AsJson, Out, Overrides, Workers, changes

if TYPE_CHECKING:
    from ...experiments.comparison.results import Comparison
    from ...experiments.comparison.runner import Progress


def compare(
    config: Annotated[str, typer.Argument(help="A TOML file with arms, or a shipped config such as controls.")],
    workers: Workers = None,
    out: Out = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Compare arms on tasks over repeats, with statistics."""
    from ...experiments.comparison import runner
    from ...experiments.search.config import load_config

    loaded = load_config(config, changes(overrides, workers=workers))
    with run_folder(Path(config).stem, out) as folder:
        report_comparison(lambda progress: runner.compare(loaded, folder, progress=progress), folder, as_json)


def report_comparison(work: "Callable[[Progress], Comparison]", folder: Path, as_json: bool) -> None:
    from ...experiments.comparison.formats import describe
    from ...experiments.comparison.results import open_comparison

    def summary(show: Show) -> dict[str, Any]:
        return work(lambda _, done, planned: show(f"{done:,} of {planned:,} runs", done / planned)).summary()

    run_with_progress(summary, lambda: open_comparison(folder).summary(), describe, folder, as_json)


COMMANDS = [compare]
