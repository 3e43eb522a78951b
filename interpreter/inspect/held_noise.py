"""Networks whose noise is held still, so that a gradient can be measured on what they compute in training."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from ...grammar import Spec
from ...grammar.ir.expression import TRUE, ZERO, Expr, leaf, substitute
from ...grammar.ir.program import Memory, Program, Rule, Statement

AS_IN_TRAINING = {leaf("training", type="flag"): TRUE, leaf("progress"): ZERO}


class Draw(NamedTuple):
    """One `uniform` or `normal` in the rules of one kind of node."""

    kind: str
    noise: Expr

    @property
    def memory(self) -> Memory:
        """The kept memory that replaces the draw in a frozen spec. Each seed gives it another value."""
        return Memory(f"noise'{self.noise.name}", "kept", self.noise)


def draws_of(spec: Spec) -> list[Draw]:
    return [
        Draw(kind, expr)
        for kind, program in spec.programs.items()
        for expr in program.expressions
        if expr.op in ("uniform", "normal")
    ]


def frozen(spec: Spec, draws: Collection[Draw]) -> Spec:
    """A network that predicts as `spec` computes at the start of training, with one value for each of `draws`."""

    def freeze(kind: str, program: Program) -> Program:
        memories = {draw.noise: draw.memory for draw in draws if draw.kind == kind}
        replacements = AS_IN_TRAINING | {noise: memory.value for noise, memory in memories.items()}
        body = _substituted(program.body, replacements)
        return replace(program, memories=(*program.memories, *memories.values()), body=body)

    return replace(spec, programs={kind: freeze(kind, program) for kind, program in spec.programs.items()})


def _substituted(body: Iterable[Statement], replacements: Mapping[Expr, Expr]) -> tuple[Statement, ...]:
    def rewritten(statement: Statement) -> Statement:
        if isinstance(statement, Rule):
            guard = substitute(statement.guard, replacements)
            return replace(statement, guard=guard, body=_substituted(statement.body, replacements))
        if statement.value is None:
            return statement
        return replace(statement, value=substitute(statement.value, replacements))

    return tuple(map(rewritten, body))
