"""Grids, windows and shared memory, against SciPy and finite differences, and between the engines."""

import numpy as np
import pytest
from agreement import assert_engines_agree
from random_specs import random_grid_spec
from scipy.signal import correlate

from syntapse import InputError, Network, NetworkFailure, Spec, load_grammar, trace
from syntapse.grammar.ir.joining import joined_spec, joined_state
from syntapse.interpreter.copies import Copies
from syntapse.interpreter.drawing.outline import outline
from syntapse.interpreter.plan.structure import Mode

TEXT = """
use "ffs1"
param width = 3  param stride = 1  param dilation = 1  param padding = 0  param filters = 2
extend symbol S { inherited rows, columns, channels: number }
def fits(extent) = if extent == 1 then 1 else floor((extent + 2 * padding - (width - 1) * dilation - 1) / stride) + 1
def along(extent) = if extent == 1 then taps(1) else taps(width, stride, dilation, padding)

S -> i n o f s t z_a "layer" {
  i.count = S.channels  i.rows = S.rows  i.columns = S.columns
  n.count = filters  n.rows = fits(rows(i))  n.columns = fits(columns(i))
  o.count, f.count = S.outputs
  S.budget = 20
  S.connections = window(i, n, along(rows(i)), along(columns(i)), A, against F) | (%s)
                | feed(n, o) | pair(o, f, A, against F) | watch(s | t, n | o) | command(s | z_a, n | o)
                | connect(s, z_a, S) | connect(t, z_a, T)
}
"""
RECURRENT = "window(n, n, taps(1, 1, 1, 1), A, against F)"


@pytest.fixture
def layer(tmp_path):
    def specify(inputs, more="{}", text=TEXT, **parameters):
        (tmp_path / "layer.ag").write_text(text % more)
        return load_grammar(tmp_path / "layer.ag").specify(
            "i n o f s t z_a layer", inputs=inputs, outputs=2, **parameters
        )

    return specify


def logistic(x):
    return 1 / (1 + np.exp(-x))


@pytest.mark.parametrize("engine", ["compiled", "reference"])
@pytest.mark.parametrize(("stride", "dilation", "padding"), [(1, 1, 0), (2, 1, 1), (3, 2, 2)])
def test_a_window_with_shared_weights_is_a_convolution(layer, engine, stride, dilation, padding):
    spec = layer((6, 5, 3), stride=stride, dilation=dilation, padding=padding)
    network, X = Network(spec, engine=engine, dtype="float64"), np.random.default_rng(0).normal(size=(3, 6, 5, 3))
    state, kernels = network.state(), np.zeros((2, 2 * dilation + 1, 2 * dilation + 1, 3))
    kernels[:, ::dilation, ::dilation] = state["n.weight"].reshape(2, 3, 3, 3)
    padded = np.pad(X, [(0, 0), *[(padding, padding)] * 2, (0, 0)])
    maps = np.concatenate([correlate(padded, kernel[None], "valid") for kernel in kernels], axis=-1)
    hidden = logistic(maps[:, ::stride, ::stride] + state["n.bias"]).reshape(3, -1)
    expected = logistic(hidden @ state["o.weight"].reshape(2, -1).T + state["o.bias"])
    np.testing.assert_allclose(network.predict(X.reshape(3, -1)), expected, atol=1e-12)


def test_a_window_that_looks_back_is_a_recurrent_layer(layer):
    network, X = (
        Network(layer((7, 3), RECURRENT, width=1), dtype="float64"),
        np.random.default_rng(0).normal(size=(7, 3)),
    )
    state, hidden = network.state(), [np.zeros(2)]
    for x in X:
        hidden.append(logistic(state["n.weight"].reshape(2, 5) @ np.r_[x, hidden[-1]] + state["n.bias"]))
    expected = logistic(state["o.weight"].reshape(2, -1) @ np.ravel(hidden[1:]) + state["o.bias"])
    np.testing.assert_allclose(network.predict(X.reshape(1, -1))[0], expected, atol=1e-12)


@pytest.mark.parametrize(("rows", "dtype"), [(1, "float64"), (11, "float64"), (35, "float32")])
@pytest.mark.parametrize(
    ("inputs", "more", "parameters"),
    [
        ((5, 4, 2), "{}", {"stride": 2, "padding": 1}),
        ((9, 1), "{}", {"width": 2, "stride": 3, "filters": 17}),
        ((6, 2), RECURRENT, {"width": 1, "filters": 3}),
        ((6, 2), RECURRENT.replace("window", "paired_window"), {"width": 2}),
    ],
)
def test_feedback_against_windows_follows_the_gradient(layer, inputs, more, parameters, rows, dtype):
    spec, rng = layer(inputs, more, rate=1, **parameters), np.random.default_rng(0)
    X, Y, probe = rng.normal(size=(rows, np.prod(inputs))), rng.random((rows, 2)), Network(spec, dtype="float64")
    before, after = probe.state(), Network(spec, dtype=dtype).train(X, Y, batch=rows).state()
    for name in before:
        direction = rng.normal(size=before[name].shape)
        up, down = (
            probe.load_state(before | {name: before[name] + step * direction}).predict(X) for step in (1e-6, -1e-6)
        )
        descent = (((Y - down) ** 2).sum() - ((Y - up) ** 2).sum()) / 4e-6
        assert (after[name] - before[name]) @ direction == pytest.approx(
            descent, abs=1e-7 if dtype == "float64" else 1e-4
        )


TIMED, UNTIMED = [*range(1, 9), 37, 43, 65, 69], [0, 3]


@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize(("seed", "timed"), [*((seed, True) for seed in TIMED), *((seed, False) for seed in UNTIMED)])
def test_random_programs_on_random_windows(seed, timed, batch):
    spec = Spec.from_json(random_grid_spec(seed, timed=timed).to_json())
    assert_engines_agree(spec, batch, rows=3, seed=seed, tolerance=1e-8)


@pytest.mark.parametrize("batch", [1, 3])
def test_grids_that_are_paired_position_by_position_share_their_link_memory(layer, batch):
    text = TEXT.replace("window(i, n, along(rows(i)), along(columns(i)), A", "pair(i, n, A")
    assert "predictions" in assert_engines_agree(layer((3, 2, 2), text=text, width=1), batch)


@pytest.mark.parametrize(("seed", "channels", "batch"), [(1, (2,), 1), (2, (2,), 3), (3, (9,), 2)])
def test_random_programs_on_grids_of_one_shape(seed, channels, batch):
    spec = random_grid_spec(seed, channels, alike=True, timed=True)
    assert_engines_agree(spec, batch, rows=2, seed=seed, tolerance=1e-8)


def test_the_random_windows_have_gaps_recurrences_and_loops():
    engines = [Network(random_grid_spec(seed, timed=True)).engine for seed in TIMED]
    reaches = [edge[-1] for engine in engines for edge in engine.arrangement.groups.edges if edge[-1]]
    assert {each.gaps for each in reaches} == {(one, other) for one in (False, True) for other in (False, True)}
    steps = [step for engine in engines for step in engine.schedule(Mode(True, True)).presentations[0].once]
    assert {step.spread.scan.backwards for step in steps if step.spread and step.spread.scan} == {False, True}
    untimed = [Network(random_grid_spec(seed)).engine.schedule(Mode(True, True)) for seed in UNTIMED]
    assert any(each.presentations[0].looped for each in untimed)


def test_one_plan_serves_every_length(layer):
    short, long = (Network(layer((steps, 2), RECURRENT)).engine.schedule(Mode(True, True)) for steps in (9, 900))
    assert short is long


def test_grids_join_and_run_as_copies(layer):
    spec, X = layer((6, 2), RECURRENT), np.random.default_rng(0).normal(size=(2, 12))
    members = [Network(spec, seed) for seed in range(2)]
    joined = Network(joined_spec([spec, spec])).load_state(joined_state([each.state() for each in members]))
    np.testing.assert_allclose(joined.predict(X), np.mean([each.predict(X) for each in members], axis=0), atol=1e-6)
    (copies := Copies(members[0])).begin([np.concatenate(list(each.state().values())) for each in members], [0, 0])
    np.testing.assert_allclose(copies.step(X), [each.predict(X)[k] for k, each in enumerate(members)], atol=1e-6)


@pytest.mark.parametrize("steps", [5, 5000])
def test_a_trace_has_the_same_timing_at_any_length(layer, steps):
    recorded = trace(network := Network(layer((steps, 2), RECURRENT)))
    assert (len(recorded.cycles), recorded.updates, recorded.miniature) == (12, 1, steps > 5)
    assert not recorded.findings
    assert all(recorded.nodes[node].learned for node in network.spec.populations[1].nodes)


def test_a_grid_is_one_box_and_all_its_edges_in_a_graph(layer):
    network = Network(layer((5, 4, 3)))
    assert [(each.kind, each.shape) for each in outline(network.spec).groups[:2]] == [
        ("i", (5, 4, 3)),
        ("n", (3, 2, 2)),
    ]
    assert ">3×2×2<" in network._repr_svg_()
    weights, graph = network.state()["n.weight"].reshape(2, 3, 3, 3), network.to_networkx()
    source, target = np.ravel_multi_index((4, 2, 1), (5, 4, 3)), 60 + np.ravel_multi_index((2, 1, 1), (3, 2, 2))
    assert graph.edges[source, target]["weight"] == weights[1, 2, 1, 1]
    assert graph.nodes[target]["bias"] == network.state()["n.bias"][1]


def test_a_recurrence_with_no_fixed_schedule_fails_plainly(layer):
    text = TEXT + "extend node n { when sum(A) > 0 { closed = true } }"
    with pytest.raises(NetworkFailure, match="no fixed schedule"):
        Network(layer((6, 2), RECURRENT, text)).predict(np.zeros((1, 12)))


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("window(i, n, A)", "takes two sets, taps, then signals"),
        ("window(i, n, taps(1.5), F)", "needs whole numbers"),
        ("window(i, n, taps(0), F)", "can't have width 0"),
        ("window(i, n, taps(2000000), taps(2000000), F)", "the limit is 10,000,000"),
        ("window(i, n, taps(2), A)", "Two windows carry one signal"),
        ("paired_window(i, n, taps(1), F)", "'i' is 6 x 1 x 3 and 'n' is 4 x 1 x 2"),
        ("gather(n, o, A)", "can't take nodes on a grid"),
    ],
)
def test_a_bad_window_is_named(layer, more, message):
    with pytest.raises(InputError, match=message):
        layer((6, 3), more)


def test_a_grid_refuses_carried_memory_and_too_many_nodes(layer):
    with pytest.raises(InputError, match="'n' has carried memory"):
        layer((6, 3), text=TEXT + "extend node n { carried h = 0 }")
    with pytest.raises(InputError, match="the limit is 2,000,000"):
        layer((2000, 2000, 1))


@pytest.mark.parametrize("taps", ["taps(1, 0)", "taps(60)"])
def test_a_window_is_refused_if_the_table_of_its_sources_would_be_huge(layer, taps):
    with pytest.raises(InputError, match="joins each of 400,000 positions"):
        layer((400_000, 1), f"window(i, n, {taps}, F)", stride=4)


def test_a_shape_has_at_most_three_numbers(layer):
    with pytest.raises(InputError, match=r"must be \(steps, channels\) or"):
        layer((2, 2, 2, 2))
