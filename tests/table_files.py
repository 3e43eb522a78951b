"""A small table of every kind of column, and ways to save it."""

import csv
import io
import random
from datetime import date, timedelta

from syntapse import Network, load_grammar
from syntapse.experiments.models.model import Model
from syntapse.experiments.tasks import TaskConfig, load_task

HEADER = ["id", "length", "weight", "colour", "tame", "born", "label"]


def animals(count=60, seed=0):
    """Rows of text, header first. The label follows the length."""
    rng = random.Random(seed)
    rows = [list(HEADER)]
    for number in range(count):
        length = rng.uniform(-3, 9)
        rows.append(
            [
                str(number + 1),
                f"{length:.2f}",
                str(rng.randint(500, 25000)),
                rng.choice(["red", "dark green", "café"]),
                rng.choice(["true", "false"]),
                str(date(2020, 1, 1) + timedelta(rng.randrange(900))),
                "cat" if length < 1 else "dog" if length < 5 else "horse",
            ]
        )
    return rows


def as_csv(rows, delimiter=",", lineterminator="\n", **dialect):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n", **dialect)
    for row in rows:
        # From Python 3.13 the writer refuses a line end that holds the delimiter.
        writer.writerow(row)
        text.seek(text.tell() - 1)
        text.write(lineterminator)
    return text.getvalue()


def changed(rows, name, change, only=None):
    """With `change` applied to a column's cells, in all data rows or those numbered in `only`, from 1."""
    column = rows[0].index(name)
    return [
        [
            change(cell) if at == column and number and (only is None or number in only) else cell
            for at, cell in enumerate(row)
        ]
        for number, row in enumerate(rows)
    ]


def with_column(rows, name, values):
    return [[*row, str(value)] for row, value in zip(rows, [name, *values], strict=True)]


def save(folder, content, name="table.csv"):
    """`content` is rows, text or bytes."""
    content = as_csv(content) if isinstance(content, list) else content
    (path := folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return str(path)


def task_of(folder, content, target="label", seed=0, **options):
    return load_task(TaskConfig(table=save(folder, content), target=target, **options), seed)


def columns_of(task):
    return {column.name: column for column in task.encoding.columns}


def model_of(task, epochs=2):
    problem, grammar = task.problem, load_grammar("ffs1")
    spec = grammar.specify(grammar.parse("i o f s t z_a par(n, n)"), inputs=problem.inputs, outputs=problem.outputs)
    network = Network(spec).train(problem.train.inputs, problem.targets(spec.bounded), epochs)
    return Model(task.encoding, spec, network.state())
