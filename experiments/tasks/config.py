"""The `[task]` table of a config."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from ...grammar.errors import suggestion
from ..tables.file_format import Format as Format
from ..tables.file_format import Texts
from ..tables.text import as_numbers
from .builtin import BUILT_IN
from .functions import anchored
from .metrics import METRICS
from .shapes import MOST_VALUES, Shape, parsed_shape

Part = Annotated[float | str, Field(union_mode="left_to_right")]
"""A share of the table's rows, or a file."""

_COLUMN_KEYS = ("target", "kind", "drop", "numbers", "categories", "group", "time", "episode", "shape", "window")
EPISODE_TASKS = ("delayed_xor", "adding", "reber")
MOST_GENERATED_STEPS = 20_000_000
DEFAULT_GRAMMAR = "ffs1"
EPISODE_GRAMMAR = "online"
SHAPED_GRAMMAR = "grid"


class TaskConfig(Format):
    name: str | None = None
    table: str | None = None
    function: str | None = None
    environment: str | None = None
    options: dict[str, Any] = {}  # noqa: RUF012
    """The environment's params, or the arguments of the function that makes it."""
    bits: int = Field(4, ge=1, le=20)
    delay: int = Field(20, ge=1)
    length: int = Field(100, ge=2)
    episodes: int = Field(5000, ge=10, le=1_000_000)
    inputs: int | None = Field(None, ge=0)
    outputs: int | None = Field(None, ge=0)
    """With `inputs`, all the task that a user's fitness function needs."""

    target: str | None = None
    kind: Literal["classification", "regression"] | None = None
    metric: str | None = None
    drop: Texts = ()
    numbers: Texts = ()
    categories: Texts = ()
    shape: Shape | None = None
    window: int | None = Field(None, ge=2, le=MOST_VALUES)

    validation: Part = 0.2
    test: Part = 0.2
    episode: str | None = None
    group: str | None = None
    time: str | None = None
    shuffle: bool = False
    guess: bool = True
    """If false, columns of numbers are taken as an array's are, and nothing is read into the order of the rows."""

    @field_validator("name")
    @classmethod
    def _known_task(cls, name: str | None) -> str | None:
        if name is not None and name not in (known := [*BUILT_IN, *EPISODE_TASKS]):
            raise ValueError(f"there is no built-in task '{name}'.{suggestion(name, known)}")
        return name

    @field_validator("validation", "test")
    @classmethod
    def _percentage_as_share(cls, part: float | str) -> float | str:
        percentage = isinstance(part, str) and part.endswith("%") and as_numbers([part[:-1]])
        return percentage[0] / 100 if percentage else part

    @field_validator("shape", mode="before")
    @classmethod
    def _shape_as_sizes(cls, shape: Any) -> Shape | None:
        return None if shape is None else parsed_shape(shape)

    @field_validator("metric")
    @classmethod
    def _known_metric(cls, metric: str | None) -> str | None:
        if metric is not None and metric not in METRICS:
            raise ValueError(f"there is no metric '{metric}'.{suggestion(metric, METRICS)}")
        return metric

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if sum(source is not None for source in self._sources) > 1:
            raise ValueError("give only one of 'name', 'table', 'function', 'environment' and 'inputs'.")
        if self.environment is None and self.options:
            raise ValueError("'options' are those of an 'environment', and there is none.")
        if self.environment is not None and (self.metric or any(getattr(self, key) for key in _COLUMN_KEYS)):
            hint = " A return to aim for is 'target' under [search]." * (self.target is not None)
            raise ValueError(f"an environment takes only 'options'.{hint}")
        if (self.inputs is None) != (self.outputs is None):
            raise ValueError("give both 'inputs' and 'outputs', or neither.")
        shares = [part for part in (self.validation, self.test) if not isinstance(part, str)]
        if not (all(share >= 0 for share in shares) and sum(shares) < 1):
            raise ValueError("'validation' and 'test' are files, or shares of the rows like 0.2 that sum to under 1.")
        if self.name is not None and (len(shares) < 2 or any(getattr(self, key) for key in _COLUMN_KEYS)):
            raise ValueError("a built-in task takes only its size, 'metric', and 'validation' and 'test' as shares.")
        steps = {"delayed_xor": self.delay, "adding": self.length}.get(self.name or "", 0)
        if self.episodes * steps > MOST_GENERATED_STEPS:
            raise ValueError(f"that makes over {MOST_GENERATED_STEPS:,} steps. Lower 'episodes', 'delay' or 'length'.")
        if self.shuffle and self.time is not None:
            raise ValueError("'time' splits the rows in order and 'shuffle' at random: give only one.")
        if self.shuffle and self.window is not None:
            raise ValueError("windows overlap, so 'shuffle' would flatter the score. Leave it out.")
        if self.shape is not None and (self.window is not None or self.episode is not None):
            raise ValueError("with 'shape' a row is a whole series or image, so it takes no 'window' or 'episode'.")
        return self

    def __hash__(self) -> int:
        return hash(self._sources)

    @property
    def _sources(self) -> tuple[object, ...]:
        return self.name, self.table, self.function, self.environment, self.inputs

    @property
    def is_given(self) -> bool:
        return any(source is not None for source in self._sources)

    @property
    def code(self) -> str | None:
        """What the task names that would run a user's code. An id such as `module:Name-v0` imports the module."""
        return self.function or (self.environment if ":" in (self.environment or "") else None)

    @property
    def default_grammar(self) -> str:
        """The task's `grammar`, as far as it can be told without loading any data."""
        if self.shape is not None or self.window is not None:
            return SHAPED_GRAMMAR
        return EPISODE_GRAMMAR if self.episode is not None or self.name in EPISODE_TASKS else DEFAULT_GRAMMAR

    def anchored(self, folder: Path) -> Self:
        """The same task with absolute paths, taking relative ones to start at `folder`."""
        paths = {"table": self.table, "validation": self.validation, "test": self.test}
        if self.environment is not None and self.environment.endswith(".ag"):
            paths["environment"] = self.environment
        absolute = {
            key: str((folder / Path(path).expanduser()).absolute())
            for key, path in paths.items()
            if isinstance(path, str)
        }
        for key, reference in (("function", self.function), ("environment", self.environment)):
            if reference is not None and key not in absolute:
                absolute[key] = anchored(reference, folder)
        return self.model_copy(update=absolute)
