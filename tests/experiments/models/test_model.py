import csv
import io
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from table_files import animals, as_csv, changed, model_of, save, task_of, with_column

from syntapse.experiments.models import model as model_module
from syntapse.experiments.models.export_csv import write_predictions
from syntapse.experiments.models.model import Model
from syntapse.grammar.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore:.*in data row")
ROWS = animals()
NEW = animals(12, seed=5)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return model_of(task_of(tmp_path_factory.mktemp("model"), changed(ROWS, "length", lambda _: "ND", only=[1, 2, 3])))


@pytest.fixture(scope="module")
def expected(model, tmp_path_factory):
    return model.probabilities(save(tmp_path_factory.mktemp("new"), NEW))


def test_predictions_are_the_networks_on_the_tasks_own_encoding(tmp_path):
    task = task_of(tmp_path, ROWS, "weight", test=save(tmp_path, NEW, "new.csv"))
    model = model_of(task)
    outputs = model.network().predict(task.test.inputs)
    assert np.array_equal(model.predict(tmp_path / "new.csv"), task.encoding.target.decode(outputs, bounded=True))
    with pytest.raises(InputError, match="no probabilities"):
        model.probabilities(tmp_path / "new.csv")


ALIKE = {
    "reordered, with no target": [row[-2::-1] for row in NEW],
    "an extra column": with_column(NEW, "keeper", range(12)),
    "a title and other case": "New animals\n\n" + as_csv(NEW).upper(),
    "decimal commas": as_csv(changed(NEW, "length", lambda cell: cell.replace(".", ",")), ";"),
    "thousands commas": changed(NEW, "weight", lambda cell: f"{int(cell):,}"),
    "a footer": as_csv(NEW) + "Source: the zoo\n",
    "words joined another way": as_csv(NEW).replace("length", "L_ength"),
    "blank lines": as_csv([*NEW[:4], [], [" "], *NEW[4:], []]),
}


@pytest.mark.parametrize("way", ALIKE)
def test_columns_are_matched_by_name(way, model, expected, tmp_path):
    assert np.array_equal(model.probabilities(save(tmp_path, ALIKE[way])), expected)


def test_a_data_frame_a_single_row_and_slices(model, expected, tmp_path, monkeypatch):
    assert np.array_equal(model.probabilities(pd.read_csv(save(tmp_path, NEW), parse_dates=["born"])), expected)
    assert np.allclose(model.probabilities(save(tmp_path, NEW[:2])), expected[:1], atol=1e-6)
    monkeypatch.setattr(model_module, "INPUTS_AT_ONCE", 5 * model.encoding.width)
    assert np.allclose(model.probabilities(save(tmp_path, NEW)), expected, atol=1e-6)
    assert model.predict(save(tmp_path, NEW[:1])).shape == (0,)


def test_records_and_one_record(model, expected, tmp_path):
    records = pd.read_csv(save(tmp_path, NEW)).to_dict("records")
    assert np.array_equal(model.probabilities(records), expected)
    assert np.allclose(model.probabilities(records[3]), expected[3:4], atol=1e-6)
    gap = model.probabilities(save(tmp_path, changed(NEW, "weight", lambda _: "")))
    assert np.allclose(model.probabilities(records[3] | {"weight": None}), gap[3:4], atol=1e-6)


def test_every_row_gets_a_prediction_however_little_it_holds(model, tmp_path):
    rows = [NEW[0], [""] * 7, ["1", "ND", "?", "mauve", "NA", "", ""], ["", "1e99", "", "", "", "", ""], [""] * 7]
    probabilities = model.probabilities(save(tmp_path, rows))
    assert np.allclose(probabilities.sum(axis=1), [1, 1, 1, 1])
    assert np.array_equal(probabilities[0], probabilities[1])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[row[0], *row[2:]] for row in NEW], "lacks 'length'"),
        (as_csv(NEW).replace("weight", "wieght"), "lacks 'weight'.*Is it 'wieght'"),
        (NEW[1:], "It has no header"),
        (
            changed(NEW, "weight", lambda _: "heavy", range(3, 10)),
            "column 'weight', data row 3: 'heavy' is not a number",
        ),
        (changed(NEW, "born", lambda _: "spring", range(2, 9)), "data row 2: 'spring' is not a date"),
        (changed(NEW, "colour", lambda cell: f"{cell} fur"), "most of 'colour' is unknown to the model"),
        (changed(NEW, "weight", lambda _: "inf", only=[3]), "infinite"),
    ],
)
def test_tables_that_cant_be_predicted(rows, message, model, tmp_path):
    with pytest.raises(InputError, match=message):
        model.predict(save(tmp_path, rows))


@pytest.mark.parametrize(
    ("name", "cell", "alike", "kind"),
    [
        ("weight", "heavy", "", "with no number"),
        ("weight", "", "", "missing, where no training row was"),
        ("weight", "1e6", "1e12", "far outside the training range"),
        ("colour", "mauve", "teal", "with a category that the model doesn't know"),
    ],
)
def test_odd_cells_are_counted_and_harm_no_other_row(name, cell, alike, kind, model, expected, tmp_path):
    with pytest.warns(UserWarning, match=f"column '{name}': 2 cells {kind}.* such as '{cell}' in data row 3"):
        odd = model.probabilities(save(tmp_path, changed(NEW, name, lambda _: cell, only=[3, 4])))
    assert np.array_equal(odd[4:], expected[4:])
    assert np.array_equal(odd, model.probabilities(save(tmp_path, changed(NEW, name, lambda _: alike, only=[3, 4]))))


def test_the_training_table_settles_dates_and_units(tmp_path):
    def with_forms(rows, unit=" m"):
        dated = changed(rows, "born", lambda cell: "/".join(cell.split("-")[::-1]))
        return changed(dated, "length", lambda cell: cell + unit)

    model = model_of(task_of(tmp_path, with_forms(ROWS)))
    one = changed(NEW[:2], "born", lambda _: "2021-02-03")
    assert np.array_equal(
        model.probabilities(save(tmp_path, with_forms(one))), model.probabilities(save(tmp_path, one))
    )
    with pytest.raises(InputError, match="ft' is not a number"):
        model.predict(save(tmp_path, with_forms(one, " ft")))


def test_with_no_header_the_target_may_be_left_out(tmp_path):
    model = model_of(task_of(tmp_path, [row[::-1] for row in ROWS[1:]], "first"))
    whole = model.probabilities(save(tmp_path, [row[::-1] for row in NEW[1:]]))
    assert len(whole) == 12
    assert np.array_equal(model.probabilities(save(tmp_path, [row[-2::-1] for row in NEW[1:]])), whole)
    with pytest.raises(InputError, match="5 columns and no header"):
        model.predict(save(tmp_path, [row[-3::-1] for row in NEW[1:]]))


def test_with_no_header_a_first_row_of_text_is_not_lost(tmp_path):
    rows = [[row[3], row[3][::-1], row[6]] for row in ROWS[1:]]
    model = model_of(task_of(tmp_path, rows, "last"))
    assert len(model.predict(save(tmp_path, [["new", "wen"], ["red", "der"]]))) == 2


def test_a_table_of_one_column(tmp_path):
    model = model_of(task_of(tmp_path, [[row[3], row[6]] for row in ROWS]))
    assert len(model.predict(save(tmp_path, [["colour"], ["dark green"], [""], ["red"]]))) == 3


def test_json_keeps_every_bit(model, expected, tmp_path):
    assert np.array_equal(Model.from_json(model.to_json()).probabilities(save(tmp_path, NEW)), expected)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data.update(format=3), "newer Syntapse"),
        (lambda data: data.pop("state"), "not a model"),
        (lambda data: data["encoding"]["columns"].pop(), "doesn't fit"),
    ],
)
def test_damaged_json(damage, message, model):
    damage(data := json.loads(model.to_json()))
    with pytest.raises(InputError, match=message):
        Model.from_json(json.dumps(data))


def test_labels_stay_text_in_csv():
    written = {"=1+1": "'=1+1", "@A1": "'@A1", "+A1": "'+A1", "-2+3": "'-2+3", "-": "-", "+": "+", "-1.5": "-1.5"}
    written |= {'a,"b"\nc': 'a,"b"\nc', "x'); DROP": "x'); DROP", "007": "007"}
    write_predictions(np.eye(len(written)), tuple(written), out := io.BytesIO())
    header, *rows = csv.reader(io.StringIO(out.getvalue().decode()))
    assert header == ["prediction", *(f"probability_{label}" for label in written)]
    assert [row[0] for row in rows] == list(written.values())
    assert np.array_equal(np.array([row[1:] for row in rows], float), np.eye(len(written)))


def test_a_model_that_has_predicted_pickles_as_small_as_before(tmp_path):
    model = model_of(task_of(tmp_path, ROWS))
    size, expected = len(pickle.dumps(model)), model.probabilities(save(tmp_path, NEW, "new.csv"))
    assert len(pickle.dumps(model)) < 1.1 * size
    assert np.array_equal(pickle.loads(pickle.dumps(model)).probabilities(tmp_path / "new.csv"), expected)
