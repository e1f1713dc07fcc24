"""The main job on a machine with little memory."""

import os
import re
import resource
import subprocess
import sys
import tracemalloc
from pathlib import Path

import anndata
import h5py
import numpy as np
import pytest
import scipy.sparse

import fatekit as fk
from fatekit.memory import GIB, control_group_limits
from fatekit_spec import DataError

FATEKIT = Path(sys.executable).with_name("fatekit")
# Each thread reserves memory that it never uses, and that counts against a cap.
THREADS = dict.fromkeys(("NUMBA_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "2")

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
    command = [sys.executable, "-c", CAPPED_RUN, tmp_path / "cells.h5ad", tmp_path / "out"]
    done = subprocess.run(
        command, env=os.environ | THREADS, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    fates = fk.read(tmp_path / "out").fates
    assert fates.shape == (20_000, 3)
    assert fates.notna().all(axis=None)


@pytest.mark.parametrize(
    ("cap", "variables", "source"),
    [(2 * GIB, {}, "ulimit"), (64 * GIB, {"FATEKIT_MEMORY_GIB": "2"}, "FATEKIT_MEMORY_GIB is 2.0")],
)
def test_work_that_cannot_fit_is_refused_before_any_step(cap, variables, source, tmp_path):
    counts = scipy.sparse.random(500_000, 2000, 1e-3, "csr", np.float32, rng=0).ceil()
    layers = {"spliced": counts, "unspliced": counts}
    anndata.AnnData(counts, layers=layers).write_h5ad(tmp_path / "cells.h5ad")
    done = subprocess.run(
        [FATEKIT, "run", "fates", tmp_path / "cells.h5ad", "-o", tmp_path / "out"],
        env=os.environ | THREADS | variables,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (cap, cap)),
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 1
    reading, error = done.stderr.splitlines()
    assert reading == "reading ..."
    assert re.search(rf"at least \d\.\d GiB .*{source}.* Use fewer cells", error)


def test_a_file_too_large_to_read_is_refused_unread(tmp_path):
    fk.demo_data().write_h5ad(tmp_path / "cells.h5ad")
    with h5py.File(tmp_path / "cells.h5ad", "r+") as file:
        file["obsm"].create_dataset("vast", (1500, 10**9), "f4", chunks=(1, 1000))
    with pytest.raises(DataError, match=r"at least 55\d\d\.\d GiB"):
        fk.read_data(tmp_path / "cells.h5ad")


def test_no_step_takes_less_than_it_estimates(simulate):
    """Or work that fits would be refused."""
    adata = simulate(3000, 300, 3, 1)
    kernel = fk.Pipeline.load("fates").plans(1)[0].all("kernel")[0]
    for task in (*fk.Pipeline.load("fates").plans(1)[0].all("preprocessor")[:3], kernel):
        estimate = task.method.footprint(adata)
        task.method.run(adata, fk.context())  # compiling takes memory too
        tracemalloc.start()
        result = task.method.run(adata, fk.context())
        kept, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert kept / 5 < estimate.kept <= kept, task.name
        assert estimate.peak <= peak, task.name
        adata = result


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/slurm/job", {"slurm/memory.max": "123", "slurm/job/memory.max": "max"}),
        ("5:cpu:/other\n4:memory:/job", {"memory/job/memory.limit_in_bytes": "123"}),
    ],
)
def test_the_limit_of_a_job_or_container_is_found(membership, files, tmp_path):
    for name, text in {"cgroup": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert list(control_group_limits(tmp_path / "cgroup", tmp_path)) == [123]
