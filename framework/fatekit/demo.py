"""The small simulated data set of `fatekit demo` and of the manual's examples."""

from anndata import AnnData

from .declare.plan import default_task
from .registry import installed
from .running.contexts import context


def demo_data(seed: int = 0) -> AnnData:
    """Simulate raw spliced and unspliced counts of one progenitor and three fates."""
    return default_task("dataset", installed()).method.run(None, context(seed)).inputs[0]
