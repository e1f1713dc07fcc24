"""Where steps leave things in an AnnData for later steps."""

COUNTS = "counts"
"""layers: the counts, once X is log-normalised."""

VARIABLE = "highly_variable"
"""var: the genes that the graph is built on."""

PCA = "X_pca"
"""obsm: principal components."""

GRAPH = "connectivities"
"""obsp: symmetric similarities between neighbouring cells."""

DISTANCES = "distances"
"""obsp: distances from each cell to its nearest neighbours."""

VELOCITY = "velocity"
"""layers (all genes, as scVelo writes it) or obsm (the velocity genes only)."""

MOMENTS = "Ms"
"""layers or obsm, beside the velocities: the smoothed expression that they are a change of."""

VELOCITY_GENES = "velocity_genes"
"""var: the genes whose velocities can be trusted."""

CLUSTER_KEY = "cluster_key"
"""uns: the name of the obs column with the clusters in use."""

PSEUDOTIME = "pseudotime"
"""obs: the pipeline's pseudotime."""
