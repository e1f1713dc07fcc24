import pytest

import fatekit as fk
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


def test_velocity_agrees_with_pseudotime_unless_the_root_is_wrong(mapped):
    def cautions_with(kernel, root):
        slots = {"kernel": [{"use": kernel}], "pseudotime": {"use": "dpt", "root": root}}
        other = fk.Pipeline.from_dict(slots).run(mapped.data).chain
        return disagreements({"velocity": velocity, kernel: other}, mapped.data)

    velocity = fk.Pipeline(kernel=fk.kernel("velocity")).run(mapped.data).chain
    assert not cautions_with("connectivity", "Progenitor")
    assert not cautions_with("pseudotime", "Progenitor")
    assert cautions_with("pseudotime", "=1+1")
