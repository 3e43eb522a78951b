"""What `show` prints. Everything is a Rich `Text`, so that no name of a user's is taken for markup."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from ....grammar.errors import InputError
from ....grammar.trees.drawing import Branch, abbreviated, branches, printable, shortened
from ...discovery import training_cycles
from ...tables.text import counted, number_text
from ..choices import fitness_meaning, model_text, score_name, winner_reason
from .facts import attributes_at, inputs_words, learning_rules, lineage, specification
from .known import likenesses
from .subject import Subject

if TYPE_CHECKING:
    from ...runs.reader import Run

PIPED_WIDTH = 120
MOST_BLOCKS, MOST_RULES, MOST_STEPS, LONGEST_TREE = 16, 6, 12, 400
ROLES = {"inherited": ("↓", "magenta"), "synthesized": ("↑", "cyan"), "local": ("·", "dim")}


def open_console() -> Console:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = PIPED_WIDTH
    return console


def emit(console: Console, parts: Iterable[RenderableType]) -> None:
    """Prints without the spaces that pad a table's lines."""
    for part in parts:
        for segments in console.render_lines(part, pad=False):
            line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
            line.rstrip()
            console.print(line, soft_wrap=True)


def text(words: str, style: str = "") -> Text:
    return Text(printable(words), style)


def heading(title: str, remark: str = "") -> Text:
    return Text.assemble("\n", text(title, "bold"), text(f"  {remark}", "dim"))


def grid(rows: Iterable[Iterable[str | Text]], right: Iterable[int] = ()) -> Padding:
    """Only the last column wraps."""
    table = Table.grid(padding=(0, 2))
    for row in rows:
        table.add_row(*(text(cell) if isinstance(cell, str) else cell for cell in row))
    for number, column in enumerate(table.columns):
        column.no_wrap, column.overflow = column is not table.columns[-1], "fold"
        column.justify = "right" if number in right else "left"
    return Padding.indent(table, 2)


def title(subject: Subject, everything: bool = False) -> Iterator[Text]:
    shape = f"{subject.grammar.name}, {inputs_words(subject.inputs)}, {counted(subject.outputs, 'output')}"
    if subject.run is None or (individual := subject.individual) is None:
        yield text(f"A tree of {shape}", "dim")
    else:
        latest, found = subject.run.store.latest(), individual.evaluation
        best = latest and latest.best_id and subject.run.picked[0] == individual.id
        rank = (", the winner" if subject.run.ending else ", the best so far") if best else ""
        yield text(f"Individual {individual.id}{rank}, on {subject.run.task_facts.name} ({shape})", "dim")
        score = "" if found.score is None else f", {score_name(subject.run)} {number_text(found.score)} in the search"
        merit = f"Fitness {number_text(found.fitness)}{score}, {counted(found.weights, 'weight')}"
        yield text(f"Failed: {found.failure}", "red") if found.failure else text(merit, "dim")
    yield text(str(subject.tree) if everything else shortened(str(subject.tree), LONGEST_TREE), "bold")


def shown(subject: Subject, at: int | None, everything: bool) -> list[RenderableType]:
    """The whole individual, or with `at` the subtree at one position."""
    parts = [*title(subject, everything)]
    if at is not None:
        attributes = list(_attributes(subject, at, everything))
        return [*parts, *_tree(subject, at, everything), *attributes]
    network = (
        [*_network(subject, everything), *_rules(subject, everything), *_known(subject)] if _buildable(subject) else []
    )
    run_parts = [*_front(subject.run, everything), *_model(subject.run)] if subject.run else []
    return [*parts, *_tree(subject, 0, everything), *network, *_lineage(subject, everything), *run_parts]


def _buildable(subject: Subject) -> bool:
    """An individual may have failed for the very reason that it gives no network."""
    try:
        return bool(subject.spec)
    except InputError:
        if subject.individual is None:
            raise
        return False


def as_data(subject: Subject, at: int | None) -> dict[str, Any]:
    """What `--json` prints."""
    found = {"id": subject.individual.id, **subject.individual.evaluation._asdict()} if subject.individual else None
    if found and found["failure"]:
        found["fitness"] = None
    data = {
        "tree": str(subject.tree),
        "productions": [production.name for production in subject.tree],
        "individual": found,
        "lineage": [step._asdict() for step in lineage(subject, None)],
    }
    if run := subject.run:
        front = [{"id": id, "tree": str(run.tree(id)), **each._asdict()} for id, each in run.front().items()]
        data |= {"front": front, "model": run.ensemble and run.ensemble._asdict()}
    if not _buildable(subject):
        return data
    return data | {
        "position": at or 0,
        "attributes": attributes_at(subject, at or 0, None),
        "network": specification(subject, None),
        "learning": [rule._asdict() for rule in learning_rules(subject.spec)],
        "known": [each._asdict() for each in likenesses(subject)],
    }


def _tree(subject: Subject, root: int, everything: bool) -> Iterator[RenderableType]:
    top = branches(subject.tree, root, fold=not everything)
    size = counted(len(top.spans[0]), "production")
    yield heading("Tree", f"{size}, by position; --at POSITION shows the attributes of one")
    for branch, guide in _guided(top):
        line = Text.assemble(
            (f"{branch.position:>5}  {guide}", "dim"), text(subject.tree[branch.position].symbol, "bold")
        )
        yield line + text(f" → {branch.text}") + text(f"  {branch.remarks}", "yellow")


def _guided(top: Branch) -> Iterator[tuple[Branch, str]]:
    """Each branch with the lines that join it to its parent. Past 30 levels they give way to a number."""
    waiting = [(top, "", "")]
    while waiting:
        branch, guide, below = waiting.pop()
        yield branch, guide if len(guide) <= 90 else f"({len(guide) // 3} deep) {guide[-60:]}"
        for child in reversed(branch.children):
            last = child is branch.children[-1]
            waiting.append((child, below + ("└─ " if last else "├─ "), below + ("   " if last else "│  ")))


def _attributes(subject: Subject, position: int, everything: bool) -> Iterator[RenderableType]:
    found = attributes_at(subject, position, None if everything else MOST_BLOCKS)
    yield heading(f"Attributes of {subject.tree[position].symbol} at position {position}")
    rows: list[tuple[str | Text, str, str]] = []
    for role, attributes in found.items():
        arrow, colour = ROLES[role]
        for name, (first, *more) in attributes.items():
            rows += [(text(f"{arrow} {role}", colour), name, first), *(("", "", line) for line in more)]
    yield grid(rows)


def _network(subject: Subject, everything: bool) -> Iterator[RenderableType]:
    found = specification(subject, None if everything else MOST_BLOCKS)
    sizes = [counted(found["nodes"], "node"), counted(found["connections"], "connection")]
    sizes.append(counted(found["multiply_adds"], "multiply-add"))
    yield heading("Network", f"{', '.join(sizes)}, at most {found['budget']} cycles a pattern, batch {found['batch']}")
    yield grid(([f"{each['count']:,}", each["nodes"], text(each["role"], "dim")] for each in found["kinds"]), [0])
    if found["grids"]:
        yield heading("Grids", "the nodes of a channel share their weights")
        yield grid([each["nodes"], each["words"]] for each in found["grids"])
    yield heading("Connections")
    yield grid([line] for line in found["blocks"])


def _rules(subject: Subject, everything: bool) -> Iterator[RenderableType]:
    rules = learning_rules(subject.spec)
    yield heading("Learning", "" if rules else "no node adds to learned memory")
    for rule in rules if everything else rules[:MOST_RULES]:
        rows = [("" if number else "rule", text(line, "green")) for number, line in enumerate(rule.additions)]
        rows += [("" if number else "where", text(line)) for number, line in enumerate(rule.where)]
        if everything:
            rows += [("" if number else "apply", text(line)) for number, line in enumerate(rule.apply)]
        elif rule.apply:
            rows.append(("then", text("its apply rule turns the sums into changes; --all prints it", "dim")))
        yield text(f"  {rule.nodes}")
        yield Padding.indent(grid(([text(f"{label:5}", "dim"), line] for label, line in rows), [0]), 2)
    if len(rules) > MOST_RULES and not everything:
        yield text(f"  … {len(rules) - MOST_RULES} more; --all prints them", "dim")


def _known(subject: Subject) -> Iterator[RenderableType]:
    if not (found := list(likenesses(subject))):
        return
    cycles = training_cycles(subject.spec)
    yield heading(
        "Known controls", f"this network takes {counted(cycles, 'cycle')} a training pattern" if cycles else ""
    )
    rows: list[list[str | Text]] = []
    for each in found:
        verdict = text("the same update", "green") if each.same_update else text("another update")
        cost = text(f", in {counted(each.cycles, 'cycle')}" if each.cycles else "")
        rows.append([each.name, text(f"can't be compared: {each.error}", "red") if each.error else verdict + cost])
    yield grid(rows)


def _lineage(subject: Subject, everything: bool) -> Iterator[RenderableType]:
    steps = lineage(subject, None if everything else MOST_STEPS)
    if not steps:
        return
    yield heading("Lineage", "its last steps; --all prints the rest" if steps[0].parents else "")
    rows: list[list[str | Text]] = [
        [text(each, "dim") for each in ("generation", "id", "fitness", "made by", "change")]
    ]
    for step in steps:
        brief = abbreviated([step.before or "", step.after], 10**9 if everything else 90)
        change = text(brief[step.after], "green" if step.before else "")
        if step.before:
            change = text(brief[step.before], "red") + text(" ⇒ ", "bold") + change
        fitness = "failed" if step.fitness is None else number_text(step.fitness)
        rows.append([str(step.generation), str(step.id), fitness, step.origin, change])
    yield grid(rows, [0, 1])


def _front(run: "Run", everything: bool) -> Iterator[RenderableType]:
    if not (front := run.front()):
        return
    yield heading("Front", "each is fitter than all smaller networks; --individual ID shows or exports one")
    rows = [[text(each, "dim") for each in ("id", "weights", "fitness", score_name(run), "tree")]]
    trees = {id: str(run.tree(id)) for id in front}
    brief = abbreviated(trees.values(), 10**9 if everything else 160)
    for id, each in front.items():
        score = "" if each.score is None else number_text(each.score)
        cells = str(id), f"{each.weights:,}", number_text(each.fitness), score, brief[trees[id]]
        rows.append([text(cell, "bold" if id == run.picked[0] else "") for cell in cells])
    yield grid(rows, [0, 1, 2, 3])
    yield grid([[text(f"The winner is {run.picked[0]}, {winner_reason(run)}. {fitness_meaning(run)}", "dim")]])


def _model(run: "Run") -> Iterator[RenderableType]:
    if run.ensemble:
        yield heading("Model", "what predict and export use")
        yield grid([[model_text(run) or f"individual {run.picked[0]}, {counted(run.ensemble.weights, 'weight')}"]])
