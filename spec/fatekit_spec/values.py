"""Option values: from what users write to what the fields declare, and back."""

import numbers
import os
import typing
from collections.abc import Callable, Iterable, Mapping
from types import NoneType, UnionType
from typing import Any, Literal, get_args, get_origin

import attrs
import cattrs

from .errors import OptionError

MAX_NESTING = 16

_PLAIN_TYPES = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def options_of(cls: type) -> dict[str, "attrs.Attribute[Any]"]:
    """Return the fields of a plugin, an analysis or a slot's keys, with their types resolved."""
    return {field.alias: field for field in attrs.fields(attrs.resolve_types(cls)) if field.init}


def plain(value: Any, depth: int = 0) -> Any:
    """Return a copy made of what TOML can hold. None, which means omitted, is left out."""
    if depth > MAX_NESTING:
        raise OptionError(f"A value is nested more than {MAX_NESTING} levels deep.")
    if isinstance(value, Mapping):
        return {str(k): plain(v, depth + 1) for k, v in value.items() if v is not None}
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):  # NumPy and pandas
        return plain(value.tolist(), depth + 1)
    if isinstance(value, list | tuple | range):
        return [plain(item, depth + 1) for item in value]
    return value


def alternatives(annotation: Any) -> tuple[Any, ...]:
    """Return the members of a union other than None, or the type itself."""
    if get_origin(annotation) in (UnionType, typing.Union):
        return tuple(member for member in get_args(annotation) if member is not NoneType)
    return (annotation,)


def takes_list(annotation: Any) -> bool:
    return any(get_origin(member) in (tuple, list) for member in alternatives(annotation))


def describe(annotation: Any) -> str:
    """Say in words what a type accepts."""
    if len(members := alternatives(annotation)) > 1:
        return " or ".join(map(describe, members))
    origin, arguments = get_origin(members[0]), get_args(members[0])
    if origin is Literal:
        return " or ".join(f'"{x}"' if isinstance(x, str) else str(x) for x in arguments)
    if origin is dict:
        return f"a table, each value {describe(arguments[1])}"
    if origin in (tuple, list):
        length = f" of {len(arguments)}" if origin is tuple and ... not in arguments else ""
        return f"a list{length}, each {describe(arguments[0])}"
    return _PLAIN_TYPES.get(members[0], getattr(members[0], "__name__", str(members[0])))


def _only(*accepted: type) -> Callable[[object, type], object]:
    def structure(value: object, target: type) -> object:
        if not isinstance(value, accepted) or isinstance(value, bool) != (target is bool):
            raise TypeError(value)
        return target(value)

    return structure


def _first_that_fits(value: object, union: Any) -> object:
    # A number may be a label, and one item may be a list, but only where nothing else fits.
    for member in sorted(alternatives(union), key=lambda m: (takes_list(m), m is str)):
        try:
            return _structure(value, member)
        except OptionError:
            continue
    raise TypeError(value)


_converter = cattrs.Converter(detailed_validation=False)
_converter.register_structure_hook(bool, _only(bool))
_converter.register_structure_hook(int, _only(numbers.Integral))
_converter.register_structure_hook(float, _only(numbers.Real))
_converter.register_structure_hook(str, _only(str, numbers.Integral))
_converter.register_structure_hook_func(lambda t: alternatives(t) != (t,), _first_that_fits)


def _structure(value: object, annotation: Any) -> object:
    try:
        return _converter.structure(_wrap_single_items(value, annotation), annotation)
    except Exception as error:  # cattrs raises a bare Exception for a wrong literal
        raise OptionError(f"must be {describe(annotation)}, not {value!r:.80}.") from error


def _wrap_single_items(value: object, annotation: Any) -> object:
    """Read `"Beta"` as `["Beta"]` where a list is wanted, and not as its letters."""
    origin = get_origin(annotation)
    if origin is dict and isinstance(value, dict):
        return {k: _wrap_single_items(v, get_args(annotation)[1]) for k, v in value.items()}
    return [value] if origin in (tuple, list) and not isinstance(value, list) else value


def convert(value: object, field: "attrs.Attribute[Any]") -> object:
    """Return `value` as the field's type, or say what it should have been."""
    try:
        converted = value if field.type is None else _structure(value, field.type)
    except OptionError as error:
        raise OptionError(f"{field.alias} {error}") from None
    if check_bounds := field.metadata.get("check"):
        check_bounds(None, field, converted)
    return converted


def values_of(*instances: Any) -> dict[str, Any]:
    """Return every option of these attrs instances, defaults included."""
    pairs: Iterable[tuple[str, Any]] = (
        (key, getattr(instance, field.name))
        for instance in instances
        for key, field in options_of(type(instance)).items()
    )
    values: dict[str, Any] = plain(dict(pairs))
    return values
