"""What the report adds to a run, in seconds and in megabytes."""

import tempfile
from pathlib import Path

import anndata
import attrs
import numpy as np
import pandas as pd
import scipy.sparse
from timing import SHARED, Row, seconds

import fatekit as fk
from fatekit.report import write_report
from fatekit.running.inputs import Input
from fatekit_spec import Chain


def compare():
    pancreas = fk.Pipeline.load("fates").run(read("pancreas_2531"))
    roots = ["Multipotent progenitors", "undiff"]
    align = fk.Pipeline.load(
        "align", {"cluster_key": "cell_type", "trajectory_builder.root": roots}
    )
    yield from measure("pancreas", pancreas)
    yield from measure(
        "Paul and LARRY", align.run(read("paul15_mouse"), read("larry_weinreb20_781"))
    )
    yield from measure("a million cells", repeated(pancreas, 400))


def read(name):
    return anndata.read_h5ad(SHARED / "data" / f"{name}.h5ad")


def measure(name, result):
    """Time the first report only, since later ones reuse its UMAP."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "report.html")
        yield Row(f"Report, {name}", seconds(lambda: write_report(result, path), repeats=1))
        yield Row(f"Size of the report, {name}", path.stat().st_size / 1e6, unit="MB")
        assert "could not be" not in path.read_text(encoding="utf-8")


def repeated(result, copies):
    """Return a result with many jittered copies of each cell, and no embedding."""
    rows = np.tile(np.arange(result.data.n_obs), copies)
    cells = pd.RangeIndex(len(rows)).astype(str)

    def tiled(table):
        return table.iloc[rows].set_axis(cells)

    noise = np.random.default_rng(0).standard_normal((len(rows), 30), np.float32)
    data = anndata.AnnData(
        obs=tiled(result.data.obs),
        var=result.data.var,
        obsm={"X_pca": result.data.obsm["X_pca"][rows, :30] + noise},
        uns={"cluster_key": result.cluster_key},
    )
    next_copy = np.roll(np.eye(copies), 1, axis=1)
    states = result.states
    return attrs.evolve(
        result,
        data=data,
        source=Input(data),
        chain=Chain(scipy.sparse.kron(next_copy, result.chain.matrix, "csr"), cells),
        states=attrs.evolve(
            states, memberships=tiled(states.memberships), labels=tiled(states.labels)
        ),
        fates=tiled(result.fates),
        pseudotime=tiled(result.pseudotime),
    )
