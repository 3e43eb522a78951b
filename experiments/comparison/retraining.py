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
from ..runs.ensemble import refit_scorer
from ..runs.experiment import Experiment
from ..runs.verdict import saw_final_rows
from ..search.scoring import Candidate, Request, Scored, judge

Member = tuple[Job, Scored]
"""One trained network of a model."""


def retrained_scores(experiment: Experiment, seeds: Sequence[int]) -> list[float | None]:
    """For each seed, the final score of the run's model when it is trained from that seed, or None if it fails."""
    run = experiment.run
    ensemble = None if saw_final_rows(run) else run.ensemble
    refitted = ensemble and ensemble.refitted and refit_scorer(run, ensemble.work)
    scorer = refitted or replace(experiment.scorer, max_weights=None)
    # Further folds would only rate the network, so they are left out.
    one_fold = replace(scorer.factory, training=scorer.factory.training.model_copy(update={"folds": 1}))
    trees = [run.tree(id) for id in (ensemble.members if ensemble else [run.winner.id])]
    jobs = [Job(tree, seed + place) for seed in seeds for place, tree in enumerate(trees)]
    models: list[list[Member]] = [[] for _ in seeds]
    with closing(experiment.executor.map(replace(scorer, factory=one_fold), [Request(job) for job in jobs])) as results:
        for index, scored in sorted(results, key=lambda result: result[0]):
            if scored.evaluation is not None and scored.evaluation.failure is None:
                models[index // len(trees)].append((jobs[index], scored))
    return [_final_score(experiment, members) if members else None for members in models]


def _final_score(experiment: Experiment, members: list[Member]) -> float | None:
    run, (first, scored) = experiment.run, members[0]
    task = run.task().with_decision(run.store.fact("decision"))
    candidates = [Candidate(job, run.factory, run.problem, weights=each.weights) for job, each in members]
    model = candidates[0]
    if not experiment.can_judge(model.spec):
        return scored.evaluation and scored.evaluation.fitness
    try:
        if len(candidates) > 1:
            spec = joined_spec([each.spec for each in candidates])
            state = joined_state([each.network.state() for each in candidates])
            model = Candidate(first, run.factory, run.problem, spec=spec, weights=state)
        score = judge(experiment.final, model, task).score
    except NetworkFailure:
        return None
    return score if math.isfinite(score) else None
