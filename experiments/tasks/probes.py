"""Quick fits to a sample of the training rows, which show a leaking column and the scale that suits a target."""

import numpy as np

from ..tables.text import Text
from .encoding import Columns, standard
from .metrics import Array, mse

SAMPLE = 2000
MOST_PROBED_INPUTS = 200
GIVEAWAY_ERROR = {True: 0.05, False: 0.01}
"""As a share of the error made by chance, for classes and for quantities. One wrong label in 100 makes 0.04."""


def _sample(rows: int) -> Array:
    return np.random.default_rng(0).permutation(rows)[:SAMPLE]


def giveaways(columns: Columns, truth: Array, rows: Array, classification: bool) -> tuple[str, ...]:
    """The columns in whose order a row's target is all but that of the row before."""
    rows = rows[_sample(len(rows))]
    truth = truth[rows] if classification else (truth[rows] - truth[rows].mean()) / standard(truth[rows])[1]

    def errors(targets: Array) -> Array:
        return np.asarray(np.diff(targets) != 0 if classification else np.diff(targets) ** 2)

    if (by_chance := errors(truth).sum()) < 10:
        return ()
    found = []
    for name, column in columns.items():
        values = column.codes[rows] if isinstance(column, Text) else np.nan_to_num(column[rows], nan=1e300)
        order = np.argsort(values, kind="stable")
        wrong, tied = errors(truth[order]), np.diff(values[order]) == 0
        if isinstance(column, Text) or (~tied).sum() < min(20, len(rows) / 5):
            error = wrong[tied].sum() if tied.mean() > 0.5 else np.inf
        else:  # Between classes there must be borders.
            error = wrong.sum() - (len(np.unique(truth)) - 1) * classification
        if error <= GIVEAWAY_ERROR[classification] * by_chance:
            found.append(name)
    return tuple(found)


def fitting_knee(inputs: Array, values: Array) -> float | None:
    """For a skewed target, the `Quantity.knee` with which a linear model errs least in the target's own units."""
    mean, deviation = standard(values)
    if abs((((values - mean) / deviation) ** 3).mean()) < 1:
        return None
    rows = _sample(len(values))
    inputs, values = inputs[rows] - inputs[rows].mean(axis=0, dtype=np.float64), values[rows]
    inputs = inputs[:, np.argsort(-abs(inputs.T @ values.argsort().argsort()))[:MOST_PROBED_INPUTS]]
    ridge = np.linalg.solve(inputs.T @ inputs + np.eye(inputs.shape[1]), inputs.T)

    def fitted(targets: Array) -> Array:
        return np.asarray(targets.mean() + inputs @ (ridge @ targets)).clip(targets.min(), targets.max())

    sizes = abs(values[values != 0])
    knees = (np.quantile(sizes, [0.01, 0.5]) * [0.25, 1]).clip(deviation * 1e-12).tolist() if len(sizes) else []
    errors = {knee: mse(values, knee * np.sinh(fitted(np.arcsinh(values / knee)))) for knee in knees}
    # A logarithm makes predictions err low where there is noise, so it has to win clearly.
    errors[None] = 0.95 * mse(values, fitted(values))
    best: float | None = min(reversed(errors), key=errors.__getitem__)
    return best
