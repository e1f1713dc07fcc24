"""Declare an option once: validation, help, schema and reference pages derive from it."""

from typing import Any

import attrs

from .errors import OptionError

REQUIRED: Any = attrs.NOTHING


def option(
    default: Any,
    doc: str,
    *,
    at_least: float | None = None,
    above: float | None = None,
    at_most: float | None = None,
) -> Any:
    """Return a documented attrs field, with bounds if it is a number.

    Annotate it with `bool`, `int`, `float`, `str`, a `Literal`, `tuple[T, ...]`, `dict[str, T]`
    or a union of those. TOML has no null, so only an option whose default is None may be None.
    """

    def check_bounds(_: object, field: "attrs.Attribute[Any]", value: object) -> None:
        for number in value if isinstance(value, tuple) else (value,):
            if not isinstance(number, int | float):
                continue
            if at_least is not None and not number >= at_least:
                raise OptionError(f"{field.name} must be at least {at_least}, not {number}.")
            if above is not None and not number > above:
                raise OptionError(f"{field.name} must be above {above}, not {number}.")
            if at_most is not None and not number <= at_most:
                raise OptionError(f"{field.name} must be at most {at_most}, not {number}.")

    bounds = {"minimum": at_least, "exclusiveMinimum": above, "maximum": at_most}
    metadata = {
        "doc": doc,
        "bounds": {word: bound for word, bound in bounds.items() if bound is not None},
        "check": check_bounds,
    }
    return attrs.field(default=default, validator=check_bounds, metadata=metadata, kw_only=True)
