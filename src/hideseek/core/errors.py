"""The error for invalid user input, and helpers that word it."""

import difflib
from collections.abc import Iterable
from numbers import Integral

MAX_LISTED_NAMES = 40


class InputError(ValueError):
    """Something that the user gave cannot be used. The command line shows the message without a traceback."""


def require_integer(name: str, value: object, minimum: int) -> None:
    """Raise an InputError unless `value` is an integer of at least `minimum`."""
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}, not {value!r}")


def suggest_name(unknown_name: object, known_names: Iterable[str], list_prefix: str) -> str:
    """Return a hint with the closest of `known_names`, or else a list of them after `list_prefix`."""
    names = list(known_names)
    if matches := difflib.get_close_matches(str(unknown_name), names, n=1):
        return f"did you mean {matches[0]!r}?"
    return f"{list_prefix} {', '.join(names[:MAX_LISTED_NAMES]) or 'none'}"
