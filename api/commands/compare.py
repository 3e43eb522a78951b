"""`syntapse compare`, and `syntapse resume` on a comparison."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .attending import Show, attend, claimed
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
    with claimed(Path(config).stem, out) as folder:
        _attend(lambda progress: runner.compare(loaded, folder, progress=progress), folder, as_json)


def resume_and_report(folder: Path, changed: Mapping[str, Any], as_json: bool) -> None:
    from ...experiments.comparison import runner

    _attend(lambda progress: runner.resume_comparison(folder, changed, progress=progress), folder, as_json)


def _attend(work: "Callable[[Progress], Comparison]", folder: Path, as_json: bool) -> None:
    from ...experiments.comparison.formats import describe
    from ...experiments.comparison.results import open_comparison

    def summary(show: Show) -> dict[str, Any]:
        return work(lambda _, done, planned: show(f"{done:,} of {planned:,} runs", done / planned)).summary()

    attend(summary, lambda: open_comparison(folder).summary(), describe, folder, as_json)


COMMANDS = [compare]
