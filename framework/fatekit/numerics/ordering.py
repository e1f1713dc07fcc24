"""Orders of cells that keep neighbours close in memory."""

from scipy.sparse.csgraph import reverse_cuthill_mckee

from fatekit_spec import Array, Sparse


def locality_order(graph: Sparse) -> Array:
    """Return the cells in an order that makes a sweep over the edges cache-friendly."""
    # Any order is correct, so a graph that is only nearly symmetric need not be symmetrised.
    order: Array = reverse_cuthill_mckee(graph, symmetric_mode=True)
    return order
