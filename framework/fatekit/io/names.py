"""Finding the same cells and genes in two files that spell their names differently."""

import numpy as np
import pandas as pd

import fatekit_spec as spec

BARCODE = "[ACGT]{12,}"


def match_names(ours: pd.Index, theirs: pd.Index) -> spec.Array:
    """Return the position in `theirs` of each of our names, or -1.

    Names that differ in letter case or punctuation match where no equal name does: R turns
    `AAAC-1` into `AAAC.1`. A name that `theirs` repeats matches nothing.
    """
    ours, theirs = ours.astype(str), theirs.astype(str)
    positions = _positions(ours, theirs)
    unmatched = np.flatnonzero(positions < 0)
    free = np.setdiff1d(np.arange(len(theirs)), positions)
    loose = _positions(_simplified(ours[unmatched]), _simplified(theirs[free]))
    positions[unmatched] = np.append(free, -1)[loose]
    return positions


def match_cells(ours: pd.Index, theirs: pd.Index) -> spec.Array:
    """Like `match_names`, or by barcode if that finds more: `AAAC-1` is `sample:AAACx`."""
    by_name = match_names(ours, theirs)
    if (by_name >= 0).sum() >= min(len(ours), len(theirs)):
        return by_name
    return max(by_name, _match_barcodes(ours, theirs), key=lambda found: int((found >= 0).sum()))


def _simplified(names: pd.Index) -> pd.Index:
    return names.str.lower().str.replace(r"[-._: ]", ".", regex=True)


def _positions(ours: pd.Index, theirs: pd.Index) -> spec.Array:
    unique = np.flatnonzero(~theirs.duplicated(keep=False))
    return np.asarray(np.append(unique, -1)[theirs[unique].get_indexer(ours)])


def _match_barcodes(ours: pd.Index, theirs: pd.Index) -> spec.Array:
    """Match cells by barcode within samples, which the rest of each name tells apart.

    Samples share a few barcodes by chance. So two are the same sample only if most barcodes of
    the smaller are in the other, and if neither has a second such partner.
    """
    first, second = _barcodes(ours), _barcodes(theirs)
    pairs = first.merge(second, on="barcode")
    shared = pairs.groupby(["sample_x", "sample_y"])["barcode"].transform("size")
    pairs = pairs[2 * shared > np.minimum(pairs["size_x"], pairs["size_y"])]
    samples = pairs.drop_duplicates(["sample_x", "sample_y"])
    if samples["sample_x"].duplicated().any() or samples["sample_y"].duplicated().any():
        return np.full(len(ours), -1)
    positions = np.full(len(ours), -1)
    positions[pairs["position_x"]] = pairs["position_y"]
    return positions


def _barcodes(names: pd.Index) -> pd.DataFrame:
    parts = pd.Series(names.astype(str)).str.upper().str.extract(f"(.*?)({BARCODE})(.*)").dropna()
    table = pd.DataFrame({"barcode": parts[1], "sample": parts[0] + " " + parts[2]})
    table["size"] = table.groupby("sample")["barcode"].transform("size")
    return table.drop_duplicates(keep=False).reset_index(names="position")
