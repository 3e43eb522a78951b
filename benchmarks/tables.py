"""`syntapse fit` against a linear model on real tables, and the speed of `syntapse predict`.

python benchmarks/tables.py scores FOLDER [--seconds 2] [--splits 10]
python benchmarks/tables.py predict
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb
import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from syntapse.experiments.comparison.statistics import paired_test
from syntapse.experiments.runs.runner import run
from syntapse.experiments.search.fit_defaults import fit_config

TARGETS = {
    "penguins.csv": "species",
    "titanic_raw.csv": "survived",
    "auto-mpg.csv": "mpg",
    "winequality-red.csv": "quality",
    "crx.data": "last",
    "gapminder.tsv": "lifeExp",
    "wisc_bc_data.csv": "diagnosis",
}


def both_scores(table: Path, seed: int, seconds: float) -> tuple[float, float, float]:
    """Our score, that of a linear model fitted on the training and validation rows, and test rows ÷ those rows."""
    task_keys = {"table": str(table), "target": TARGETS[table.name]}
    with run(fit_config(task_keys, {"seconds": seconds, "workers": 1}, None, seed, {})) as finished:
        ours, task = finished.summary()["test_score"], finished.task()
    known, test = (task.problem.train, task.problem.validation), task.final_rows
    linear = LogisticRegression(max_iter=2000) if task.problem.classification else Ridge()
    linear.fit(np.vstack([rows.inputs for rows in known]), np.concatenate([rows.truth for rows in known]))
    return ours, linear.score(test.inputs, test.truth), len(test) / sum(map(len, known))


def scores(folder: Path, seconds: float, splits: int, names: list[str]) -> None:
    print("| table | Syntapse | linear | difference, with 95% interval | within 0.01 |\n|---|---|---|---|---|")
    for name in names:
        ours, linear, overlaps = np.transpose([both_scores(folder / name, seed, seconds) for seed in range(splits)])
        gap, interval, _ = paired_test((ours - linear).tolist(), overlaps.mean())  # the splits share their rows
        error = interval[1] - gap if interval else np.nan
        met = "yes" if gap >= -0.01 else "no"
        print(f"| {name} | {ours.mean():.3f} | {linear.mean():.3f} | {gap:+.3f} ± {error:.3f} | {met} |", flush=True)


def predict_seconds(columns: list[str], folder: Path) -> float:
    """The whole command's time on a million rows. `columns` are SQL, and the first is a number named x0."""
    with duckdb.connect() as database:
        database.execute(f"CREATE TABLE rows AS SELECT {', '.join(columns)} FROM range(1000000)")
        database.table("rows").write_csv(str(folder / "large.csv"))
        database.sql("SELECT *, x0 > 50 AS label FROM rows LIMIT 2000").write_csv(str(folder / "small.csv"))

    def syntapse(arguments: str) -> None:
        with (folder / "output").open("w") as output:
            subprocess.run(
                [sys.executable, "-m", "syntapse", *arguments.split()], cwd=folder, stdout=output, check=True
            )

    syntapse("fit small.csv --target label --seconds 1 --workers 1 --out run")
    start = time.perf_counter()
    syntapse("predict run large.csv")
    return time.perf_counter() - start


def predict() -> None:
    numbers = [f"round(100 * random(), 5) AS x{n}" for n in range(20)]
    gappy = [f"if(random() < 0.05, 'NA', round(100 * random(), 5)::VARCHAR) AS y{n}" for n in range(11)]
    categories = [f"['red', 'green', 'dark grey'][1 + floor(3 * random())::INT] AS c{n}" for n in range(7)]
    date = "TIMESTAMP '2020-01-01' + to_seconds(floor(1e8 * random())) AS seen"
    for name, columns in {"numbers": numbers, "mixed": [numbers[0], *gappy, *categories, date]}.items():
        with tempfile.TemporaryDirectory() as folder:
            print(f"1,000,000 rows × 20 columns, {name}: {predict_seconds(columns, Path(folder)):.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    commands.add_parser("predict").set_defaults(command=predict)
    scoring = commands.add_parser("scores")
    scoring.set_defaults(command=scores)
    scoring.add_argument("folder", type=Path)
    scoring.add_argument("--seconds", type=float, default=2)
    scoring.add_argument("--splits", type=int, default=10)
    scoring.add_argument("--only", dest="names", nargs="+", choices=TARGETS, default=list(TARGETS))
    options = vars(parser.parse_args())
    options.pop("command")(**options)
