"""Parses the text of a tree, with an LALR parser that Lark builds from the productions.

Lark sees only generated names: `s3` for a symbol, `p3` for a production, `g3` for a gene of words, and `W3`
for a word or a punctuation mark.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

import lark
from lark.lexer import Lexer

from ..diagnostics import alternatives, error
from ..errors import InputError
from ..limits import MAX_TREE_SIZE
from ..trees.production import Gene, GeneValue, Production
from ..trees.tree import Tree
from .productions import WORD, Form, Skeleton

_TOKEN = re.compile(rf"(?P<number>[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?)|{WORD}|\S")
_END = "$END"
_TOO_LARGE = f"The tree is larger than the limit of {MAX_TREE_SIZE:,} productions."


class _NoLexer(Lexer):
    """Tokens are fed in one by one."""

    def __init__(self, configuration: object) -> None:
        pass

    def lex(self, *_: Any) -> Iterator[lark.Token]:
        return iter(())


class TreeParser:
    def __init__(self, skeleton: Skeleton) -> None:
        self._forms = skeleton.forms
        genes = [gene for form in self._forms for gene in form.production.genes if _holds_words(gene)]
        words = [text for form in self._forms for role, text in form.items if role in ("node", "literal")]
        words += [str(choice) for gene in genes for choice in gene.choices]
        self._terminals = {word: f"W{index}" for index, word in enumerate(dict.fromkeys(words))}
        self._word_genes = {gene.choices: f"g{index}" for index, gene in enumerate(genes)}
        self._longest = MAX_TREE_SIZE * max(len(form.items) for form in self._forms)
        rules: dict[str, Form] = {}  # The keys are the rules as Lark's errors print them.
        for form in self._forms:
            if (twin := rules.setdefault(f"<s{form.production.ret} : {self._expansion(form)}>", form)) is not form:
                raise _conflict([twin, form])
        self._parsers: dict[int, lark.Lark] = {}
        try:
            self._parser(0)  # Any conflict in the grammar shows in the start symbol's parser.
        except lark.GrammarError as failure:
            named = re.findall(r"<\w+ : [\w ]+>", str(failure).split("\n\n")[0])
            clashing = {rule[1:].split()[0] for rule in named if rule not in rules}
            culprits = [form for rule, form in rules.items() if rule in named or clashing & set(rule[:-1].split())]
            raise _conflict(culprits or list(self._forms[:1])) from None

    def _parser(self, symbol: int) -> lark.Lark:
        if symbol not in self._parsers:
            text = self._lark_grammar()
            self._parsers[symbol] = lark.Lark(text, parser="lalr", lexer=_NoLexer, start=f"s{symbol}", strict=True)
        return self._parsers[symbol]

    def _lark_grammar(self) -> str:
        options: dict[str, list[str]] = defaultdict(list)
        for index, form in enumerate(self._forms):
            options[f"s{form.production.ret}"].append(f"{self._expansion(form)} -> p{index}")
        options |= {name: [self._terminals[str(word)] for word in words] for words, name in self._word_genes.items()}
        lines = [f"{name}: {' | '.join(each)}" for name, each in options.items()]
        return "\n".join([*lines, " ".join(["%declare NUMBER", *self._terminals.values()])])

    def _expansion(self, form: Form) -> str:
        children, genes, names = iter(form.production.args), iter(form.production.genes), []
        for role, text in form.items:
            if role == "gene":
                gene = next(genes)
                names.append(self._word_genes[gene.choices] if _holds_words(gene) else "NUMBER")
            else:
                names.append(f"s{next(children)}" if role == "symbol" else self._terminals[text])
        return " ".join(names)

    def parse(self, text: str, symbol: int) -> Tree:
        parser: Any = self._parser(symbol).parse_interactive()
        for count, token in enumerate(self._tokens(text)):
            if count > self._longest:
                raise InputError(_TOO_LARGE)
            try:
                parsed = parser.feed_token(token)
            except lark.UnexpectedToken:
                raise self._unexpected(text, token, parser.accepts(), None if count else symbol) from None
        return self._tree(parsed, text)

    def _tree(self, parsed: Any, text: str) -> Tree:
        productions: list[Production] = []
        waiting = [parsed]
        while waiting:
            if len(productions) == MAX_TREE_SIZE:
                raise InputError(_TOO_LARGE)
            parsed = waiting.pop()
            form = self._forms[int(parsed.data[1:])]
            parts = [(item.role, part) for item, part in zip(form.items, parsed.children, strict=True)]
            productions.append(_with_values(form.production, [part for role, part in parts if role == "gene"], text))
            waiting += [part for role, part in reversed(parts) if role == "symbol"]
        return Tree(productions)

    def _tokens(self, text: str) -> Iterator[lark.Token]:
        for match in _TOKEN.finditer(text):
            terminal = "NUMBER" if match["number"] else self._terminals.get(match[0], "UNKNOWN")
            yield lark.Token(terminal, match[0], match.start())
        yield lark.Token(_END, "", len(text.rstrip()))

    def _unexpected(self, text: str, token: lark.Token, expected: set[str], opening: int | None) -> InputError:
        words = [word for word, terminal in self._terminals.items() if terminal in expected]
        kinds = {"NUMBER": "a number", _END: "the end"}
        wanted = [f"'{word}'" for word in words] + [kind for terminal, kind in kinds.items() if terminal in expected]
        found = "the end" if token.type == _END else repr(token[:40])
        hint = self._hint(token, words, opening)
        return _located(text, token, f"expected {alternatives(wanted)}, but found {found}.{hint}")

    def _hint(self, token: lark.Token, words: list[str], opening: int | None) -> str:
        """`opening` is the tree's symbol, if this is its first token."""
        if token.type == "UNKNOWN" and (nearest := get_close_matches(token[:40].lower(), words, 1)):
            return f" Did you mean '{nearest[0]}'?"
        if whole := [form.production.name for form in self._forms if form.production.ret == opening]:
            return f" A whole tree is {alternatives(whole[:8])}."
        if len(words) == 1:
            return f" Add '{words[0]}'."
        examples = [form.production.name for form in self._forms if form.items[0].text in words]
        return f" What fits here: {'; '.join(examples[:8])}." if examples else ""


def _holds_words(gene: Gene) -> bool:
    return any(isinstance(choice, str) for choice in gene.choices)


def _conflict(forms: list[Form]) -> InputError:
    names = " and ".join(f"'{form.production.name}'" for form in forms[:3])
    last = forms[-1]
    example = ", ".join(text for role, text in last.items if role != "literal")
    fix = f"Give it a keyword of its own and brackets, as in '{last.production.symbol} -> keyword({example})'."
    return error(last.place, f"With {names}, a tree's text might be read in more than one way. {fix}")


def _with_values(production: Production, parts: list[Any], text: str) -> Production:
    values: list[GeneValue] = []
    for gene, part in zip(production.genes, parts, strict=True):
        values.append(str(part.children[0]) if _holds_words(gene) else _number(gene, part, text))
    return production.with_values(values) if values else production


def _number(gene: Gene, token: lark.Token, text: str) -> GeneValue:
    number = float(token)
    if number in gene.choices:
        return gene.choices[gene.choices.index(number)]
    if gene.kind != "choice" and gene.low <= number <= gene.high and (gene.kind == "real" or number.is_integer()):
        return number if gene.kind == "real" else int(number)
    fix = "" if gene.kind == "choice" else f" The nearest is {gene.nearest(number):g}."
    raise _located(text, token, f"'{gene.name}' can't be {token[:40]}: it is declared as {gene}.{fix}")


def _located(text: str, token: lark.Token, message: str) -> InputError:
    position = token.start_pos or 0
    line_start = text.rfind("\n", 0, position) + 1
    line = f"line {text.count(chr(10), 0, position) + 1}, " if "\n" in text.strip() else ""
    shown_from = max(line_start, position - 40)
    excerpt = re.sub(r"\s", " ", text[shown_from : position + 30].partition("\n")[0])
    pointer = f"\n  {excerpt}\n  {' ' * (position - shown_from)}^"
    return InputError(f"In the tree, at {line}column {position - line_start + 1}: {message}{pointer}")
