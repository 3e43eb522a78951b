"""Parses the text of one grammar file, and explains its syntax errors."""

from difflib import get_close_matches
from functools import cache, lru_cache
from typing import Any

from lark import Lark, Token, UnexpectedCharacters, UnexpectedToken
from lark.exceptions import VisitError

from ...diagnostics import Place, alternatives, error
from .builder import SyntaxBuilder
from .syntax import Named

_SOFT_KEYWORDS = {
    "SCALE": ("integer", "real"),
    "_TO": ("to",),
    "LOG": ("log",),
    "DIRECTION": ("inherited", "synthesized"),
    "_WEIGHT": ("weight",),
    "TAG": ("associative", "commutative", "idempotent"),
    "_EXTENDS": ("extends",),
    "CARRIED": ("carried",),
}
_SOFT_TERMINALS = {word: terminal for terminal, words in _SOFT_KEYWORDS.items() for word in words}

# Shortens lists of expected terminals: if the first item is expected, one name stands for all in the second.
_PHRASES = [
    ("LBRACE FLAG", "LBRACE FLAG NAME NUMBER WORD MINUS LPAR NOT IF AGAINST", "an expression"),
    ("CARET", "CARET STAR SLASH PLUS MINUS AMPERSAND VBAR COMPARISON AND OR DOT LPAR", "an operator"),
    ("PARAM", "PARAM GENE DEF NODE START HEAD USE SIGNAL CONTROL SYMBOL DROP EXTEND OVERRIDE", "a declaration"),
    ("SEND", "SEND REPLY LET WHEN NAME DEF LEARNED KEPT MEMORY CARRIED OUTPUT APPLY OVERRIDE", "a statement"),
    ("COPY", "COPY NEW LET NAME", "an equation"),
]
_KINDS = {
    "NAME": "a name",
    "NUMBER": "a number",
    "WORD": "a word in quotes",
    "FLAG": "a flag",
    "HEAD": "a production",
    "$END": "the end of the file",
}
_HABITS = {
    ";": "Nothing is needed between statements: remove it.",
    "&&": "Write 'and'.",
    "||": "Write 'or'.",
    "!": "Write 'not'.",
    "**": "Write '^' for a power.",
    "//": "A comment starts with '#'.",
    "-=": "Add the negative: 'w += -step'.",
    "→": "Write '->'.",
    "−": "Write '-'.",
    **dict.fromkeys("'‘“”", 'Words go in plain double quotes: "word".'),
}


@cache
def _lark() -> Lark:
    return Lark.open("../language.lark", rel_to=__file__, parser="lalr", lexer="basic")


@lru_cache(maxsize=64)
def parse_file(file: str, text: str) -> tuple[Named, ...]:
    tokens = _tokens(file, text)
    parser: Any = _lark().parse_interactive()
    for index, token in enumerate(tokens):
        if token.type == "NAME":
            token.type = _retagged(token, tokens[index + 1], parser.choices())
        try:
            tree = parser.feed_token(token)
        except UnexpectedToken:
            raise _syntax_error(file, text, tokens[: index + 1], parser.accepts()) from None
    try:
        return SyntaxBuilder(file).transform(tree)
    except VisitError as wrapped:
        raise wrapped.orig_exc from None


def _tokens(file: str, text: str) -> list[Token]:
    try:
        tokens = list(_lark().lex(text))
    except UnexpectedCharacters as stray:
        usual = "Close the quotes on the same line." if stray.char == '"' else "Remove it, or start a comment with '#'."
        hint = _spelling_advice(text, stray.pos_in_stream or 0) or usual
        raise error(Place(file, stray.line, stray.column), f"Unexpected {stray.char!r}. {hint}") from None
    line, column = (tokens[-1].end_line, tokens[-1].end_column) if tokens else (1, 1)
    return [*tokens, Token("$END", "", len(text), line, column)]


def _retagged(name: Token, following: Token, acceptable: dict[str, object]) -> str:
    if following.type == "ARROW":
        return "HEAD"
    terminal = _SOFT_TERMINALS.get(name, "NAME")
    if terminal in ("_WEIGHT", "SCALE") and following.type not in ("NUMBER", "MINUS"):
        return "NAME"
    if terminal == "CARRIED" and following.type != "NAME":
        return "NAME"
    return terminal if terminal in acceptable else "NAME"


def _syntax_error(file: str, text: str, tokens: list[Token], expected: set[str]) -> Exception:
    found = tokens[-1]
    place = Place(file, found.line or 1, found.column or 1)
    what = _KINDS["$END"] if found.type == "$END" else repr(found[:40])
    hint = _spelling_advice(text, found.start_pos or 0) or _hint(tokens, expected)
    return error(place, f"Expected {alternatives(_described(expected))}, but found {what}. {hint}".strip())


def _spelling_advice(text: str, position: int) -> str:
    """Advice for a spelling from another language. The parser may have taken its first character."""
    starts = (position, position - 1)
    fits = (hint for habit, hint in _HABITS.items() for start in starts[: len(habit)] if text.startswith(habit, start))
    return next(fits, "")


def _spellings(terminal: str) -> tuple[str, ...]:
    return _SOFT_KEYWORDS.get(terminal) or (_lark().get_terminal(terminal).pattern.value,)


def _described(expected: set[str]) -> list[str]:
    phrases = []
    for marks, members, phrase in _PHRASES:
        if expected.issuperset(marks.split()):
            phrases.append(phrase)
            expected = expected.difference(members.split())
    spelt = [f"'{word}'" for terminal in expected.difference(_KINDS) for word in _spellings(terminal)]
    return phrases + [kind for terminal, kind in _KINDS.items() if terminal in expected] + sorted(spelt)


def _hint(tokens: list[Token], expected: set[str]) -> str:
    found = tokens[-1]
    if found.type in ("$END", "HEAD", "NODE", "SYMBOL") and "RBRACE" in expected:
        return f"Close the '{{' of line {_unclosed(tokens).line}."
    if found.type == "EQUAL" and "COMPARISON" in expected:
        return "Write '==' to compare."
    if found.type == "IF":
        return "Put the 'if' in brackets." if "FLAG" in expected else "A rule starts with 'when'."
    keywords = [each.pattern.value for each in _lark().terminals if each.pattern.value.isalpha()]
    if found in keywords and "NAME" in expected:
        return f"'{found}' is a reserved word: if it is meant as a name, choose another."
    fitting = [word for terminal in expected.difference(_KINDS) for word in _spellings(terminal)]
    # A misspelt keyword that starts a statement passes for a name, so the parser stops one token later.
    for token, words in zip(reversed(tokens), (fitting, keywords), strict=False):
        if token.type == "NAME" and (nearest := get_close_matches(token.lower(), words, 1, 0.7)):
            return f"Did you mean '{nearest[0]}' for '{token}'?"
    return f"A production is written '{found} -> ...'." if found.type == "NAME" and "HEAD" in expected else ""


def _unclosed(tokens: list[Token]) -> Token:
    opened = []
    for token in tokens:
        if token.type == "LBRACE":
            opened.append(token)
        elif token.type == "RBRACE":
            opened.pop()
    return opened[-1]
