"""What a design cannot show, in words."""

from collections.abc import Iterator

import pandas as pd
from anndata import AnnData

from fatekit_spec import sample_of

from .design import Design


def confounding(
    design: Design, adata: AnnData, key: str, *, is_corrected: bool, is_modelled: bool
) -> Iterator[str]:
    """Name the batches in `obs[key]` if they separate the conditions."""
    batches = design.confounded_with(adata, key)
    # Where every sample is its own batch, a test between samples already allows for batches.
    are_shared = sum(map(len, batches.values())) < design.samples["condition"].isin(batches).sum()
    if batches and (are_shared or is_corrected):
        lists = "; ".join(f"{name!r} has {sample_of(own)}" for name, own in batches.items())
        yield (
            f"The batches in obs[{key!r}] are confounded with the condition: {lists}."
            + " Correcting for them also removes real differences." * is_corrected
            + " An effect may be one of the batch." * bool(are_shared)
            + " So batches, not samples, count as replicates." * bool(are_shared and is_modelled)
        )


def gaps(samples: pd.DataFrame, tests: pd.DataFrame, min_cells: int) -> Iterator[str]:
    """Say which samples the tests of fates left out, and why any has no p-value."""
    if (is_small := samples["n_cells"] < min_cells).any():
        yield (
            f"The samples {sample_of(samples['sample'][is_small].unique())} have fewer than "
            f"{min_cells} cells to compare, and are left out. See compare.min_cells."
        )
    if tests["state"].nunique() == 1:
        yield "There is only one fate, so it cannot shift between conditions."
        return
    sizes = samples["condition"][~is_small].value_counts()
    for sides, own in tests.groupby(["condition", "reference"], sort=False):
        if own["pval"].isna().all():
            fewest, scarcest = min((sizes.get(side, 0), side) for side in sides)
            cause = {
                0: f"{scarcest!r} has no sample with enough cells.",
                1: f"{scarcest!r} has one sample, so nothing shows how much samples differ by "
                "chance. Cells are not replicates; compare.sample_key names the column of those.",
            }.get(fewest, "given the pairs and batches, no replicates show how samples differ.")
            yield f"There are no p-values for {sides[0]!r} against {sides[1]!r}: {cause}"
