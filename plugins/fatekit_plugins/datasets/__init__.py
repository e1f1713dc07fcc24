"""Built-in datasets."""

import fatekit_spec as spec

from .file import File, Pair
from .perturbations import Noise, RemoveBranch, Split, Subsample
from .simulated import Simulated


@spec.hookimpl
def fatekit_datasets() -> list[type[spec.Dataset]]:
    return [Simulated, File, Pair, Noise, Subsample, Split, RemoveBranch]
