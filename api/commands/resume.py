"""`syntapse resume`."""

from pathlib import Path
from typing import Annotated

import typer

from .compare import report_comparison
from .run import AsJson, Overrides, Workers, changes, report_run


def resume(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a run or a comparison.")],
    generations: Annotated[int | None, typer.Option(help="A new budget: this many in all.")] = None,
    seconds: Annotated[float | None, typer.Option(help="A new budget: this many in all.")] = None,
    workers: Workers = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Go on with a stopped run or comparison, or extend a finished one."""
    from ...experiments.comparison.results import holds_comparison

    changed = changes(overrides, seconds=seconds, generations=generations, workers=workers)
    if holds_comparison(folder):
        from ...experiments.comparison.runner import resume_comparison

        report_comparison(lambda progress: resume_comparison(folder, changed, progress=progress), folder, as_json)
    else:
        from ...experiments.runs import runner

        report_run(lambda progress: runner.resume(folder, changed, progress=progress), folder, as_json)


COMMANDS = [resume]
