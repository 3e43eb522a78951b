"""`syntapse show`, and the arguments that name a tree to inspect."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from .predict import Individual
from .run import TrustCode

if TYPE_CHECKING:
    from ...experiments.views.inspection.subject import Subject

Source = Annotated[str, Argument(metavar="DIR|GRAMMAR", help="A run's folder, or a grammar's name or file.")]
TreeText = Annotated[str | None, Argument(metavar="[TREE]", help='With a grammar: a tree, such as "i o f s t z_a n".')]
Inputs = Annotated[
    str | None,
    Option(metavar="N|SHAPE", help="With a grammar: a number, or a shape like 64x3 or 28x28x1.  [default: 2]"),
]
Outputs = Annotated[int | None, Option(min=0, help="With a grammar: the number of outputs.  [default: 1]")]
Classification = Annotated[bool, Option("--classification", help="With a grammar: the outputs are classes.")]
Seed = Annotated[int | None, Option(help="With a grammar: the seed of the initial weights.  [default: 0]")]
Parameters = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="With a grammar: set a parameter, as in rate=0.1.")
]
Everything = Annotated[bool, Option("--all", help="Fold nothing and leave nothing out.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]


@contextmanager
def opened(
    source: str,
    tree: str | None,
    individual: int | None,
    inputs: str | None,
    outputs: int | None,
    classification: bool,
    seed: int | None,
    parameters: list[str] | None,
    trust_code: bool = False,
) -> "Iterator[Subject]":
    from ...experiments.runs.reader import open_run
    from ...experiments.search.config import parse_overrides
    from ...experiments.tasks.shapes import typed_inputs
    from ...experiments.views.inspection.subject import Subject
    from ...grammar import load_grammar, shipped_grammars
    from ...grammar.errors import InputError

    if tree is not None:
        if Path(source).is_dir() and source not in shipped_grammars():
            raise InputError(f"{source} is a folder, and a tree goes with a grammar. For a run, use --individual ID.")
        if individual is not None:
            raise InputError("--individual picks from a run, so it needs a run's folder and no tree.")
        grammar = load_grammar(source)
        values = {name.removeprefix("parameters."): each for name, each in parse_overrides(parameters or []).items()}
        shape = typed_inputs(inputs or "2"), 1 if outputs is None else outputs, classification
        yield Subject(grammar, grammar.parse(tree), *shape, values, seed or 0)
        return
    if not Path(source).is_dir() and (source in shipped_grammars() or source.endswith(".ag")):
        raise InputError(f'Give a tree after the grammar, such as "{load_grammar(source).derive(0)}".')
    if classification or parameters or (inputs, outputs, seed) != (None, None, None):
        raise InputError(
            "--inputs, --outputs, --classification, --seed and --set go with a typed tree. A run has its own."
        )
    with open_run(source, trust_code=trust_code) as run:
        yield Subject.of(run, individual)


def show(
    source: Source,
    tree: TreeText = None,
    individual: Individual = None,
    at: Annotated[int | None, Option(metavar="POSITION", help="Show this subtree and its attributes.")] = None,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Draw the network, and the tree beside it: .svg, .png, .pdf, .dot or .graphml."),
    ] = None,
    inputs: Inputs = None,
    outputs: Outputs = None,
    classification: Classification = False,
    seed: Seed = None,
    parameters: Parameters = None,
    everything: Everything = False,
    trust_code: TrustCode = False,
    as_json: AsJson = False,
) -> None:
    """Show a tree, its attributes, its network and its lineage."""
    from ...experiments.views.inspection import files, terminal

    with opened(source, tree, individual, inputs, outputs, classification, seed, parameters, trust_code) as subject:
        wrote = out and files.write_drawings(subject, out)
        if as_json:
            print(json.dumps(terminal.as_data(subject, at)))
        else:
            terminal.emit(terminal.open_console(), terminal.shown(subject, at, everything))
        if wrote:
            print(wrote, file=sys.stderr)


COMMANDS = [show]
