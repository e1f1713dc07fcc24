import json

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from fatekit_spec import DataError
from fatekit_spec.codec import Packed, fingerprint

plain_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


@given(plain_values)
def test_plain_values_come_back(value):
    assert Packed.of(value).unpack() == value


def test_tables_and_matrices_come_back_from_a_file(tmp_path):
    frame = pd.DataFrame(
        {
            "a/b": [1.5, np.nan],
            "text": ["x", "é"],
            "label": pd.Categorical(["z", None], ["z", "unused"], ordered=True),
            "count": pd.array([1, None], "Int64"),
            7: [True, False],
        },
        index=pd.MultiIndex.from_tuples([("p", 1), ("q", 2)], names=["first", None]),
    )
    matrix = sp.random(5, 4, 0.5, "csc", random_state=0)
    Packed.of((frame, frame["label"], matrix, np.array([1j]))).save(tmp_path / "file")
    table, column, sparse, numbers = Packed.load(tmp_path / "file").unpack()
    pd.testing.assert_frame_equal(table, frame)
    pd.testing.assert_series_equal(column, frame["label"])
    assert (sparse != matrix).nnz == 0
    assert numbers == [1j]


def test_what_is_known_is_not_stored_again():
    large = np.zeros(1000)
    packed = Packed.of({"x": large}, {"name": large})
    assert packed.arrays == []
    assert packed.unpack({"name": large})["x"] is large


def test_arrays_with_the_same_bytes_and_another_meaning_differ():
    base = np.arange(4, dtype=np.int64).reshape(2, 2)
    variants = [base, base.T, base.ravel(), base.view(np.float64), base + 1]
    assert len(set(map(fingerprint, variants))) == len(variants)
    assert fingerprint(base.copy()) == fingerprint(base)


@pytest.mark.parametrize("path", ["os:system", "fatekit.results:Path", "fatekit.results:read"])
def test_a_file_can_name_only_result_types(path):
    with pytest.raises(DataError, match="not one of fatekit's types"):
        Packed(json.dumps(["class", path, ["dict"]]), []).unpack()
