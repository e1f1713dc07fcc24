"""Built-in datasets."""

import fatekit_spec as spec

from .simulated import Simulated


@spec.hookimpl
def fatekit_datasets() -> list[type[spec.Dataset]]:
    return [Simulated]
