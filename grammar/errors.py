"""The error that every kind of bad input raises."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Something that the user gave is wrong. The message names the cause, the place and the likely fix."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence to end a message with: the nearest known name, or all of them if they are few."""
    by_lowercase = {candidate.lower(): candidate for candidate in sorted(known)}
    if nearest := get_close_matches(name.lower(), by_lowercase, n=1):
        return f" Did you mean '{by_lowercase[nearest[0]]}'?"
    if 0 < len(by_lowercase) <= 12:
        return f" Choose from: {', '.join(by_lowercase.values())}."
    return ""
