"""A stored model as a C header, with what its run knows of it: its trees, its score and the cost of 8-bit weights."""

from collections.abc import Iterator
from pathlib import Path

from ...grammar.errors import InputError
from ...interpreter import Network, NetworkFailure
from ...interpreter.export.c import Header
from ..models.agent import Agent
from ..models.export_c import c_header
from .reader import Run, load_model, open_run


def stored_header(
    path: Path, individual: int | None, name: str, int8: bool, trust_code: bool
) -> tuple[Header, list[str]]:
    """The header, and lines on where it came from."""
    if path.is_file():
        model = load_model(path, individual)
        network = Network(model.spec, model.seed, dtype=model.dtype).load_state(model.state)
        header = c_header(network, model.spaces if isinstance(model, Agent) else model.encoding, name, int8)
        return header, ["8-bit weights: their score wasn't measured, which needs the run's folder."] * int8
    with open_run(path, trust_code=trust_code) as run:
        if individual is None and not run.ensemble:
            individual = run.winner.id if run.verdict is None else None  # The winner may change while a run goes on.
        network = run.network(individual)
        fitted_to = run.model(individual).encoding if run.encoding else run.spaces
        header = c_header(network, fitted_to, name, int8)
        return header, [*_origin(run, individual), *([_rounding(run, network, header)] if int8 else [])]


def _origin(run: Run, individual: int | None) -> Iterator[str]:
    members = run.ensemble.members if individual is None and run.ensemble else [individual]
    yield f"{'Tree' if len(members) == 1 else 'The mean of these trees'}, in the grammar {run.grammar.name}:"
    yield from (f"  {run.tree(member)}" for member in members)
    if individual is None and (verdict := run.verdict):
        yield f"Score: {verdict.metric} {verdict.score:.4g} ({verdict.scored_on})."
    elif (score := run.individual(individual).evaluation.score) is not None:
        yield f"Score: {run.task_facts.metric} {score:.4g} (validation)."


def _rounding(run: Run, network: Network, header: Header) -> str:
    if run.task_facts.kind == "custom":
        return "8-bit weights: their score wasn't measured, since only the run's own fitness function can give one."
    try:
        task = run.task().with_decision(run.store.fact("decision"))
        before = task.judge(network)
        after = task.judge(network.load_state(header.state))
    except (InputError, NetworkFailure) as error:
        return f"8-bit weights: their score wasn't measured. {error}"
    change = f"{after.metric} {after.score:.4g} against {before.score:.4g} in floats"
    return f"8-bit weights: {change}, a change of {after.score - before.score:+.2g} ({after.scored_on})."
