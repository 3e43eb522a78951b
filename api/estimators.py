"""scikit-learn estimators whose `fit` is a run, as that of `syntapse fit` is."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from syntapse.experiments.model_fit import GRAMMAR, fit_config
from syntapse.experiments.runner import run
from syntapse.experiments.tasks import Data
from syntapse.experiments.tasks.encoding import Classes
from syntapse.experiments.tasks.metrics import Array
from syntapse.grammar.errors import InputError


class _Evolved(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        *,
        seconds: float | None = None,
        generations: int | None = None,
        pick: str = "best",
        strategy: str = "evolve",
        grammar: str = GRAMMAR,
        metric: str | None = None,
        max_weights: int | None = None,
        n_jobs: int | None = 1,
        random_state: Any = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.seconds = seconds
        self.generations = generations
        self.pick = pick
        self.strategy = strategy
        self.grammar = grammar
        self.metric = metric
        self.max_weights = max_weights
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.options = options

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.non_deterministic = self.generations is None or self.seconds is not None
        return tags

    def _evolve(self, X: Any, y: Array, kind: str) -> None:
        inputs = self._checked(X, reset=True)
        check_consistent_length(inputs, y)
        search = {key: getattr(self, key) for key in ("seconds", "generations", "pick", "strategy", "max_weights")}
        search["workers"] = effective_n_jobs(self.n_jobs)
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        task = {"kind": kind, "metric": self.metric, "test": 0}
        config = fit_config(task, search, self.grammar, int(seed), self.options or {})
        with run(config, source=Data(inputs, y)) as finished:
            self.model_, self.summary_ = finished.model(), finished.summary()
        self.tree_: str = self.summary_["tree"]
        self.n_weights_: int = self.summary_["weights"]

    def _checked(self, X: Any, reset: bool) -> Any:
        """A data frame stays one, so that its columns keep their names and types."""
        if not (hasattr(X, "columns") and all(isinstance(name, str) for name in X.columns)):
            X = check_array(X, dtype=None, ensure_all_finite=False, ensure_min_samples=1 + reset, estimator=self)
        validate_data(self, X, reset=reset, skip_check_array=True)
        if hasattr(X, "columns"):
            return X if hasattr(self, "feature_names_in_") else np.asarray(X)
        return dict(zip(self.feature_names_in_, X.T, strict=True)) if hasattr(self, "feature_names_in_") else X

    def _targets(self, y: Any, dtype: Any) -> Array:
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        checked = check_array(y, dtype=dtype, ensure_2d=False, input_name="y", estimator=self)
        return np.asarray(column_or_1d(checked, warn=True))


class EvolvedClassifier(ClassifierMixin, _Evolved):  # type: ignore[misc]
    """Evolves a network that classifies rows, which may hold text, dates and missing values.

    The search lasts `seconds` or `generations`, and 10 seconds if neither is given. `options` sets any other
    key of a config, as in `{"search.population": 32}`. After `fit`, see `tree_`, `n_weights_`, `summary_`
    and `model_`.
    """

    def fit(self, X: Any, y: Any) -> Self:
        y = self._targets(y, dtype=None)
        check_classification_targets(y)
        self.classes_, numbers = np.unique(y, return_inverse=True)
        self._evolve(X, numbers, "classification")
        # The run saw class numbers, and a chronological split may have left a class out of its training rows.
        self._learned = np.array(self.model_.labels, np.intp)
        target = Classes("target", tuple(map(str, self.classes_[self._learned])))
        self.model_ = replace(self.model_, encoding=replace(self.model_.encoding, target=target))
        return self

    def predict_proba(self, X: Any) -> Array:
        check_is_fitted(self, "model_")
        learned = self.model_.probabilities(self._checked(X, reset=False))
        probabilities = np.zeros((len(learned), len(self.classes_)))
        probabilities[:, self._learned] = learned
        return probabilities

    def predict(self, X: Any) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])


class EvolvedRegressor(RegressorMixin, _Evolved):  # type: ignore[misc]
    """Evolves a network that predicts a number. Its parameters and attributes are those of `EvolvedClassifier`."""

    def fit(self, X: Any, y: Any) -> Self:
        self._evolve(X, self._targets(y, dtype=np.float64), "regression")
        return self

    def predict(self, X: Any) -> Array:
        check_is_fitted(self, "model_")
        return self.model_.predict(self._checked(X, reset=False))
