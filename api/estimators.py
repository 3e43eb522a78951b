"""scikit-learn estimators whose `fit` is a run, as that of `syntapse fit` is."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin, clone
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ..experiments.models.model import Model
from ..experiments.runs.runner import run
from ..experiments.search.config import Config
from ..experiments.search.effort import REFIT_GROWTH
from ..experiments.search.fit_defaults import fit_config
from ..experiments.tables.reading import collected
from ..experiments.tables.threads import limit_threads
from ..experiments.tasks import Data
from ..experiments.tasks.config import SHAPED_GRAMMAR
from ..experiments.tasks.metrics import Array
from ..grammar.errors import InputError
from .weighting import repeated_rows

MOST_SPARSE_CELLS = 2**28
EPISODES_HINT = "An estimator doesn't take episodes: use syntapse.run(config, source=(X, y))."


@dataclass(kw_only=True, repr=False, eq=False)
class _Evolved(BaseEstimator):  # type: ignore[misc]
    seconds: float | None = None
    generations: int | None = None
    pick: str = "best"
    strategy: str = "evolve"
    grammar: str | None = None
    metric: str | None = None
    max_weights: int | None = None
    max_multiply_adds: int | None = None
    max_bytes: int | None = None
    n_jobs: int | None = 1
    random_state: Any = None
    options: Mapping[str, Any] | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        tags.input_tags.three_d_array = True
        tags.non_deterministic = self.generations is None or self.seconds is not None
        return tags

    def _config(self, kind: str, inputs: Any) -> Config:
        keys = ("seconds", "generations", "pick", "strategy", "max_weights", "max_multiply_adds", "max_bytes")
        search = {key: getattr(self, key) for key in keys}
        search["workers"] = effective_n_jobs(self.n_jobs)
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        task = {"kind": kind, "metric": self.metric, "test": 0, "guess": False}
        grammar = self.grammar or (SHAPED_GRAMMAR if inputs.ndim > 2 else None)
        return fit_config(task, search, grammar, int(seed), self.options or {})

    def _evolve(self, X: Any, y: Array, weights: Array, config: Config) -> None:
        inputs = self._checked(X, reset=True)
        check_consistent_length(inputs, y)
        if not weights.any():
            raise InputError("The weights are all zero, so there is no row to learn from.")
        if config.task.window is None and config.task.episode is None:
            rows = repeated_rows(inputs, y, weights, inputs.ndim > 2 or config.task.shape is not None)
        elif np.ptp(weights):
            raise InputError("Weights repeat rows, which the steps of a log or an episode can't be. Leave them out.")
        else:
            rows = np.arange(len(y))
        unchanged = np.array_equal(rows, np.arange(len(y)))
        data = Data(inputs if unchanged else inputs.take(rows, axis=0), y[rows])
        with run(config, source=data) as finished:
            self.model_: Model = finished.model()
            self.summary_ = finished.summary()
            most_rows = REFIT_GROWTH * (finished.config.training.rows or len(rows))
        self.tree_: str = self.summary_["tree"]
        self.n_weights_: int = self.summary_["weights"]
        for note in self.summary_["notes"]:
            if note.startswith("Left out") or (note.startswith("The search used") and len(rows) > most_rows):
                warnings.warn(note, stacklevel=3)

    def to_c(self, name: str, int8: bool = False) -> str:
        """The text of a C header that predicts as the fitted model does. `name` begins every name in it."""
        return str(self._exported().to_c(name, int8))

    def to_onnx(self) -> Any:
        return self._exported().to_onnx()

    def _exported(self) -> Any:
        if hasattr(self, "estimators_"):
            raise InputError("Each target has a model of its own. Export each of `estimators_`.")
        check_is_fitted(self, "model_")
        return self.model_

    def _estimate(self, X: Any) -> Array:
        check_is_fitted(self, "model_")
        encoding = self.model_.encoding
        # A model of series or images knows which shapes fit, and says so better.
        inputs = X if encoding.shape and not (encoding.log or encoding.cells) else self._checked(X, reset=False)
        if hasattr(self, "feature_names_in_") and not hasattr(inputs, "columns"):
            inputs = dict(zip(self.feature_names_in_, inputs.T, strict=True))
        with limit_threads(effective_n_jobs(self.n_jobs)):
            return np.asarray((self.model_.probabilities if self.model_.labels else self.model_.predict)(inputs))

    def _checked(self, X: Any, reset: bool) -> Any:
        """A pandas frame, whose columns keep their names and types, or else a dense array."""
        X = collected(X)
        if isinstance(X, list) and len({len(each) for each in X if getattr(each, "ndim", 0) == 2}) > 1:
            raise InputError(f"The series in X differ in length. {EPISODES_HINT}")
        X = X.to_pandas() if hasattr(X, "to_pandas") else X
        if issparse(X):
            if math.prod(X.shape) > MOST_SPARSE_CELLS:
                raise InputError(
                    f"Sparse input is made dense, and {X.shape} is over {MOST_SPARSE_CELLS:,} cells. "
                    "Pass fewer rows at once, or fewer columns, as TruncatedSVD gives."
                )
            X = X.toarray()
        if not (hasattr(X, "columns") and all(isinstance(name, str) for name in X.columns)):
            X = check_array(
                X, dtype=None, ensure_all_finite=False, allow_nd=reset, ensure_min_samples=1 + reset, estimator=self
            )
        validate_data(self, X, reset=reset, skip_check_array=True)
        return X if hasattr(self, "feature_names_in_") else np.asarray(X)

    def _targets(self, y: Any, dtype: Any) -> Array:
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        return np.asarray(check_array(y, dtype=dtype, ensure_2d=False, input_name="y", estimator=self))


def _weights(sample_weight: Any, rows: int) -> Array:
    given = 1.0 if sample_weight is None else sample_weight
    weights = np.full(rows, given) if isinstance(given, Real) else given
    weights = check_array(weights, dtype=float, ensure_2d=False, ensure_non_negative=True, input_name="sample_weight")
    if weights.shape != (rows,):
        raise InputError(f"sample_weight needs a number for each of {rows:,} rows, but has the shape {weights.shape}.")
    return np.asarray(weights)


@dataclass(kw_only=True, repr=False, eq=False)
class EvolvedClassifier(ClassifierMixin, _Evolved):  # type: ignore[misc]
    """Evolves a network that classifies rows, which may hold text, dates and missing values.

    X may also hold series, as (rows, steps, channels), or images, as (rows, height, width, channels).

    The search lasts `seconds` or `generations`, and 10 seconds if neither is given. `options` sets any other
    key of a config, as in `{"search.population": 32}`. After `fit`, see `tree_`, `n_weights_`, `summary_`
    and `model_`.
    """

    class_weight: Mapping[Any, float] | str | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        y = self._targets(y, dtype=None)
        if y.size > len(y) and getattr(X, "ndim", 0) == 3:
            raise InputError(f"y has several labels for each series. {EPISODES_HINT}")
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        self.classes_, numbers = np.unique(y, return_inverse=True)
        weights = _weights(sample_weight, len(y))
        if self.class_weight == "balanced":
            totals = np.bincount(numbers, weights)
            weights = weights * totals.max() / np.where(totals, totals, 1)[numbers]
        elif self.class_weight is not None:
            by_class = compute_class_weight(self.class_weight, classes=self.classes_, y=y)
            weights = weights * check_array(by_class[numbers], ensure_2d=False, ensure_non_negative=True)
        X = self._checked(X, reset=True)
        self._evolve(X, numbers, weights, self._config("classification", X))
        # The run saw class numbers, and none of a class whose weight is zero.
        self._learned = np.array(self.model_.labels, np.intp)
        classes: Any = self.model_.encoding.target
        target = replace(classes, labels=tuple(map(str, self.classes_[self._learned])))
        self.model_ = replace(self.model_, encoding=replace(self.model_.encoding, target=target))
        return self

    def predict_proba(self, X: Any) -> Array:
        learned = self._estimate(X)
        probabilities = np.zeros((len(learned), len(self.classes_)))
        probabilities[:, self._learned] = learned
        return probabilities

    def predict(self, X: Any) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])


class EvolvedRegressor(MultiOutputMixin, RegressorMixin, _Evolved):  # type: ignore[misc]
    """Evolves a network that predicts a number. Its parameters and attributes are those of `EvolvedClassifier`.

    Several targets share the seconds, and each gets a regressor of its own in `estimators_`.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        y, X = self._targets(y, dtype=np.float64), self._checked(X, reset=True)
        weights, config = _weights(sample_weight, len(y)), self._config("regression", X)
        for name in ("estimators_", "model_", "summary_", "tree_", "n_weights_"):
            self.__dict__.pop(name, None)
        if y.size == len(y):
            self._evolve(X, column_or_1d(y, warn=True), weights, config)
            return self
        if config.search.seconds:
            search = config.search.model_copy(update={"seconds": config.search.seconds / y.shape[1]})
            config = config.model_copy(update={"search": search})
        estimators = [clone(self) for _ in y.T]
        for estimator, column in zip(estimators, y.T, strict=True):
            estimator._evolve(X, column, weights, config)
        self.estimators_ = estimators
        self.n_weights_ = sum(each.n_weights_ for each in estimators)
        return self

    def predict(self, X: Any) -> Array:
        if hasattr(self, "estimators_"):
            return np.column_stack([each.predict(X) for each in self.estimators_])
        return self._estimate(X)
