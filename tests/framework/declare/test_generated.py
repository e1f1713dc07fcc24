"""What is generated from the plugins' fields."""

from pathlib import Path

import jsonschema
import pytest

import fatekit as fk
from fatekit.declare.files import find_file, parse, preset_names
from fatekit.declare.reference import describe_as_text, reference_page
from fatekit.declare.schema import json_schema
from packages import Onward


@pytest.fixture(scope="module")
def registry():
    registry = fk.Registry.discover()
    registry.register(Onward)
    return registry


@pytest.fixture(scope="module")
def validator(registry):
    jsonschema.Draft7Validator.check_schema(json_schema(registry))
    return jsonschema.Draft7Validator(json_schema(registry))


@pytest.mark.parametrize("preset", preset_names())
def test_the_schema_accepts_the_presets(validator, preset):
    assert list(validator.iter_errors(parse(find_file(preset)))) == []


@pytest.mark.parametrize(
    ("kernel", "is_valid"),
    [
        ({"use": "onward", "bias": 2, "weight": 0.5}, True),
        ({"use": "onward", "bias": [2, 3]}, True),
        ({"use": "onward", "bias": 0}, False),
        ({"use": "onward", "bias": "2"}, False),
        ({"use": "onward", "model": "stochastic"}, False),
        ({"use": "velocity", "model": "stochastic"}, True),
        ({"use": "velocity", "model": "other"}, False),
        ({"use": "other"}, False),
    ],
)
def test_the_schema_knows_each_plugins_options(validator, kernel, is_valid):
    assert validator.is_valid({"kernel": [kernel]}) == is_valid


def test_help_comes_from_the_fields(registry):
    text = describe_as_text(registry.find("kernel", "onward"))
    assert "bias (a number, above 0; default: 5.0)" in text
    assert "The weight of an edge into the future." in text
    assert Onward.citations[0] in text


def test_the_reference_page_is_current():
    built_in = fk.Registry([e for e in fk.Registry.discover().entries if e.package == "fatekit"])
    page = Path(__file__).parents[3] / "docs/reference.md"
    assert page.read_text(encoding="utf-8") == reference_page(built_in), (
        "run: fatekit plugins --markdown > docs/reference.md"
    )
