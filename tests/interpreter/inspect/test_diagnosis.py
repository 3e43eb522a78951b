import pytest
from inspecting import layered, network
from searching import write

from syntapse.interpreter.inspect.trace import trace

RELAY = """
signal Value
control Ping, Pong
start Top
symbol Top { inherited inputs, outputs: number  synthesized connections: connections, budget: number }
Top -> source sink left right {
  source.count = Top.inputs
  Top.connections = connect(source, sink, Value) | connect(left, sink, Ping) | connect(right, sink, Pong)
                  | connect(left, right, Ping, against Pong)
  Top.budget = 9
}
node source { send Value = input }
node sink {
  learned gain[Value] = 1
  output Value
  speak: when SPEAK { send Value = sum(gain * Value) }
  adapt: when any(Ping) and any(Pong) { gain += Value }
}
node left { memory done = false  serve: when SERVE { send Ping  done = true } }
node right { answer: when any(Ping) { reply Pong  send Pong } }
"""


def relay(folder, serve, speak="all(Value)"):
    grammar = write(folder / "relay.ag", RELAY.replace("SERVE", serve).replace("SPEAK", speak))
    return trace(network("source sink left right", grammar)).findings


def test_the_missing_control_node_is_named():
    (finding,) = trace(network("i o f s z_a par(n, n)")).findings
    assert (finding.nodes, finding.fault) == ([2, 6, 7], "didn't learn")
    assert finding.reasons == (
        (0, "The rule 'learn' never fired: it waited for any(Z)."),
        (1, "Z would come from z_a, whose rule 'go' never fired: it waited for any(T)."),
        (2, "No node of this network sends T."),
    )


def test_a_long_chain_of_waiting_nodes_is_told_once_and_followed_through_memory():
    (finding,) = trace(network(f"i o f z_b {layered(*[1] * 12)}")).findings
    assert len(finding.nodes) == 12 and len(finding.reasons) == 5
    assert finding.reasons[-2][1].startswith("'started' is set by o, whose rule 'remember' never fired")


def test_a_signal_that_is_sent_elsewhere_is_told_from_one_that_never_is():
    findings = trace(network("i o f seq(s t z_a n, seq(z_b n, s t z_a n))", "modular")).findings
    assert findings[-1].reasons[-1][1] == "No connection brings S to n 9."


def test_additions_of_nothing_are_shown_with_their_formula():
    (finding,) = trace(network("i o f s t z_a n", rate=0)).findings
    assert "what it added was 0" in finding.reasons[0][1] and "weight += 0" in finding.reasons[0][1]


def test_learning_with_no_target_says_so():
    findings = trace(network("i o f s t z_a n"), [1, 0]).findings
    assert findings[0].reasons[-1][1] == "No target was presented."


def test_a_deadlock_is_found_in_any_grammar(tmp_path):
    (finding,) = relay(tmp_path, serve="any(Pong)")
    assert [sentence for _, sentence in finding.reasons] == [
        "The rule 'adapt' never fired: it waited for any(Ping) and any(Pong).",
        "Ping would come from left, whose rule 'serve' never fired: it waited for any(Pong).",
        "Pong would come from right, whose rule 'answer' never fired: it waited for any(Ping).",
        "That leads back to left: they wait for one another.",
    ]


@pytest.mark.parametrize(("speak", "faults"), [("all(Value)", 1), ("all(Value) and sum(Value) > 100", 2)])
def test_conditions_that_never_coincide_and_outputs_that_never_come(tmp_path, speak, faults):
    *silent, idle = relay(tmp_path, serve="not done", speak=speak)
    assert idle.reasons == (
        (0, "The rule 'adapt' never fired: it waited for any(Ping) and any(Pong), all in one cycle."),
    )
    expected = [("gave no output", ((0, "The rule 'speak' never fired: it waited for sum(Value) > 100."),))]
    assert [each[1:] for each in silent] == expected[: faults - 1]
