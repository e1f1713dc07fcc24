import numpy as np
import pytest

from fatekit.numerics.expression import expression_scale


@pytest.mark.parametrize(
    ("name", "scale"),
    [
        ("larry_weinreb20_781", "counts"),
        ("sim_dyngen_bifurcating", "counts"),
        ("sim_sergio_ds6_rep0", "normalized"),
        ("chu16_endoderm_100tf", "log"),
        ("schiebinger19_250", "log"),
        ("sim_dyngen_capital_1", "log"),
        ("setty19_human_12genes", "scaled"),
    ],
)
def test_real_files_are_recognised(read_data, name, scale):
    assert expression_scale(read_data(name).X) == scale


def test_each_stage_of_processing_is_recognised():
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.lognormal(-1, 1.5, 300), (200, 300))
    per_100 = 100 * counts / counts.sum(axis=1, keepdims=True)
    assert expression_scale(counts * rng.uniform(0.8, 1, counts.shape)) == "counts"
    assert expression_scale(per_100) == expression_scale(per_100[:, :50]) == "normalized"
    assert expression_scale(np.log1p(per_100)) == expression_scale(np.log2(1 + counts)) == "log"
