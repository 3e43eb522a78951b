"""A cell keeps its meaning, or the table is refused."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest
from table_files import animals, changed, columns_of, model_of, save, task_of, with_column

from syntapse.experiments.tables.dates import read_dates
from syntapse.experiments.tables.file_format import Expected, Format
from syntapse.experiments.tables.reading import read_file, read_memory
from syntapse.experiments.tasks.cells import read_columns
from syntapse.grammar.errors import InputError

ROWS = [[row[1], row[6]] for row in animals()]
SEVEN = datetime(2024, 2, 1, 7, tzinfo=UTC).timestamp()


def cells_for(encoding, **columns):
    return read_columns(read_memory(columns, "new"), encoding, Format())[0]


def as_in_format_1(encoding):
    return replace(encoding, columns=tuple(replace(each, limits=None, cycles=()) for each in encoding.columns))


@pytest.mark.parametrize(
    ("form", "cells"),
    [
        (None, [f"2024-02-01 {time}" for time in ("07:00 UTC", "12:00 GMT+5", "02:00:00 EST", "12:30 UTC+05:30")]),
        (None, ["2024-02-01 03:30:00.0 GMT-0330", "2024-02-01 09:00 CEST", "2024-02-01T08:00+01:00"]),
        ("%m/%d/%Y %I:%M %p", ["02/01/2024 7:00 AM", "01/31/2024 11:00 PM PST"]),
        ("%d/%m/%Y %H:%M", ["01/02/24 07:00", "01/02/2024 07:00"]),
        ("%d/%m/%y %H:%M", ["01/02/2024 07:00"]),
        ("%Y-%m-%d %H:%M IST", ["2024-02-01 07:00 IST"]),
    ],
)
def test_one_instant_written_in_many_ways(form, cells):
    parsed = read_dates(read_memory({"when": cells}, "new"), "when", form).parsed
    assert (parsed.values.tolist(), parsed.doubt) == ([SEVEN] * len(cells), "")


def test_zones_in_new_rows(tmp_path):
    rows = [[row[5] + " 10:00" * bool(number), row[6]] for number, row in enumerate(animals())]
    encoding = task_of(tmp_path, rows).encoding
    assert cells_for(encoding, born=["2024-02-01 12:00 GMT+5"])["born"] == [SEVEN]
    assert cells_for(as_in_format_1(encoding), born=["2024-02-01 07:00 GMT+5"])["born"] == [SEVEN]
    with pytest.raises(InputError, match=r"zone 'IST'.*option 'date_format'"):
        cells_for(encoding, born=["2024-02-01 12:00:00 IST"])


@pytest.mark.parametrize("unit", ["", " mg"])
def test_bounds_are_read_as_their_limits(unit, tmp_path):
    def censored(low, high):
        return changed(ROWS, "length", lambda x: (low if float(x) < -1 else high if float(x) > 7 else x) + unit)

    task = task_of(tmp_path, censored("<-1", "≥ 7"))
    assert task.digest == task_of(tmp_path, censored("-1", "7")).digest
    assert cells_for(task.encoding, length=["<0.5", ">=6"])["length"].tolist() == [0.5, 6]


@pytest.mark.parametrize(
    "bands", [["$0 - $9,999", "$10,000 - $79,999", "$80,000+"], ["<=50k", ">50k"], [*"123" * 4, ">3"]]
)
def test_bands_are_categories(bands, tmp_path):
    task = task_of(tmp_path, with_column(ROWS, "band", (bands * 30)[:60]), test=0, validation=0)
    assert set(columns_of(task)["band"].categories) == set(bands)


@pytest.mark.parametrize(
    ("one", "other", "message"),
    [
        ("${}", "¥{}", r"'¥', '\$'"),
        ("USD {}", "{} CHF", "'CHF', 'USD'"),
        ("{}%", "{}", "'10%'|'11%', '10'"),
        ("{},500", "{},250", "option 'decimal'"),
    ],
)
def test_a_doubtful_column_is_refused_unless_it_is_dropped(one, other, message, tmp_path):
    rows = with_column(
        [[row[3], row[6]] for row in animals()], "x", [(other, one)[n % 2].format(n) for n in range(10, 70)]
    )
    with pytest.raises(InputError, match=f"column 'x'.*({message})"):
        task_of(tmp_path, rows)
    assert list(columns_of(task_of(tmp_path, rows, drop="x"))) == ["colour"]


def test_a_new_frame_has_the_decimal_mark_of_the_table(tmp_path):
    model = model_of(task_of(tmp_path, changed(ROWS, "length", lambda cell: cell.replace(".", ","))))
    assert (model.probabilities({"length": ["1,250"]}) == model.probabilities({"length": [1.25]})).all()


def test_percentages_may_stand_beside_shares_and_marks_for_missing():
    parsed = read_memory({"x": ["12%", "0.5", "-999", "NaN"]}, "new").numbers("x")
    assert (parsed.values[:3].tolist(), parsed.doubt) == ([0.12, 0.5, -999], "")


def test_new_rows_must_be_in_the_currency_of_the_model(tmp_path):
    encoding = task_of(tmp_path, changed(ROWS, "length", lambda cell: f"${cell}")).encoding
    assert cells_for(encoding, length=["$1", "2", "US$3", "4 USD"])["length"].tolist() == [1, 2, 3, 4]
    with pytest.raises(InputError, match=r"'\$', '¥'"):
        cells_for(encoding, length=["¥100"])


@pytest.mark.parametrize(("spell", "gaps"), [(str.upper, 4), (str.lower, 20)])
def test_na_that_may_be_a_label(spell, gaps, tmp_path):
    rows = changed(changed(ROWS, "label", spell), "label", lambda _: "NA", only=range(1, gaps + 1))
    with pytest.raises(InputError, match="'NA' may be a label"):
        task_of(tmp_path, rows)
    assert "NA" in task_of(tmp_path, rows, categories="label").encoding.target.labels
    assert len(task_of(tmp_path, rows, missing="NA").encoding.target.labels) == 3


def test_a_few_na_among_words_are_missing(tmp_path):
    task = task_of(tmp_path, changed(ROWS, "label", lambda _: "NA", only=[1, 2]))
    assert task.encoding.target.labels == ("cat", "dog", "horse")


def test_a_row_with_one_cell_stays_in_a_file_to_predict(tmp_path):
    path = tmp_path / "new.csv"
    save(tmp_path, "id,length,weight\n# checked\nr1,1,900\nrow two\nr3,2,800\nr4\nSource: the zoo\n```\n", path.name)
    table = read_file(path, Format(), Expected(("length", "weight"), predicting=True))
    assert (table.rows, table.text("id").values) == (4, ["r1", "r3", "r4", "row two"])


def test_full_width_digits_are_numbers(tmp_path):
    wide = {ord(each): ord(each) + 0xFEE0 for each in "0123456789.-"}
    rows = changed(ROWS, "length", lambda cell: cell.translate(wide))
    assert task_of(tmp_path, rows).digest == task_of(tmp_path, ROWS).digest


def test_empty_cells_dont_hide_that_a_column_is_unreadable(tmp_path):
    with pytest.raises(InputError, match=r"column 'length'.*nor is most"):
        cells_for(task_of(tmp_path, ROWS).encoding, length=["long", "short", "1", "", "", ""])


def test_a_blank_line_is_a_row_to_predict_if_there_is_one_column(tmp_path):
    save(tmp_path, "Body length\r\n1\r\n\r\n\r\n2\r\n\r\n", "new.csv")
    table = read_file(tmp_path / "new.csv", Format(), Expected(("body_length",), predicting=True))
    assert table.numbers("Body length").values == pytest.approx([1, float("nan"), float("nan"), 2], nan_ok=True)
