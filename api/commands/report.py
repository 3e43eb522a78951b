"""`syntapse report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def report(
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder of a run or of a comparison.")],
    out: Annotated[Path | None, Option(metavar="FILE", help="Where to write it.  [default: DIR/report.html]")] = None,
) -> None:
    """Write one HTML page, which works offline, about a run or a comparison."""
    from ...experiments.views.report.page import write_report

    print(write_report(folder, out))


COMMANDS = [report]
