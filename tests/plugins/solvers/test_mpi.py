import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fatekit as fk

pytestmark = pytest.mark.needs("petsc4py", "slepc4py", "mpi4py")

FATEKIT = Path(sys.executable).with_name("fatekit")


def on_two_ranks(*arguments):
    command = [FATEKIT.with_name("mpiexec"), "-n", "2", FATEKIT, "run", "fates", *arguments]
    command += ["--set", "solver.use=petsc", "--no-report"]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)


def test_two_ranks_agree_with_the_serial_solver(tmp_path):
    adata = fk.demo_data()
    adata.write_h5ad(tmp_path / "cells.h5ad")
    run = on_two_ranks(tmp_path / "cells.h5ad", "-o", tmp_path / "out")
    assert run.returncode == 0, run.stderr
    parallel, serial = fk.read(tmp_path / "out").fates, fk.Pipeline.load("fates").run(adata).fates
    assert list(parallel) == list(serial)
    np.testing.assert_allclose(parallel, serial, atol=1e-6)


def test_an_error_on_the_first_rank_releases_the_others(tmp_path):
    (tmp_path / "broken.h5ad").write_text("not HDF5")
    run = on_two_ranks(tmp_path / "broken.h5ad", "-o", tmp_path / "out")
    assert run.returncode != 0
    assert "broken.h5ad" in run.stderr
