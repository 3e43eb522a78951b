"""Tasks: where rows come from, how they are split and encoded, and how a network's outputs are scored.

Importing this package loads neither scikit-learn, pandas nor DuckDB.
"""

from syntapse.experiments.tasks.config import TaskConfig
from syntapse.experiments.tasks.encoding import Encoding
from syntapse.experiments.tasks.loading import load_task
from syntapse.experiments.tasks.problem import Problem, Rows, Score
from syntapse.experiments.tasks.task import Data, Source, Task

__all__ = ["Data", "Encoding", "Problem", "Rows", "Score", "Source", "Task", "TaskConfig", "load_task"]
