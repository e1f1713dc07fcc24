import os
from concurrent.futures import ThreadPoolExecutor

import attrs
import numpy as np
import pytest
import scipy.sparse as sp

import fatekit as fk
import fatekit_spec as spec
from fatekit_spec.codec import fingerprint
from packages import install, kernel_source
from toys import forward_chain


@pytest.fixture
def cache(tmp_path):
    return fk.Cache(tmp_path / "cache")


@pytest.fixture
def pipeline(tmp_path, y):
    sp.save_npz(tmp_path / "chain.npz", forward_chain(y).matrix)
    return fk.Pipeline(
        kernel=[fk.kernel("precomputed", matrix=tmp_path / "chain.npz"), "connectivity"],
        estimator=fk.estimator("gpcca", n_states=3, terminal=["A", "B"]),
    )


def computed(result):
    return [step.name for step in result.record.steps if not step.cached]


def test_a_second_run_computes_nothing_and_gives_the_same(cache):
    pipeline, adata = fk.Pipeline.load("fates"), fk.demo_data()
    adata.X = sp.diags(np.arange(adata.n_obs) > 0, dtype=np.float32) @ adata.X
    first, second = pipeline.run(adata, cache=cache), pipeline.run(adata, cache=cache)
    assert computed(second) == []
    assert fingerprint(second.findings()) == fingerprint(first.findings())
    assert second.record.notes == first.record.notes != []


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"drivers.confidence_level": 0.9}, ["drivers"]),
        ({"estimator.terminal": "A"}, ["fates", "drivers"]),
        ({"estimator.n_states": 4}, ["gpcca", "fates", "drivers"]),
        ({"kernel.connectivity.weight": 0.1}, ["gpcca", "fates", "drivers"]),
        ({"pseudotime": "dpt", "estimator.initial": "P"}, ["fates", "drivers", "dpt"]),
    ],
)
def test_a_change_redoes_only_the_steps_after_it(pipeline, y, cache, changes, expected):
    first = pipeline.run(y, cache=cache)
    fresh = fingerprint(pipeline.set(changes).run(y).findings())
    for again in first.revise(changes), pipeline.set(changes).run(y, cache=cache):
        assert computed(again) == expected
        assert fingerprint(again.findings()) == fresh


def test_changed_data_seed_or_file_is_never_served_from_the_cache(pipeline, y, cache, tmp_path):
    pipeline.run(y, cache=cache)
    assert "gpcca" in computed(pipeline.set({"seed": 1}).run(y, cache=cache))
    sp.save_npz(tmp_path / "chain.npz", forward_chain(y, bias=9).matrix)
    assert computed(pipeline.run(y, cache=cache)) == ["precomputed", "gpcca", "fates", "drivers"]
    y.obsp["connectivities"].data[:] = 0.5
    assert "connectivity" in computed(pipeline.run(y, cache=cache))


def test_an_edited_plugin_is_run_again(python, tmp_path, y):
    y.write_h5ad(tmp_path / "y.h5ad")
    code = (
        "import fatekit as fk; r = fk.Pipeline(kernel='lazy').run(fk.read_data('y.h5ad'), "
        "cache=fk.Cache('cache')); print(r.record.steps[-1].cached)"
    )
    answers = []
    for stay in ("1", "1", "20"):
        install(tmp_path, "lazy", kernel_source("lazy", stay=stay))
        answers.append(python("-c", code, cwd=tmp_path).strip())
    assert answers == ["False", "True", "False"]


def test_an_interrupted_run_keeps_its_finished_steps(pipeline, y, cache):
    @attrs.frozen
    class Interrupted(spec.Estimator):
        name = "interrupted"

        def run(self, chain, context):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pipeline.set({"estimator": Interrupted}).run(y, cache=cache)
    assert computed(pipeline.run(y, cache=cache)) == ["gpcca", "fates", "drivers"]


def test_a_damaged_entry_or_an_unwritable_cache_costs_only_time(pipeline, y, cache, tmp_path):
    first = pipeline.run(y, cache=cache)
    for path in cache.entries():
        path.write_bytes(path.read_bytes()[:-20])
    for broken in cache, fk.Cache(tmp_path / "chain.npz" / "not a folder"):
        again = pipeline.run(y, cache=broken)
        assert computed(again) == computed(first)
        assert fingerprint(again.findings()) == fingerprint(first.findings())


def test_the_least_recently_used_steps_go_and_other_files_stay(tmp_path):
    cache = fk.Cache(tmp_path, limit=20_000)
    (tmp_path / "thesis.txt").write_text("mine")
    for age, key in enumerate("ab"):
        cache.put(key, np.zeros(1000), {})
        os.utime(tmp_path / f"{key}.step", (age, age))
    cache.get("a", {})
    cache.put("c", np.zeros(1000), {})
    cache.put("too large", np.zeros(10_000), {})
    assert sorted(path.stem for path in cache.entries()) == ["a", "c"]
    cache.clear()
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]


def test_two_runs_at_once_never_see_half_an_entry(tmp_path, caplog):
    cache = fk.Cache(tmp_path, limit=2_000_000)

    def churn(worker):
        for number in range(100):
            cache.put(str(number % 4), np.full(100_000, number % 4), {})
            value = cache.get(str((number + worker) % 4), {})
            assert value is None or (value == (number + worker) % 4).all()

    with caplog.at_level("INFO", "fatekit"), ThreadPoolExecutor(2) as pool:
        list(pool.map(churn, [0, 1]))
    assert caplog.records == []
