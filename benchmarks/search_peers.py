"""The methods that the search is measured against. Each is given a problem, which has no test rows, and a time."""

import random
import time
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neural_network import MLPClassifier, MLPRegressor

from syntapse.experiments.tasks import SupervisedProblem

warnings.simplefilter("ignore", ConvergenceWarning)


class Fitted(NamedTuple):
    predict: Callable
    """From inputs to class numbers or values."""
    weights: int | None = None
    candidates: int = 1


def _refitted(model, problem: SupervisedProblem) -> Callable:
    """Fits on the training and validation rows. Values are standardised, as they are for our own networks."""
    rows = problem.whole().train
    if problem.classification:
        return model.fit(rows.inputs, rows.truth).predict
    mean, deviation = rows.truth.mean(), rows.truth.std()
    model.fit(rows.inputs, (rows.truth - mean) / deviation)
    return lambda inputs: mean + deviation * model.predict(inputs)


def linear(problem: SupervisedProblem, seed: int, seconds: float) -> Fitted:
    return Fitted(_refitted(LogisticRegression(max_iter=2000) if problem.classification else Ridge(), problem))


def boosting(problem: SupervisedProblem, seed: int, seconds: float) -> Fitted:
    kind = HistGradientBoostingClassifier if problem.classification else HistGradientBoostingRegressor
    return Fitted(_refitted(kind(random_state=seed), problem))


def catboost(problem: SupervisedProblem, seed: int, seconds: float) -> Fitted:
    """With its defaults, however long they take. Categories come one-hot, as they do for every method."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    kind = CatBoostClassifier if problem.classification else CatBoostRegressor
    predict = _refitted(kind(random_seed=seed, thread_count=1, verbose=False, allow_writing_files=False), problem)
    return Fitted(lambda inputs: predict(inputs).ravel())


def optuna_mlp(problem: SupervisedProblem, seed: int, seconds: float) -> Fitted:
    """Its last trial and its refitting come on top of the time."""
    import optuna

    def network(trial):
        layers = [trial.suggest_int(f"width{n}", 4, 128, log=True) for n in range(trial.suggest_int("layers", 1, 3))]
        return (MLPClassifier if problem.classification else MLPRegressor)(
            hidden_layer_sizes=layers,
            activation=trial.suggest_categorical("activation", ["relu", "tanh", "logistic"]),
            learning_rate_init=trial.suggest_float("rate", 1e-4, 1e-1, log=True),
            alpha=trial.suggest_float("l2", 1e-6, 1, log=True),
            random_state=seed,
        )

    def validation_score(trial):
        rows = problem.train, problem.validation
        train, validation = (each.truth if problem.classification else scaled(each.truth) for each in rows)
        return network(trial).fit(rows[0].inputs, train).score(rows[1].inputs, validation)

    def scaled(values):
        return (values - problem.target.mean) / problem.target.deviation

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(validation_score, timeout=seconds, catch=[ValueError])
    best = network(optuna.trial.FixedTrial(study.best_params))
    predict = _refitted(best, problem)
    return Fitted(predict, sum(each.size for each in [*best.coefs_, *best.intercepts_]), len(study.trials))


def neat_python(problem: SupervisedProblem, seed: int, seconds: float) -> Fitted:
    """NEAT has no training apart from its search, so its fitness is the squared error on all the rows it may see."""
    import neat
    from neat_peer import settings

    config, rows = settings(problem.inputs, problem.outputs, np.inf), problem.whole()
    inputs, targets, rated = rows.train.inputs.tolist(), rows.targets(bounded=True), []

    def outputs(genome, inputs):
        network = neat.nn.FeedForwardNetwork.create(genome, config)
        return np.array([network.activate(row) for row in inputs])

    def rate(genomes, _):
        for _, genome in genomes:
            genome.fitness = -float(np.square(outputs(genome, inputs) - targets).mean())
            rated.append(genome)
            if time.perf_counter() > deadline:
                raise TimeoutError

    random.seed(seed)
    deadline = time.perf_counter() + seconds
    try:
        neat.Population(config).run(rate)
    except TimeoutError:
        best = max(rated, key=lambda genome: genome.fitness)
    return Fitted(lambda inputs: outputs(best, inputs.tolist()).argmax(axis=1), sum(best.size()), len(rated))
