"""Seconds a gene for CellRank's GAM: cellrank_trends.py PREPARED.h5ad FATES.npy"""

import json
import sys
import time
import warnings

import anndata
import cellrank
import numpy as np

N_GENES = 40

warnings.simplefilter("ignore")

fates = np.load(sys.argv[2])
adata = anndata.read_h5ad(sys.argv[1])[: len(fates)].copy()
adata.obsm["lineages_fwd"] = cellrank.Lineage(fates, names=list("ABCD"))


def fit(gene):
    model = cellrank.models.GAM(adata).prepare(gene, "A", "true_time", data_key="Ms")
    model.fit().predict()
    model.confidence_interval()


fit(adata.var_names[-1])
start = time.perf_counter()
for gene in adata.var_names[:N_GENES]:
    fit(gene)
print(json.dumps({"per_gene": (time.perf_counter() - start) / N_GENES}))
