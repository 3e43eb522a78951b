"""What each of FFS1's controls does, cycle by cycle."""

from collections import defaultdict

import numpy as np
import pytest
from textbook import layered_body

from syntapse import Network, load_grammar
from syntapse.grammar.ir.program import Add, Send

FFS1 = load_grammar("ffs1")
X, Y = np.array([[0.3, -0.8]]), np.array([[0.9]])

pytestmark = pytest.mark.parametrize("d", [1, 2, 4])


class Watched:
    """One presentation to a body of `d` layers. Layer `d + 1` is the output."""

    def __init__(self, control, d, batch=1, **parameters):
        spec = FFS1.specify(FFS1.parse(f"i o f {control} {layered_body(*[1] * d)}"), inputs=2, outputs=1, **parameters)
        self.network = Network(spec, engine="reference", dtype="float64")
        self.machine = machine = self.network.engine
        layers = [node for kind in "no" for node in machine.nodes if node.program.name == kind]
        self.layer = {node: layer for layer, node in enumerate(layers, 1)}
        self.sent, self.changed, self.added = defaultdict(list), defaultdict(list), defaultdict(list)
        self.before = machine.memory.copy()
        machine.after_cycle = self.note
        self.network.train(X, Y, batch=batch)

    def note(self):
        machine, cycle = self.machine, self.machine.steps
        for node, acts in machine.acts.items():
            for signal in {act.statement.signal for act in acts if isinstance(act.statement, Send)}:
                self.sent[signal].append(cycle)
            if any(isinstance(act.statement, Add) for act in acts):
                self.added[self.layer[node]].append(cycle)
            cells = list(node.cells.values())
            if cells and (machine.memory[cells] != self.before[cells]).all():
                self.changed[self.layer[node]].append(cycle)
        self.before = machine.memory.copy()


@pytest.mark.parametrize("control", ["z_a", "s z_a", "t z_a"])
def test_without_z_no_weight_changes(control, d):
    watched = Watched(control, d)
    assert not watched.added
    assert not watched.changed
    assert "Z" not in watched.sent
    assert watched.machine.at_rest


def test_s_t_z_a_changes_all_weights_once(d):
    watched = Watched("s t z_a", d)
    assert [watched.sent[signal][0] for signal in "STZ"] == [d + 4, 2 * d + 7, 2 * d + 8]
    assert watched.changed == {layer: [2 * d + 9] for layer in range(1, d + 2)}
    assert watched.machine.at_rest


@pytest.mark.parametrize("control", ["z_b", "t z_b"])
def test_z_b_teaches_the_outputs_until_the_budget(control, d):
    watched = Watched(control, d)
    assert watched.changed == {d + 1: list(range(d + 4, 2 * d + 13))}
    assert watched.machine.steps == 2 * d + 12
    assert not watched.machine.at_rest


@pytest.mark.parametrize("control", ["s z_b", "s t z_b"])
def test_s_z_b_sends_a_wave_of_updates_back(control, d):
    wave = {layer: [2 * d + 6 - layer] for layer in range(1, d + 1)}
    assert Watched(control, d).changed == {d + 1: [d + 4, d + 5], **wave}


@pytest.mark.parametrize("control", ["s z_b", "s t z_b"])
def test_if_z_closes_at_once_no_hidden_node_learns_under_s_z_b(control, d):
    assert Watched(control, d, z_closes="at_once").changed == {d + 1: [d + 4, d + 5]}


@pytest.mark.parametrize("control", ["s t z_a", "z_b", "s z_a"])
def test_the_other_controls_do_not_depend_on_when_z_closes(control, d):
    literal = Watched(control, d, z_closes="at_once")
    np.testing.assert_equal(literal.network.state(), Watched(control, d).network.state())


@pytest.mark.parametrize("name", ["ffs1", "localbp"])
def test_the_compiled_engine_closes_at_once_too(name, d):
    grammar, tree = load_grammar(name), f"i o f s z_b {layered_body(*[1] * d)}"
    spec = grammar.specify(tree, inputs=2, outputs=1, z_closes="at_once")
    compiled, reference = (Network(spec, 0, each, "float64").train(X, Y) for each in ("compiled", "reference"))
    usual = Network(grammar.specify(tree, inputs=2, outputs=1), 0, "reference", "float64").train(X, Y)
    assert usual.predict(X) != pytest.approx(reference.predict(X), abs=1e-12)
    assert compiled.predict(X) == pytest.approx(reference.predict(X), abs=1e-12)


def test_gradients_a_pattern_in_a_batch(d):
    def gradients(control):
        watched = Watched(control, d, batch=2)
        assert not watched.changed
        return {layer: len(cycles) for layer, cycles in watched.added.items()}

    assert gradients("z_b") == {d + 1: d + 9}
    assert gradients("s z_b") == {d + 1: 2, **dict.fromkeys(range(1, d + 1), 1)}


@pytest.mark.parametrize(("control", "plain"), [("t s s t z_a", "s t z_a"), ("t t s z_b", "s t z_b")])
def test_order_and_repeats_change_nothing(control, plain, d):
    np.testing.assert_equal(Watched(control, d).network.state(), Watched(plain, d).network.state())
