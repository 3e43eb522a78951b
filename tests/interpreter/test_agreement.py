"""The compiled engine against the reference."""

import random

import numpy as np
import pytest
from agreement import assert_engines_agree
from random_specs import random_spec
from textbook import CONTROLS, random_body

from syntapse import Network, load_grammar
from syntapse.grammar.ir.expression import call, constant, leaf
from syntapse.grammar.ir.program import Assign, Memory, Program, Rule, Send
from syntapse.grammar.ir.spec import Population, Spec
from syntapse.interpreter.cpu import fusion, schedule
from syntapse.interpreter.plan.structure import Mode

FFS1 = load_grammar("ffs1")


def ffs1(control, seed):
    rng = random.Random(f"{control} {seed}")
    tree = FFS1.parse(f"i o f {control} {random_body(rng, rng.randint(1, 9))}")
    return FFS1.specify(tree, inputs=rng.randint(1, 4), outputs=rng.randint(1, 3))


@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("control", CONTROLS)
def test_random_trees_of_every_control(control, seed, batch):
    assert "predictions" in assert_engines_agree(ffs1(control, seed), batch, seed=seed, tolerance=1e-12)


@pytest.mark.parametrize("batch", [1, 40])
@pytest.mark.parametrize("control", ["s t z_a", "s t z_b"])
def test_float32_and_batches_wider_than_the_lanes(control, batch):
    assert "predictions" in assert_engines_agree(ffs1(control, 0), batch, rows=45, dtype="float32", tolerance=2e-5)


@pytest.mark.parametrize("control", CONTROLS)
def test_every_control_has_a_fixed_schedule(control):
    engine = Network(ffs1(control, 1)).engine
    for mode in (Mode(True, True, False), Mode(True, True, True, True), Mode(False, False, True)):
        assert not engine.schedule(mode).presentations[0].cycles


RANDOM_PROGRAMS = range(30)


@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize("seed", RANDOM_PROGRAMS)
def test_random_programs_on_random_connections(seed, batch):
    assert_engines_agree(random_spec(seed), batch, rows=4, epochs=1 + seed % 2, seed=seed, tolerance=1e-8)


@pytest.mark.parametrize("seed", range(30, 36))
def test_random_programs_in_batches_of_two_vectors(seed):
    assert_engines_agree(random_spec(seed), 10, rows=11, seed=seed, tolerance=1e-8)


@pytest.mark.parametrize(
    ("seed", "wide", "batch", "dtype"),
    [
        (102, (70,), 1, "float64"),
        (104, (9, 17), 1, "float32"),
        (101, (19,), 34, "float32"),
        (101, (19,), 13, "float32"),
        (103, (37, 5), 34, "float64"),
    ],
)
def test_random_programs_in_wide_groups_and_batches(seed, wide, batch, dtype):
    tolerance = 1e-8 if dtype == "float64" else 1e-4
    spec = random_spec(seed, wide)
    assert "predictions" in assert_engines_agree(spec, batch, rows=batch + 2, dtype=dtype, tolerance=tolerance)


@pytest.mark.parametrize(("batch", "dtype"), [(1, "float64"), (10, "float64"), (1, "float32"), (3, "float32")])
@pytest.mark.parametrize("seed", range(200, 206))
def test_the_link_that_attains_a_maximum_equals_it(seed, batch, dtype):
    spec, tolerance = random_spec(seed, competes=True), 1e-8 if dtype == "float64" else 1e-3
    assert_engines_agree(spec, batch, rows=batch + 2, seed=seed, dtype=dtype, tolerance=tolerance)


def test_the_random_programs_reach_every_kind_of_plan():
    engines = [Network(random_spec(seed)).engine for seed in RANDOM_PROGRAMS]
    plans = [engine.schedule(Mode(True, True, True, True)) for engine in engines]
    presentations = [plan.presentations[0] for plan in plans]
    assert sum(bool(each.looped) for each in presentations) >= 5
    assert any(each.once and not each.looped for each in presentations)
    assert any(step.guard for plan in plans for step in plan.after_batch.once)
    assert any(engine.arrangement.structure.single for engine in engines)


@pytest.mark.parametrize("budget", [6, 7])
def test_a_loop_that_uses_up_its_budget_gives_its_last_value(budget):
    """Each cycle doubles a number, until it reaches 100."""
    number = Memory("number", "transient", leaf("input"))
    doubling = Rule(call("less", number.value, constant(100)), (Assign("number", call("add", *[number.value] * 2)),))
    program = Program(
        "unit", (), (number,), (doubling, Send("out", call("add", number.value, leaf("input")))), (), "out"
    )
    network = Network(Spec({"unit": program}, (Population("unit", range(1), (), 0, 0),), (), budget))
    assert network.predict([[0.5], [30]]).tolist() == [[0.5 * 2**budget + 0.5], [150]]


def test_a_planted_bug_is_caught(monkeypatch):
    """The bug: a node sums its feedback through weights that have changed since the feedback was sent."""
    spec = FFS1.specify(FFS1.parse("i o f s t z_b seq(n, n)"), inputs=2, outputs=1)
    monkeypatch.setattr(fusion.StepWriter, "_reads_current_memory", lambda *_: True)
    monkeypatch.setattr("syntapse.interpreter.cpu.engine.make_schedule", schedule.make_schedule.__wrapped__)
    with pytest.raises(AssertionError, match=r"Not equal to tolerance"):
        assert_engines_agree(spec, 1)


def test_both_engines_start_from_the_same_memory():
    spec = ffs1("s t z_a", 2)
    np.testing.assert_equal(Network(spec, 7).state(), Network(spec, 7, "reference").state())
    assert not np.array_equal(Network(spec, 7).state()["n.weight"], Network(spec, 8).state()["n.weight"])
