"""Results that each stored format holds must open, whole, for good.

The archives in `stored` are never made again. For a new format, run this file to add its own.
"""

import shutil
import tempfile
from pathlib import Path

import pytest

import fatekit as fk
from fatekit.running.record import FORMAT

STORED = Path(__file__).with_name("stored")


def store_examples(folder):
    from fatekit_plugins.datasets import Simulated

    simulator = Simulated(
        shares=(1, 1), treated_shares=(3, 1), replicates=2, n_cells=50, n_genes=50, depth=20.0
    )
    adata = simulator.run(None, fk.context()).inputs[0]
    everything = {
        "preprocessor.neighbors.n_neighbors": 10,
        "preprocessor.neighbors.n_pcs": 5,
        "estimator.n_cells": 10,
        "fates.absorption_times": True,
        "trends": {"n_drivers": 3, "n_points": 5, "test": True, "cluster": True},
        "uncertainty": {"n_draws": 10, "n_state_draws": 2},
        "compare": {"condition_key": "condition", "sample_key": "sample"},
    }
    fk.Pipeline.load("fates", everything).run(adata).save(folder / "fates", report=False)
    rooted = {"trajectory_builder.root": "Progenitor", "preprocessor.neighbors.n_neighbors": 10}
    adata.layers.clear()
    halves = adata[::2].copy(), adata[1::2].copy()
    fk.Pipeline.load("align", rooted).run(*halves).save(folder / "align", report=False)


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
@pytest.mark.parametrize("job", ["fates", "align"])
def test_a_stored_result_gives_the_tables_that_were_written_beside_it(number, job, tmp_path):
    shutil.unpack_archive(STORED / f"format-{number}.zip", tmp_path)
    fk.read(tmp_path / job).save(tmp_path / "again", report=False)
    tables = sorted((tmp_path / job).glob("*.csv"))
    assert tables
    for table in tables:
        assert (tmp_path / "again" / table.name).read_text() == table.read_text(), table.name


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        store_examples(Path(name))
        shutil.make_archive(str(STORED / f"format-{FORMAT}"), "zip", name)
