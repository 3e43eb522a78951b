"""The `[compare]` table of a config."""

from typing import Any, Literal
from unicodedata import normalize

from pydantic import BaseModel, ConfigDict, Field, field_validator

RETRAINS = 5
RATE = "parameters.rate"
AUTO = "auto"
"""In place of a list of rates to tune: some multiples of the rate as it is set, if the grammar has one."""


class CompareConfig(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    baseline: str | None = None
    """The arm that every other is tested against. With none, all pairs are."""
    sweep: dict[str, Any] = {}
    """Config keys, each with a list of values. Every combination is an arm."""
    tune: dict[str, Any] = {RATE: AUTO}
    """Config keys, each with a list of values to choose from on validation rows."""
    pilot: int | None = Field(default=None, ge=1)
    """How many networks try each tuned setting. By default, one population."""
    retrains: int | None = Field(default=None, ge=0, le=1000)
    """How many fresh seeds each winner is trained from for its score. By default RETRAINS, or what is stored."""
    tree: str | None = None
    """Trained in place of a search, with the subtrees of `search.fix` put in."""
    figures: Literal["svg", "pdf", "none"] = "svg"
    folder: str | None = None
    """Where relative paths in tasks, arms and sweeps start."""

    @field_validator("baseline")
    @classmethod
    def _as_arms_are_named(cls, name: str | None) -> str | None:
        return name and normalize("NFC", name)
