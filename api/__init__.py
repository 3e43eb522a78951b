"""Evolve neural networks from attribute grammars."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from syntapse.estimators import EvolvedClassifier as EvolvedClassifier
    from syntapse.estimators import EvolvedRegressor as EvolvedRegressor
    from syntapse.evolve.toolbox import deap_toolbox as deap_toolbox
    from syntapse.experiments.comparison.results import Comparison as Comparison
    from syntapse.experiments.comparison.results import open_comparison as open_comparison
    from syntapse.experiments.comparison.runner import compare as compare
    from syntapse.experiments.comparison.runner import resume_comparison as resume_comparison
    from syntapse.experiments.config import Config as Config
    from syntapse.experiments.config import load_config as load_config
    from syntapse.experiments.executors import open_executor as open_executor
    from syntapse.experiments.model import Model as Model
    from syntapse.experiments.model import load_model as load_model
    from syntapse.experiments.report.page import write_report as write_report
    from syntapse.experiments.runner import resume as resume
    from syntapse.experiments.runner import run as run
    from syntapse.experiments.runs import Run as Run
    from syntapse.experiments.runs import open_run as open_run
    from syntapse.experiments.scoring import Candidate as Candidate
    from syntapse.experiments.scoring import Verdict as Verdict
    from syntapse.experiments.tasks import Data as Data
    from syntapse.grammar import Grammar as Grammar
    from syntapse.grammar import Spec as Spec
    from syntapse.grammar import Tree as Tree
    from syntapse.grammar import load_grammar as load_grammar
    from syntapse.grammar.errors import InputError as InputError
    from syntapse.interpreter import Network as Network
    from syntapse.interpreter import NetworkFailure as NetworkFailure
    from syntapse.interpreter.trace import trace as trace

# Names are imported on first use, so that the command line starts without NumPy, LLVM or scikit-learn.
_EXPORTS = {
    "estimators": ["EvolvedClassifier", "EvolvedRegressor"],
    "evolve.toolbox": ["deap_toolbox"],
    "experiments.comparison.results": ["Comparison", "open_comparison"],
    "experiments.comparison.runner": ["compare", "resume_comparison"],
    "experiments.config": ["Config", "load_config"],
    "experiments.executors": ["open_executor"],
    "experiments.model": ["Model", "load_model"],
    "experiments.report.page": ["write_report"],
    "experiments.runner": ["resume", "run"],
    "experiments.runs": ["Run", "open_run"],
    "experiments.scoring": ["Candidate", "Verdict"],
    "experiments.tasks": ["Data"],
    "grammar": ["Grammar", "Spec", "Tree", "load_grammar"],
    "grammar.errors": ["InputError"],
    "interpreter": ["Network", "NetworkFailure"],
    "interpreter.trace": ["trace"],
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
