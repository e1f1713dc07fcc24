import numpy as np
import pytest

import fatekit as fk
import fatekit_spec as spec
from fatekit_plugins.estimators import GPCCA, PyGPCCA
from toys import forward_chain, line, y_shape


@pytest.mark.needs("pygpcca")
@pytest.mark.parametrize(
    "method", ["brandts", pytest.param("krylov", marks=pytest.mark.needs("slepc4py"))]
)
def test_it_agrees_with_the_built_in(method, capfd):
    chain = forward_chain(y_shape(), bias=2)
    ours = GPCCA().run(chain, fk.context())
    theirs = PyGPCCA(method=method).run(chain, fk.context())
    np.testing.assert_allclose(ours.memberships, theirs.memberships, atol=0.03)
    np.testing.assert_allclose(ours.coarse, theirs.coarse, atol=0.01)
    assert (ours.initial, ours.terminal) == (theirs.initial, theirs.terminal)
    assert capfd.readouterr() == ("", "")


@pytest.mark.needs("pygpcca")
def test_the_dense_method_refuses_many_cells():
    with pytest.raises(spec.DataError, match="5,000 cells at most"):
        PyGPCCA().run(line(5001), fk.context())
