"""Runs every stage over a grammar's definitions, and makes the checks that need the whole of it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from ..diagnostics import Diagnostic, Place, Report, alternatives, error
from ..errors import suggestion
from ..limits import MAX_ATTRIBUTES
from .attributes import expressions as attribute_language
from .attributes.equations import compile_equations
from .attributes.evaluator import INPUT_SHAPE, ROOT_INHERITS, ROOT_MAY_GIVE, ROOT_MUST_GIVE, Semantics
from .attributes.frames import TYPES, Interface
from .attributes.schedule import VisitSchedule
from .lowering import FUNCTIONS, SIGNS, Context, recursive
from .nodes import expressions as node_language
from .nodes.compiler import Kind, compile_node
from .nodes.members import ancestry
from .productions import Skeleton, build_skeleton
from .reading import syntax
from .reading.linker import Definitions, distinct, link, lookup
from .reading.syntax import Call, Name
from .tree_parser import TreeParser
from .words import ANY


@dataclass(frozen=True)
class Checked:
    skeleton: Skeleton
    semantics: Semantics
    parser: TreeParser
    params: Mapping[str, syntax.Param]
    params_read: set[str]
    words: set[str]
    """Every word that the grammar gives a meaning."""
    warnings: list[Diagnostic]


def check(declarations: list[syntax.Named], main: str) -> Checked:
    report = Report()
    with report.catching():
        checked = _check(Context(link(declarations, main, report), report))
    report.finish()
    return checked


def _check(context: Context) -> Checked:
    definitions, report = context.definitions, context.report
    if not definitions.start:
        raise error(
            Place(definitions.main, 1, 1), "The grammar has no start symbol. Add 'start S', or 'use' a grammar."
        )
    skeleton = build_skeleton(definitions, definitions.start, report)
    structure_holds = not report.problems
    _declare_words(context)
    symbols = {name: _interface(definitions.symbols[name], report) for name in skeleton.symbols}
    _check_root(definitions.symbols[definitions.start.text], report)
    kinds = _compile_nodes(skeleton, context)
    lowering = attribute_language.AttributeLowering(context, kinds)
    broken = {index for index, each in enumerate(symbols.values()) if set(each.attributes.values()) - set(TYPES)}
    typed = [form for form in skeleton.forms if broken.isdisjoint((form.production.ret, *form.production.args))]
    equations = {form.production.name: compile_equations(form, symbols, lowering) for form in typed}
    schedule = VisitSchedule(equations.values(), report)
    _check_signals(kinds, definitions, report)
    if skeleton.whole:
        _check_use(skeleton, kinds, definitions, report)
    _check_defs(context)
    for problem in context.words.problems() if not report.problems else ():
        if problem.place.file == definitions.main:  # An override may have removed a word that a used file tests.
            report.add(*problem)
    if not structure_holds:
        report.finish()
    programs = {name: kind.program for name, kind in kinds.items() if kind}
    semantics = Semantics(symbols[definitions.start.text], equations, schedule, programs)
    words, warnings = context.words.mentioned(), sorted(report.warnings)
    return Checked(skeleton, semantics, TreeParser(skeleton), definitions.params, context.params_read, words, warnings)


def _declare_words(context: Context) -> None:
    for name, gene in context.definitions.genes.items():
        context.words.assign(("gene", name), (value for value, _ in gene.values if isinstance(value, str)))
    for name, param in context.definitions.params.items():
        words = [value for value, _ in param.values if isinstance(value, str)]
        context.words.assign(("param", name), words if words[1:] else [*words, ANY])
        if param.values[1:] and len(words) < len(param.values):
            context.report.add(param.values[1].place, "Only a param of words lists choices. Use a gene, or one value.")
        if name in ROOT_INHERITS:
            context.report.add(param.name.place, f"The task gives '{name}' to the start symbol. Choose another name.")


def _interface(symbol: syntax.Symbol, report: Report) -> Interface:
    if len(symbol.attributes) > MAX_ATTRIBUTES:
        raise error(symbol.name.place, f"A symbol may have at most {MAX_ATTRIBUTES} attributes.")
    distinct((each.name for each in symbol.attributes), report)
    first = {each.name.text: each for each in reversed(symbol.attributes)}
    attributes = [each for each in symbol.attributes if first[each.name.text] is each]
    for each in attributes:
        with report.catching():
            lookup(dict.fromkeys(TYPES), each.type, "type")
    inherited = {each.name.text: each.type.text for each in attributes if each.inherited}
    synthesized = {each.name.text: each.type.text for each in attributes if not each.inherited}
    return Interface(symbol.name.text, inherited, synthesized)


def _check_root(root: syntax.Symbol, report: Report) -> None:
    for each in root.attributes:
        name, place = each.name
        wanted = (ROOT_INHERITS | INPUT_SHAPE if each.inherited else ROOT_MUST_GIVE | ROOT_MAY_GIVE).get(name)
        if each.inherited and not wanted:
            given = alternatives(ROOT_INHERITS | INPUT_SHAPE)
            report.add(place, f"The start symbol can inherit only {given}. Make '{name}' a param.")
        elif wanted and wanted != each.type.text:
            report.add(each.type.place, f"The start symbol's '{name}' must have the type '{wanted}'.")
    for name, type in ROOT_MUST_GIVE.items():
        if name not in (each.name.text for each in root.attributes):
            report.add(root.name.place, f"The start symbol must give '{name}'. Add 'synthesized {name}: {type}'.")


def _compile_nodes(skeleton: Skeleton, context: Context) -> dict[str, Kind | None]:
    """The nodes that productions use. One that is only extended is checked as part of those that extend it."""
    kinds: dict[str, Kind | None] = {}
    for form in skeleton.forms:
        used = [Name(text, form.place) for role, text in form.items if role == "node"]
        used += [each.name for layer in form.layers for each in layer.clauses if isinstance(each, syntax.Item)]
        for name in used:
            with context.report.catching():
                lookup(context.definitions.nodes, name, "node")
                if name.text not in kinds:
                    kinds[name.text] = None
                    kinds[name.text] = compile_node(name.text, context)
    return kinds


def _members(definitions: Definitions) -> Iterator[syntax.Named]:
    return syntax.nested(member for layers in definitions.nodes.values() for node in layers for member in node.members)


def _check_signals(kinds: Mapping[str, Kind | None], definitions: Definitions, report: Report) -> None:
    """Any declared node counts as a sender, so that dropping a production breaks nothing."""
    sent = {member.name.text for member in _members(definitions) if isinstance(member, syntax.Send)}
    read = {signal: place for kind in kinds.values() if kind for signal, place in kind.signals_read.items()}
    for signal, declared in definitions.signals.items():
        if signal in read and signal not in sent:
            report.add(read[signal], f"'{signal}' is read, but no node sends it. Add a 'send' or a 'reply' to one.")
        elif signal not in sent and definitions.owns(declared.name):
            report.add(declared.name.place, f"No node sends '{signal}'. Send it, or remove it.")


def _check_use(skeleton: Skeleton, kinds: Mapping[str, Kind | None], definitions: Definitions, report: Report) -> None:
    for name, symbol in definitions.symbols.items():
        if name not in skeleton.symbols and definitions.owns(symbol.name):
            message = f"'{name}' can't be reached from '{skeleton.symbols[0]}'. Use it in a production, or remove it."
            report.add(symbol.name.place, message)
    productions = [layer for layers in definitions.productions.values() for layer in layers]
    named = [each.name.text for layer in productions for each in (*layer.items, *layer.clauses)]
    used = {*kinds, *(name for name in named if name in definitions.nodes)}
    with report.catching():
        used = {ancestor for name in used for ancestor in ancestry(name, definitions)}
        for name, (node, *_) in definitions.nodes.items():
            if name not in used and definitions.owns(node.name):
                report.add(node.name.place, f"No production uses the node '{name}'. Use it in one, or remove it.")


def _check_defs(context: Context) -> None:
    """A def is typed where it is called. For one that never is, only its names can be checked."""
    definitions, report = context.definitions, context.report
    members = list(_members(definitions))
    defs = [each for each in (*definitions.defs.values(), *members) if isinstance(each, syntax.Def)]
    functions = {*FUNCTIONS, *node_language.BUILTINS, *attribute_language.BUILTINS, *(each.name.text for each in defs)}
    values = {*node_language.VALUES, *definitions.params, *definitions.signals}
    values |= {each.name.text for each in members if isinstance(each, syntax.Memory)}
    values |= {each.name.text for layers in definitions.nodes.values() for node in layers for each in node.parameters}
    for function in defs:
        distinct(function.parameters, report)
    unused = [each for each in defs if each not in context.expanded and definitions.owns(each.name)]
    for function in unused:
        visible = values.union(each.text for each in function.parameters)
        for term in syntax.subterms(function.body):
            if isinstance(term, Name) and term.text not in visible:
                report.add(term.place, f"Unknown name '{term.text}'.{suggestion(term.text, visible)}")
            elif (
                isinstance(term, Call) and term.text.isidentifier() and term.text not in {*functions, *SIGNS, "against"}
            ):
                report.add(term.place, f"Unknown function '{term.text}'.{suggestion(term.text, functions)}")
    calls = {
        name: [term.text for term in syntax.subterms(function.body) if isinstance(term, Call)]
        for name, function in definitions.defs.items()
        if function not in context.expanded
    }
    with report.catching():
        try:
            TopologicalSorter(calls).prepare()
        except CycleError as cycle:
            raise recursive(definitions.defs[cycle.args[1][0]], cycle.args[1][::-1]) from None
