"""After the search: training the picked networks for the last time, and joining them into the run's model."""

import math
import time
from contextlib import closing, suppress

import numpy as np

from ...evolve.population import Job
from ...grammar.errors import InputError
from ...grammar.ir.joining import joined_spec, joined_state
from ...interpreter import Network, NetworkFailure
from ..search.executors import Executor
from ..search.scoring import Candidate
from .loop import deadline_in
from .records import Making
from .refitting import Trainer
from .run import Run

TRAINING_SHARE = 0.8
"""Of the time that is left. The rest is for joining, storing and the test rows."""
LEAST_LEFT = 0.06
"""Of a budget in seconds. A stall at the end of the search may overrun the budget by that, but not cost the model."""
CHECKED_ROWS = 2000


def load_engine(run: Run) -> None:
    """It takes half a second, better spent while the workers start than when the time is nearly up."""
    with suppress(InputError, NetworkFailure):
        job = Job(run.grammar.derive(0), 0)
        Candidate(job, run.builder, run.problem).as_it_stands.predict(run.problem.train.inputs[:1])


def keep_winner(run: Run) -> None:
    """Trains and stores the winner if the search didn't, so that using it needs neither the rows nor any code."""
    winner = run.winner
    if run.store.state(winner.seed) is None:
        with suppress(NetworkFailure):  # A user's fitness may favour a network that can't learn the task's own rows.
            run.store.keep_state(winner.seed, run.candidate(winner.id).network.state())


def make_model(run: Run, executor: Executor) -> None:
    """Members far worse than the winner, or not trained in time, are left out. With none, it is the searched winner."""
    began, picked = time.perf_counter(), run.picked
    members = _trained(run, picked, executor)
    refitted = run.config.search.refit and bool(members)
    members = members or {picked[0]: run.network(picked[0])}
    bounded = next(iter(members.values())).spec.bounded
    members = {id: network for id, network in members.items() if network.spec.bounded == bounded}
    if (network := _joined(run, list(members.values()))) is None:
        members = dict([next(iter(members.items()))])
        (network,) = members.values()
    making = Making(picked, list(members), network.weights, refitted, time.perf_counter() - began)
    run.store.keep_model(making, network.state())


def _trained(run: Run, ids: list[int], executor: Executor) -> dict[int, Network]:
    search = run.config.search
    budget = search.seconds or math.inf
    left = max(budget - run.history[-1].seconds, LEAST_LEFT * budget)
    deadline, end = deadline_in(TRAINING_SHARE * left, search), time.perf_counter() + left
    trainer, picked = Trainer.of(run), [run.individual(id) for id in ids]
    individuals = [each for each in picked if not trainer.far_above(each.evaluation.loss, picked[0].evaluation.loss)]
    orders = [
        (Job(run.grammar.canonical(each.tree), each.seed), each.evaluation.loss, deadline) for each in individuals
    ]
    states = {}
    with closing(executor.map(trainer, orders)) as results:
        for index, state in results:
            states[index] = state
            if time.perf_counter() > end:
                break
    return {
        each.id: run.builder.network(run.spec(each.id), each.seed, states[index])
        for index, each in enumerate(individuals)
        if states.get(index) is not None
    }


def _joined(run: Run, members: list[Network]) -> Network | None:
    """None if it doesn't give their mean, as when members never come to rest, and have different cycle budgets."""
    if len(members) == 1:
        return members[0]
    inputs = run.problem.validation.inputs[:CHECKED_ROWS]
    with suppress(InputError, NetworkFailure):  # past the limits of a network's size
        state = joined_state([each.state() for each in members])
        network = run.builder.network(joined_spec([each.spec for each in members]), members[0].seed, state)
        mean = np.mean([each.predict(inputs) for each in members], axis=0)
        if np.allclose(network.predict(inputs), mean, atol=1e-3):
            return network
    return None
