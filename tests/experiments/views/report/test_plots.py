from searching import small

from syntapse.experiments.runs.runner import run
from syntapse.experiments.views.report.plots import front_of, front_plot, usage_shares


def test_the_front_is_what_no_other_network_beats_and_the_model_is_marked():
    with run(small(search__members=3)) as done:
        plot, evaluations = front_plot(done, front_of(done)), done.evaluations()
        members = [evaluations[id] for id in done.ensemble.members]
    points = {(each.weights, each.fitness) for each in evaluations.values() if each.failure is None}
    unbeaten = [a for a in sorted(points) if not any(b != a and b[0] <= a[0] and b[1] >= a[1] for b in points)]
    assert list(plot.front.values()) == unbeaten and {*plot.others, *unbeaten} == points
    assert plot.front[plot.winner] == unbeaten[-1]
    assert plot.members == [(each.weights, each.fitness) for each in members]
    assert plot.model_weights == sum(each.weights for each in members)


def test_shares_are_of_the_symbols_occurrences_in_the_population():
    with run(small()) as done:
        shares = usage_shares(done.grammar, done.history)
        names = [each.name for individual in done.population(3) for each in individual.tree if each.symbol == "M"]
    assert set(shares) == {"C", "M"} and shares["M"]["n"][2] == names.count("M -> n") / len(names)
