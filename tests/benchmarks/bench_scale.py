"""The whole command from 10,000 to a million cells of 500 genes, with nothing cached."""

import json
import sys
import tempfile
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from timing import FATEKIT, WORK, Row, process, simulated

import fatekit as fk

SIZES = (10_000, 100_000, 1_000_000)
TO_DRIVERS = {"pseudotime": "false", "trend_fitter": "false"}


def raw(cells):
    return simulated(cells, genes=500, fates=7, biology=5)


def write_prepared(cells, path):
    """What a scVelo user holds, made here because scVelo takes too long for a million."""
    steps = [fk.preprocessor(name) for name in ("normalize", "neighbors", "velocity")]
    adata = fk.Pipeline(preprocessor=steps).run(fk.read_data(raw(cells))).data
    del adata.layers["counts"]
    for key in ("Ms", "velocity"):
        adata.layers[key] = np.zeros(adata.shape, np.float32)
        adata.layers[key][:, adata.var["velocity_genes"]] = adata.obsm.pop(key)
    adata.layers["Mu"] = adata.layers["Ms"]
    adata.write_h5ad(path)


def write_thin(cells, path):
    """A Y that is a fiftieth as wide as an arm is long, so that a walk takes many steps."""
    rng = np.random.default_rng(0)
    arm, along = rng.integers(3, size=cells), rng.random(cells)
    points = np.eye(3, 5)[arm] * along[:, None] + rng.normal(0, 0.005, (cells, 5))
    obs = pd.DataFrame(
        {
            "clusters": pd.Categorical.from_codes(arm, ["stem", "left", "right"]),
            "time": np.where(arm == 0, -along, along) + rng.normal(0, 0.05, cells),
        },
        pd.RangeIndex(cells).astype(str),
    )
    anndata.AnnData(np.exp(points, dtype=np.float32), obs, obsm={"X_pca": points}).write_h5ad(path)


def made(kind, cells):
    """Made in another process: a child's peak memory is at least what its parent holds."""
    if not (path := WORK / f"{kind}-{cells}.h5ad").exists():
        process(sys.executable, __file__, kind, cells, path)
    return path


def measure(work, preset, path, settings, *flags):
    settings = {"cluster_key": "clusters"} | settings
    flags = [*flags, "--quiet", "--no-cache", *(f"--set={k}={v}" for k, v in settings.items())]
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        seconds, peak, _ = process(FATEKIT, "run", preset, path, "-o", folder, *flags)
        steps = json.loads(Path(folder, "run.json").read_text())["steps"]
    slowest = max(steps, key=lambda step: step["seconds"])
    yield Row(f"{work} ({slowest['name']}: {slowest['seconds']:.3g} s)", seconds)
    yield Row(f"{work}: peak memory", peak, unit="GiB")


def compare(sizes=SIZES):
    for cells in sizes:
        yield from measure(f"{cells:,} cells, raw counts to report", "fates", raw(cells), {})
        for states in (8, 30):
            yield from measure(
                f"{cells:,} prepared cells, {states} states, kernel to drivers",
                *("fates", made("prepared", cells), TO_DRIVERS | {"estimator.n_states": states}),
                "--no-report",
            )
        yield from measure(
            f"{cells:,} cells on a thin Y, graph to drivers",
            *("fates-pseudotime", made("thin", cells)),
            TO_DRIVERS | {"kernel.pseudotime.time_key": "time"},
            "--no-report",
        )


if __name__ == "__main__":
    {"prepared": write_prepared, "thin": write_thin}[sys.argv[1]](int(sys.argv[2]), sys.argv[3])
