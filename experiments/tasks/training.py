"""The `[training]` table of a config."""

import math
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

PATTERNS = 20_000
MAX_EPOCHS = 1_000_000_000


class Training(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    method: Literal["rules", "evolution"] = "rules"
    population: int | None = Field(default=None, ge=4, le=10_000)
    episodes: int | None = Field(default=None, ge=1, le=1000)
    epochs: int | None = Field(default=None, ge=0, le=MAX_EPOCHS)
    refit_epochs: int | None = Field(default=None, ge=0, le=MAX_EPOCHS)
    batch: int | None = Field(default=None, ge=1)
    rows: int | None = Field(default=None, ge=1)
    folds: int | None = Field(default=None, ge=1)
    seeds: int = Field(default=1, ge=1, le=1000)
    work: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    adapt: bool = False
    engine: Literal["compiled", "reference"] = "compiled"
    dtype: Literal["float32", "float64"] = "float32"

    def epochs_on(self, rows: float) -> int:
        """By default, about as many patterns whatever the number of rows."""
        return min(max(math.ceil(PATTERNS / rows), 3), 2000) if self.epochs is None else self.epochs
