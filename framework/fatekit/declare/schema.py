"""A JSON Schema of pipeline files, for the plugins that are installed."""

from typing import Any, Literal, get_args, get_origin

import attrs

from fatekit.registry import Registry
from fatekit_spec.values import alternatives, options_of, takes_list

from .plan import defaults
from .reference import default_of
from .slots import ANALYSES, PLUGIN_SLOTS, SHARED_BY_INPUTS, Settings, analysis_class

Schema = dict[str, Any]

JSON_TYPES = {bool: "boolean", int: "integer", float: "number", str: ["string", "integer"]}


def json_schema(registry: Registry) -> Schema:
    top = _table([Settings], "")
    for slot in PLUGIN_SLOTS:
        step = _step(slot, registry)
        top["properties"][slot] = _one_or_list(step) if PLUGIN_SLOTS[slot].is_list else step
    for table in ANALYSES:
        top["properties"][table] = _table([analysis_class(table)], table)
    return {"$schema": "http://json-schema.org/draft-07/schema#", "title": "fatekit pipeline"} | top


def _step(slot: str, registry: Registry) -> Schema:
    """A step is a plugin's name, or a table whose keys depend on its `use`."""
    names, cases = [], []
    default = defaults()[slot]["use"] if slot in ("solver", "pseudotime") else None
    for entry in registry.of_kind(slot):
        spellings = sorted({registry.spelling(entry), entry.qualified_name})
        table = _table([entry.cls, PLUGIN_SLOTS[slot].keys], slot)
        table["properties"]["use"] = {"description": entry.summary}
        is_chosen: Schema = {"type": "object", "properties": {"use": {"enum": spellings}}}
        is_chosen["required"] = [] if default in spellings else ["use"]
        names += spellings
        cases.append({"if": is_chosen, "then": table})
    step = {"type": "object", "properties": {"use": {"enum": names}}, "allOf": cases}
    return {"anyOf": [step | {"required": [] if default else ["use"]}, {"enum": names}]}


def _table(classes: list[type], slot: str) -> Schema:
    fields = {key: field for cls in classes for key, field in options_of(cls).items()}
    return {
        "type": "object",
        "properties": {key: _option(field, slot) for key, field in fields.items()},
        "required": [key for key, field in fields.items() if field.default is attrs.NOTHING],
        "additionalProperties": False,
    }


def _option(field: "attrs.Attribute[Any]", slot: str) -> Schema:
    schema: Schema = _value(field.type) | field.metadata.get("bounds", {})
    if not (takes_list(field.type) or slot in SHARED_BY_INPUTS):
        schema = _one_or_list(schema)
    default = {} if default_of(field) is None else {"default": default_of(field)}
    return {"description": field.metadata.get("doc", "")} | default | schema


def _value(annotation: Any) -> Schema:
    only, *others = alternatives(annotation)
    if others:
        return {"anyOf": [_value(member) for member in (only, *others)]}
    origin, arguments = get_origin(only), get_args(only)
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin is dict:
        return {"type": "object", "additionalProperties": _value(arguments[1])}
    if origin in (tuple, list):
        return _one_or_list(_value(arguments[0]))
    return {"type": JSON_TYPES[only]} if only in JSON_TYPES else {}


def _one_or_list(item: Schema) -> Schema:
    return {"anyOf": [item, {"type": "array", "items": item}]}
