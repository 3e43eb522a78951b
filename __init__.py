"""Evolve neural networks from attribute grammars."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api.estimators import EvolvedClassifier as EvolvedClassifier
    from .api.estimators import EvolvedRegressor as EvolvedRegressor
    from .evolve.toolbox import deap_toolbox as deap_toolbox
    from .experiments.comparison.results import Comparison as Comparison
    from .experiments.comparison.results import open_comparison as open_comparison
    from .experiments.comparison.runner import compare as compare
    from .experiments.comparison.runner import resume_comparison as resume_comparison
    from .experiments.models.agent import Agent as Agent
    from .experiments.models.model import Model as Model
    from .experiments.runs.reader import Run as Run
    from .experiments.runs.reader import load_model as load_model
    from .experiments.runs.reader import open_run as open_run
    from .experiments.runs.runner import resume as resume
    from .experiments.runs.runner import run as run
    from .experiments.search.config import Config as Config
    from .experiments.search.config import load_config as load_config
    from .experiments.search.executors import open_executor as open_executor
    from .experiments.search.scoring import Candidate as Candidate
    from .experiments.search.scoring import Verdict as Verdict
    from .experiments.tasks import Data as Data
    from .experiments.views.report.page import write_report as write_report
    from .grammar import Grammar as Grammar
    from .grammar import Spec as Spec
    from .grammar import Tree as Tree
    from .grammar import load_grammar as load_grammar
    from .grammar.errors import InputError as InputError
    from .interpreter import Network as Network
    from .interpreter import NetworkFailure as NetworkFailure
    from .interpreter.inspect.trace import trace as trace
    from .interpreter.inspect.trace import trace_steps as trace_steps
    from .interpreter.patterns import Episodes as Episodes

# Names are imported on first use, so that the command line starts without NumPy, LLVM or scikit-learn.
_EXPORTS = {
    "api.estimators": ["EvolvedClassifier", "EvolvedRegressor"],
    "evolve.toolbox": ["deap_toolbox"],
    "experiments.comparison.results": ["Comparison", "open_comparison"],
    "experiments.comparison.runner": ["compare", "resume_comparison"],
    "experiments.models.agent": ["Agent"],
    "experiments.models.model": ["Model"],
    "experiments.runs.reader": ["Run", "load_model", "open_run"],
    "experiments.runs.runner": ["resume", "run"],
    "experiments.search.config": ["Config", "load_config"],
    "experiments.search.executors": ["open_executor"],
    "experiments.search.scoring": ["Candidate", "Verdict"],
    "experiments.tasks": ["Data"],
    "experiments.views.report.page": ["write_report"],
    "grammar": ["Grammar", "Spec", "Tree", "load_grammar"],
    "grammar.errors": ["InputError"],
    "interpreter": ["Network", "NetworkFailure"],
    "interpreter.inspect.trace": ["trace", "trace_steps"],
    "interpreter.patterns": ["Episodes"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'syntapse' has no attribute '{name}'")
    return getattr(import_module(f"syntapse.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
