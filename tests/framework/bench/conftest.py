import pytest

import contestants
import fatekit as fk


@pytest.fixture(scope="session")
def registry():
    registry = fk.Registry.discover()
    registry.add_module(contestants, "contestants", "1")
    return registry
