import numpy as np
import pandas as pd
import pytest

from syntapse.experiments.tables import reading
from syntapse.experiments.tables.dates import read_dates
from syntapse.experiments.tables.reading import read_memory

PLAIN = {
    "whole": [3, -1, 3, 10],
    "words": ["b", "É", None, ""],
    "strings": pd.array(["z", None, "a", "z"], "string"),
    "kinds": pd.Categorical(["y", None, "x", "y"], ["unused", "y", "x"]),
    "codes": pd.array([2, None, 1, 2], "Int64"),
}
FRAME = pd.DataFrame(
    PLAIN
    | {
        "real": np.array([0.1, np.nan, 1e20, 2], "float32"),
        "flags": [True, False, True, True],
        "written": ["1,5", "2", "?", "3,25"],
        "mixed": [1.5, "a", None, True],
        "empty": [None] * 4,
        "days": pd.to_datetime(["2024-01-31", None, "2023-05-02", "2023-05-03"]),
    }
)


def test_a_frame_to_predict_reads_as_it_would_in_the_database():
    lazy, loaded = read_memory(FRAME, "frame", predicting=True), read_memory(FRAME, "frame")
    for name in FRAME:
        np.testing.assert_array_equal(lazy.numbers(name).values, loaded.numbers(name).values)
        assert lazy.text(name).values == loaded.text(name).values, name
        assert lazy.text(name).codes.tolist() == loaded.text(name).codes.tolist(), name
    np.testing.assert_array_equal(*(read_dates(each, "days", None).parsed.values for each in (lazy, loaded)))


def test_numbers_and_categories_need_no_database(monkeypatch):
    monkeypatch.setattr(reading, "connect", pytest.fail)
    table = read_memory(FRAME, "frame", predicting=True)
    assert table.numbers("flags").values.tolist() == [1, 0, 1, 1]
    assert [len(table.text(name).values) for name in PLAIN] == [3, 3, 3, 3, 3]
