"""The built-in tasks made of episodes, which test memory. Each run's seed generates its own episodes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...interpreter import Network
from .config import TaskConfig
from .episodic import Steps, episodic_task
from .rows import Data
from .supervised import SupervisedTask
from .task import Verdict

LONGEST_LEAD = 4
SYMBOLS = "BPSTVXE"
REBER = {0: {"T": 1, "P": 2}, 1: {"S": 1, "X": 3}, 2: {"T": 2, "V": 4}, 3: {"X": 2, "S": 5}, 4: {"P": 3, "V": 5}}
"""For each state of Reber's automaton, the two symbols that may follow and the states that they lead to."""


def delayed_xor(rng: np.random.Generator, config: TaskConfig) -> Data:
    """Each step has a random bit and a cue. The target, at the second of two cued steps, is the XOR of their bits."""
    inputs, targets = [], []
    for first in rng.integers(0, LONGEST_LEAD, config.episodes, endpoint=True):
        steps = np.arange(first + config.delay + 1)
        bits = rng.integers(0, 2, len(steps))
        inputs.append(np.column_stack([bits, (steps == first) | (steps == steps[-1])]))
        targets.append(bits[first] ^ bits[-1])
    return Data(inputs, targets)


def adding(rng: np.random.Generator, config: TaskConfig) -> Data:
    """Each step has a random value and a mark, set once in each half. The last step's target is the marked sum."""
    values, marks = rng.random((config.episodes, config.length)), np.zeros((config.episodes, config.length))
    for half in ((0, config.length // 2), (config.length // 2, config.length)):
        marks[np.arange(config.episodes), rng.integers(*half, config.episodes)] = 1
    return Data(np.stack([values, marks], axis=2), (values * marks).sum(axis=1))


def reber(rng: np.random.Generator, config: TaskConfig) -> Data:
    """Each step has a symbol of an embedded Reber string, one-hot, and the next symbol is its target."""
    strings = [np.array(list(embedded_reber_string(rng))) for _ in range(config.episodes)]
    return Data([each[:-1, None] == list(SYMBOLS[:-1]) for each in strings], [each[1:] for each in strings])


def embedded_reber_string(rng: np.random.Generator) -> str:
    """The second symbol comes again as the last but one, and nothing between them gives it away."""
    state, inner, outer = 0, "", "TP"[rng.integers(2)]
    while state in REBER:
        symbol, state = list(REBER[state].items())[rng.integers(2)]
        inner += symbol
    return f"B{outer}B{inner}E{outer}E"


@dataclass(frozen=True, eq=False)
class GeneratedTask(SupervisedTask):
    overlap = 0.0


@dataclass(frozen=True, eq=False)
class ReberTask(GeneratedTask):
    def judge(self, network: Network) -> Verdict:
        rows, steps = self.final_rows, self.final_rows.inputs.starts[1:] - 2
        right = network.predict(rows.inputs).rows[steps].argmax(axis=1) == rows.truth[steps]
        return super().judge(network)._replace(extras={"long_range_accuracy": float(right.mean())})


_TASKS: dict[str, tuple[Callable[[np.random.Generator, TaskConfig], Data], str, str, type[GeneratedTask]]] = {
    "delayed_xor": (delayed_xor, "classification", "accuracy", GeneratedTask),
    "adding": (adding, "regression", "mse", GeneratedTask),
    # Half of the symbols are a coin's toss, which makes accuracy mostly noise.
    "reber": (reber, "classification", "log_loss", ReberTask),
}


def generated_task(name: str, config: TaskConfig, seed: int) -> SupervisedTask:
    generate, kind, metric, task_class = _TASKS[name]
    config = config.model_copy(update={"kind": kind, "metric": config.metric or metric})
    steps = Steps.of_arrays(generate(np.random.default_rng([seed, 1]), config), name, config)
    task = episodic_task(name, steps, {}, config, seed)
    return task_class(name, task.problem, task.split, task.test, task.encoding)
