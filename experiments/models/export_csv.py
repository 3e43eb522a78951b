"""Predictions as CSV."""

import csv
import io
import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import numpy as np

from ..tables.sql_table import connect
from ..tasks.metrics import Array

_FORMULA = re.compile(r"\s*[=@]|[\t\r]|\s*[-+](?![-+]*$|\d*[.,]?\d+([eE][-+]?\d+)?$)")


def as_text(cell: str) -> str:
    """With an apostrophe in front if a spreadsheet would run it. A number or a bare sign is no formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def write_predictions(estimates: Array, labels: tuple[str, ...], out: BinaryIO) -> None:
    """`estimates` has each label's probability or, with no labels, values."""
    header, several = io.StringIO(), not labels and estimates.ndim == 2
    names = [f"prediction_{k + 1}" for k in range(estimates.shape[1])] if several else ["prediction"]
    csv.writer(header, lineterminator="\n").writerow([*names, *(f"probability_{label}" for label in labels)])
    out.write(header.getvalue().encode())
    # DuckDB formats numbers ten times as fast as the csv module.
    with connect() as database, TemporaryDirectory() as folder:
        parameters: dict[str, object] = {"file": str(file := Path(folder) / "predictions.csv")}
        if labels:
            columns = {f"p{number}": column.astype("float32") for number, column in enumerate(estimates.T)}
            database.register("estimates", {"best": estimates.argmax(axis=1) + 1, **columns})
            parameters["labels"] = list(map(as_text, labels))
        else:
            database.register("estimates", dict(zip(names, np.atleast_2d(estimates.T).copy(), strict=True)))
        selected = "$labels[best], * EXCLUDE best" if labels else "*"
        database.execute(f"COPY (SELECT {selected} FROM estimates) TO $file (HEADER false)", parameters)
        with file.open("rb") as rows:
            shutil.copyfileobj(rows, out)
