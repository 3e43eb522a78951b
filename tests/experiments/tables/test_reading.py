"""However a table is saved, it gives the same task, or a message that says why not."""

import csv
import gzip
import unicodedata
from datetime import date

import duckdb
import openpyxl
import pytest
from table_files import animals, as_csv, changed, columns_of, save, task_of

from syntapse.experiments.tasks import TaskConfig, load_task
from syntapse.grammar.errors import InputError

ROWS = animals()
CLEAN = as_csv(ROWS)
EMPTY = [""] * len(ROWS[0])
COMMAS = changed(ROWS, "length", lambda cell: cell.replace(".", ","))


def dated(form):
    return changed(ROWS, "born", lambda cell: date.fromisoformat(cell).strftime(form))


def by_r(separator, names=range(1, 61), rows=ROWS):
    """As write.table does: row names, none for their column, and text in quotes."""
    lines = [rows[0], *([f'"{name}"', *row] for name, row in zip(names, rows[1:], strict=True))]
    cells = [['"' + c.replace('"', '\\"') + '"' if c[0].isalpha() else c for c in line] for line in lines]
    return "".join(separator.join(line) + "\n" for line in cells)


SAME = {
    "write.table": by_r(" "),
    "write.table, with commas and quotes in text": by_r(" ", rows=changed(ROWS, "id", lambda id: f'Rex, "no. {id}"')),
    "write.table, with tabs and no quotes": by_r("\t", range(3, 183, 3)).replace('"', ""),
    "write.table, with a trailing separator": by_r(",").replace("\n", ",\n"),
    "write.table, with commas and named rows": by_r(",", [f"pet {number}" for number in range(60)]),
    "semicolons": as_csv(ROWS, ";"),
    "tabs": as_csv(ROWS, "\t"),
    "bars": as_csv(ROWS, "|"),
    "spaces": as_csv(ROWS, " ").replace(" true", "    true"),
    "all quoted": as_csv(ROWS, quoting=csv.QUOTE_ALL),
    "single quotes": as_csv(ROWS, quotechar="'", quoting=csv.QUOTE_ALL),
    "single quotes around spaces": CLEAN.replace("dark green", "'dark green'"),
    "semicolons, text quoted": as_csv(
        [[int(cell) if cell.isdigit() else cell for cell in row] for row in ROWS], ";", quoting=csv.QUOTE_NONNUMERIC
    ),
    "BOM and CRLF": "\ufeff" + as_csv(ROWS, lineterminator="\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 9),
    "blank rows": as_csv([[], *ROWS[:9], [], ["  "], EMPTY, *ROWS[9:], EMPTY, []]),
    "title": "Animals by label\n\n" + CLEAN,
    "padded title": as_csv([["Label", *EMPTY[1:]], ["Exported", "2024", *EMPTY[2:]], EMPTY, *ROWS]),
    "a logger's preamble": as_csv([["TOA5", "zoo", "CR1000", *map(str, range(6))], *ROWS]),
    "comments with commas": "# a, b, c, d, e, f, g\n" + CLEAN,
    "names of groups above the header": as_csv([["key", *["size"] * 2, *["other"] * 4], *ROWS]),
    "a survey's questions": as_csv([ROWS[0], *([f"{word} {name}?" for name in ROWS[0]] for word in "AB"), *ROWS[1:]]),
    "two totals rows": as_csv([*ROWS, *([name, "180", "7500", "", "", "", "60"] for name in ("Total", "Mean"))]),
    "units row": as_csv([ROWS[0], ["", "m", "kg", "", "", "", "-"], *ROWS[1:]]),
    "totals row": as_csv([*ROWS, ["Total", "180", "750000", "", "", "", "60"]]),
    "footer": CLEAN + "Source: the zoo\n",
    "repeated header": as_csv([*ROWS[:20], ROWS[0], *ROWS[20:]]),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "stray spaces": CLEAN.replace(",", " , "),
    "space before quotes": as_csv(ROWS, quoting=csv.QUOTE_ALL).replace(",", ", "),
    "header case": as_csv([[name.upper() for name in ROWS[0]], *ROWS[1:]]),
    "column order": as_csv([row[::-1] for row in ROWS]),
    "label case": changed(ROWS, "label", str.upper, only=range(9)),
    "category forms": changed(ROWS, "colour", lambda cell: unicodedata.normalize("NFD", cell.title()), only=range(30)),
    "boolean case": changed(ROWS, "tame", str.upper, only=range(30)),
    "booleans as digits": changed(ROWS, "tame", lambda cell: str(int(cell == "true"))),
    "decimal commas": as_csv(COMMAS, ";"),
    "quoted decimal commas": COMMAS,
    "a decimal mark for each column": as_csv(changed(COMMAS, "weight", lambda cell: f"{cell}.00"), ";"),
    "thousands commas": changed(ROWS, "weight", lambda cell: f"{int(cell):,}"),
    "thousands points": as_csv(changed(COMMAS, "weight", lambda cell: f"{int(cell):,}".replace(",", ".")), ";"),
    "currency": changed(ROWS, "weight", lambda cell: f"${int(cell):,}.00"),
    "a currency's code": changed(ROWS, "length", lambda cell: f"EUR {cell}"),
    "a currency's code and decimal commas": as_csv(changed(COMMAS, "length", lambda cell: f"kr. {cell}"), ";"),
    "a country's dollars": changed(ROWS, "weight", lambda cell: f"US${int(cell):,}"),
    "a minus before a currency": changed(ROWS, "length", lambda cell: f"₩{cell}".replace("₩-", "-₩")),
    "units": changed(ROWS, "length", lambda cell: f"{cell} m"),
    "minus signs": changed(ROWS, "length", lambda cell: cell.replace("-", "−")),
    "brackets": changed(ROWS, "length", lambda cell: f"({cell[1:]})" if "-" in cell else cell),
    "day first": dated("%d/%m/%Y"),
    "month first": dated("%m/%d/%y"),
    "month names": dated("%d %b %Y"),
    "a zone's name": dated("%Y/%m/%d 12:00:00 AM GMT"),
    "a web server's log": dated("%d/%b/%Y:01:00:00 +0100"),
    "time zone": dated("%Y-%m-%dT02:00:00+02:00"),
    "hash and apostrophes": changed(
        changed(ROWS, "id", lambda cell: f"'{cell}"), "id", lambda cell: f"#{cell}", only=[1, 5]
    ),
    "line break in a cell": changed(ROWS, "colour", lambda cell: cell.replace(" ", "\n")),
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return task_of(tmp_path_factory.mktemp("clean"), CLEAN)


def test_the_clean_table(clean):
    kinds = {name: column.kind for name, column in columns_of(clean).items()}
    assert kinds == {"born": "date", "colour": "category", "length": "number", "tame": "number", "weight": "number"}
    assert clean.encoding.target.labels == ("cat", "dog", "horse")


@pytest.mark.parametrize("way", SAME)
def test_saved_another_way(way, clean, tmp_path):
    assert task_of(tmp_path, SAME[way]).digest == clean.digest


@pytest.mark.parametrize("mark", ["NA", "?", " n/a ", "NaN", "null", "#DIV/0!", "-", "-999"])
def test_marks_for_missing(mark, tmp_path):
    def with_gaps(mark):
        return task_of(tmp_path, changed(ROWS, "length", lambda _: mark, only=range(1, 9)), missing=[-999])

    assert with_gaps(mark).digest == with_gaps("").digest


def test_a_workbook_parquet_and_gzip(clean, tmp_path):
    folder = tmp_path / "kind=zoo [2]"
    folder.mkdir()
    book = openpyxl.Workbook()
    book.active.append(["Read me", "The animals are on the next sheet"])
    sheet = book.create_sheet("Zoo")
    for row in (["Our animals"], [], ROWS[0]):
        sheet.append(row)
    for number, length, weight, colour, tame, born, label in ROWS[1:]:
        sheet.append([int(number), float(length), int(weight), colour, tame == "true", date.fromisoformat(born), label])
    book.save(folder / "a.XLSX")
    with duckdb.connect() as database:
        database.read_csv(save(tmp_path, CLEAN)).write_parquet(str(folder / "a.parquet"))
    save(folder, gzip.compress(CLEAN.encode()), "a.csv.gz")
    for file in folder.iterdir():
        assert load_task(TaskConfig(table=str(file), target="label"), 0).digest == clean.digest
    with pytest.raises(InputError, match="Did you mean 'Zoo'"):
        load_task(TaskConfig(table=str(folder / "a.XLSX"), target="label", sheet="zo"), 0)


@pytest.mark.parametrize("target", ["last", "-1", "7", "column7"])
def test_no_header(target, tmp_path):
    task = task_of(tmp_path, as_csv(ROWS[1:], lineterminator=",\n" if target == "last" else "\n"), target)
    assert task.split.startswith("36 training, 12 validation, 12 test")
    assert (task.encoding.target.name, task.problem.inputs) == ("column7", 11)


def test_no_header_and_only_text(tmp_path):
    task = task_of(tmp_path, [[row[3], row[6]] for row in ROWS[1:]], "last")
    assert task.split.startswith("36 training, 12 validation, 12 test")


AMBIGUOUS = {
    "decimal": (changed([[row[2], row[6]] for row in ROWS], "weight", lambda cell: f"{int(cell):,}"), {"decimal": "."}),
    "date_format": (dated("0%w/01/%Y"), {"date_format": "%m/%d/%Y"}),
    "encoding": (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
    "separator": ("".join(f"0,{row[2]};2,{row[0]};{row[6]}\n" for row in ROWS[1:]), {"separator": ";"}),
}


@pytest.mark.parametrize("option", AMBIGUOUS)
def test_the_option_that_a_message_names_settles_it(option, tmp_path):
    content, options = AMBIGUOUS[option]
    with pytest.raises(InputError, match=f"option '{option}'"):
        task_of(tmp_path, content, "last")
    assert task_of(tmp_path, content, "last", **options).encoding.target.labels == ("cat", "dog", "horse")


LONG = animals(3000)
BROKEN = {
    "is empty": "\n\n",
    "no rows of data": ROWS[:1],
    "only 5 rows": ROWS[:6],
    "only one class, 'cat'": changed(ROWS, "label", lambda _: "cat"),
    "empty in every row": changed(ROWS, "label", lambda _: ""),
    "no column 'label'.*Did you mean 'labels'": "Our animals\n" + CLEAN.replace("label", "labels"),
    "two columns named 'label'": CLEAN.replace("tame", "label"),
    "column 'weight', data row 7: the value is infinite": changed(ROWS, "weight", lambda _: "-Inf", only=[7]),
    "data row 60: there are more cells": CLEAN.rstrip() + ",9\n",
    "data row 2,900: there are more cells": as_csv([*LONG[:2900], [*LONG[2900], "9"], *LONG[2901:]]),
    "data row 1: there are more cells than the 7": by_r(",", [1, 2] * 30),
    "data row 1: there are more cells than the 5": as_csv([ROWS[0][2:], *(row[1:] for row in ROWS[1:12])]),
    "too many for classes": [ROWS[0], *([*row[:6], f"pet{row[0]}"] for row in ROWS[1:])],
    "no column to learn from": [[row[6], "same"] for row in ROWS],
    "a quote that is never closed": CLEAN.replace(",red,", ',"red,', 1),
    "line 2,991, a quote opens": as_csv(changed(LONG, "colour", lambda _: "@", only=[2990])).replace("@", '"'),
}


@pytest.mark.parametrize("message", BROKEN)
def test_a_table_that_cant_be_used(message, tmp_path):
    with pytest.raises(InputError, match=message):
        task_of(tmp_path, BROKEN[message])


def test_a_second_header_above_categories(tmp_path):
    rows = [[row[0], row[3], row[6]] for row in ROWS]
    assert task_of(tmp_path, [rows[0], ["", "Answer", "Answer"], *rows[1:]]).digest == task_of(tmp_path, rows).digest


def test_a_first_row_with_words_for_numbers_is_no_row_of_units(tmp_path):
    rows = [row[1:] for row in [ROWS[0], ["", "ND", "ND", *ROWS[1][3:]], *ROWS[2:]]]
    assert task_of(tmp_path, rows).split.startswith("36 training, 12 validation, 12 test")


@pytest.mark.parametrize(("options", "message"), [({"skip": 61}, "'skip'"), ({"encoding": "hex"}, "no encoding 'hex'")])
def test_a_format_that_cant_be_right(options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        task_of(tmp_path, ROWS, **options)


def test_a_value_is_not_taken_for_the_header(tmp_path):
    with pytest.raises(InputError, match="no column 'horse'"):
        task_of(tmp_path, ROWS, "horse")


def test_row_names_under_a_header_that_a_spreadsheet_padded_are_pointed_out(tmp_path):
    assert "move the header" in " ".join(task_of(tmp_path, by_r(",").replace("\n", ",\n", 1), "tame").notes)


def test_a_wide_table_keeps_every_column_with_its_name(tmp_path):
    header = [f"g{column}" for column in range(1100)]
    rows = [[*header, "label"], *([*(column + row / 2 for column in range(1100)), "ab"[row % 2]] for row in range(3))]
    columns = columns_of(task_of(tmp_path, rows, test=0))
    assert [columns[name].centre for name in header] == [column + 0.5 for column in range(1100)]


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.zip", "absent.csv"])
def test_a_file_that_is_not_what_it_says(name, tmp_path):
    save(tmp_path, CLEAN, name.replace("absent", "present"))
    with pytest.raises(InputError, match=name):
        load_task(TaskConfig(table=str(tmp_path / name), target="label"), 0)
