"""Checks on the fields of a stored specification."""

from typing import Any

from ..errors import InputError


def require(condition: object, what: str) -> None:
    if not condition:
        raise InputError(f"The specification is damaged: {what}.")


def as_name(value: Any) -> str:
    require(isinstance(value, str), f"{value!r} stands where a name should")
    return str(value)


def as_whole(value: Any, what: str, least: int = 0, limit: int = 2**63) -> int:
    require(type(value) in (int, float) and least <= value < limit and value == int(value), f"{what} is {value!r}")
    return int(value)


def as_flag(value: Any) -> bool:
    require(isinstance(value, bool), f"{value!r} stands where true or false should")
    return bool(value)


def as_optional_name(value: Any) -> str | None:
    require(value != "", "a signal has no name")
    return None if value is None else as_name(value)
