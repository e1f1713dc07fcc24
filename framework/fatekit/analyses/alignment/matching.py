"""Pair the genes of two data sets, one to one."""

import warnings

import numpy as np
import pandas as pd
import scipy.sparse
from anndata import AnnData

import fatekit_spec as spec
from fatekit.numerics.groups import group_totals
from fatekit_spec import Array

PARTNER = "partner"
"""var of the second side: the gene's own name, since var_names are those of the first."""


def match_genes(first: pd.Index, second: pd.Index, orthologs: pd.DataFrame | None) -> pd.DataFrame:
    """Return every candidate pair as positions `i` and `j`; a gene may be in several."""
    one, other = (
        pd.DataFrame({position: range(len(names)), f"{position}_key": _folded(names)})
        for position, names in (("i", first), ("j", second))
    )
    links = pd.DataFrame({"i_key": one["i_key"], "j_key": one["i_key"]})
    remedy = "Use one kind of identifier, or set alignment.orthologs to a table of orthologs."
    if orthologs is not None:
        columns = column_of(first, orthologs), column_of(second, orthologs)
        remedy = "The table of orthologs does not link them."
        if columns[0] != columns[1]:
            rows = orthologs[list(columns)].dropna()
            links = pd.DataFrame(
                {"i_key": _folded(rows[columns[0]]), "j_key": _folded(rows[columns[1]])}
            )
    pairs = one.merge(links.drop_duplicates()).merge(other)
    if pairs.empty:
        raise spec.DataError(
            f"The inputs share no gene: one has {spec.sample_of(first)}; the other has "
            f"{spec.sample_of(second)}. {remedy}"
        )
    spelt_alike = first.to_numpy()[pairs["i"]] == second.to_numpy()[pairs["j"]]
    likeness = (pairs["i_key"] == pairs["j_key"]).astype(int) + spelt_alike
    return pairs[["i", "j"]].assign(likeness=likeness)


def matched_sides(
    first: tuple[AnnData, spec.Trajectory],
    second: tuple[AnnData, spec.Trajectory],
    orthologs: pd.DataFrame | None,
) -> tuple[spec.Side, spec.Side]:
    """Keep the shared genes, under the first's names.

    Where a gene has several candidates, the one of the same name wins, and then the pair that
    is detected in the most cells.
    """
    one, other = first[0], second[0]
    pairs = match_genes(one.var_names, other.var_names, orthologs)
    if not (pairs["i"].is_unique and pairs["j"].is_unique):
        pairs["detected"] = _detected(one)[pairs["i"]] * _detected(other)[pairs["j"]]
        pairs = _one_to_one(pairs.sort_values(["likeness", "detected"], ascending=False))
    pairs = pairs[~one.var_names[pairs["i"]].duplicated()].sort_values("i")
    i, j = pairs["i"].to_numpy(), pairs["j"].to_numpy()
    partners = other.var.iloc[j].assign(**{PARTNER: other.var_names[j]}).set_axis(one.var_names[i])
    return (
        spec.Side(_with_genes(one, i, one.var.iloc[i]), first[1]),
        spec.Side(_with_genes(other, j, partners), second[1]),
    )


def restricted(side: spec.Side, genes: tuple[str, ...]) -> spec.Side:
    """Keep those of `genes` that the side has."""
    kept = np.flatnonzero(side.adata.var_names.isin(genes))
    if not len(kept):
        raise spec.DataError(f"The inputs share none of the genes {spec.sample_of(genes)}.")
    return spec.Side(_with_genes(side.adata, kept, side.adata.var.iloc[kept]), side.trajectory)


def _folded(names: pd.Index | pd.Series) -> Array:
    return np.asarray(names.astype(str).str.casefold())


def column_of(genes: pd.Index, orthologs: pd.DataFrame) -> str:
    """Return the column with most of these genes. Case counts, since it tells species apart."""
    if orthologs.shape[1] < 2:
        raise spec.DataError("The table of orthologs needs a column for each of two species.")
    folded = pd.Index(_folded(genes))
    hits = orthologs.apply(lambda col: genes.isin(col).sum() + folded.isin(_folded(col)).sum())
    if not hits.any():
        raise spec.DataError(
            f"No column of the table of orthologs names the genes {spec.sample_of(genes)}. Its "
            f"first row has {spec.sample_of(orthologs.head(1).to_numpy().ravel())}."
        )
    return str(hits.idxmax())


def _detected(adata: AnnData) -> Array:
    return group_totals(adata.X, np.zeros(adata.n_obs, int), 1).detected


def _one_to_one(ranked: pd.DataFrame) -> pd.DataFrame:
    partner_of: dict[int, int] = {}
    taken = set()
    for i, j in zip(ranked["i"], ranked["j"], strict=True):
        if i not in partner_of and j not in taken:
            partner_of[i] = j
            taken.add(j)
    return pd.DataFrame(partner_of.items(), columns=["i", "j"])


def _with_genes(adata: AnnData, genes: Array, var: pd.DataFrame) -> AnnData:
    """Unlike a slice, this shares the graph and the embeddings, and copies no layer."""
    expression = scipy.sparse.csr_matrix(adata.X)
    if not np.array_equal(genes, np.arange(adata.n_vars)):
        expression = expression[:, genes]
    shared = {group: dict(getattr(adata, group)) for group in ("uns", "obsm", "obsp")}
    with warnings.catch_warnings(action="ignore"):  # Repeated cell names were reported before.
        return AnnData(expression, obs=adata.obs.copy(), var=var.copy(), **shared)
