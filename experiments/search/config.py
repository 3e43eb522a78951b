"""An experiment's config: every key, its default, and how files and overrides become one."""

import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

import tomli_w
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from ...evolve.settings import Settings
from ...grammar.errors import InputError, suggestion
from ..tasks import TaskConfig
from ..tasks.functions import anchored
from ..tasks.training import Training as Training
from .compare_config import CompareConfig

SHIPPED = Path(__file__).parent.parent / "configs"
BUDGETS = ("generations", "seconds", "evaluations")
MAX_BYTES = 1_000_000


class SearchConfig(Settings):
    generations: int | None = Field(default=None, ge=1)
    seconds: float | None = Field(default=None, gt=0)
    evaluations: int | None = Field(default=None, ge=1)
    target: float | None = None
    solve: bool = False
    """Whether the target is the return at which the environment counts as solved."""
    max_weights: int | None = Field(default=None, ge=1)
    max_multiply_adds: int | None = Field(default=None, ge=1)
    max_bytes: int | None = Field(default=None, ge=1)

    tolerance: float | None = Field(default=None, ge=0)
    members: int = Field(default=1, ge=1, le=100)
    refit: bool = False
    reserve: float | None = Field(default=None, ge=0)

    workers: int | None = Field(default=None, ge=1, le=1024)
    scheduler: str | None = None
    patience: float = Field(default=60, gt=0)

    @model_validator(mode="before")
    @classmethod
    def _some_budget(cls, keys: Any) -> Any:
        if isinstance(keys, dict) and all(keys.get(budget) is None for budget in BUDGETS):
            return keys | {"generations": 30}
        return keys

    @property
    def most_members(self) -> int:
        return self.members if self.pick == "best" and self.max_bytes is None else 1

    @property
    def makes_model(self) -> bool:
        """Whether the result is other than the fittest network, as the search trained it."""
        return self.refit or self.members > 1 or self.pick == "compact"


class Known(BaseModel):
    """A control that `show` compares a network with: subtrees by non-terminal, of the run's grammar or another."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    grammar: str | None = None
    fix: dict[str, str] = Field(min_length=1)


class Config(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    grammar: str = ""
    """If none is named, the task chooses."""
    seed: int = Field(default=0, ge=0, lt=2**63)
    fitness: str | None = None
    final: str | None = None
    repeats: int = Field(default=10, ge=1)

    task: TaskConfig = TaskConfig.model_validate({})
    parameters: dict[str, Any] = {}
    training: Training = Training()
    search: SearchConfig = SearchConfig()
    known: dict[str, Known] = {}
    arms: dict[str, dict[str, Any]] = {}
    tasks: dict[str, dict[str, Any]] = {}
    compare: CompareConfig = CompareConfig()

    @model_validator(mode="before")
    @classmethod
    def _defaults_for_an_environment(cls, keys: Any) -> Any:
        """With neither a budget nor a target, the search ends once the environment is solved."""
        match {"search": {}, "training": {}} | keys if isinstance(keys, dict) else None:
            case {"task": {"environment": str()}, "search": dict(search), "training": dict(training)}:
                solve = all(search.get(key) is None for key in (*BUDGETS, "target"))
                search = {"population": 8, "solve": solve} | search
                return {"grammar": "agent"} | keys | {"search": search, "training": {"method": "evolution"} | training}
        return keys

    @property
    def is_comparison(self) -> bool:
        return bool(self.arms or self.tasks or self.compare.sweep)

    def anchored(self, folder: Path) -> Self:
        """The same config with absolute paths, taking relative ones to start at `folder`."""
        functions = {"fitness": self.fitness, "final": self.final}
        absolute: dict[str, Any] = {key: anchored(name, folder) for key, name in functions.items() if name}
        if (grammar := _anchored_grammar(self.grammar, folder)) != self.grammar:
            absolute["grammar"] = grammar
        if self.known:
            absolute["known"] = {
                name: each.model_copy(update={"grammar": each.grammar and _anchored_grammar(each.grammar, folder)})
                for name, each in self.known.items()
            }
        if self.is_comparison:
            start = str((folder / Path(self.compare.folder or "").expanduser()).absolute())
            absolute["compare"] = self.compare.model_copy(update={"folder": start})
        return self.model_copy(update=absolute | {"task": self.task.anchored(folder)})

    def to_toml(self) -> str:
        """A copy for a run's folder."""
        unused = set() if self.is_comparison else {"repeats", "arms", "tasks", "compare"}
        keys = _without_none(self.model_dump(mode="json", exclude=unused))
        return f"# A copy: `resume` doesn't read it.\n{tomli_w.dumps(keys)}"


def _anchored_grammar(grammar: str, folder: Path) -> str:
    """The name of a shipped grammar stays as it is."""
    is_file = Path(grammar).suffix or os.sep in grammar
    return str((folder / Path(grammar).expanduser()).absolute()) if is_file else grammar


ConfigSource = Config | Mapping[str, Any] | str | os.PathLike[str]
SECTIONS: dict[str, type[BaseModel]] = {
    "": Config,
    "task": TaskConfig,
    "training": Training,
    "search": SearchConfig,
    "compare": CompareConfig,
}


def shipped_configs() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def load_config(source: ConfigSource, overrides: Mapping[str, Any] | None = None) -> Config:
    """A config from a TOML file, a shipped name or a dictionary. `overrides` has keys like "search.workers"."""
    if isinstance(source, Config):
        config = source.anchored(Path())
    elif isinstance(source, Mapping):
        config = _validated(source, "config").anchored(Path())
    else:
        config = _read(_find(source))
    return overridden(config, overrides) if overrides else config


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    """From texts like `search.workers=1`. A value is TOML, or else plain text; an empty one means the default."""
    overrides = {}
    for assignment in assignments:
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not (key and equals):
            raise InputError(f"--set {assignment}: write KEY=VALUE, as in --set search.workers=1.")
        try:
            overrides[key] = tomllib.loads(f"value = {value}")["value"]
        except ValueError:  # It isn't TOML, or it is an integer of thousands of digits.
            overrides[key] = value or None
    return overrides


def _find(source: str | os.PathLike[str]) -> Path:
    if (path := Path(source)).is_file():
        return path
    if (name := os.fspath(source)) in shipped_configs():
        return SHIPPED / f"{name}.toml"
    if path.is_dir():
        raise InputError(
            f"{path} is a folder, not a config. If it holds a run, `syntapse resume {path}` goes on with it."
        )
    known = [*shipped_configs(), *map(str, path.parent.glob("*.toml"))]
    hint = suggestion(name, known) or f" Those are: {', '.join(shipped_configs())}."
    raise InputError(f"'{name}' is neither a file nor a shipped config.{hint}")


def _read(path: Path) -> Config:
    if path.suffix.lower() in (".csv", ".tsv", ".parquet", ".xlsx", ".npz"):
        raise InputError(f"{path} is a table, not a config. Try `syntapse fit {path} --target COLUMN`.")
    if path.suffix.lower() == ".ag":
        raise InputError(f"{path} is a grammar, not a config. Name it in a config, or add `--set grammar={path}`.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES:,} bytes, too large for a config. Is it the table?")
    try:
        text = path.read_text(encoding="utf-8-sig")
        keys = tomllib.loads(text)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except ValueError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Text needs quotes, decimals a point, and a path with "
            "backslashes single quotes."
        ) from error
    return _validated(keys, str(path), text).anchored(path.parent)


def overridden(config: Config, overrides: Mapping[str, Any], place: str = "override", folder: Path = Path()) -> Config:
    """`place` is what an error names, and `folder` is where the overrides' relative paths start."""
    keys = config.model_dump(exclude_unset=True)  # Defaults may depend on what is overridden.
    if any(f"search.{budget}" in overrides for budget in BUDGETS):
        keys["search"] = keys.get("search", {}) | dict.fromkeys(BUDGETS)  # or the old budget would still end the run
    for dotted, value in overrides.items():
        *sections, key = dotted.split(".")
        table, whole = keys, config.model_dump()
        for section in sections:
            table, whole = table.setdefault(section, {}), whole.get(section, {})
            if not isinstance(table, dict) or not isinstance(whole, dict):
                raise InputError(f"{place}: {dotted}: '{section}' is a value, not a table.")
        table[key] = value
        if value is None and key in table and _is_known(sections, key):
            del table[key]
    return _validated(keys, place).anchored(folder)


def _without_none(value: Any) -> Any:
    """TOML has no null."""
    if isinstance(value, dict):
        return {key: _without_none(each) for key, each in value.items() if each is not None}
    return [_without_none(each) for each in value if each is not None] if isinstance(value, list) else value


def _is_known(sections: list[str], key: str) -> bool:
    model = SECTIONS.get(".".join(sections))
    return model is None or key in model.model_fields


def _validated(keys: Mapping[str, Any], place: str, text: str = "") -> Config:
    try:
        return Config.model_validate(keys)
    except ValidationError as error:
        problems = (f"{place}{_line(each, text)}: {_problem(each)}" for each in error.errors())
        raise InputError("\n".join(problems)) from None


def _line(error: ErrorDetails, text: str) -> str:
    """Where the faulty key is written, as `:12`. The TOML parser keeps no positions."""
    found, start = None, 0
    for part in error["loc"]:
        key = re.compile(rf"^[^#\n]*?(?<![\w-]){re.escape(str(part))}[\"']?\s*[=.\]]", re.MULTILINE)
        if match := key.search(text, start):
            found = start = match.start()
    return "" if found is None else f":{len(text[:found].splitlines()) + 1}"


def _problem(error: ErrorDetails) -> str:
    *sections, key = map(str, error["loc"])
    dotted = ".".join([*sections, key])
    if error["type"] == "extra_forbidden":
        return f"unknown key '{dotted}'.{_likely_key(key, '.'.join(sections))}"
    if error["type"] == "value_error":
        return f"{dotted}: {error['ctx']['error']}"
    if error["type"] == "model_type":
        return f"{dotted}: should be a table, written [{dotted}] with its keys below, not {error['input']!r}."
    return f"{dotted}: {error['msg'].removeprefix('Input ')}, not {error['input']!r}."


def _likely_key(key: str, section: str) -> str:
    for name, model in SECTIONS.items():
        if key in model.model_fields:
            return f" It belongs under [{name}]." if name else " It belongs at the top, before any [table]."
    return suggestion(key, SECTIONS[section].model_fields)
