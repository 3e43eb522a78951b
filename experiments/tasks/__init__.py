"""Tasks: where rows come from, how they are split and encoded, and how a network's outputs are scored.

Importing this package loads neither scikit-learn, pandas nor DuckDB.
"""

from .config import TaskConfig
from .encoding import Encoding
from .loading import load_task
from .problem import Problem, Rows, Score
from .task import Data, Source, Task

__all__ = ["Data", "Encoding", "Problem", "Rows", "Score", "Source", "Task", "TaskConfig", "load_task"]
