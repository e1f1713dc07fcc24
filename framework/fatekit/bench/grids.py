"""Dotted keys, and the combinations of values that a table asks to try."""

import json
import math
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

from fatekit_spec import OptionError

Point = dict[str, Any]
"""One value for each of some keys."""

MAX_POINTS = 10_000


def dotted(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Turn the nested tables that TOML makes of `a.b = 1` back into keys as `--set` takes them."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        is_branch = isinstance(value, dict) and value and "." not in key
        flat |= dotted(value, f"{prefix}{key}.") if is_branch else {prefix + key: value}
    return flat


def combinations(grid: object) -> list[Point]:
    """Return every combination of the values."""
    axes = _axes(grid)
    if (size := math.prod(map(len, axes.values()))) > MAX_POINTS:
        raise OptionError(f"The grid has {size:,} points, over {MAX_POINTS:,}. Try fewer values.")
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def one_at_a_time(vary: object) -> Iterator[Point]:
    return ({key: value} for key, values in _axes(vary).items() for value in values)


def _axes(table: object) -> dict[str, list[Any]]:
    if not isinstance(table, dict):
        raise OptionError("This must be a table with a list of values for each key.")
    axes = dotted(table)
    for key, values in axes.items():
        if not (isinstance(values, list) and values):
            raise OptionError(f"{key} needs a list of the values to try, not {values!r:.80}.")
        if len(set(map(spelt, values))) < len(values):
            raise OptionError(f"{key} lists a value twice. Remove one.")
    return axes


def spelt(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)


def label(name: str, point: Point) -> str:
    """Name a variant, as in `mine[velocity.model=deterministic]`."""
    settings = ", ".join(f"{_short(key)}={spelt(value)}" for key, value in point.items())
    return f"{name}[{settings}]" if point else name


def _short(key: str) -> str:
    return ".".join(key.split(".")[-2:])
