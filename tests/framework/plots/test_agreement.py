import pytest

from fatekit.analyses.agreement import disagreements
from toys import forward_chain, y_shape


def test_kernels_that_run_against_each_other_are_named():
    adata = y_shape()
    chains = {"on": forward_chain(adata), "back": forward_chain(adata, 0.2)}
    (caution,) = disagreements(chains, adata)
    assert "'on' and 'back' disagree" in caution


@pytest.mark.parametrize("bias", [1, 2])
def test_a_weaker_or_undirected_kernel_is_no_disagreement(bias):
    adata = y_shape()
    assert not disagreements({"a": forward_chain(adata), "b": forward_chain(adata, bias)}, adata)
