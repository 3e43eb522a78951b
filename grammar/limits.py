"""What is refused rather than tried. docs/language.md states these, and those of `spec.py`."""

MAX_FILE_CHARACTERS = 200_000
MAX_FILES = 32
MAX_PRODUCTIONS = 300
MAX_ITEMS = 64
"""On the right-hand side of one production."""
MAX_NESTING = 32
"""Of rules in rules, and of nodes that extend nodes."""
MAX_ATTRIBUTES = 100
"""Of one symbol."""
MAX_TERM_DEPTH = 100
"""Below `expression.MAX_DEPTH`, and shallow enough for the checker's recursion."""
MAX_TERMS = 50_000
"""In all the expressions of a grammar, once its defs are expanded."""
MAX_TREE_SIZE = 10_000
MAX_TERMINALS = 20_000
"""Occurrences in one tree, however many nodes each stands for."""
MAX_BLOCKS = 100_000
