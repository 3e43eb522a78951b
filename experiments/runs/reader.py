"""Reading a run, finished or not."""

import os
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any, Self

from ...evolve.population import Evaluation, Individual, Job
from ...grammar import Grammar, Spec, Tree
from ...grammar.errors import InputError
from ...grammar.ir.joining import joined_spec
from ...interpreter import Network, NetworkFailure
from ..environments.spaces import Spaces
from ..models.agent import Agent
from ..models.model import Model
from ..models.model_json import read_model
from ..models.port_names import port_names
from ..search.config import Config
from ..search.effort import REFIT_GROWTH
from ..search.picking import front, picked
from ..search.scoring import Candidate, NetworkFactory, Weights
from ..tables.text import counted
from ..tasks import Encoding, Problem, Task, load_task
from ..tasks.decision import with_factors
from ..tasks.task import Verdict, wrong_ports
from .budget import ending
from .database import open_existing
from .records import Ensemble, Generation, TaskFacts
from .store import Store

PAGE = 1000


class NoWinner(InputError):
    """Every network failed."""


def open_run(folder: str | os.PathLike[str], task: Task | None = None, *, trust_code: bool = False) -> "Run":
    """The rows are needed only to train a network again. Give `task` if they came from memory.

    If they came from a function that the folder names, it is run only with `trust_code`.
    """
    return Run(Store(open_existing(Path(folder)), Path(folder)), task, trust_code=trust_code)


def load_model(path: str | os.PathLike[str], individual: int | None = None, *, trust_code: bool = False) -> Any:
    """A `Model` or an `Agent`, from exported JSON or a run's folder: its winner, unless another individual is named.

    `trust_code` lets the folder's task function run, if an individual has to be trained again.
    """
    if not Path(path).is_file():
        with open_run(path, trust_code=trust_code) as run:
            return run.model(individual)
    if individual is not None:
        raise InputError(f"{path} holds one model. To choose an individual, give the run's folder.")
    fitted_to, *network = read_model(Path(path).read_bytes())
    kind: Any = Agent if isinstance(fitted_to, Spaces) else Model
    return kind(fitted_to, *network)


class Run:
    """A live view of a run's store. Wherever an individual's id is None, the winner is meant.

    Its spec, weights, network and model are then those of the finished model, which may be refitted and joined with
    others. With its id, they are its own, as the search trained it.
    """

    def __init__(
        self, store: Store, task: Task | None = None, grammar: Grammar | None = None, *, trust_code: bool = False
    ) -> None:
        if store.fact("comparison") is not None:
            raise InputError(f"{store.folder} holds a comparison. Its runs are in {store.folder}/runs/TASK/ARM/REPEAT.")
        self.store = store
        self.folder = store.folder
        self._task = task
        self._grammar = grammar
        self._trust_code = trust_code
        self._picked: dict[int, list[int]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.store.close()

    @cached_property
    def config(self) -> Config:
        return Config.model_validate(self.store.fact("config"))

    @cached_property
    def factory(self) -> NetworkFactory:
        return NetworkFactory(self.grammar, self.config.parameters, self.config.training)

    @cached_property
    def grammar(self) -> Grammar:
        return self._grammar or Grammar.from_sources(self.store.fact("grammar"))

    @cached_property
    def task_facts(self) -> TaskFacts:
        return TaskFacts(**self.store.fact("task"))

    @cached_property
    def encoding(self) -> Encoding | None:
        """None for a task that has no columns."""
        facts = self.task_facts
        return Encoding.from_data(facts.encoding) if facts.kind in ("supervised", "custom") and facts.encoding else None

    @cached_property
    def spaces(self) -> Spaces | None:
        """None unless the task is an environment."""
        return Spaces.from_data(self.task_facts.encoding["spaces"]) if self.task_facts.kind == "control" else None

    def task(self) -> Task:
        """Loaded again if need be, and refused if its rows are not those that the run began with."""
        if self._task is None:
            if self.config.task.code is not None and not self._trust_code:
                raise InputError(
                    f"The run's task comes from the code {self.config.task.code!r}, and a folder's code is "
                    "run only on request. If you trust it, add --trust-code, or in Python trust_code=True."
                )
            self._task = load_task(self.config.task, self.config.seed, stored=self.task_facts.stored)
        self.task_facts.check(self._task)
        return self._task

    @cached_property
    def problem(self) -> Problem:
        """The part of the task that the search uses."""
        return self.task().problem.thinned(self.config.training.rows)

    @property
    def history(self) -> list[Generation]:
        return self.store.generations()

    def history_frame(self) -> Any:
        """The history as a pandas data frame: a row for each generation, and a column for each production's count."""
        import pandas as pd

        history = pd.DataFrame(self.history, columns=Generation._fields)
        usage = pd.DataFrame(list(history["usage"]), columns=[each.name for each in self.grammar.productions])
        frame = history.drop(columns=["usage", "population"]).join(usage.fillna(0).astype(int))
        return frame.set_index("number").rename_axis("generation")

    def _repr_svg_(self) -> str | None:
        """None while there is no winner, which makes a notebook fall back on text."""
        from ...grammar.trees.drawing import rendered
        from ...interpreter.drawing.picture import network_picture

        if (latest := self.store.latest()) is None or latest.best_id is None:
            return None
        winner = self.winner
        spec, state = self.spec(winner.id), self.store.state(winner.seed)
        network = self.factory.network(spec, winner.seed, state) if state else None
        names = port_names(spec, self.encoding or self.spaces)
        return rendered(network_picture(spec, network, names).graph, "svg").decode()

    @property
    def ending(self) -> str | None:
        """Why the search is over, or None if it isn't."""
        return ending(self.config.search, self.store.latest(), self.store)

    @property
    def winner(self) -> Individual:
        """The best so far or, if the pick is compact, the smallest that is about as good."""
        return self.individual(self.picked[0])

    @property
    def picked(self) -> list[int]:
        """The ids of the winner so far, and of those to be joined with it."""
        if (latest := self.store.latest()) is None:
            raise InputError("The run has not finished a generation yet.")
        if latest.best_id is None:
            failures = list(self.store.failures().items())[:3]
            reasons = "; ".join(f"{reason} ({counted(n, 'network')})" for reason, n in failures)
            raise NoWinner(f"There is no winner, as every network failed: {reasons}.")
        if not self.config.search.makes_model:
            return [latest.best_id]
        if latest.number not in self._picked:
            ids = picked(self.evaluations(), self.config.search, self.task_facts.metric, self._rated_rows)
            self._picked = {latest.number: self._within_multiply_adds(ids)}
        return self._picked[latest.number]

    def _within_multiply_adds(self, ids: list[int]) -> list[int]:
        """The limit holds for the joined model."""
        if (most := self.config.search.max_multiply_adds) is None:
            return ids
        totals = accumulate(self.spec(id).multiply_adds for id in ids)
        return [id for id, total in zip(ids, totals, strict=True) if total <= most]

    @property
    def _rated_rows(self) -> int:
        """How many held-out rows a fitness is measured on, in all folds. Of a user's own function it is unknown."""
        training, rows = self.config.training, self.task_facts.validation_rows
        return (
            0 if self.store.fact("functions")["fitness"] else min(rows, training.rows or rows) * (training.folds or 1)
        )

    @property
    def ensemble(self) -> Ensemble | None:
        """How the model was made, once the search has ended, if it is not simply the fittest network."""
        stored = self.store.fact("model")
        return Ensemble(**stored) if stored is not None and stored["picked"] == self.picked else None

    def front(self) -> dict[int, Evaluation]:
        """By id, the networks that no other matches in both fitness and size, from the smallest to the fittest."""
        return front(self.evaluations())

    @property
    def verdict(self) -> Verdict | None:
        """The winner's final score, once the search has ended."""
        stored = self.store.fact("verdict")
        return Verdict(**stored) if stored is not None and stored.pop("picked") == self.picked else None

    def individual(self, id: int | None = None) -> Individual:
        if id is None:
            return self.winner
        if found := self.store.individuals([int(id)], self.grammar.parse):
            return found[0]
        raise InputError(f"The run has no individual {id}. Its ids go from 1 to {self.store.born()}.")

    def individuals(self) -> Iterator[Individual]:
        for first in range(1, self.store.born() + 1, PAGE):
            yield from self.store.individuals(list(range(first, first + PAGE)), self.grammar.parse)

    def evaluations(self) -> dict[int, Evaluation]:
        """Of every network trained, by the first individual that had it. Quick, as it parses no tree."""
        return self.store.evaluations_by_individual()

    def population(self, generation: int) -> list[Individual]:
        if abs(generation) < 2**63 and (found := self.store.generations(generation, generation)):
            return self.store.individuals(found[0].population, self.grammar.parse)
        raise InputError(f"The run has no generation {generation}. It has {len(self.history)}, counted from 1.")

    def lineage(self, id: int | None = None) -> list[Individual]:
        """The individual, its first parent, that one's first parent, and so on."""
        line = [self.individual(id)]
        while parents := line[-1].origin.parents:
            line.append(self.individual(parents[0]))
        return line

    def tree(self, id: int | None = None) -> Tree:
        """The canonical tree, which is the one that was trained."""
        return self.grammar.canonical(self.individual(id).tree)

    def spec(self, id: int | None = None) -> Spec:
        if id is None and (ensemble := self.ensemble):
            return joined_spec([self.spec(member) for member in ensemble.members])
        facts = self.task_facts
        return self.factory.spec(self.tree(id), facts.shape, facts.outputs, facts.classification)

    def weights(self, id: int | None = None) -> Weights:
        """As stored, if it is the winner or was ever the best so far. Any other is trained again from its seed."""
        if id is None and self.ensemble:
            return self.store.model_state()
        individual = self.individual(id)
        if failure := individual.evaluation.failure:
            raise InputError(f"Individual {individual.id} has no trained network: {failure}.")
        if stored := self.store.state(individual.seed):
            return stored
        if not self.factory.network(self.spec(individual.id), individual.seed).state():
            return {}  # It has no lasting memory, so there was nothing to store.
        if not self.problem.trains:
            raise InputError(f"The weights of individual {individual.id} were not stored, as it was never the best.")
        try:
            return Candidate(Job(self.tree(individual.id), individual.seed), self.factory, self.problem).network.state()
        except NetworkFailure as error:
            raise InputError(f"Individual {individual.id} can't be trained on the task: {error.reason}.") from None

    def network(self, id: int | None = None) -> Network:
        id = self._fixed_id(id)
        return self.factory.network(self.spec(id), self._seed(id), self.weights(id))

    def model(self, id: int | None = None) -> Any:
        """An `Agent` if the task is an environment, and otherwise a `Model`."""
        if reason := wrong_ports(self.spec(id), self.task_facts.inputs, self.task_facts.outputs):
            raise InputError(f"The network is no model of the task: {reason}. Use `open_run(folder).network()`.")
        id = self._fixed_id(id)
        if self.spaces is not None:
            return Agent(self.spaces, self.spec(id), self.weights(id), self._seed(id))
        if self.encoding is None:
            raise InputError("The task has no columns to predict from. Use `open_run(folder).network()`.")
        encoding = with_factors(self.encoding, self.store.fact("decision"))
        return Model(encoding, self.spec(id), self.weights(id), self._seed(id))

    def _fixed_id(self, id: int | None) -> int | None:
        """The winner of a run that goes on may change between two questions, so it is asked for once."""
        return None if id is None and self.ensemble else self.individual(id).id

    def _seed(self, id: int | None) -> int:
        ensemble = self.ensemble if id is None else None
        return self.individual(ensemble.members[0] if ensemble else id).seed

    def summary(self) -> dict[str, Any]:
        """What `--json` prints. `test_score` is None until the search has ended, and is on `scored_on` rows."""
        winner, history, facts, verdict = self.winner, self.history, self.task_facts, self.verdict
        ensemble = self.ensemble or Ensemble([], [winner.id], winner.evaluation.weights, refitted=False, seconds=0)
        return {
            "task": facts.name,
            "split": facts.split,
            "notes": facts.notes + self._effort_notes() + self._environment_notes(),
            "giveaways": facts.giveaways or [],
            "grammar": self.grammar.name,
            "seed": self.config.seed,
            "winner": winner.id,
            "tree": str(self.tree(winner.id)),
            "members": ensemble.members,
            "refitted": ensemble.refitted,
            "weights": ensemble.weights,
            "fitness": winner.evaluation.fitness,
            "validation_score": winner.evaluation.score,
            "metric": verdict.metric if verdict else facts.metric,
            "test_score": verdict and verdict.score,
            "scored_on": verdict and verdict.scored_on,
            "baseline": verdict and verdict.baseline,
            "baseline_name": verdict and verdict.baseline_name,
            **((verdict and verdict.extras) or {}),
            **(self.store.fact("counts") or {}),
            "generations": len(history),
            "evaluations": history[-1].evaluations,
            "failures": self.store.failures(),
            "seconds": history[-1].seconds + ensemble.seconds,
            "ending": self.ending,
            "history": [generation.best for generation in history],
            "folder": self.folder and str(self.folder),
        }

    def _effort_notes(self) -> list[str]:
        if (rows := self.config.training.rows) is None:
            return []
        refitting = f", and refitting at most {REFIT_GROWTH * rows:,}" * self.config.search.refit
        unit = "rows" if self.encoding is None or self.encoding.episode is None else "episodes"
        return [f"The search used at most {rows:,} training {unit}{refitting}."]

    def _environment_notes(self) -> list[str]:
        first, *later = self.store.fact("environments")
        changed = sorted({name for other in later for name in other if other[name] != first.get(name)})
        if not changed:
            return []
        return [f"Resumed with another {', '.join(changed)}, so it may differ from an unbroken run."]
