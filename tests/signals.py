"""Small series, images and logs whose classes a convolution tells apart."""

import numpy as np
import pandas as pd

from syntapse.experiments.search.config import load_config
from syntapse.experiments.tasks import load_task

START = "i o f adam(0.02) train(16, cosine) phased(s t z_a) "
TREES = [START + layers for layers in ("seq(conv(6, 3, 1, relu), global(max))", "conv(4, 3, 2, relu)", "direct")]
QUICK = {"search.start": TREES, "search.population": 3, "search.workers": 1, "training.epochs": 15}


def bumps(rows=120, shape=(12, 2), seed=0):
    """One position is raised or lowered in the first channel. The channels differ in scale."""
    rng = np.random.default_rng(seed)
    y, X = np.arange(rows) % 2, rng.normal(0, 0.2, (rows, np.prod(shape[:-1]), shape[-1]))
    X[np.arange(rows), rng.integers(X.shape[1], size=rows), 0] += 6 * y - 3
    return ((X + 5) * 100.0 ** np.arange(shape[-1])).reshape(rows, *shape), np.array(["down", "up"])[y]


def sensor_log(stretches, rows=100, seed=0):
    """Activities differ only in their pace. `stretches` has a subject and an activity for each."""
    rng = np.random.default_rng(seed)
    subject, activity = np.repeat(stretches, rows, axis=0).T
    pace = pd.Series(activity).map({"walk": 0.4, "run": 2.6, "fall": 1.4}).to_numpy()
    x = np.sin(pace.cumsum()) + rng.normal(0, 0.05, len(pace))
    return pd.DataFrame({"time": np.arange(len(x)) / 50, "subject": subject, "x": x, "activity": activity})


def task_of(source=None, seed=0, **keys):
    return load_task(load_config({"task": keys}).task, seed, source)


def parts_of(task):
    return task.problem.train, task.problem.validation, task.test
