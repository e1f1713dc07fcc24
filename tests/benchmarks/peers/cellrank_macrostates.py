"""Time CellRank's macrostates on the reference chain: cellrank_macrostates.py FILE N_STATES"""

import json
import sys
import time

import anndata
import cellrank as cr

adata, n_states = anndata.read_h5ad(sys.argv[1]), int(sys.argv[2])
matrix = 0.8 * adata.obsp["ref_velocity"] + 0.2 * adata.obsp["ref_connectivity"]
gpcca = cr.estimators.GPCCA(cr.kernels.PrecomputedKernel(matrix, adata=adata))
gpcca.compute_schur(n_components=n_states, method="krylov")
start = time.perf_counter()
gpcca.compute_macrostates(n_states=n_states, cluster_key="clusters")
gpcca.predict_terminal_states()
print(json.dumps({"macrostates": time.perf_counter() - start}))
