"""Time one of CellRank's kernels: cellrank_kernel.py DATA.h5ad KERNEL"""

import json
import sys
import time

import anndata
from cellrank import kernels

QUIET = {"show_progress_bar": False, "n_jobs": 1}


def velocity(adata, model):
    kernels.VelocityKernel(adata).compute_transition_matrix(model=model, **QUIET)


def pseudotime(adata):
    kernels.PseudotimeKernel(adata, "true_time").compute_transition_matrix(**QUIET)


def cytotrace(adata):
    kernels.CytoTRACEKernel(adata).compute_cytotrace(layer="Ms").compute_transition_matrix(**QUIET)


path, name = sys.argv[1:]
adata = anndata.read_h5ad(path)
work = {"pseudotime": pseudotime, "cytotrace": cytotrace}.get(name)
if work is None:
    # On a few cells first, so that numba's compilation is not counted.
    few = adata[:200]
    velocity(few[few.obsp["connectivities"].getnnz(axis=1) > 0].copy(), "deterministic")
start = time.perf_counter()
work(adata) if work else velocity(adata, name)
print(json.dumps({"seconds": time.perf_counter() - start}))
