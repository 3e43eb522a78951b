"""`syntapse fit`: a run on a table, with no config to write."""

from typing import Annotated

from typer import Context, Option

from .predict import (
    DateFormat,
    Decimal,
    Header,
    Missing,
    Separator,
    Sheet,
    Skip,
    TableFile,
    TextEncoding,
    given,
)
from .run import AsJson, Generations, Out, Overrides, Workers, run_and_report


def fit(
    context: Context,
    table: TableFile,
    target: Annotated[
        str | None, Option(metavar="COLUMN", help="The column to predict: a name, 'first', 'last' or a number.")
    ] = None,
    seconds: Annotated[float | None, Option(help="How long to search. The default is 10.")] = None,
    generations: Generations = None,
    seed: Annotated[int, Option(help="Decides the split and the search.")] = 0,
    pick: Annotated[str | None, Option(help="The winner: 'best' or 'compact'.")] = None,
    max_weights: Annotated[int | None, Option(help="The most weights that a network may have.")] = None,
    max_multiply_adds: Annotated[int | None, Option(help="The most multiply-adds that a prediction may take.")] = None,
    max_bytes: Annotated[
        int | None, Option(help="The most flash and RAM, together, that its C header may take.")
    ] = None,
    grammar: Annotated[
        str | None, Option(help="A shipped grammar or a file. The default is deep, grid or online, as suits the data.")
    ] = None,
    workers: Workers = None,
    out: Out = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
    kind: Annotated[str | None, Option(help="'classification' or 'regression'.")] = None,
    metric: Annotated[
        str | None, Option(help="accuracy, balanced_accuracy, f1, roc_auc, log_loss; r2, rmse, mae, mse.")
    ] = None,
    validation: Annotated[
        str | None, Option(metavar="FILE|SHARE", help="The validation rows. The default is 0.2.")
    ] = None,
    test: Annotated[str | None, Option(metavar="FILE|SHARE", help="The test rows. The default is 0.2.")] = None,
    shape: Annotated[
        str | None, Option(metavar="28x28", help="Each row is an image or, as with 64 or 64x3, a series.")
    ] = None,
    window: Annotated[
        int | None, Option(metavar="ROWS", help="The table is a log: predict each row from so many, up to itself.")
    ] = None,
    episode: Annotated[
        str | None, Option(metavar="COLUMN", help="Rows that share its value are the steps of one episode.")
    ] = None,
    group: Annotated[str | None, Option(metavar="COLUMN", help="Keep rows that share its value in one part.")] = None,
    time: Annotated[str | None, Option(metavar="COLUMN", help="Hold out the latest rows by this column.")] = None,
    shuffle: Annotated[bool, Option("--shuffle", help="Split at random even if the rows are sorted by time.")] = False,
    drop: Annotated[list[str] | None, Option(metavar="COLUMN", help="Leave out. May be repeated.")] = None,
    numbers: Annotated[list[str] | None, Option(metavar="COLUMN", help="Read as numbers. May be repeated.")] = None,
    categories: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Read as categories. May be repeated.")
    ] = None,
    separator: Separator = None,
    decimal: Decimal = None,
    header: Header = None,
    skip: Skip = None,
    sheet: Sheet = None,
    encoding: TextEncoding = None,
    date_format: DateFormat = None,
    missing: Missing = None,
) -> None:
    """Evolve a network that predicts one column of a table from the others."""
    from ...experiments.search.config import parse_overrides
    from ...experiments.search.fit_defaults import fit_config
    from ...experiments.tasks import TaskConfig

    task = given(context, TaskConfig.model_fields) | {"table": str(table)}
    limits = "max_weights", "max_multiply_adds", "max_bytes"
    search = given(context, ("seconds", "generations", "pick", *limits, "workers"))
    run_and_report(fit_config(task, search, grammar, seed, parse_overrides(overrides or [])), out, as_json)


COMMANDS = [fit]
