"""`syntapse check`."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from ...grammar import Grammar
    from ...grammar.description import Description, Sample
    from ...grammar.diagnostics import Diagnostic


def check(
    grammar: Annotated[str, typer.Argument(help="A grammar file, or a shipped grammar such as ffs1.")],
    tree: Annotated[
        str | None, typer.Argument(metavar="[TREE]", help="For --gradient: a tree, in place of random ones.")
    ] = None,
    samples: Annotated[int, typer.Option(min=0, max=1000, help="How many random trees to show.")] = 5,
    seed: Annotated[int, typer.Option(help="The seed of the random trees.")] = 0,
    gradient: Annotated[
        bool, typer.Option("--gradient", help="Report how closely weight changes follow the true gradient.")
    ] = False,
    inputs: Annotated[int, typer.Option(min=0, help="For --gradient: the number of inputs.")] = 4,
    outputs: Annotated[int, typer.Option(min=1, help="For --gradient: the number of outputs.")] = 2,
    classification: Annotated[
        bool, typer.Option("--classification", help="For --gradient: the outputs are classes.")
    ] = False,
    parameters: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="For --gradient: set a parameter.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")] = False,
) -> None:
    """Check a grammar, and describe it."""
    from ...grammar import GrammarError, load_grammar
    from ...grammar.description import describe
    from ...grammar.errors import InputError

    try:
        loaded = load_grammar(grammar)
    except GrammarError as failure:
        if as_json:
            print(json.dumps({"ok": False, "problems": _located(failure.problems)}))
        count = len(failure.problems)
        raise InputError(f"The grammar has {count} problem{'s' * (count > 1)}.\n{failure}") from None
    description = describe(loaded, samples, seed)
    if gradient:
        trees = [sample.tree for sample in description.samples] if tree is None else [tree]
        facts, lines = _gradients(loaded, trees, (inputs, outputs, classification), parameters or [], seed)
    elif tree is not None or parameters or classification:
        raise InputError("A tree, --set and --classification go with --gradient. To see a tree, use `syntapse show`.")
    else:
        facts, lines = asdict(description), list(_lines(description))
    if as_json:
        print(json.dumps({"ok": True, "problems": [], "warnings": _located(loaded.warnings), **facts}))
    else:
        warnings = [f"\nwarning: {warning}" for warning in loaded.warnings]
        print("\n".join([*lines, *warnings]))


def _located(diagnostics: "Iterable[Diagnostic]") -> list[dict[str, Any]]:
    return [place._asdict() | {"message": message} for place, message in diagnostics]


def _gradients(
    grammar: "Grammar", texts: list[str], shape: tuple[int, int, bool], settings: list[str], seed: int
) -> tuple[dict[str, Any], list[str]]:
    """The reports on the trees, for JSON and as lines of text."""
    from ...experiments.search.config import parse_overrides
    from ...interpreter import NetworkFailure
    from ...interpreter.inspect.gradient import describe_gradient, measure_gradient

    task = dict(zip(("inputs", "outputs", "classification"), shape, strict=True))
    given: dict[str, Any] = grammar.resolve(parse_overrides(settings)) | task
    found, lines = [], []
    for tree in map(grammar.parse, texts):
        try:
            report = measure_gradient(grammar.specify(tree, **given), seed)
            facts, told = asdict(report), list(describe_gradient(report))
        except NetworkFailure as failure:
            facts, told = {"failure": failure.reason}, [f"the network fails: {failure.reason}"]
        found.append({"tree": str(tree), **facts})
        lines += [str(tree), *(f"  {line}" for line in told)]
    return {"gradient": found}, lines


def _lines(description: "Description") -> Iterator[str]:
    from ...grammar.description import TRIAL_TASK

    task = "with {inputs} inputs and {outputs} outputs".format(**TRIAL_TASK)
    sections = {
        "Parameters": [
            f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in description.parameters.items()
        ],
        "Genes": [f"{name} = {values}" for name, values in description.genes.items()],
        "Nodes": [", ".join(description.nodes)] if description.nodes else [],
        "Productions": [
            name + f"  weight {weight:g}" * (weight != 1) for name, weight in description.productions.items()
        ],
        "Trees per size, in productions and whatever their genes": [
            f"{size:>3}  {count:,}" for size, count in description.trees_per_size.items()
        ],
        f"Smallest tree, {task}": [_sample(description.smallest)],
        f"Samples, {task}": [_sample(sample) for sample in description.samples],
    }
    yield f"{description.name}: the grammar passes all checks. Its start symbol is {description.start}."
    for title, lines in sections.items():
        if lines:
            yield f"\n{title}"
            yield from (f"  {line}" for line in lines)


def _sample(sample: "Sample") -> str:
    if sample.error:
        return f"{sample.tree}\n    warning: this tree gives no network. {sample.error}"
    return f"{sample.tree}\n    size {sample.size}, {sample.nodes:,} nodes, {sample.connections:,} connections"


COMMANDS = [check]
