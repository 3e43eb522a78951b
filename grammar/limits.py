"""Limits on grammars and trees. docs/language.md states them, with those on networks in `ir/spec.py`."""

MAX_FILE_CHARACTERS = 200_000
MAX_FILES = 32
MAX_PRODUCTIONS = 300
MAX_ITEMS = 64
"""This counts the items on the right-hand side of one production."""
MAX_NESTING = 32
"""This limits the depth of rules in rules, and of nodes that extend nodes."""
MAX_ATTRIBUTES = 100
"""This counts the attributes of one symbol."""
MAX_TERM_DEPTH = 100
"""This must be below `expression.MAX_DEPTH`, and shallow enough for the checker's recursion."""
MAX_TERMS = 50_000
"""This counts the terms in all the expressions of a grammar, once its defs are expanded."""
MAX_TREE_SIZE = 10_000
MAX_TERMINALS = 20_000
"""This counts the occurrences of terminals in one tree, however many nodes each stands for."""
MAX_BLOCKS = 100_000
