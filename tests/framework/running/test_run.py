import attrs
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from anndata import read_h5ad

import fatekit as fk
import fatekit_spec as spec
from fatekit_spec.codec import fingerprint
from packages import Onward


@attrs.frozen
class Tripwire(spec.Preprocessor):
    name = "tripwire"

    def run(self, adata, context):
        raise AssertionError("computing began")


def names(result):
    return [f"{step.kind}.{step.name}" for step in result.record.steps]


@pytest.fixture(scope="module")
def demo():
    adata = fk.demo_data()
    before = fingerprint(adata)
    result = fk.Pipeline.load("fates").run(adata)
    assert fingerprint(adata) == before
    return adata, result


def test_the_demo_finds_its_fates_from_raw_counts(demo):
    adata, result = demo
    assert result.states.initial == ("Progenitor",)
    assert sorted(result.fates) == ["Alpha", "Beta", "Gamma"]
    for fate, genes in result.leading_drivers(1).items():
        assert result.fates[fate][adata.obs["clusters"] == fate].mean() > 0.9
        assert genes[0].startswith(fate)


def test_the_same_seed_gives_the_same_result(demo):
    adata, result = demo
    assert fingerprint(fk.Pipeline.load("fates").run(adata).findings()) == fingerprint(
        result.findings()
    )


def test_given_the_graph_the_order_of_cells_does_not_matter(demo):
    _, result = demo
    shuffled = result.data[np.random.default_rng(0).permutation(result.data.n_obs)]
    again = fk.Pipeline.load("fates").run(shuffled)
    assert again.states.initial == result.states.initial
    pd.testing.assert_frame_equal(again.fates, result.fates, check_like=True, atol=1e-4)


@pytest.mark.parametrize("form", ["dense", "csc", "integer", "backed", "view", "duplicate names"])
def test_any_form_of_the_data_gives_the_same_fates(demo, demo_file, form):
    adata, result = demo
    other = read_h5ad(demo_file, backed="r" if form == "backed" else None)
    conversions = {"dense": sp.csr_matrix.toarray, "csc": sp.csc_matrix}
    if convert := (conversions | {"integer": lambda x: x.astype(np.int32)}).get(form):
        other.X = None
        other.X = convert(sp.csr_matrix(adata.X))
        for layer in ("spliced", "unspliced"):
            other.layers[layer] = convert(sp.csr_matrix(adata.layers[layer]))
    if form == "duplicate names":
        other.obs_names, other.var_names = ["cell"] * adata.n_obs, ["gene"] * adata.n_vars
    fates = fk.Pipeline.load("fates").run(other[:] if form == "view" else other).fates
    np.testing.assert_allclose(fates[result.fates.columns], result.fates, atol=0.02)


def test_kernels_are_added_with_weights_scaled_to_one(y):
    onward, similar = fk.kernel(Onward).run(y), fk.kernel("connectivity").run(y)
    total = (3 * fk.kernel(Onward) + fk.kernel("connectivity")).run(y)
    assert abs(total.matrix - 0.75 * onward.matrix - 0.25 * similar.matrix).max() < 1e-15


def test_steps_called_one_by_one_equal_the_pipeline(y, y_pipeline):
    chain = (0.8 * fk.kernel(Onward) + 0.2 * fk.kernel("connectivity")).run(y)
    states = fk.estimator("gpcca", n_states=3, terminal=["A", "B"]).run(chain, y)
    fates = fk.fates(chain, states).probabilities
    result = y_pipeline.run(y)
    pd.testing.assert_frame_equal(fates, result.fates)
    pd.testing.assert_frame_equal(fk.drivers(y, fates), result.drivers)
    assert len(fk.estimator("gpcca", n_states=3).run(chain).names) == 3


def test_omitted_preprocessors_run_only_where_needed():
    result = fk.Pipeline(kernel="connectivity").run(fk.demo_data())
    assert names(result) == [
        "preprocessor.normalize",
        "preprocessor.neighbors",
        "kernel.connectivity",
    ]


def test_a_step_that_found_its_work_done_is_not_cited(demo):
    adata, result = demo
    assert [step.name for step in result.record.steps if step.idle] == ["leiden"]
    assert "Leiden" not in str(result.record.citations)
    unlabelled = adata.copy()
    del unlabelled.obs["clusters"]
    assert "Leiden" in str(fk.Pipeline(preprocessor=["neighbors", "leiden"]).run(unlabelled).record)


def test_kernels_that_run_against_each_other_are_named(demo):
    against = fk.kernel("pseudotime", time_key="time_to_go")
    data = demo[1].data.copy()
    data.obs["time_to_go"] = -data.obs["pseudotime"]
    notes = fk.Pipeline(kernel=fk.kernel("velocity") + against).run(data).record.notes
    assert any("'velocity' and 'pseudotime' disagree" in note for note in notes)
    assert not any("disagree" in note for note in demo[1].record.notes)


def test_pseudotime_runs_first_with_a_root_and_last_without(y, y_pipeline):
    for changes, is_early in [({"pseudotime.root": "P"}, True), ({"pseudotime": "dpt"}, False)]:
        result = y_pipeline.set(changes).run(y)
        order = names(result)
        assert (order.index("pseudotime.dpt") < order.index("kernel.onward")) == is_early
        assert result.pseudotime.corr(y.obs["time"], method="spearman") > 0.9


def test_a_tree_takes_its_root_from_the_user_or_else_from_the_chain(y, y_pipeline):
    pipeline = y_pipeline.set({"trajectory_builder": "mst"})
    assert pipeline.run(y).trajectory.root == "P"
    rooted = pipeline.set({"trajectory_builder.root": "B"}).run(y)
    assert rooted.trajectory.root == "B"
    assert rooted.chain is None
    del y.obs["time"]
    with pytest.raises(spec.DataError, match=r"Set trajectory_builder\.root"):
        pipeline.run(y)


@pytest.mark.parametrize(("root", "cluster"), [("1", None), ("0", None), ("P", "P")])
def test_a_root_is_a_cluster_or_a_marker_gene(y, root, cluster):
    means = y.to_df().groupby(y.obs["clusters"], observed=True).mean()
    tree = fk.trajectory_builder("mst", root=root).run(y)
    assert tree.root == (cluster or means[root].idxmax())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"cluster_key": "cluster"}, "Did you mean 'clusters'"),
        ({"cluster_key": "time"}, "300 different values"),
        ({"estimator.terminal": ["a", "B"]}, "Did you mean 'A'"),
        ({"estimator.initial": "A"}, "both initial and terminal"),
        ({"estimator.declare.X": ["c1", "nobody"]}, "no cells 'nobody'"),
        ({"pseudotime.root": "p"}, "Did you mean 'P'"),
        ({"kernel": "velocity"}, "fates-pseudotime"),
        ({"kernel": fk.kernel("precomputed", matrix="gone.npz")}, "gone.npz"),
    ],
)
def test_a_mistake_is_refused_before_anything_computes(y, y_pipeline, changes, message):
    with pytest.raises(spec.FatekitError, match=message):
        y_pipeline.set({"preprocessor": Tripwire} | changes).run(y)


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (lambda a: a.obsp["connectivities"], "it is a csr_matrix, not a Chain"),
        (lambda a: spec.Chain(a.obsp["connectivities"], a.obs_names), "do not sum to 1"),
        (lambda a: spec.Chain(sp.identity(300), a.obs_names[::-1]), "not those of its input"),
        (lambda a: 1 / 0, "failed with ZeroDivisionError"),
    ],
)
def test_a_bad_result_is_blamed_on_its_plugin(y, result, message):
    @attrs.frozen
    class Faulty(spec.Kernel):
        name = "faulty"

        def run(self, adata, context):
            return result(adata)

    with pytest.raises(spec.PluginError, match=f"kernel 'faulty' .package local.*{message}"):
        fk.Pipeline(kernel=[Faulty, "connectivity"]).run(y)


def test_one_terminal_state_finishes_and_explains_the_missing_drivers(y, y_pipeline):
    result = y_pipeline.set({"estimator.terminal": "A"}).run(y)
    np.testing.assert_allclose(result.fates, 1)
    assert result.drivers.empty
    assert any("driver" in note.lower() for note in result.record.notes)


def test_a_script_without_a_main_guard_runs_once(python, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import fatekit as fk\nprint('began')\nfk.Pipeline.load('fates').run(fk.demo_data())"
    )
    assert python(script) == "began\n"
