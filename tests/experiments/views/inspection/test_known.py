import pytest

from syntapse import load_config, run
from syntapse.experiments.views.inspection import terminal
from syntapse.experiments.views.inspection.known import likenesses
from syntapse.experiments.views.inspection.subject import Subject

BRIEF = {"search.evaluations": 1, "search.contender_seeds": 1, "training.epochs": 1, "search.fix.M": "seq(n, n)"}
BRIEF |= {"fitness": None, "search.workers": 1}


def winner_with(control, **overrides):
    return Subject.of(run(load_config("discover", BRIEF | {"search.fix.C": control} | overrides)))


@pytest.mark.parametrize(
    ("control", "same"),
    [
        ("go(stable_A) learn(both(stable_A, stable_F))", ["s t z_a (back-propagation)"]),
        ("go(always) learn(clock(12))", ["s t z_a (back-propagation)"]),
        ("go(clock(16)) learn(always)", ["z_b (learn in every cycle)"]),
        ("go(clock(8)) learn(always)", []),
    ],
)
def test_a_circuit_is_named_by_its_update(control, same):
    assert [each.name for each in likenesses(winner_with(control)) if each.same_update] == same


def test_show_gives_the_cycles_and_says_what_it_cannot_compare(capsys):
    subject = winner_with("go(always) learn(clock(12))", **{"known.mistyped.fix.C": "z_c"})
    terminal.emit(terminal.open_console(), terminal.shown(subject, None, everything=False))
    printed = capsys.readouterr().out
    assert "the same update, in 14 cycles" in printed and "can't be compared" in printed
    assert [each["same_update"] for each in terminal.as_data(subject, None)["known"]] == [True, False, False, None]
