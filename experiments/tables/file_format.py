"""What the reader is told about a table: by the user, and by the task or model that needs it."""

import codecs
import io
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator

from .text import fold

Texts = Annotated[tuple[str, ...], BeforeValidator(lambda given: [given] if isinstance(given, str | int) else given)]
"""A list, or its one item."""


class Format(BaseModel):
    """How a table is written. The reader works out whatever is not given."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    header: bool | None = None
    skip: int = Field(0, ge=0)
    sheet: str | None = None
    encoding: str | None = None
    date_format: str | None = None
    missing: Texts = ()

    @field_validator("separator")
    @classmethod
    def _named_separator(cls, separator: str | None) -> str | None:
        return {"tab": "\t", "\\t": "\t", "space": " "}.get(separator or "", separator)

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            return encoding and codecs.lookup(io.TextIOWrapper(io.BytesIO(), encoding).encoding).name  # for text
        except LookupError:
            raise ValueError(f"there is no encoding '{encoding}'. Try cp1252 or utf-16.") from None

    @field_validator("missing")
    @classmethod
    def _folded(cls, marks: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(map(fold, marks))


class Expected(NamedTuple):
    """What is known of a table before it is read."""

    names: tuple[str, ...]
    decimal: str | None = None
    """The mark to assume if the cells leave it open."""
    predicting: bool = False
    """If so, `names` are all the columns needed, and rows of empty cells or totals stay, to line up with the file."""
