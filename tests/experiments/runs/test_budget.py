from types import SimpleNamespace

import pytest

from syntapse.experiments.runs.budget import ending, pace, searching_seconds
from syntapse.experiments.search.config import SearchConfig

SEARCH = SearchConfig(seconds=10, reserve=20, members=5)


def history(*rows):
    """From each generation's seconds and pace. Gives the last, and what stands in for the store."""
    rows = [SimpleNamespace(number=n, seconds=s, pace=p, evaluations=10 * n) for n, (s, p) in enumerate(rows, 1)]
    return rows[-1], SimpleNamespace(generations=lambda first, last: [r for r in rows if first <= r.number <= last])


@pytest.mark.parametrize(("each", "left"), [(0.001, 9.78), (0.05, 8.8), (0.2, 6)])
def test_the_slower_the_fittest_the_more_time_is_kept_for_the_model(each, left):
    latest, _ = history((1, each))
    assert searching_seconds(SEARCH, latest) == pytest.approx(left)
    assert searching_seconds(SearchConfig(seconds=10), latest) == 10


@pytest.mark.parametrize(("at_once", "rounds"), [(0.3, 5), (1.9, 3), (64, 1)])
def test_the_pace_is_that_of_the_members_in_the_rounds_that_workers_need(at_once, rounds):
    timings = [1, 90, 1, 1, 1, *[0.1] * 20]  # one paid for compiling, and the unfit are quick
    assert SEARCH.members * pace(SEARCH, timings, at_once) == pytest.approx(7 / 5 * rounds)
    assert pace(SEARCH.model_copy(update={"pick": "compact"}), timings, at_once) == pytest.approx(7 / 5)


def test_a_generation_that_was_cut_short_is_the_last_though_the_pace_has_quickened():
    assert ending(SEARCH, *history((7, 0.1), (7.81, 0.01))) == "seconds"
    assert ending(SEARCH, *history((7, 0.1), (7.79, 0.01))) is None
