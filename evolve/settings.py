"""How a search breeds."""

import math
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    strategy: Literal["evolve", "random"] = "evolve"
    pick: Literal["best", "compact"] = "best"
    population: int = Field(default=16, ge=2, le=1_000_000)
    elite: int = Field(default=1, ge=1)
    tournament: int = Field(default=4, ge=1, le=1000)
    contender_seeds: int = Field(default=1, ge=1, le=1000)

    crossover: float = Field(default=1.0, ge=0)
    mutation: float = Field(default=1.0, ge=0)
    duplication: float = Field(default=1.0, ge=0)
    gene_mutation: float = Field(default=2.0, ge=0)

    max_size: int | None = Field(default=None, ge=1, le=10_000)
    fix: dict[str, str] = {}
    start: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _can_breed(self) -> Self:
        if self.elite >= self.population:
            raise ValueError("'elite' must be less than 'population', or there is no room for offspring.")
        if len(self.start) > self.population:
            raise ValueError("'start' has more trees than 'population' has room for.")
        if not self.crossover + self.mutation + self.gene_mutation:
            raise ValueError("one of 'crossover', 'mutation' and 'gene_mutation' must be above 0.")
        if math.isinf(self.crossover + self.mutation + self.duplication + self.gene_mutation):
            raise ValueError("the operators' odds are too large. Only their ratios count.")
        return self
