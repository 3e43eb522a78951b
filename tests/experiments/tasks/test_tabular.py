"""What columns are taken for, and which rows may touch what."""

import random
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from table_files import animals, changed, columns_of, save, task_of, with_column

from syntapse.experiments.tasks import Data, TaskConfig, load_task
from syntapse.grammar.errors import InputError

ROWS = animals()


def said(task):
    return " ".join(task.notes)


def test_the_encoding_is_a_scikit_learn_pipelines(tmp_path):
    train = changed(ROWS, "length", lambda _: "", only=[2, 3])
    test = changed(changed(animals(20, 1), "length", lambda _: "", only=[4]), "colour", lambda _: "blue", only=[5])
    task = task_of(
        tmp_path, train, validation=0, test=save(tmp_path, test, "test.csv"), drop=["born", "tame", "weight"]
    )
    oracle = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["colour"]),
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), ["length"]),
    ).fit(pd.read_csv(tmp_path / "table.csv"))
    assert np.allclose(task.test.inputs[:, :4], oracle.transform(pd.read_csv(tmp_path / "test.csv")), atol=1e-6)
    assert np.flatnonzero(task.test.inputs[:, 4]).tolist() == [3]


def test_the_commonest_categories_are_those_of_scikit_learn():
    values = np.char.add("v", np.random.default_rng(0).integers(400, size=(1500, 1)).astype(str))
    task = load_task(TaskConfig(validation=0, test=0), 0, Data(values, np.arange(1500) % 2))
    oracle = OneHotEncoder(min_frequency=2, max_categories=257, sparse_output=False).fit_transform(values)
    assert np.array_equal(task.problem.train.inputs, oracle[:, :256])


@pytest.mark.parametrize("name", ["", "Unnamed: 0", "rownames", "...1", "__index_level_0__"])
def test_the_row_numbers_of_a_filtered_table_dont_give_its_order_away(name, tmp_path):
    by_label = sorted(ROWS[1:], key=lambda row: row[-1])
    rows = [[name, *ROWS[0]], *([str(7 * number), *row] for number, row in enumerate(by_label))]
    assert set(columns_of(task_of(tmp_path, rows))) == {"born", "colour", "length", "tame", "weight"}
    assert (name or "column1") in columns_of(task_of(tmp_path, rows, numbers="first"))


def test_a_first_column_with_no_name_may_hold_values(tmp_path):
    for first in (1, 5):
        rows = [[row[first], row[2], row[6]] for row in [["", "", "weight", "", "", "", "label"], *ROWS[1:]]]
        assert "column1" in columns_of(task_of(tmp_path, rows))


def test_letters_before_a_number_make_a_code_unless_they_are_a_currency(tmp_path):
    task = task_of(tmp_path, changed(ROWS, "weight", lambda cell: f"ICD {int(cell) % 12}"))
    assert columns_of(task)["weight"].kind == "category"


def test_options_as_people_write_them(tmp_path):
    task = task_of(tmp_path, ROWS, drop="born", test="25%", validation="25 %")
    assert task.digest == task_of(tmp_path, ROWS, drop=["born"], test=0.25, validation=0.25).digest
    with pytest.raises(InputError, match="one column at a time"):
        task_of(tmp_path, ROWS, drop="born, tame")


def test_held_out_rows_touch_nothing(tmp_path):
    held_out = range(37, 61)
    spoilt = changed(changed(ROWS, "length", lambda _: "1e9", held_out), "colour", lambda _: "blue", held_out)
    spoilt = changed(changed(spoilt, "tame", lambda _: "", held_out), "weight", lambda _: "-1e9", range(55, 61))
    plain, other = (task_of(tmp_path, rows, "weight", time="id") for rows in (ROWS, spoilt))
    assert other.encoding == plain.encoding
    assert np.array_equal(other.problem.train.inputs, plain.problem.train.inputs)


def test_a_test_file_may_have_a_few_unknown_labels_but_not_mostly(tmp_path):
    few = save(tmp_path, changed(animals(10, 1), "label", lambda _: "emu", [1, 2]), "few.csv")
    assert "2 held-out rows of a class that no training row has" in said(task_of(tmp_path, ROWS, test=few))
    dotted = save(tmp_path, changed(animals(10, 1), "label", lambda label: f"{label}."), "dotted.csv")
    with pytest.raises(InputError, match=r"Most rows of dotted.csv have a 'label' that no training row has.*'dog\.'"):
        task_of(tmp_path, ROWS, test=dotted)


def test_useless_columns_are_left_out_and_named(tmp_path):
    rng = random.Random(0)
    useless = {
        "customerId": rng.sample(range(10**6), 60),
        "": range(60),
        "ticket": [rng.choice(["", "PC ", "A/5 "]) + str(rng.randrange(10**5)) for _ in range(60)],
        "remark": [" ".join(rng.choices(["a", "fine", "old", "beast", "indeed"], k=6)) for _ in range(60)],
        "planet": ["Earth"] * 60,
        "legs": [4] * 60,
    }
    rows = ROWS
    for name, values in useless.items():
        rows = with_column(rows, name, values)
    task = task_of(tmp_path, rows)
    assert task.digest == task_of(tmp_path, ROWS).digest
    assert all(f"'{name or 'column9'}'" in said(task) for name in useless)
    kept = columns_of(task_of(tmp_path, rows, numbers=["customerid"], categories=["remark", "tame"]))
    assert [kept[name].kind for name in ("customerId", "remark", "tame")] == ["number", "category", "category"]


@pytest.mark.parametrize(("stray", "count"), [("about 3", 2), ("not measured", 35)])
def test_text_among_numbers_is_missing_and_named(stray, count, tmp_path):
    task = task_of(tmp_path, changed(ROWS, "length", lambda _: stray, only=range(1, count + 1)))
    assert task.digest == task_of(tmp_path, changed(ROWS, "length", lambda _: "", only=range(1, count + 1))).digest
    assert f"{count} cells with no number counted as missing: '{stray}'" in said(task)


def test_a_factor_is_not_taken_for_a_unit(tmp_path):
    task = task_of(tmp_path, with_column(ROWS, "fans", [f"{n}k" if n % 2 else 10 * n for n in range(60)]))
    assert "fans" not in columns_of(task)
    assert "'fans'" in said(task)


def test_a_percentage_is_a_hundredth(tmp_path):
    task = task_of(tmp_path, with_column(ROWS, "share", ["25%", "75 %"] * 30), validation=0, test=0)
    assert columns_of(task)["share"].centre == 0.5


def test_rows_with_no_target_are_skipped_but_none_and_minus_are_labels(tmp_path):
    labels = ["none", "-", "N/A", "", "+", "?"] * 10
    task = task_of(tmp_path, with_column(ROWS, "sign", labels), "sign")
    assert task.encoding.target.labels == ("+", "-", "none")
    assert "Skipped 30 rows" in said(task)
    literal = task_of(tmp_path, with_column(ROWS, "sign", labels), "sign", categories=["sign"])
    assert literal.encoding.target.labels == ("+", "-", "?", "N/A", "none")


@pytest.mark.parametrize(
    ("values", "options", "labels"),
    [
        ([10, 9, "2.0", 2] * 15, {}, ("2", "9", "10")),
        (["TRUE", "FALSE"] * 30, {}, ("FALSE", "TRUE")),
        ([0, 1, 2] * 19 + ["3+"] * 3, {}, ("0", "1", "2", "3+")),
        (["01", "02"] * 30, {}, ("01", "02")),
        ([1, 2, 3] * 20, {"kind": "regression"}, None),
        ([1, 2, 3] * 20, {"metric": "mae"}, None),
        ([0.5, 1.5, 2.5] * 20, {}, None),
        (range(100, 700, 10), {}, None),
    ],
)
def test_classification_or_regression(values, options, labels, tmp_path):
    task = task_of(tmp_path, with_column(ROWS, "y", values), "y", **options)
    found = getattr(task.encoding.target, "labels", None)
    assert (found and tuple(label.removesuffix(".0") for label in found)) == labels
    assert ("classification" if labels else "regression") in said(task)


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("label", {"metric": "r2"}, "doesn't suit classification"),
        ("label", {"kind": "regression"}, "Regression needs numbers"),
        ("label", {"drop": ["wieght"]}, "'drop' names. Did you mean 'weight'"),
        ("label", {"time": "colour"}, "neither numbers nor dates"),
        (None, {}, "Set the option 'target'"),
    ],
)
def test_options_that_dont_fit(target, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        task_of(tmp_path, ROWS, target, **options)


def test_rare_and_unbalanced_classes(tmp_path):
    task = task_of(tmp_path, with_column(ROWS, "y", ["usual"] * 57 + ["odd", "odd", "unique"]), "y")
    assert set(task.problem.train.truth) == {0, 1, 2}
    assert "fewer than 3 training rows: 'odd', 'unique'" in said(task)
    assert "balanced_accuracy" in said(task)


def test_a_group_stays_in_one_part_and_is_no_input(tmp_path):
    owners = [f"Owner {number % 12}" if number < 30 else f"owner {number % 12} " for number in range(60)]
    rows = with_column(with_column(ROWS, "owner", owners), "age", [number % 12 for number in range(60)])
    task = task_of(tmp_path, rows, group="owner")
    assert "owner" not in columns_of(task)
    ages = [set(part.inputs[:, 0]) for part in (task.problem.train, task.problem.validation, task.test)]
    assert sum(map(len, ages)) == len(set.union(*ages)) == 12
    with pytest.raises(InputError, match="group must stay in one part"):
        task_of(tmp_path, rows, group="owner", test=save(tmp_path, rows[:5], "test.csv"))


def test_the_users_own_files_are_matched_by_name(tmp_path):
    test = animals(15, 2)
    files = {
        "validation": save(tmp_path, animals(20, 1), "v.csv"),
        "test": save(tmp_path, [row[::-1] for row in test], "t.csv"),
    }
    task = task_of(tmp_path, ROWS, **files)
    assert task.split == "60 training, 20 validation, 15 test rows, validation rows from v.csv, test rows from t.csv"
    assert [task.encoding.target.labels[number] for number in task.test.truth] == [row[-1] for row in test[1:]]
    with pytest.raises(InputError, match="different files"):
        task_of(tmp_path, ROWS, test=str(tmp_path / "table.csv"))


STAMPS = {
    "iso": ("at", lambda hours: datetime(2024, 1, 1) + timedelta(hours=hours)),
    "newest first": ("at", lambda hours: f"{datetime(2024, 1, 20) - timedelta(hours=hours * 9):%d.%m.%Y %H:%M}"),
    "unix": ("at", lambda hours: 1_700_000_000_000 + hours * 3_600_000),
    "named": ("Time (s)", lambda hours: hours / 4),
    "clock": ("at", lambda hours: f"10:{hours:02}:00"),
    "past midnight": ("at", lambda hours: f"{(hours + 5) % 24:02}:00:00"),
    "day of a study": ("Day", lambda days: days),
    "days as digits": ("at", lambda days: f"{datetime(2024, 1, 1) + timedelta(days):%Y%m%d}"),
    "a form's": ("at", lambda hours: f"{datetime(2024, 1, 1) + timedelta(hours=hours):%Y/%m/%d %I:%M:%S %p} GMT+1"),
    "weeks": ("at", lambda weeks: f"{datetime(2024, 1, 1) + timedelta(weeks=weeks):%G-W%V}"),
    "quarters": ("at", lambda quarters: f"Q{quarters % 4 + 1} {2000 + quarters // 4}"),
    "years": ("Year", lambda years: 1950 + years),
}


@pytest.mark.parametrize("way", STAMPS)
def test_a_sorted_timestamp_orders_the_split(way, tmp_path):
    name, stamp = STAMPS[way]
    rows = with_column(ROWS, name, map(stamp, range(60)))
    task = task_of(tmp_path, rows, "weight")
    latest = ROWS[1:13] if way == "newest first" else ROWS[-12:]
    assert task.test.truth.tolist() == [float(row[2]) for row in latest]
    assert (name in columns_of(task)) == (way not in ("weeks", "quarters"))
    assert task.split.endswith(f"in order of '{name}'")
    assert "at random" in task_of(tmp_path, rows, "weight", shuffle=True).split


def test_many_rows_to_a_year_are_no_time_series(tmp_path):
    assert "year" in columns_of(task_of(tmp_path, with_column(ROWS, "year", [1990 + n // 6 for n in range(60)])))


@pytest.mark.parametrize(
    ("name", "values", "warning"),
    [
        ("Timestamp", [f"day {n} at 10h" for n in range(60)], "flatters the score: set the option 'date_format'"),
        ("dose", [f"ca. {n}" if n % 4 == 0 else n % 20 for n in range(60)], "'dose' is mostly numbers"),
        ("y", [0, 1] * 27 + ["pending"] * 6, "taken as classes: 'pending'"),
    ],
)
def test_a_doubtful_reading_is_pointed_out(name, values, warning, tmp_path):
    assert warning in said(task_of(tmp_path, with_column(ROWS, name, values), name if name == "y" else "label"))


def test_copies_of_training_rows_among_the_test_rows_are_counted(tmp_path):
    test = save(tmp_path, animals(10, 1) + ROWS[1:6], "test.csv")
    assert "5 of the 15 test rows have the same inputs" in said(task_of(tmp_path, ROWS, validation=0, test=test))
    assert "same inputs" not in said(task_of(tmp_path, [[row[3], row[6]] for row in ROWS]))


def test_a_duration_in_a_data_frame_is_its_seconds():
    frame = pd.DataFrame({"wait": pd.to_timedelta([1, 3] * 10, "min"), "kind": ["a", "b"] * 10})
    task = load_task(TaskConfig(validation=0, test=0), 0, Data(frame, [0, 1] * 10))
    assert columns_of(task)["wait"].centre == 120


def test_a_random_walk_with_unrelated_slow_labels_scores_at_chance():
    def nearest_neighbour_score(seed, **options):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(rng.normal(size=(600, 5)).cumsum(axis=0), columns=list("abcde"))
        frame["timestamp"] = np.arange(600) * 60.0
        labels = np.concatenate([rng.permutation(2) for _ in range(10)]).repeat(30)
        task = load_task(TaskConfig(**options), seed, Data(frame, labels))
        train = task.problem.train
        return KNeighborsClassifier(1).fit(train.inputs, train.truth).score(task.test.inputs, task.test.truth)

    assert np.mean([nearest_neighbour_score(seed) for seed in range(10)]) == pytest.approx(0.5, abs=0.1)
    assert nearest_neighbour_score(0, shuffle=True) > 0.85
