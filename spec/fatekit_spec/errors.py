"""Errors that reach the user as one message, and phrases to build them from."""

import difflib
from collections.abc import Iterable
from itertools import islice


class FatekitError(Exception):
    """A problem whose message names the cause and the remedy; the CLI shows no traceback."""


class OptionError(FatekitError, ValueError):
    """An option is misspelt, of the wrong type or out of range."""


class DataError(FatekitError, ValueError):
    """The data lacks something, or cannot support what was asked."""


class InvalidResultError(FatekitError, ValueError):
    """A result breaks the contract of its type."""


class PluginError(FatekitError):
    """A plugin cannot be used, crashed or returned a bad result."""


def require(condition: object, problem: str) -> None:
    """Hold a result to its contract."""
    if not condition:
        raise InvalidResultError(problem)


def sample_of(names: Iterable[object], limit: int = 5) -> str:
    """List the first few names: `'a', 'b' and 7 more`."""
    remaining = iter(names)
    shown = ", ".join(repr(str(name)) for name in islice(remaining, limit))
    hidden = sum(1 for _ in remaining)
    return f"{shown} and {hidden} more" if hidden else shown


def unknown(what: str, name: object, choices: Iterable[object]) -> str:
    """Say that `name` is not among `choices`, and suggest the nearest."""
    names = [str(choice) for choice in choices]
    by_lowercase = {choice.lower(): choice for choice in names}
    nearest = difflib.get_close_matches(str(name).lower(), by_lowercase, n=1)
    hint = f" Did you mean {by_lowercase[nearest[0]]!r}?" if nearest else ""
    listing = f"Choose from {sample_of(names, 20)}." if names else "There are none to choose from."
    return f"There is no {what} {str(name)!r}.{hint} {listing}"
