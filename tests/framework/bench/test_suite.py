"""Reading a suite; nothing here runs one."""

import pytest
from click.testing import CliRunner

import fatekit as fk
from fatekit.bench import Suite
from fatekit.bench.suite import built_in_names
from fatekit.cli import commands

SMALL = {"dataset": {"data": {"use": "simulated"}}, "pipeline": {"mine": {"from": "fates"}}}


def runs(suite):
    return [(job.recipe.name, job.entrant.name, job.seed) for job in suite.jobs()]


def test_runs_are_the_product_of_data_sets_pipelines_grids_and_seeds():
    suite = Suite.from_dict(
        {
            "seeds": 2,
            "dataset": {
                "plain": {"use": "simulated", "grid": {"depth": [1, 2]}, "run": False},
                "noisy": {"from": "plain", "use": "noise", "grid": {"sd": [3]}},
                "other": {"use": "simulated", "seeds": 1},
            },
            "pipeline": {
                "a": {"from": "fates", "grid": {"estimator": {"n_states": [4, 5]}}},
                "b": {"from": "fates", "datasets": ["other"]},
            },
        }
    )
    grid = ["a[estimator.n_states=4]", "a[estimator.n_states=5]"]
    noisy = [f"noisy[plain.depth={depth}, sd=3]" for depth in (1, 2)]
    assert runs(suite) == [
        *((data, pipeline, seed) for data in noisy for pipeline in grid for seed in (0, 1)),
        *(("other", pipeline, 0) for pipeline in (*grid, "b")),
    ]


def test_a_pipeline_builds_on_an_earlier_one():
    pipelines = {
        "a": {"from": "fates", "kernel": {"velocity": {"model": "deterministic"}}},
        "b": {"from": "a", "estimator.n_states": 4, "trend_fitter": False},
    }
    first, second = Suite.from_dict(SMALL | {"pipeline": pipelines}).entrants
    expected = fk.Pipeline.load("fates", {"kernel.velocity.model": "deterministic"})
    assert fk.Pipeline.from_dict(first.document) == expected
    assert fk.Pipeline.from_dict(second.document) == expected.set(
        {"estimator.n_states": 4, "trend_fitter": False}
    )


def test_each_run_differs_from_its_baseline_in_one_thing():
    datasets = SMALL["dataset"] | {
        "less": {"from": "data", "use": "subsample", "compare_with_source": True}
    }
    pipeline = {"from": "fates", "vary": {"estimator.n_states": [4], "estimator.n_cells": [9]}}
    jobs = Suite.from_dict({"dataset": datasets, "pipeline": {"p": pipeline}}).jobs()
    assert [(job.recipe.name, job.entrant.name) for job in jobs] == [
        ("data", "p"),
        ("data", "p[estimator.n_states=4]"),
        ("data", "p[estimator.n_cells=9]"),
        ("less", "p"),
    ]
    assert {(job.baseline.recipe.name, job.baseline.entrant.name) for job in jobs} == {
        ("data", "p")
    }


def test_every_fault_is_reported_with_its_line(tmp_path):
    (tmp_path / "suite.toml").write_text(
        """seed = 3
metrics = ["terminal_f2"]
[dataset.a]
use = "simulated"
n_cell = 100
depth = [1, 2]
[dataset.b]
use = "file"
path = "absent.h5ad"
[pipeline.one]
from = "fates"
estimator.nstates = 3
[pipeline.two]
from = "fates"
pseudotime.root = "$intial"
[pipeline.three]
from = "fate"
"""
    )
    with pytest.raises(fk.PipelineError) as caught:
        Suite.load(tmp_path / "suite.toml")
    expected = {
        1: "Did you mean 'seeds'",
        2: "Did you mean 'terminal_f1'",
        5: "Did you mean 'n_cells'",
        6: "goes under grid",
        7: "no absent.h5ad",
        10: "Did you mean 'n_states'",
        13: "Did you mean '$initial'",
        16: "Did you mean 'fates'",
    }
    found = {int(f.line.rpartition(":")[2]): f.message for f in caught.value.faults}
    assert list(found) == list(expected)
    assert all(expected[line] in found[line] for line in expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"dataset": {}}, r"tables headed \[dataset.NAME\]"),
        ({"dataset": 3}, r"tables headed \[dataset.NAME\]"),
        ({"pipeline": [{"from": "fates"}]}, r"tables headed \[pipeline.NAME\]"),
        ({"dataset": {"a": {"use": "noise", "from": "a"}}}, "no earlier data set 'a'"),
        ({"dataset": {"a": {"use": "simulated", "run": False}}}, "has 0 runs"),
        ({"dataset": {"a": {"use": "simulated", "grid": {"depth": 1}}}}, "needs a list"),
        ({"dataset": {"a": {"use": "simulated", "grid": {"depth": [1, 1]}}}}, "twice"),
        ({"pipeline": {"a": {"from": "fates", "datasets": ["dta"]}}}, "Did you mean 'data'"),
        ({"pipeline": {"a": {"grid": {key: range(30) for key in "abc"}}}}, "27,000 points"),
        ({"pipeline": {"a": {"from": "fates", "keep_terminal": True}}}, "needs a baseline"),
        ({"metrics": ["atc", "atc"]}, "another label"),
        ({"pipeline": {"a": {"from": "align", "alignment.orthologs": "no.csv"}}}, "not a file"),
        ({"metrics": []}, "at least one"),
    ],
)
def test_a_suite_that_cannot_run_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        Suite.from_dict(SMALL | change)


def test_the_built_in_suites_cover_every_built_in():
    used = set()
    for suite in map(Suite.load, built_in_names()):
        used |= {("metric", task.name) for task in suite.metrics.values()}
        for entrant in suite.entrants:
            for slot, steps in entrant.document.items():
                steps = steps if isinstance(steps, list) else [steps]
                used |= {(slot, step.get("use")) for step in steps if isinstance(step, dict)}
    methods = {
        (entry.cls.kind, entry.cls.name)
        for entry in fk.Registry.discover().entries
        if entry.package == "fatekit" and entry.cls.kind != "dataset"
    }
    implied = {("solver", "scipy"), ("metric", "seconds"), ("metric", "peak_memory")}
    assert methods - used == implied


def test_a_users_file_takes_the_place_of_the_simulation(tmp_path):
    (path := tmp_path / "mine.h5ad").touch()
    suite = Suite.load("kernels", {"dataset.data.clusters": "type"}, data=path)
    (source,) = suite.recipes[0].sources
    assert (source.keys.path, source.task.method.clusters) == (str(path), "type")
    with pytest.raises(ValueError, match=r"no \[dataset.data\]"):
        Suite.load("alignment", data=path)


def test_the_command_lists_and_shows_the_built_in_suites(tmp_path):
    runner = CliRunner()
    listed = runner.invoke(commands, ["bench"]).output
    assert [line.split()[0] for line in listed.splitlines()] == built_in_names()
    (tmp_path / "mine.toml").write_text(
        runner.invoke(commands, ["bench", "quick", "--show"]).output, "utf-8"
    )
    assert runs(Suite.load(tmp_path / "mine.toml")) == runs(Suite.load("quick"))
    assert "Did you mean 'quick'" in runner.invoke(commands, ["bench", "quik"]).output
