"""Grammars from text, for tests."""

from syntapse.grammar import Grammar, load_grammar

ROOT = "start S  symbol S { inherited inputs, outputs: number  synthesized connections: connections, budget: number }\n"
DONE = "S.connections = {}  S.budget = 1"


def grammar_of(text, **others):
    """The grammar in `text`, which may use "ffs1" and "NAME.ag" for each of `others`."""
    files = load_grammar("ffs1").sources["files"] | {f"{name}.ag": each for name, each in others.items()}
    return Grammar.from_sources({"main": "main.ag", "files": files | {"main.ag": text}})


def with_node(members, parameters=""):
    """A whole grammar around one node, `p`. The node `q` sends every signal."""
    return (
        f"{ROOT} signal A, F  control Z  param rate = 0.5  S -> p q {{ {DONE} }}\n"
        f"node q {{ send A = 1  send F = 1  send Z }}\nnode p({parameters}) {{ {members} }}\n"
    )


def program_of(members, parameters="", extra=""):
    return grammar_of(with_node(members, parameters) + extra).programs["p"]


def random_body(leaves, rng):
    """An FFS1 body as nested tuples."""
    if leaves == 1:
        return "n"
    left = rng.randint(1, leaves - 1)
    return rng.choice(["seq", "par"]), random_body(left, rng), random_body(leaves - left, rng)


def body_text(body):
    return body if body == "n" else f"{body[0]}({body_text(body[1])}, {body_text(body[2])})"


def members(ranges):
    return [node for each in ranges for node in each]
