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
    row: Annotated[int | None, Option(help="With a run: the training row or episode.  [default: 0]")] = None,
    given: Annotated[
        str | None, Option("--input", metavar="X,Y,...", help="Present these inputs; ';' parts steps.")
    ] = None,
    target: Annotated[str | None, Option(metavar="X,Y,...", help="Present these targets.")] = None,
    steps: Annotated[
        int | None, Option(min=1, max=1000, help="Follow this many steps.  [default: 3 if memory is carried]")
    ] = None,
    first: Annotated[
        int | None, Option("--from", min=0, max=1_000_000, metavar="STEP", help="Begin to follow at this step.")
    ] = None,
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
    """Follow a presentation, or several steps, cycle by cycle, and say why nodes don't learn."""
    from ...experiments.views.inspection import diagram, terminal
    from ...experiments.views.inspection.patterns import choose_episode, typed_steps
    from ...interpreter.inspect import trace as tracing

    if tree is not None and inputs is None and given is not None:
        inputs = str(max(map(len, typed_steps("--input", given))))
    if tree is not None and outputs is None and target is not None:
        outputs = max(map(len, typed_steps("--target", target))) or None
    with show.opened(
        source, tree, individual, inputs, outputs, classification, seed, parameters, trust_code
    ) as subject:
        spec, groups = subject.spec, diagram.chosen_groups(subject.spec, node or [])
        episode, (network, weights) = choose_episode(subject, row, given, target, steps, first), subject.network()
        if predict:
            episode = episode._replace(targets=[None] * len(episode.inputs))
        recorded = tracing.trace_steps(
            network,
            episode.inputs,
            episode.targets,
            first=episode.first,
            batch=batch or subject.batch,
            training=not predict,
            effort=math.inf if full else tracing.EFFORT,
        )
        if as_json:
            print(json.dumps(diagram.as_data(spec, groups, recorded)))
            return
        console = terminal.open_console()
        terminal.emit(console, terminal.title(subject))
        terminal.emit(console, diagram.setting(episode, weights, recorded[0], predict))
        view = diagram.View(console.width, everything, values)
        terminal.emit(console, diagram.step_by_step(spec, groups, episode, recorded, view))


COMMANDS = [trace]
