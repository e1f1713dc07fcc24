import attrs
import numpy as np
import pytest
import scipy.optimize
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import BSpline

import fatekit as fk
import fatekit_spec as spec
from fatekit.numerics.splines import Basis
from fatekit_plugins.trend_fitters import PyGAM, Spline

FAMILIES = ["gaussian", "poisson", "negative_binomial"]
SHAPES = {
    "flat": np.zeros_like,
    "wave": lambda t: np.sin(2 * np.pi * t),
    "switch": lambda t: 2 / (1 + np.exp(-20 * (t - 0.5))),
    "pulse": lambda t: 2 * np.exp(-((t - 0.4) ** 2) / 0.02),
}
needs_pygam = pytest.mark.needs("pygam")


def observe(family, shape=SHAPES["wave"], n_cells=600, n_genes=3, seed=0):
    """Genes around one curve: with noise that grows in time, or as counts of that log rate."""
    rng = np.random.default_rng(seed)
    time = np.r_[0, rng.random(n_cells - 2), 1]
    weights = rng.beta(0.5, 0.5, n_cells).astype(np.float32)  # pyGAM rounds them so
    sizes = 2.0 ** rng.integers(-1, 2, n_cells)
    curve = shape(time)[:, None].repeat(n_genes, axis=1)
    if family == "gaussian":
        values = rng.normal(curve, 0.5 + time[:, None])
    else:
        spread = rng.gamma(2, 0.5, curve.shape) if family == "negative_binomial" else 1
        values = rng.poisson(sizes[:, None] * np.exp(curve) * spread)
    genes = [f"g{number}" for number in range(n_genes)]
    return spec.Observations(
        values=values, counts=values, genes=genes, time=time, weights=weights, size_factors=sizes
    )


def fit(observations, **options):
    return Spline(**options).run(observations, fk.context())


def with_values(observations, values):
    return attrs.evolve(observations, values=values, counts=values)


def scipy_splines(time, size=12):
    knots = np.arange(-3, size + 1) / (size - 3)
    return BSpline.design_matrix(time, knots, 3).toarray()


DIFFERENCES = np.diff(np.eye(12), 2, axis=0)


def test_gaussian_fit_solves_the_penalised_least_squares():
    seen = observe("gaussian")
    roots = np.sqrt(seen.weights)[:, None]
    system = np.vstack([roots * scipy_splines(seen.time), np.sqrt(3) * DIFFERENCES])
    solution = np.linalg.lstsq(system, np.vstack([roots * seen.values, np.zeros((10, 3))]))[0]
    expected = scipy_splines(seen.grid) @ solution
    np.testing.assert_allclose(fit(seen, knots="even", smoothing=3.0).mean, expected.T, atol=1e-9)


@pytest.mark.parametrize(
    ("family", "dispersion", "tolerance"), [("poisson", 0, 1e-6), ("negative_binomial", 0.5, 0.05)]
)
def test_count_fits_reach_the_penalised_maximum_likelihood(family, dispersion, tolerance):
    seen = observe(family, n_cells=3000, n_genes=1)
    splines = scipy_splines(seen.time)

    def gradient(coefficients):
        mean = seen.size_factors * np.exp(splines @ coefficients)
        residuals = seen.weights * (seen.counts[:, 0] - mean) / (1 + dispersion * mean)
        return residuals @ splines - 3 * DIFFERENCES.T @ DIFFERENCES @ coefficients

    best = scipy.optimize.root(gradient, np.zeros(12), tol=1e-12).x
    trends = fit(seen, family=family, knots="even", smoothing=3.0)
    np.testing.assert_allclose(trends.mean[0], np.exp(scipy_splines(seen.grid) @ best), tolerance)


@needs_pygam
@pytest.mark.parametrize(("ours", "theirs"), [("gaussian", "normal"), ("poisson", "poisson")])
@pytest.mark.parametrize(("n_splines", "smoothing"), [(6, 3.0), (12, 0.5)])
def test_equals_pygam_with_the_same_basis_and_penalty(ours, theirs, n_splines, smoothing):
    seen, shared = observe(ours), {"n_splines": n_splines, "smoothing": smoothing}
    expected = PyGAM(family=theirs, **shared).run(seen, fk.context())
    assert expected.ok.all()
    np.testing.assert_allclose(
        fit(seen, family=ours, knots="even", **shared).mean, expected.mean, 0, 1e-6
    )


@needs_pygam
def test_pygam_families_take_only_values_in_their_range(capsys):
    seen = observe("gaussian", n_genes=2)
    rate = np.exp(seen.time)
    positive = np.random.default_rng(0).gamma(20, rate / 20)
    seen = with_values(seen, np.c_[positive, seen.values[:, 0]])
    trends = PyGAM(family="gamma").run(seen, fk.context())
    assert trends.status == ("ok", "invalid")
    np.testing.assert_allclose(trends.mean[0], np.exp(seen.grid), rtol=0.1)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("family", FAMILIES)
def test_bands_cover_about_95_percent(family, shape):
    trends = fit(observe(family, SHAPES[shape], n_cells=2000, n_genes=300), family=family)
    truth = SHAPES[shape](trends.time)
    truth = truth if family == "gaussian" else np.exp(truth)
    assert 0.925 < np.mean((trends.lower <= truth) & (truth <= trends.upper)) < 0.975


@pytest.mark.parametrize("family", FAMILIES)
def test_fate_weights_are_not_precisions(family):
    seen = observe(family)
    full, faint = (
        fit(attrs.evolve(seen, weights=seen.weights * k), family=family) for k in (1, 0.1)
    )
    np.testing.assert_allclose(faint.upper, full.upper, rtol=1e-4, atol=1e-6)


def test_each_gene_gets_its_own_smoothness():
    flat, wavy = (
        observe("gaussian", s, 2000, 50) for s in (np.zeros_like, lambda t: np.sin(12 * t))
    )
    both = attrs.evolve(flat, values=np.c_[flat.values, wavy.values], counts=None, genes=range(100))
    truth = np.outer(np.repeat([0, 1], 50), np.sin(12 * both.grid))

    def error(smoothing):
        return np.mean((fit(both, smoothing=smoothing).mean - truth) ** 2)

    assert error(None) < min(error(smoothing) for smoothing in np.logspace(-3, 4, 8))


@pytest.mark.parametrize(
    "fitter",
    [
        *(Spline(family=family) for family in FAMILIES),
        pytest.param(PyGAM(), marks=needs_pygam),
        pytest.param(PyGAM(family="poisson"), marks=needs_pygam),
    ],
    ids=lambda fitter: f"{fitter.name}-{fitter.family}",
)
@pytest.mark.parametrize("layout", [np.asarray, sp.csr_matrix])
def test_odd_genes_get_a_status_and_leave_the_others_alone(fitter, layout):
    seen = observe("poisson", n_genes=6)
    values = seen.values.astype(float)
    values[:, 1] -= values[:, 1].mean()
    values[:, 2:4] = 0
    values[100, 3] = 50
    values[:, 4] = 7
    values[5, 5] = np.nan
    trends = fitter.run(with_values(seen, layout(values)), fk.context())
    centred = "ok" if fitter.family in ("gaussian", "normal") else "invalid"
    assert trends.status == ("ok", centred, "constant", "sparse", "constant", "invalid")
    np.testing.assert_allclose(trends.mean[0], fitter.run(seen, fk.context()).mean[0], rtol=1e-6)
    assert (trends.mean[2] == 0).all()


@pytest.mark.parametrize("family", FAMILIES)
def test_a_lineage_in_which_no_gene_is_expressed(family):
    trends = fit(with_values(observe(family), sp.csr_matrix((600, 3))), family=family)
    assert trends.status == ("constant",) * 3


@pytest.mark.parametrize("n_cells", [300, 30_000])
def test_a_stretch_without_weight_is_marked(n_cells):
    seen = observe("gaussian", n_cells=n_cells)
    trends = fit(attrs.evolve(seen, weights=np.where(seen.time < 0.3, 1e-3, 1), min_weight=0.01))
    assert not trends.supported[trends.time < 0.24].any()
    assert trends.supported[trends.time > 0.3].all()
    assert trends.ok.all()


def test_the_band_of_a_gene_that_is_off_stays_near_zero():
    seen = observe("poisson", lambda t: np.where(t < 0.7, -50, 1), n_cells=2000, n_genes=20)
    trends = fit(seen, family="poisson")
    assert trends.ok.all()
    assert trends.upper[:, trends.time < 0.5].max() < 0.5


def test_values_that_are_not_counts_are_fitted_as_gaussian_with_a_warning():
    seen, warnings = attrs.evolve(observe("gaussian"), counts=None), []
    trends = Spline(family="poisson").run(seen, fk.context(warn=warnings.append))
    np.testing.assert_array_equal(trends.mean, fit(seen).mean)
    assert "are not counts" in warnings[0]


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("layout", [np.float32, sp.csr_matrix, sp.csc_matrix])
def test_layout_cell_order_and_outside_cells_change_nothing(family, layout):
    seen = observe("poisson")
    order = np.random.default_rng(1).permutation(602)
    values = layout(np.vstack([seen.values, np.full((2, 3), 99)])[order])
    changed = attrs.evolve(
        seen,
        values=values,
        counts=values,
        time=np.r_[seen.time, np.nan, 5][order],
        weights=np.r_[seen.weights, 1, 1][order],
        size_factors=np.r_[seen.size_factors, 1, 1][order],
    )
    expected = fit(seen, family=family).upper
    np.testing.assert_allclose(fit(changed, family=family).upper, expected, rtol=1e-6)


@pytest.mark.filterwarnings("error")
@given(st.sampled_from(FAMILIES), st.integers(3, 40), st.integers(1, 6), st.integers(0, 99))
def test_few_cells_at_few_times_get_curves_within_the_data(family, n_cells, n_steps, seed):
    seen = observe("poisson", n_cells=n_cells, n_genes=10, seed=seed)
    trends = fit(attrs.evolve(seen, time=np.round(seen.time * n_steps) / n_steps), family=family)
    assert np.abs(trends.mean[trends.ok]).max(initial=0) <= 5 * seen.values.max()
    assert trends.status.count("failed") <= 1  # counts at the first or last time only


@pytest.mark.parametrize("family", FAMILIES)
def test_curves_do_not_swing_out_between_clumps_of_cells(family):
    seen = observe(family, SHAPES["pulse"])
    clumped = np.interp(seen.time, [0, 0.2, 0.2001, 0.45, 0.4501, 1], [0, 0.02, 0.6, 0.64, 0.97, 1])
    trends = fit(attrs.evolve(seen, time=clumped), family=family)
    curves = trends.mean if family == "gaussian" else np.log(trends.mean)
    assert -1 < curves.min() < curves.max() < 3  # the pulse goes from 0 to 2
    assert not trends.supported[(trends.time > 0.1) & (trends.time < 0.5)].any()


def test_splines_on_uneven_knots_equal_scipys():
    time = np.linspace(0, 10, 101)
    padded = [-3, -2, -1, 0, 1, 1.5, 7, 10, 13, 16, 19]
    expected = BSpline.design_matrix(time, padded, 3).toarray()
    np.testing.assert_allclose(Basis(np.array(padded[3:-3])).design(time), expected, atol=1e-14)


def test_a_line_far_from_zero_is_reproduced():
    seen = observe("gaussian", n_genes=1)
    trends = fit(with_values(seen, 1e4 + seen.time[:, None]))
    np.testing.assert_allclose(trends.mean[0], 1e4 + seen.grid, rtol=1e-8)
