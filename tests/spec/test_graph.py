import numpy as np
import pytest

import fatekit_spec as spec
from toys import y_shape


def test_sound_graphs_are_accepted(reference, read_data):
    for adata in (reference, y_shape(), read_data("sim_dyngen_capital_1")):
        assert (spec.neighbor_graph(adata) != adata.obsp["connectivities"]).nnz == 0


@pytest.mark.parametrize("with_distances", [True, False])
def test_a_graph_from_before_subsetting_is_refused(reference, with_distances):
    subset = reference[:2000].copy()
    if not with_distances:
        del subset.obsp["distances"]
    with pytest.raises(spec.DataError, match=r"before the cells were subset.*'neighbors'"):
        spec.neighbor_graph(subset)


@pytest.mark.parametrize("weight", [-1, np.nan, np.inf])
def test_bad_weights_are_refused(weight):
    adata = y_shape()
    adata.obsp["connectivities"].data[3] = weight
    with pytest.raises(spec.DataError, match="weights"):
        spec.neighbor_graph(adata)
