"""`syntapse predict`, and the options that say how a table is written."""

import json
import sys
from collections.abc import Container
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from .run import AsJson, TrustCode

Saved = Annotated[Path, Argument(metavar="DIR", help="A run's folder, or a model exported as JSON.")]
TableFile = Annotated[Path, Argument(metavar="TABLE", help="A CSV, TSV, Parquet or xlsx file.")]
Individual = Annotated[int | None, Option(metavar="ID", help="Use this individual of the run.")]

Separator = Annotated[str | None, Option(help="What separates cells: a character, 'tab' or 'space'.")]
Decimal = Annotated[str | None, Option(help="The decimal mark, '.' or ','.")]
Header = Annotated[bool | None, Option(help="Whether the table starts with the columns' names.")]
Skip = Annotated[int | None, Option(help="The number of lines above the table.")]
Sheet = Annotated[str | None, Option(help="The sheet of a workbook.")]
TextEncoding = Annotated[str | None, Option(help="The file's encoding, if it isn't UTF-8.")]
DateFormat = Annotated[str | None, Option(help="How dates are written, as in %d/%m/%Y.")]
Missing = Annotated[
    list[str] | None, Option(metavar="TEXT", help="Another way to write a missing value. May be repeated.")
]


def given(context: Context, keys: Container[str]) -> dict[str, Any]:
    """Those of a command's options that are among `keys` and that the user set."""
    return {key: value for key, value in context.params.items() if key in keys and value not in (None, (), [])}


def predict(
    context: Context,
    saved: Saved,
    table: TableFile,
    individual: Individual = None,
    trust_code: TrustCode = False,
    as_json: AsJson = False,
    separator: Separator = None,
    decimal: Decimal = None,
    header: Header = None,
    skip: Skip = None,
    sheet: Sheet = None,
    encoding: TextEncoding = None,
    date_format: DateFormat = None,
    missing: Missing = None,
) -> None:
    """Predict every row of a table, as CSV on standard output."""
    from ...experiments.models.agent import Agent
    from ...experiments.models.export_csv import write_predictions
    from ...experiments.runs.reader import load_model
    from ...experiments.search.config import load_config
    from ...experiments.tasks.config import Format
    from ...grammar.errors import InputError

    if saved.is_file() and saved.suffix != ".json" and (table.is_dir() or table.suffix == ".json"):
        raise InputError(f"The model comes first, and then the table: syntapse predict {table} {saved}")
    written = load_config({"task": given(context, Format.model_fields)}).task
    model = load_model(saved, individual, trust_code=trust_code)
    if isinstance(model, Agent):
        raise InputError(f"{saved} holds an agent, which acts and doesn't predict. Use `syntapse play`, or its `act`.")
    estimates = model.estimate(table, written, remark=lambda note: print(note, file=sys.stderr))
    if not as_json:
        write_predictions(estimates, model.labels, sys.stdout.buffer)
        return
    probabilities = (
        {"probabilities": dict(zip(model.labels, estimates.T.tolist(), strict=True))} if model.labels else {}
    )
    print(json.dumps({"prediction": model.decide(estimates).tolist(), **probabilities}))


COMMANDS = [predict]
