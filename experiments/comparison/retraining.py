"""Scoring a run's winner by training it again from fresh seeds.

A search trains each tree from one seed, so it picks the luckiest seed as much as the best tree. Seeds that played no
part in the search measure the tree alone.
"""

import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from ...evolve.population import Job
from ...grammar.ir.joining import joined_spec, joined_state
from ...interpreter import NetworkFailure
from ..runs.refitting import Trainer
from ..runs.run import Run
from ..search.executors import Executor
from ..search.scoring import (
    Candidate,
    Final,
    Order,
    Scored,
    Scorer,
    held_out_verdict,
    judge,
    named_function,
    validation_fitness,
)
from ..tasks import Task
from ..tasks.decision import with_factors

Member = tuple[Job, Scored]
"""One trained network of a model."""


def retrained_scores(run: Run, seeds: Sequence[int], executor: Executor) -> list[float | None]:
    """For each seed, the final score of the run's model when it is trained from that seed, or None if it fails."""
    making = run.making
    refitted = making is not None and making.refitted
    # With no test rows the score is on validation rows, so they must stay out of the training.
    if refitted and run.task().scored_on == "validation":
        making, refitted = None, False
    trees = [run.tree(id) for id in (making.members if making else [run.winner.id])]
    jobs = [Job(tree, seed + place) for seed in seeds for place, tree in enumerate(trees)]
    models: list[list[Member]] = [[] for _ in seeds]
    orders = [Order(job, -math.inf, math.inf) for job in jobs]
    with closing(executor.map(_scorer(run, refitted), orders)) as results:
        for index, scored in sorted(results, key=lambda result: result[0]):
            if scored is not None and scored.evaluation.failure is None:
                models[index // len(trees)].append((jobs[index], scored))
    final = named_function(run.config.final) if run.config.final else held_out_verdict
    task = replace(run.task(), problem=with_factors(run.task().problem, run.store.fact("decision")))
    return [_final_score(run, task, final, members) if members else None for members in models]


def _scorer(run: Run, refitted: bool) -> Scorer:
    """Trains as the search or the refit did. Further folds would only rate the network, so they are left out."""
    builder, problem = run.builder, run.problem
    fitness = named_function(run.config.fitness) if run.config.fitness else validation_fitness
    if refitted and (refit := Trainer.of(run).refit):
        builder, problem, fitness = refit.builder, refit.problem, validation_fitness
    return Scorer(replace(builder, training=builder.training.model_copy(update={"folds": 1})), problem, fitness)


def _final_score(run: Run, task: Task, final: Final, members: list[Member]) -> float | None:
    candidates = [Candidate(job, run.builder, run.problem, scored.weights) for job, scored in members]
    model = candidates[0]
    if final is held_out_verdict and not model.spec.ports("target"):
        return members[0][1].evaluation.fitness  # a run reports the fitness of a network that has no targets
    try:
        if len(candidates) > 1:
            state = joined_state([each.network.state() for each in candidates])
            model = Candidate(members[0][0], run.builder, run.problem, state)
            model.spec = joined_spec([each.spec for each in candidates])
        score = judge(final, model, task).score
    except NetworkFailure:
        return None
    return score if math.isfinite(score) else None
