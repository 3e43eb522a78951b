from inspecting import network

from syntapse.interpreter.inspect.trace import trace


def reasons(tree, grammar="ffs1"):
    return [(each.nodes, each.reasons) for each in trace(network(tree, grammar)).causes]


def test_learning_is_credited_to_the_node_that_sent_the_signal():
    said = (0, "The rule 'learn' fired when any(Z)."), (1, "Z came from z_b 5, whose rule fires in every cycle.")
    assert reasons("i o f s z_b n") == [([2, 6], said)]


def test_control_signals_are_followed_back_to_where_they_began():
    ((_, said),) = reasons("i o f s t z_a n")
    assert [(depth, sentence.partition(",")[0]) for depth, sentence in said[1:]] == [
        (1, "Z came from z_a 6"), (2, "S came from s 4"), (2, "T came from t 5")
    ]  # fmt: skip


def test_what_did_not_learn_has_no_cause_and_a_rule_may_need_no_control():
    assert reasons("i o f s z_a n") == []
    delta = "i o f rule(2, add(term(1, xt), term(-1, xy)))"
    assert reasons(delta, "rules") == [([2], ((0, "The rule 'backward' fired when all(F)."),))]
