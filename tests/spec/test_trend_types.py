import attrs
import numpy as np
import pandas as pd
import pytest

import fatekit_spec as spec


@pytest.fixture
def observations():
    return spec.Observations(
        values=np.ones((4, 1)), genes=["g"], time=[0, 1, 2, np.nan], weights=[0, 0.5, 1, 1]
    )


@pytest.fixture
def trends():
    mean = np.array([[1.0, 2.0], [np.nan, np.nan]])
    return spec.Trends(
        genes=pd.Index(["a", "b"]),
        time=np.array([0.0, 1.0]),
        mean=mean,
        lower=mean - 1,
        upper=mean + 1,
        status=["ok", "failed"],
        supported=np.array([False, True]),
    )


def test_the_floor_lifts_only_cells_inside_the_lineage(observations):
    shorter = attrs.evolve(observations, grid=[0, 1], min_weight=0.1)
    assert shorter.fit_weights.tolist() == [0.1, 0.5, 0, 0]


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"genes": ["g", "h"]}, "shape"),
        ({"weights": [np.nan] * 4}, "negative or NaN"),
        ({"grid": [1, 1]}, "must rise"),
        ({"grid": [5, 6]}, "no cell"),
    ],
)
def test_bad_observations_are_refused(observations, change, problem):
    with pytest.raises(spec.InvalidResultError, match=problem):
        attrs.evolve(observations, **change)


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"status": ["ok", "ok"]}, "'b' are 'ok' but lack"),
        ({"lower": np.full((2, 2), 5.0)}, "'a' are 'ok' but lack"),
        ({"status": ["ok", "odd"]}, "'odd'"),
        ({"supported": np.ones(2)}, "true or false"),
    ],
)
def test_bad_trends_are_refused(trends, change, problem):
    with pytest.raises(spec.InvalidResultError, match=problem):
        attrs.evolve(trends, **change)


def test_the_table_has_a_row_for_each_gene_and_time(trends):
    table = trends.table()
    assert len(table) == 4
    assert table.iloc[1].tolist() == ["a", 1.0, 2.0, 1.0, 3.0, True, "ok"]
