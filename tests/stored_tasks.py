"""The made-up data behind the runs in `stored/format_2`, and what their models are asked."""

from pathlib import Path

import numpy as np
import pandas as pd


def source(kind):
    """It follows from arithmetic alone, so that no change of NumPy's generators can alter it."""
    waves = np.round(np.sin(np.arange(60 * 8 * 2) ** 2 % 101), 3).reshape(60, 8, 2)
    return {
        "table": pd.read_csv(Path(__file__).parent / "stored" / "format_1" / "leaves.csv"),
        "episodes": (waves, np.cumsum(waves[..., :1], axis=1)),
        "series": (waves, waves[..., 0].max(axis=1) > 0.95),
        "agent": None,
    }[kind]


def answers(kind, model):
    if kind == "agent":
        return np.ravel([model.act([np.cos(angle), np.sin(angle), 0.5]) for angle in range(6)])
    if kind == "table":
        return np.ravel(model.probabilities(source(kind)[:6]))
    return np.ravel((model.predict if kind == "episodes" else model.probabilities)(source(kind)[0][:3]))
