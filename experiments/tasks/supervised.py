"""Tasks that have the right answers: a network trains on some rows or episodes, and is scored on others."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from statistics import fmean
from typing import Any, NamedTuple, Self

import numpy as np

from ...grammar import Spec
from ...grammar.errors import InputError
from ...interpreter import Network, NetworkFailure
from .config import EPISODE_GRAMMAR, SHAPED_GRAMMAR
from .decision import EXPECTED_STRENGTH, expected_factors, fitted_factors, with_factors
from .encoding import Classes, Encoding, Quantity, Target
from .evolution import evolve_weights
from .metrics import METRICS, Array
from .rows import PARTS, Rows
from .task import Meter, Problem, Rating, Task, Verdict, wrong_ports
from .training import Training
from .work import Allowance, allowance

LOSS_SHARE = 0.5
"""The weight of the Brier score in fitness. That runs from 0 to 2, so it then counts as much as accuracy."""
SAMPLE_ROWS = 2000
SHAPED_SAMPLE_ROWS = 64
SHAPED_LOSS_ROWS = 1000
CHANCE_IN_SUM = 10
"""Two losses, summed over the validation rows, may differ by this much through luck: about five bad mistakes."""
MOST_CHANCE = 0.05
"""The most that two mean losses are allowed to differ through luck, when there are few rows."""


class Score(NamedTuple):
    value: float
    """The metric, as it is reported."""
    merit: float
    """The value, negated if the metric is an error, so that more is always better."""
    loss: float
    """A smooth measure that breaks ties: the Brier score, or the squared error over the training variance."""


@dataclass(frozen=True, eq=False)
class SupervisedProblem(Problem):
    train: Rows
    validation: Rows
    """The training rows again, if none were held out."""
    target: Target
    metric: str
    shuffled: bool = False
    """Whether the validation rows were drawn at random, so that any others could take their place."""
    grid: tuple[int, ...] = ()
    """The shape of a row, if it is a series or an image."""
    _targets: dict[bool, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def inputs(self) -> int:
        return self.train.width

    @property
    def shape(self) -> int | tuple[int, ...]:
        return self.grid or self.inputs

    @property
    def outputs(self) -> int:
        return self.target.width

    @property
    def classification(self) -> bool:
        return isinstance(self.target, Classes)

    @property
    def holds_out(self) -> bool:
        return self.validation is not self.train

    def targets(self, bounded: bool) -> Any:
        """What a network with such outputs should give on the training rows."""
        if bounded not in self._targets:
            self._targets[bounded] = self.train.as_targets(self.target.encode(self.train.truth, bounded))
        return self._targets[bounded]

    def example(self, index: int, bounded: bool) -> tuple[Array, Array]:
        """The inputs and targets of one training row, or of each step of one training episode."""
        return self.train.case(self.train.inputs, index), self.train.case(self.targets(bounded), index)

    def fit(self, network: Network, training: Training, meter: Meter) -> Rating | None:
        """A network with no target nodes is shown only the inputs."""
        if training.method == "evolution":
            return self._evolve(network, training, meter)
        afforded, epochs = self.afforded(network.spec, training)
        targets = afforded.targets(network.spec.bounded) if network.spec.ports("target") else None
        network.train(afforded.train.inputs, targets, epochs, training.batch, pause=meter.check)
        return None

    def afforded(self, spec: Spec, training: Training) -> tuple[Self, int]:
        """The problem with the rows that such a network is trained on, and its number of epochs."""
        wanted = Allowance(len(self.train), training.epochs_on(self.train.cost))
        validating = len(self.validation) * self.holds_out
        rows, epochs = wanted if training.work is None else allowance(spec, training.work, wanted, validating)
        return self if rows == wanted.rows else replace(self, train=self.train.thinned(rows)), epochs

    def _evolve(self, network: Network, training: Training, meter: Meter) -> Rating:
        if reason := wrong_ports(network.spec, self.inputs, self.outputs):
            raise NetworkFailure(reason)
        rows, targets = self.train, self.train.answers(self.targets(network.spec.bounded))

        def merit() -> float:
            return -float(np.square(rows.answers(network.predict(rows.inputs)) - targets).mean())

        evolve_weights(network, training, meter, merit)
        return self._rating(network)

    def rate(self, network: Network, meter: Meter) -> Rating:
        if not network.spec.ports("target"):
            raise NetworkFailure(
                'a network with no target nodes needs a fitness function of yours: set fitness = "FILE.py:NAME"'
            )
        return self._rating(network)

    def _rating(self, network: Network) -> Rating:
        """The metric on the validation rows. Counting right answers gives few distinct values, so a loss is added."""
        score = self.score(network.predict(self.validation.inputs), network.spec.bounded)
        penalty = LOSS_SHARE * score.loss if self.classification else 0
        return Rating(score.merit - penalty, score.value, score.loss)

    def loss(self, network: Network) -> float:
        """Predicting all of many series or images could take longer than the training did."""
        rows = self.validation.thinned(SHAPED_LOSS_ROWS if self.grid else None)
        return self.score(network.predict(rows.inputs), network.spec.bounded, rows).loss

    def score(self, outputs: Any, bounded: bool, rows: Rows | None = None) -> Score:
        """How good a network's outputs are on `rows`, or on the validation rows with a decision rule fitted to them."""
        scored = self.validation if rows is None else rows
        truth, prediction = scored.truth, self.target.decode(scored.answers(outputs), bounded)
        if self.classification and (unseen := truth.max() + 1 - self.outputs) > 0:
            prediction = np.pad(prediction, ((0, 0), (0, unseen)))
        metric, decided = METRICS[self.metric], prediction
        if rows is None and self.metric in EXPECTED_STRENGTH:
            decided = prediction * fitted_factors(self.metric, self.train.truth, truth, prediction)
        value = metric.measure(truth, decided) if truth.ndim == 1 else fmean(map(metric.measure, truth.T, decided.T))
        return Score(value, metric.merit(value), self.target.loss(truth, prediction))

    def baseline(self, rows: Rows) -> Score:
        """The score of ignoring the inputs, and always giving the mean training target."""
        mean = self.target.encode(self.train.truth, bounded=False).mean(axis=0, dtype=np.float64)
        if not self.classification:  # The mean of compressed values is not the values' mean.
            mean = self.target.encode(self.train.truth.mean(axis=0, keepdims=True), bounded=False)[0]
        plain: Self = with_factors(self, () if self.classification else None)
        return plain.score(np.tile(mean, (len(rows.truth), 1)), bounded=False, rows=rows)

    @property
    def most_folds(self) -> int:
        """How many folds it takes for every row to validate once."""
        if not self.shuffled:
            return 1
        groups = len(self.train if self.train.groups is None else np.unique(self.train.groups))
        return 1 + min(round(len(self.train) / len(self.validation)), groups)

    def folds(self, count: int) -> list[Self]:
        shares, found = self.most_folds - 1, [self]
        for share in range(min(count - 1, shares)):
            held = self.train.places() % shares == share
            train = self.train.among(~held).followed_by(self.validation)
            found.append(replace(self, train=train, validation=self.train.among(held)))
        return found

    def thinned(self, most: int | None) -> Self:
        train = self.train.thinned(most)
        return replace(self, train=train, validation=self.validation.thinned(most) if self.holds_out else train)

    def whole(self) -> Self:
        """Validation rows of a class that has no output are left out."""
        if not self.holds_out:
            return self
        extra = self.validation.among(self.validation.strata < self.outputs) if self.classification else self.validation
        rows = self.train.followed_by(extra)
        return replace(self, train=rows, validation=rows)

    def sample_inputs(self) -> Array:
        return self.validation.sample(SHAPED_SAMPLE_ROWS if self.grid else SAMPLE_ROWS)

    def chance(self, folds: int) -> float:
        return min(CHANCE_IN_SUM / (len(self.validation.truth) * folds), MOST_CHANCE)

    def decision_factors(self, trained: Iterable[tuple[Network, Self]] = ()) -> list[float] | None:
        """With no networks, it is the rule that usually suits the metric."""
        if self.metric not in EXPECTED_STRENGTH or not (trained := list(trained)):
            return expected_factors(self.metric, self.train.truth, self.outputs)
        truth = np.concatenate([fold.validation.truth for _, fold in trained])
        outputs = np.vstack([fold.validation.answers(each.predict(fold.validation.inputs)) for each, fold in trained])
        probabilities = self.target.decode(outputs, trained[0][0].spec.bounded)
        return list(map(float, fitted_factors(self.metric, self.train.truth, truth, probabilities)))


@dataclass(frozen=True, eq=False)
class SupervisedTask(Task):
    kind = "supervised"

    problem: SupervisedProblem
    test: Rows | None
    encoding: Encoding

    @property
    def grammar(self) -> str:
        if self.encoding.shape:
            return SHAPED_GRAMMAR
        return super().grammar if self.encoding.episode is None else EPISODE_GRAMMAR

    @property
    def rated_on(self) -> str:
        return "validation" if self.problem.holds_out else "training"

    @property
    def scored_on(self) -> str:
        return self.rated_on if self.test is None else "test"

    @property
    def final_rows(self) -> Rows:
        return self.problem.validation if self.test is None else self.test

    @property
    def scored_cases(self) -> int:
        return len(self.final_rows)

    @property
    def overlap(self) -> float:
        """Validation rows count with the training rows, as they help to make the winner."""
        given_by_user = f"{self.scored_on} {self.final_rows.unit} from" in self.split
        if self.scored_on == "training" or given_by_user:
            return 0.0
        return len(self.final_rows) / sum(map(len, {self.problem.train, self.problem.validation} - {self.final_rows}))

    def final_score(self, outputs: Any, bounded: bool) -> Score:
        return self.problem.score(outputs, bounded, self.final_rows)

    @property
    def baseline(self) -> float:
        """The metric on the final rows, when the inputs are ignored."""
        return self.problem.baseline(self.final_rows).value

    @property
    def baseline_name(self) -> str:
        return "the commonest class" if self.problem.classification else "the mean"

    def judge(self, network: Network) -> Verdict:
        score = self.final_score(network.predict(self.final_rows.inputs), network.spec.bounded)
        return Verdict(score.value, self.problem.metric, self.scored_on, self.baseline, self.baseline_name)

    def can_judge(self, spec: Spec) -> bool:
        """The metric says nothing of a network that never saw a target."""
        return bool(spec.ports("target"))

    def description(self) -> dict[str, Any]:
        return self.encoding.to_data()

    def without_test(self) -> Self:
        return replace(self, test=None)

    def with_decision(self, factors: list[float] | None) -> Self:
        return replace(self, problem=with_factors(self.problem, factors))

    @cached_property
    def digest(self) -> str:
        """It covers the rows as they were split and encoded, so saving a table another way doesn't change it."""
        digest = sha256()
        for rows in (self.problem.train, self.problem.validation, self.final_rows):
            digest.update(repr((len(rows), rows.width)).encode())
            for array in rows.arrays():
                digest.update(array.data)
        if isinstance(target := self.encoding.target, Quantity) and target.knee is not None:
            digest.update(repr(target.knee).encode())
        return digest.hexdigest()


def assemble(
    name: str, encoding: Encoding, parts: list[Rows], metric: str | None, manner: str, notes: list[str], shuffled: bool
) -> SupervisedTask:
    """A task from its training, validation and test rows, of which the last two may be empty."""
    train, validation, test = parts
    metric = _checked_metric(metric, encoding)
    shuffled = shuffled and bool(validation)
    problem = SupervisedProblem(train, validation or train, encoding.target, metric, shuffled, encoding.shape)
    counts = [f"{len(rows):,} {part}" for part, rows in zip(PARTS, parts, strict=True) if rows]
    split = f"{', '.join(counts)} {train.unit}, {manner if validation or test else 'none held out'}"
    return SupervisedTask(name, problem, split, test or None, encoding, notes=tuple(notes))


def _checked_metric(metric: str | None, encoding: Encoding) -> str:
    classification = isinstance(encoding.target, Classes)
    suitable = [name for name, each in METRICS.items() if each.classification == classification]
    if metric is not None and metric not in suitable:
        raise InputError(
            f"The metric '{metric}' doesn't suit {encoding.target.kind}, which '{encoding.target.name}' was "
            f"taken for. Choose from {', '.join(suitable)}, or set the option 'kind'."
        )
    return metric or suitable[0]
