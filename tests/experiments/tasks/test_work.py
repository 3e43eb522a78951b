import math

import pytest
from signals import START, bumps, task_of

from syntapse import load_grammar, run
from syntapse.experiments.search.effort import settled
from syntapse.experiments.search.fit_defaults import fit_config
from syntapse.experiments.tasks.work import operations
from syntapse.interpreter import NetworkFailure


def spec_of(layers, shape=(12, 2)):
    grammar = load_grammar("grid")
    return grammar.specify(grammar.parse(START + layers), inputs=shape, outputs=2, classification=True)


@pytest.mark.parametrize(
    ("layers", "expected"),
    [
        ("n(5, relu)", 24 * 5 + 5 * 2),
        ("seq(conv(4, 3, 1, relu), global(max))", (12 * 3 - 2) * 2 * 4 + 4 * 2),
        ("gru(4)", 3 * (12 * 2 * 4 + 11 * 4 * 4) + 4 * 2),
    ],
)
def test_multiply_adds_are_those_of_the_textbook(layers, expected):
    assert spec_of(layers).multiply_adds == expected


def test_candidates_get_the_same_work_up_to_the_epochs():
    problem = task_of(bumps(2000, (200, 1))).problem
    training = settled(fit_config({}, {"seconds": 3}, "grid", 0, {}), problem)[0].training
    shown = []
    for width in (2, 32, 64, 128):
        spec = spec_of(f"seq(conv({width}, 3, 1, relu), conv(32, 3, 1, relu))", (200, 1))
        afforded, epochs = problem.afforded(spec, training)
        shown.append(len(afforded.train) * epochs)
        assert 0.6 < shown[-1] * operations(spec) / training.work < 1.4
    assert shown == sorted(shown, reverse=True) and shown[-1] < len(problem.train) < shown[0]
    assert problem.afforded(spec_of("direct", (200, 1)), training)[1] == training.epochs
    with pytest.raises(NetworkFailure, match="too many multiply-adds"):
        problem.afforded(spec_of("seq(conv(128, 9, 1, relu), conv(128, 9, 1, relu))", (200, 1)), training)


def test_the_limit_holds_for_each_network_and_for_the_joined_model():
    start = [START + f"n({width}, relu)" for width in (2, 3, 4, 40)]
    search = {"generations": 1, "population": 4, "workers": 1, "members": 4, "start": start, "max_multiply_adds": 200}
    result = run({"search": search, "training": {"epochs": 3}}, source=bumps())
    failures = [each.evaluation.failure for each in result.individuals()]
    assert failures == [None, None, None, "more multiply-adds than search.max_multiply_adds"]
    assert result.spec().multiply_adds <= 200
    assert len(result.picked) == 2


def test_a_first_network_that_fails_at_once_leaves_the_next_all_the_time_it_needs():
    deadlines = []

    def fitness(candidate):
        deadlines.append(candidate.meter.deadline)
        return candidate.problem.rate(candidate.network, candidate.meter)

    start = [START + f"n({width}, relu)" for width in (40, 2, 3)]
    search = {"seconds": 600, "generations": 1, "population": 3, "workers": 1, "start": start, "max_multiply_adds": 200}
    run({"search": search, "training": {"epochs": 1}}, source=bumps(), fitness=fitness)
    assert deadlines[0] == math.inf > deadlines[1]
