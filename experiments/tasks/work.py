"""The work of training on series and images, whose networks differ a thousandfold in cost.

Work is the number of patterns times the operations of a forward pass. It is counted and never timed, so that one
seed gives one result.
"""

from typing import NamedTuple

from ...grammar import Spec
from ...interpreter import NetworkFailure

NODE_OPERATIONS = 12
"""A node takes about as long as so many multiply-adds."""
FEWEST_PATTERNS = 500
FEWEST_EPOCHS = 5
PREDICTIONS_A_PATTERN = 3
"""Training on a pattern takes about as long as so many predictions."""


class Allowance(NamedTuple):
    rows: int
    epochs: int


def operations(spec: Spec) -> int:
    """Those of one forward pass. A connection with no weight, as in pooling, counts as one."""
    return max(spec.multiply_adds, sum(block.size for block in spec.blocks)) + NODE_OPERATIONS * spec.size


def fewest_patterns(rows: int, validation_rows: int) -> float:
    """With fewer, a network learns next to nothing, or takes longer to validate than to train."""
    return max(min(FEWEST_PATTERNS, FEWEST_EPOCHS * rows), validation_rows / PREDICTIONS_A_PATTERN)


def allowance(spec: Spec, work: float, wanted: Allowance, validation_rows: int) -> Allowance:
    """As much of the wanted training as the work pays for: fewer epochs, or else one epoch on fewer rows."""
    patterns = work / operations(spec)
    if patterns >= wanted.rows * wanted.epochs:
        return wanted
    if patterns < fewest_patterns(wanted.rows, validation_rows):
        raise NetworkFailure("too many multiply-adds to train within training.work")
    return Allowance(min(int(patterns), wanted.rows), max(round(patterns / wanted.rows), 1))
