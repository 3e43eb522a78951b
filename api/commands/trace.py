"""`syntapse trace`."""

import json
import math
from typing import Annotated

from typer import Option

from . import show
from .predict import Individual
from .run import TrustCode


def trace(
    source: show.Source,
    tree: show.TreeText = None,
    individual: Individual = None,
    row: Annotated[int | None, Option(help="With a run: the training row to present.  [default: 0]")] = None,
    given: Annotated[str | None, Option("--input", metavar="X,Y,...", help="Present these inputs.")] = None,
    target: Annotated[str | None, Option(metavar="X,Y,...", help="Present these targets.")] = None,
    predict: Annotated[bool, Option("--predict", help="Present no target, and don't learn.")] = False,
    batch: Annotated[int | None, Option(min=1, help="Trace as at this batch size.")] = None,
    values: Annotated[bool, Option("--values", help="Also print values and memory.")] = False,
    node: Annotated[list[int] | None, Option(metavar="N", help="Follow this node only. May be repeated.")] = None,
    full: Annotated[bool, Option("--full", help="Trace every node and cycle, however long it takes.")] = False,
    inputs: show.Inputs = None,
    outputs: show.Outputs = None,
    classification: show.Classification = False,
    seed: show.Seed = None,
    parameters: show.Parameters = None,
    everything: show.Everything = False,
    trust_code: TrustCode = False,
    as_json: show.AsJson = False,
) -> None:
    """Follow one presentation cycle by cycle, and say why nodes don't learn."""
    from ...experiments.views.inspection import diagram, terminal
    from ...experiments.views.inspection.patterns import choose_pattern, numbers
    from ...interpreter.inspect import trace as tracing

    if tree is not None and inputs is None and given is not None:
        inputs = len(numbers("--input", given))
    if tree is not None and outputs is None and target is not None:
        outputs = len(numbers("--target", target))
    with show.opened(
        source, tree, individual, inputs, outputs, classification, seed, parameters, trust_code
    ) as subject:
        spec, groups = subject.spec, diagram.chosen_groups(subject.spec, node or [])
        pattern, (network, weights) = choose_pattern(subject, row, given, target), subject.network()
        effort = math.inf if full else tracing.EFFORT
        recorded = tracing.trace(
            network, *pattern[:2], batch=batch or subject.batch, training=not predict, effort=effort
        )
        if as_json:
            print(json.dumps(diagram.as_data(spec, groups, recorded)))
            return
        console = terminal.open_console()
        terminal.emit(console, terminal.title(subject))
        terminal.emit(console, diagram.setting(spec, pattern, weights, recorded, predict))
        terminal.emit(console, diagram.diagram(spec, groups, recorded, console.width, everything))
        if values:
            terminal.emit(console, diagram.values(spec, groups, recorded))
        terminal.emit(console, diagram.verdict(spec, recorded))


COMMANDS = [trace]
