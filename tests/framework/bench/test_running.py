"""Suites that really run, in worker processes."""

import subprocess
import sys
import time

import pandas as pd
import psutil
import pytest
from click.testing import CliRunner

import fatekit as fk
import fatekit_spec as spec
from fatekit.bench import Suite
from fatekit.cli import commands
from fatekit_plugins.datasets import Simulated

TINY = {"use": "simulated", "n_cells": 300, "n_genes": 100}
COSTS = ["seconds", "peak_memory"]


def unruly(**options):
    return {"kernel": [{"use": "unruly", **options}]}


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture(scope="module")
def mixed(registry, tmp_path_factory):
    """One suite with every way to end, by pipeline; and the diary of a step that three share."""
    diary = (folder := tmp_path_factory.mktemp("mixed")) / "diary"
    shared = unruly(seconds=0.5, gib=0.4, diary=str(diary))
    document = {
        "max_seconds": 12,
        "max_memory": 1,
        "metrics": ["coherence", "fragile"],
        "dataset": {"tiny": TINY},
        "pipeline": {
            **{does: unruly(does=does) for does in ("raise", "exit", "hang", "hoard", "chatter")},
            **{f"sharing {i}": shared for i in range(3)},
            "unmet": {"kernel": [{"use": "precomputed", "matrix": "absent"}]},
            "pairs": {"from": "align"},
            "exotic": {"kernel": "exotic"},
        },
    }
    scores = Suite.from_dict(document, registry=registry).run(folder, workers=2, report=False)
    return scores.table.set_index("pipeline"), diary.read_text().splitlines()


@pytest.mark.parametrize(
    ("pipeline", "status", "reason"),
    [
        ("raise", "failed", "(package contestants) failed with ZeroDivisionError: no luck"),
        ("exit", "failed", "ended with the code 7"),
        ("hang", "timed_out", "max_seconds, 12 s"),
        ("hoard", "out_of_memory", "max_memory, 1 GiB"),
        ("unmet", "skipped", "no obsp entry 'absent'"),
        ("pairs", "skipped", "two or more inputs"),
        ("exotic", "skipped", "Install with: pip install it"),
        ("chatter", "ok", "No fragile: The metric 'fragile'"),
    ],
)
def test_every_ending_is_a_row_with_its_reason(mixed, pipeline, status, reason):
    row = mixed[0].loc[pipeline]
    assert row["status"] == status
    assert reason in row["reason"]


def test_a_shared_step_runs_once_and_costs_every_run_the_same(mixed):
    table, diary = mixed
    sharing = table.filter(like="sharing", axis=0)
    assert len(diary) == 1
    assert sharing["seconds"].nunique() == 1
    assert (sharing["seconds"] >= 0.5).all()
    assert (sharing["peak_memory"] > table.loc["chatter", "peak_memory"] + 0.3).all()


def test_methods_do_not_see_the_labels(mixed):
    assert mixed[1][0].split()[1:] == ["day"]


def test_the_quick_suite_from_the_command_line(tmp_path):
    arguments = ["bench", "quick", "-o", str(tmp_path), "--set", "seeds=1"]
    printed = CliRunner().invoke(commands, arguments, catch_exceptions=False).stdout
    table = pd.read_csv(tmp_path / "results.csv")
    assert list(table["status"]) == ["ok"] * 8
    assert (table.query("pipeline == 'velocity'")["terminal_f1"] == 1).all()
    assert "2/2" in printed
    assert 'alt="Wins on each data set"' in (tmp_path / "report.html").read_text("utf-8")


def test_checking_a_sound_suite_is_no_error():
    checked = CliRunner().invoke(commands, ["bench", "quick"])
    assert checked.exit_code == 0
    assert "16 runs) is sound" in checked.stdout


def test_adding_methods_and_data_changes_no_other_row(tmp_path):
    def table(datasets, pipelines, folder, workers):
        document = {"dataset": datasets, "pipeline": pipelines, "metrics": ["fate_error"]}
        scores = Suite.from_dict(document | {"seeds": 2}).run(
            tmp_path / folder, workers=workers, report=False
        )
        return scores.table.set_index(["dataset", "pipeline", "seed"])["fate_error"]

    sampling = {
        "from": "fates",
        "kernel.velocity.model": "monte_carlo",
        "kernel.velocity.n_samples": 5,
    }
    few = table({"b": TINY}, {"z": sampling}, "few", 1)
    many = table({"a": TINY, "b": TINY}, {"y": {"from": "fates"}, "z": sampling}, "many", 2)
    assert many.nunique() == 8
    assert few.equals(many.loc[few.index])


def test_stability_on_a_file_with_no_truth(tmp_path):
    Simulated(n_cells=600).run(None, fk.context()).inputs[0].write_h5ad(tmp_path / "mine.h5ad")
    changes = {"dataset.subsampled.seeds": 1, "pipeline.free.grid": {}}
    changes["pipeline.free.vary"] = {"estimator.terminal": ["Alpha"]}
    suite = Suite.load("cellrank-robustness", changes, data=tmp_path / "mine.h5ad")
    table = suite.run(tmp_path, workers=1, report=False).table
    stability = table.set_index(["dataset", "pipeline"])["fate_stability"]
    assert stability["data", "free"] == pytest.approx(1)
    assert stability["data", "fixed[estimator.terminal=Alpha]"] == pytest.approx(1)
    assert stability["data", "free[estimator.terminal=Alpha]"] < 0.1
    assert stability["subsampled"].between(0.9, 0.99999).all()

    misspelt = changes | {"dataset.data.clusters": "clusters", "dataset.data.terminal": ["Alfa"]}
    suite = Suite.load("cellrank-robustness", misspelt, data=tmp_path / "mine.h5ad")
    with pytest.raises(spec.DataError, match=r"dataset.data: .* Did you mean 'Alpha'"):
        suite.run(tmp_path, workers=1)


SCRIPT = """
import sys
import attrs
import fatekit as fk
from fatekit.bench import Scores, Suite
import fatekit_spec as spec
import contestants

with open("starts", "a") as starts:
    starts.write("once")

@fk.register
@attrs.frozen
class Homemade(spec.Kernel):
    name = "homemade"
    requires = (spec.needs.GRAPH,)

    def run(self, adata, context):
        return spec.Chain.from_weights(spec.neighbor_graph(adata), adata.obs_names)

fk.registry.installed().add_module(contestants, "contestants")
unruly = lambda **options: {"kernel": [{"use": "unruly", **options}]}
pipelines = {
    "first": unruly(diary="first"),
    "second": unruly(diary="second", seconds=float(sys.argv[1])),
    "third": {"kernel": "homemade"},
}
dataset = {"tiny": {"use": "simulated", "n_cells": 100}}
suite = Suite.from_dict({"dataset": dataset, "pipeline": pipelines, "metrics": ["coherence"]})
suite.run("out", workers=1, report=False)
"""


def test_a_killed_script_leaves_no_process_and_resumes(tmp_path, monkeypatch, pytestconfig):
    """The script has no main guard, and a plugin of its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath / "tests"))
    (tmp_path / "script.py").write_text(SCRIPT)
    with subprocess.Popen([sys.executable, "script.py", "600"]) as script:
        try:
            wait_until(lambda: (tmp_path / "second").exists())
            started = psutil.Process(script.pid).children(recursive=True)
        finally:
            script.kill()
    assert len(started) == 2
    wait_until(lambda: all(has_ended(process.pid) for process in started))
    for step in tmp_path.glob("out/**/*.step"):
        step.unlink()

    subprocess.run([sys.executable, "script.py", "0"], check=True)
    assert (tmp_path / "starts").read_text() == "once" * 2
    assert len((tmp_path / "first").read_text().splitlines()) == 1
    assert list(pd.read_csv("out/results.csv")["status"]) == ["ok"] * 3


@pytest.mark.needs("distributed")
def test_a_cluster_gives_the_same_table_though_a_worker_is_killed(tmp_path, registry, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", ":".join(sys.path))
    monkeypatch.setenv("DASK_TEMPORARY_DIRECTORY", str(tmp_path))
    import distributed

    document = {
        "seeds": 4,
        "metrics": ["fate_error", "coherence"],
        "dataset": {"tiny": TINY},
        "pipeline": {"real": {"from": "fates"}, "slow": unruly(seconds=0.5)},
    }
    suite = Suite.from_dict(document, registry=registry)
    loopback = {"host": "127.0.0.1", "dashboard_address": None}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=0, scheduler_kwargs=scheduler, **loopback) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        command += ["--nthreads=1", "--no-nanny", "--no-dashboard", "--host=127.0.0.1"]
        command += ["--dashboard-address=127.0.0.1:0"]
        doomed, spared = workers = [subprocess.Popen(command) for _ in range(2)]
        orphans = []

        def kill_one_midway(share):
            if share >= 0.25 and not orphans:
                wait_until(psutil.Process(doomed.pid).children)
                orphans.extend(psutil.Process(doomed.pid).children(recursive=True))
                doomed.kill()

        try:
            client.wait_for_workers(2, timeout=120)
            address = cluster.scheduler_address
            remote = suite.run(tmp_path / "remote", scheduler=address, progress=kill_one_midway)
            assert doomed.wait(10) < 0
            assert psutil.Process(spared.pid).children() == []
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    wait_until(lambda: all(has_ended(process.pid) for process in orphans))
    local = suite.run(tmp_path / "local", report=False)
    assert set(remote.table["status"]) == {"ok"}
    pd.testing.assert_frame_equal(remote.table.drop(columns=COSTS), local.table.drop(columns=COSTS))
