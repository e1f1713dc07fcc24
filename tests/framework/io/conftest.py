import anndata
import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def cells():
    """Counts of 70 cells with 10x barcodes."""
    rng = np.random.default_rng(0)
    barcodes = ["".join(rng.choice(list("ACGT"), 16)) + "-1" for _ in range(70)]
    genes = ["Actb", "Ins1", "Gcg", "Sst", "Neurog3"]
    counts = rng.poisson(1.5, (70, 5)).astype(np.float32)
    return anndata.AnnData(pd.DataFrame(counts, barcodes, genes))


@pytest.fixture
def save(tmp_path):
    """Writes text or bytes exactly as given, and returns the path."""

    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
