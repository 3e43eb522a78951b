"""The operator table, shared by the checker, the reference interpreter, the planner, the kernels and ONNX."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

Type = Literal["number", "flag", "word"]
Scalar = float | bool | str


@dataclass(frozen=True)
class Operator:
    """`compute` works on NumPy scalars and arrays alike. `None` in a signature is any one type."""

    takes: tuple[Type | None, ...]
    gives: Type | None
    compute: Callable[..., Any]
    onnx: str | None = None


def _differs(now: Any, before: Any, tolerance: Any) -> Any:
    same = (now == before) | (abs(now - before) <= tolerance) | ((now != now) & (before != before))
    return np.logical_not(same)


def _select(condition: Any, then: Any, otherwise: Any) -> Any:
    if np.ndim(condition):
        return np.where(condition, then, otherwise)
    return then if condition else otherwise


_ONE: tuple[Type, ...] = ("number",)
_TWO: tuple[Type, ...] = ("number", "number")

OPERATORS: dict[str, Operator] = {
    "add": Operator(_TWO, "number", operator.add, "Add"),
    "subtract": Operator(_TWO, "number", operator.sub, "Sub"),
    "multiply": Operator(_TWO, "number", operator.mul, "Mul"),
    "divide": Operator(_TWO, "number", np.divide, "Div"),
    "power": Operator(_TWO, "number", np.power, "Pow"),
    "maximum": Operator(_TWO, "number", np.maximum, "Max"),
    "minimum": Operator(_TWO, "number", np.minimum, "Min"),
    "negate": Operator(_ONE, "number", operator.neg, "Neg"),
    "abs": Operator(_ONE, "number", abs, "Abs"),
    "sqrt": Operator(_ONE, "number", np.sqrt, "Sqrt"),
    "exp": Operator(_ONE, "number", np.exp, "Exp"),
    "log": Operator(_ONE, "number", np.log, "Log"),
    "sin": Operator(_ONE, "number", np.sin, "Sin"),
    "cos": Operator(_ONE, "number", np.cos, "Cos"),
    "floor": Operator(_ONE, "number", np.floor, "Floor"),
    "less": Operator(_TWO, "flag", operator.lt, "Less"),
    "at_most": Operator(_TWO, "flag", operator.le, "LessOrEqual"),
    "equal": Operator((None, None), "flag", operator.eq, "Equal"),
    "differs": Operator((*_TWO, "number"), "flag", _differs),
    "and": Operator(("flag", "flag"), "flag", operator.and_, "And"),
    "or": Operator(("flag", "flag"), "flag", operator.or_, "Or"),
    "not": Operator(("flag",), "flag", np.logical_not, "Not"),
    "select": Operator(("flag", None, None), None, _select, "Where"),
}


@dataclass(frozen=True)
class Reduction:
    """Folds a value over a node's links; `empty` is the result over none."""

    combine: str
    empty: float | bool
    onnx: str


REDUCTIONS: dict[str, Reduction] = {
    "sum": Reduction("add", 0.0, "ReduceSum"),
    "max": Reduction("maximum", -np.inf, "ReduceMax"),
    "min": Reduction("minimum", np.inf, "ReduceMin"),
    "all": Reduction("and", True, "ReduceMin"),
    "any": Reduction("or", False, "ReduceMax"),
}
