from searching import small

from syntapse.experiments.runs.runner import run
from syntapse.experiments.views.summary import describe


def test_a_final_functions_test_score_is_not_said_to_have_no_test_data():
    config = small(task__name="xor", search__evaluations=1)
    with run(config) as plain, run(config, final=lambda candidate, task: 0.5) as own:
        assert "none held out" in describe(plain.summary()) and "training accuracy" in describe(plain.summary())
        assert "none held out" not in describe(own.summary()) and "test score 0.5" in describe(own.summary())
