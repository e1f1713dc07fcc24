"""Changing a pipeline by dotted keys, as `--set` does."""

import tomllib
from typing import Any

from fatekit_spec import OptionError, unknown

from .slots import PLUGIN_SLOTS, SETTINGS


def parse_assignment(text: str) -> tuple[str, Any]:
    """Split `KEY=VALUE`. The value is read as TOML, and is text where it is not valid TOML."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not (key and equals):
        raise OptionError(f"Write {text!r} as KEY=VALUE, such as estimator.n_states=8.")
    try:
        parsed = tomllib.loads(f"value = {value}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        if value.startswith(("[", "{")):
            raise OptionError(
                f"Cannot read {value!r:.80}. Quote the items, and the whole for the shell: "
                f"""{key}='["A", "B"]'"""
            ) from None
        return key, {"True": True, "False": False}.get(value, value)
    # A label such as 1_2 or 2024-05-01 is also a TOML number or date.
    is_label = not isinstance(parsed, str | list | dict) and "_" in value
    return key, value if is_label or hasattr(parsed, "isoformat") else parsed


def assign(document: dict[str, Any], key: str, value: Any) -> None:
    """Set one dotted key. None removes anything; false removes a step, and true adds one."""
    slot, *path = key.split(".")
    if slot in PLUGIN_SLOTS and PLUGIN_SLOTS[slot].is_list and path:
        _assign_in_list(document.setdefault(slot, []), slot, path, value)
    elif path or slot in SETTINGS or not isinstance(value, bool):
        _assign_in_table(document, [slot, *path], value)
    elif value:
        document.setdefault(slot, {})
    else:
        document.pop(slot, None)


def _assign_in_list(steps: list[Any], slot: str, path: list[str], value: Any) -> None:
    name, *rest = path
    names = [_name_of(step) for step in steps]
    if not rest and value is True:
        steps += [] if name in names else [{"use": name}]
        return
    if name not in names:
        raise OptionError(
            f"{unknown(f'{slot} in this pipeline named', name, names)} Keys read "
            f"{slot}.NAME.OPTION, and {slot}.NAME=true adds a step."
        )
    if names.count(name) > 1:
        raise OptionError(f"The pipeline has {name!r} twice as a {slot}. Edit its file instead.")
    if rest:
        _assign_in_table(steps[names.index(name)], rest, value)
    elif value is None or value is False:
        del steps[names.index(name)]
    else:
        raise OptionError(f"Name an option, as in {slot}.{name}.OPTION=VALUE.")


def _name_of(step: Any) -> str:
    use = step.get("use", "") if isinstance(step, dict) else ""
    return str(getattr(use, "name", use)).rpartition(":")[2]


def _assign_in_table(table: Any, path: list[str], value: Any) -> None:
    *parents, last = path
    for parent in parents:
        table = table.setdefault(parent, {})
        if not isinstance(table, dict):
            raise OptionError(f"{parent} is a value, not a table, so it has no key {last!r}.")
    if value is None:
        table.pop(last, None)
    else:
        table[last] = value
