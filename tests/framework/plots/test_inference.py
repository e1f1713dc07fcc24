import html

import attrs
import numpy as np
import pytest

import fatekit as fk
from fatekit.report import inference, write_report
from fatekit.report.blocks import Caution, Finding
from fatekit_plugins.datasets import Simulated
from fatekit_spec import DataError

TREATED = r"<b>$\nope$"


@pytest.fixture(autouse=True)
def _offscreen():
    with fk.pl.offscreen():
        yield


@pytest.fixture(scope="module")
def result():
    simulator = Simulated(shares=(50, 50), treated_shares=(85, 15), replicates=3, n_cells=150)
    adata = simulator.run(None, fk.context(seed=0)).inputs[0]
    adata.obs["condition"] = adata.obs["condition"].cat.rename_categories({"treated": TREATED})
    adata.obs["litter"] = adata.obs["sample"].str[-1]
    changes = {
        "uncertainty": {"n_draws": 10, "n_state_draws": 2},
        "compare": {"condition_key": "condition", "sample_key": "sample", "pair_key": "litter"},
    }
    return fk.Pipeline.load("fates", changes).run(adata)


def texts(blocks, kind):
    return " ".join(block.text for block in blocks if isinstance(block, kind))


def test_the_report_states_the_shift_and_draws_every_plot(result, tmp_path, caplog):
    write_report(result, path := tmp_path / "report.html")
    page = path.read_text(encoding="utf-8")
    assert TREATED not in page
    effect = result.comparison.fates.set_index("state")["effect"]["Alpha"]
    for words in (
        f"Alpha by {100 * effect:+.1f} percentage",
        f"condition = {TREATED} (3 samples)",
        "widest 95% interval",
        "Support for the terminal states: ",
        "Bell-McCaffrey",
    ):
        assert words in html.unescape(page)
    assert "The report lacks" not in caplog.text


@pytest.mark.parametrize(
    ("qval", "on_progress", "named"),
    [(0.5, "Progress does not differ", "none"), (0.01, "along", "")],
)
def test_the_summary_gives_the_tests_of_progress_and_genes(result, qval, on_progress, named):
    effects = result.comparison
    tests = effects.genes.assign(qval=1.0)
    tests.loc[0, "qval"] = qval
    effects = attrs.evolve(effects, progress=effects.progress.assign(qval=qval), genes=tests)
    summary = texts(inference.conditions(attrs.evolve(result, comparison=effects)), Finding)
    assert f"{on_progress} " in summary
    assert summary.endswith(f"significantly for {named or tests['gene'][0]}.")


def test_without_replicates_the_report_claims_no_test(result):
    unreplicated = result.revise({"compare": {"condition_key": "condition"}})
    assert "cannot be tested" in texts(inference.conditions(unreplicated), Finding)
    assert not fk.pl.condition_effects(unreplicated).texts


def test_a_state_without_support_is_a_caution(result):
    assert not texts(inference.uncertainty(result), Caution)
    forced = result.revise({"estimator.add_terminal": ["Early Alpha"]})
    assert "Early Alpha 0%" in texts(inference.uncertainty(forced), Caution)


def test_plots_show_the_numbers_of_the_result(result):
    effects = result.comparison
    shifts = fk.pl.condition_effects(result).collections[-1].get_offsets()[:, 0]
    np.testing.assert_allclose(shifts, effects.fates["effect"])
    panel = fk.pl.sample_means(result, "Beta").axes[0]
    np.testing.assert_allclose(
        panel.collections[0].get_offsets()[:, 1], effects.sample_fates["Beta"]
    )
    assert len(panel.lines) == 3
    curve = fk.pl.condition_trends(result, effects.genes["gene"][0], "Beta").axes[0].lines[0]
    np.testing.assert_allclose(
        np.nanmax(curve.get_ydata()), effects.trends["control"]["Beta"].mean[0].max(), rtol=0.1
    )


@pytest.mark.parametrize(
    ("plot", "table"), [("fate_intervals", "uncertainty"), ("sample_means", "compare")]
)
def test_a_plot_names_the_table_that_it_needs(mapped, plot, table):
    with pytest.raises(DataError, match=rf"Add the table \[{table}\]"):
        getattr(fk.pl, plot)(mapped)
