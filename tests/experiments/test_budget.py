from types import SimpleNamespace

import pytest

from syntapse.experiments.budget import ending, searching_seconds
from syntapse.experiments.config import SearchConfig

SEARCH = SearchConfig(seconds=10, reserve=20)


def history(*seconds):
    """Ten candidates in each generation. Gives the last, and what stands in for the store."""
    rows = [SimpleNamespace(number=n, seconds=each, evaluations=10 * n) for n, each in enumerate(seconds, 1)]
    return rows[-1], SimpleNamespace(generations=lambda first, last: [r for r in rows if first <= r.number <= last])


@pytest.mark.parametrize(("step", "left"), [(0.01, 9.78), (0.5, 8.8), (2, 6)])
def test_the_slower_the_latest_candidates_the_more_time_is_kept_for_the_model(step, left):
    _, store = history(0.1, 0.2, *(1 + step * n for n in range(4)))
    assert searching_seconds(SEARCH, store, 6) == pytest.approx(left)
    assert searching_seconds(SearchConfig(seconds=10), store, 6) == 10


def test_a_generation_that_was_cut_short_is_the_last_though_the_pace_has_quickened():
    _, store = history(4, 6, 6.5, 7, 7.8)
    assert searching_seconds(SEARCH, store, 4) == pytest.approx(7.8) and searching_seconds(SEARCH, store, 5) > 8
    assert ending(SEARCH, *history(4, 6, 6.5, 7, 7.81)) == "seconds"
    assert ending(SEARCH, *history(4, 6, 6.5, 7, 7.79)) is None
