from xml.etree import ElementTree

import pytest
from comparing import made_up

from syntapse.experiments.comparison.figures import figures, rendered
from syntapse.experiments.comparison.plots import learning_panels


def test_a_curve_holds_its_value_between_points_and_identical_arms_share_one():
    # The first repeat reaches 0.7 at x = 1, and the second 0.9 at x = 2. Both start at 0.5.
    (panel,) = learning_panels(made_up({"a": [0.7, 0.9], "twin": [0.7, 0.9], "b": [0.1, 0.2], "failed": [None]}))
    assert [line.arms for line in panel.lines] == [("a", "twin"), ("b",)]
    assert (panel.lines[0].x, panel.lines[0].mean) == ([0, 1, 2], pytest.approx([0.5, 0.6, 0.8]))


def test_names_stay_text():
    names = [r"$\frac{$", "<script>&", "_hidden", "学习"]
    drawn = figures(made_up({name: [0.1 * place, 0.5] for place, name in enumerate(names)}, search=()))
    assert list(drawn) == ["scores", "learning"]
    for figure in drawn.values():
        assert set(names) <= set(ElementTree.fromstring(rendered(figure, "svg")).itertext())
    assert rendered(drawn["scores"], "pdf").startswith(b"%PDF")
