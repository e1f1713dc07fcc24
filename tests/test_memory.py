"""The main job on a machine with little memory."""

import os
import subprocess
import sys

import fatekit as fk

CAPPED_RUN = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9, 2 * 10**9))
import fatekit as fk
result = fk.Pipeline.load("fates", {"cluster_key": "branch"}).run(fk.read_data(sys.argv[1]))
result.save(sys.argv[2], report=False)
"""


def test_twenty_thousand_cells_run_in_two_gigabytes(simulate, tmp_path):
    """One dense cells x cells matrix would take 3.2 GB, or 1.6 GB in single precision."""
    simulate(20_000, 200, 3, 0).write_h5ad(tmp_path / "cells.h5ad")
    # Each thread reserves memory that it never uses, and that counts against the cap.
    threads = dict.fromkeys(("NUMBA_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "2")
    command = [sys.executable, "-c", CAPPED_RUN, tmp_path / "cells.h5ad", tmp_path / "out"]
    done = subprocess.run(
        command, env=os.environ | threads, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    fates = fk.read(tmp_path / "out").fates
    assert fates.shape == (20_000, 3)
    assert fates.notna().all(axis=None)
