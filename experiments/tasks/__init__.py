"""Tasks: what trains and rates a network, where its data comes from, and how that is split and encoded.

Importing this package loads neither scikit-learn, pandas nor DuckDB.
"""

from .config import TaskConfig
from .encoding import Encoding
from .loading import load_task
from .rows import Data, Rows, Source
from .supervised import SupervisedProblem
from .task import Problem, Task

__all__ = ["Data", "Encoding", "Problem", "Rows", "Source", "SupervisedProblem", "Task", "TaskConfig", "load_task"]
