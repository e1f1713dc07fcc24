"""Time scanpy's or Palantir's pseudotime: original_pseudotime.py DATA.h5ad METHOD ROOT"""

import json
import sys
import time
from unittest import mock

import anndata
import palantir
import scanpy


class PseudotimeReadyError(Exception):
    """Stops Palantir before its fate probabilities, which are no part of the comparison."""


def dpt(adata, root):
    adata.uns["iroot"] = root
    scanpy.tl.diffmap(adata, n_comps=10)
    scanpy.tl.dpt(adata)
    return adata.obs["dpt_pseudotime"]


def waypoints(adata, root):
    compute = palantir.core._compute_pseudotime

    def compute_and_stop(*arguments, **options):
        raise PseudotimeReadyError(compute(*arguments, **options)[0])

    palantir.utils.run_diffusion_maps(adata)
    palantir.utils.determine_multiscale_space(adata)
    with mock.patch.object(palantir.core, "_compute_pseudotime", compute_and_stop):
        try:
            palantir.core.run_palantir(adata, adata.obs_names[root], use_early_cell_as_start=True)
        except PseudotimeReadyError as ready:
            return ready.args[0]


path, name, root = sys.argv[1:]
adata = anndata.read_h5ad(path)
start = time.perf_counter()
times = {"dpt": dpt, "palantir": waypoints}[name](adata, int(root))
print(json.dumps({"seconds": time.perf_counter() - start, "times": times.tolist()}))
