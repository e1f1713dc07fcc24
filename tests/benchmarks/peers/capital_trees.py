"""Time CAPITAL's tree alignment on one of the reference cases: capital_trees.py FILE NUMBER"""

import json
import sys
import time
from pathlib import Path

import anndata
import capital
import networkx as nx
import numpy as np


def with_tree(parents, centroids):
    nodes = [str(node) for node in range(len(parents))]
    tree = nx.DiGraph((str(up), node) for node, up in zip(nodes, parents) if up >= 0)  # noqa: B905
    adata = anndata.AnnData(np.array(centroids), obs={"node": nodes})
    adata.uns["capital"] = {
        "tree": {
            "annotation": "node",
            "tree": nx.to_pandas_adjacency(tree),
            "postorder": list(nx.dfs_postorder_nodes(tree, "0")),
            "successors": {node: np.array(list(tree[node]), object) for node in nodes},
        }
    }
    return adata


case = json.loads(Path(sys.argv[1]).read_text())[int(sys.argv[2])]
pair = [with_tree(case[f"parents{k}"], case[f"centroids{k}"]) for k in (1, 2)]
start = time.perf_counter()
capital.tl.tree_alignment(*pair, num_genes1=None, num_genes2=None, cost=case["gap_cost"])
print(json.dumps({"seconds": time.perf_counter() - start}))
