"""Time scanpy and scVelo from raw counts to velocities: prepare_scvelo.py RAW.h5ad"""

import json
import sys
import time

import anndata
import scanpy  # noqa: F401  (imported here, so that it is not timed)
import scvelo  # noqa: F401
from simulate import prepare

adata = anndata.read_h5ad(sys.argv[1])
start = time.perf_counter()
prepare(adata)
print(json.dumps({"seconds": time.perf_counter() - start}))
