"""The steps of `normalize`."""

import attrs
import numpy as np
import scipy.sparse
from anndata import AnnData

import fatekit_spec as spec
from fatekit.numerics.expression import (
    Scale,
    by_rows,
    cell_totals,
    depth_factors,
    expression_scale,
    log_normalize,
    stored_values,
)
from fatekit_spec import keys

from .._genes import MIN_SHARED_COUNTS, gene_totals, most_dispersed, most_varying, shared_counts
from .._inputs import require_finite

_MIN_CELLS = 3
_ENOUGH_GENES = 50


@attrs.frozen(eq=False)
class Source:
    """The matrix that expression is taken from. That of `.raw` may hold further genes."""

    name: str
    matrix: spec.Matrix
    scale: Scale


def sources(adata: AnnData, layer: str | None) -> dict[str, spec.Matrix]:
    """Return the matrices that may hold the expression, best first."""
    if not adata.n_obs or not adata.n_vars:
        raise spec.DataError(f"The data has {adata.n_obs} cells and {adata.n_vars} genes.")
    offered = {name: matrix for name, matrix in adata.layers.items() if name is not None}
    if adata.raw is not None and _genes_in_raw(adata) is not None:
        offered["raw"] = adata.raw.X
    elif adata.raw is not None and layer == "raw" and layer not in offered:
        raise spec.DataError(
            "`.raw` lacks some genes of the data, or repeats their names. "
            "Pass `adata.raw.to_adata()` as the input."
        )
    if layer is not None:
        if layer not in offered:
            raise spec.DataError(spec.unknown("layer", layer, offered))
        return {layer: offered[layer]}
    offered["X"] = adata.X
    usual = ("X", keys.COUNTS, "raw", "spliced")
    if found := {name: offered[name] for name in usual if offered.get(name) is not None}:
        return found
    raise spec.DataError("The data has no X. Put counts there, or name their layer with `layer`.")


def _genes_in_raw(adata: AnnData) -> spec.Array | slice | None:
    """Return the columns of `.raw` that hold the data's genes, if it has them all."""
    names = adata.raw.var_names
    if names.equals(adata.var_names):
        return slice(None)
    if not names.is_unique or not adata.var_names.isin(names).all():
        return None
    return np.asarray(names.get_indexer(adata.var_names))


def choose_source(
    adata: AnnData, layer: str | None, scale: Scale | None, context: spec.Context
) -> Source:
    """Return the first source that is not scaled, or else the first."""
    scaled: list[Source] = []
    for name, matrix in sources(adata, layer).items():
        require_finite(matrix, "X" if name == "X" else f"The layer {name!r}", adata)
        source = Source(name, matrix, scale or expression_scale(matrix))
        if source.scale in ("counts", "normalized") and stored_values(matrix).min(initial=0) < 0:
            raise spec.DataError(
                f"{name} should hold {source.scale} values, but some are negative."
            )
        if source.scale != "scaled":
            if scaled:
                context.warn(f"X is scaled or centred, so expression is taken from {name!r}.")
            return source
        scaled.append(source)
    return scaled[0]


def log_expression(adata: AnnData, source: Source) -> None:
    """Put the source into X on a log scale, and keep it if it holds counts."""
    matrix = source.matrix
    if source.name == "raw" and not isinstance(genes := _genes_in_raw(adata), slice | None):
        matrix = matrix[:, genes]
    if source.scale == "counts":
        adata.layers.setdefault(keys.COUNTS, matrix)
        matrix = log_normalize(matrix, depth_factors(source.matrix))
    elif source.scale == "normalized":
        matrix = log_normalize(matrix, np.ones(adata.n_obs, np.float32))
    # Some versions of anndata would write into the array that X shares with the input.
    adata.X = None
    adata.X = by_rows(matrix)


def drop_cells(adata: AnnData, min_genes: int | None, context: spec.Context) -> AnnData:
    """Return the cells with `min_genes` detected genes, and no graph that links any others.

    With None, only empty cells go, and only those that the graph can do without.
    """
    detected = np.diff(scipy.sparse.csr_matrix(adata.X != 0).indptr)
    is_linked = np.zeros(adata.n_obs, bool)
    if keys.GRAPH in adata.obsp:
        is_linked = cell_totals(adata.obsp[keys.GRAPH]) > 0
    if min_genes is None:
        keep, reason = (detected > 0) | is_linked, "no counts"
    else:
        keep, reason = detected >= min_genes, f"fewer than {min_genes} detected genes"
    if keep.all():
        return adata
    if not keep.any():
        raise spec.DataError(f"Every cell has {reason}. Check the input, and `min_genes`.")
    context.warn(
        f"{np.count_nonzero(~keep)} of {adata.n_obs} cells have {reason} and get no results: "
        f"{spec.sample_of(adata.obs_names[~keep])}."
    )
    if is_linked[~keep].any():
        for key in (keys.GRAPH, keys.DISTANCES):
            adata.obsp.pop(key, None)
    return adata[keep].copy()


def is_selected(adata: AnnData, scale: Scale, count: int) -> bool:
    """Log values of no more genes than are wanted are taken to be a selection already."""
    return scale == "log" and adata.n_vars <= count


def flag_variable_genes(adata: AnnData, scale: Scale, count: int) -> spec.Array:
    """Flag at most `count` genes."""
    genes = np.arange(adata.n_vars)
    if scale == "scaled":
        genes = most_varying(adata.X, genes, count)
    elif not is_selected(adata, scale, count):
        genes = most_dispersed(adata.X, _well_measured_genes(adata), count)
    return np.isin(np.arange(adata.n_vars), genes)


def _well_measured_genes(adata: AnnData) -> spec.Array:
    """Apply scVelo's filter if it leaves enough genes, so that variable genes have velocities."""
    if "spliced" in adata.layers and "unspliced" in adata.layers:
        shared = shared_counts(adata.layers["spliced"], adata.layers["unspliced"])
        if len(genes := np.flatnonzero(shared >= MIN_SHARED_COUNTS)) >= _ENOUGH_GENES:
            return genes
    return np.flatnonzero(gene_totals(adata.X).detected >= min(_MIN_CELLS, adata.n_obs))
