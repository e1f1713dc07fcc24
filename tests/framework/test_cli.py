import json
import shutil
import tomllib

import pytest
from click.testing import CliRunner

import fatekit as fk
from fatekit.cli import commands


def fatekit(*arguments, exit_code=0):
    done = CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == exit_code, done.output
    return done.output


@pytest.fixture(scope="module")
def finished(demo_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    settings = ["--set", "kernel.velocity.model=monte_carlo", "--set", "seed=3"]
    fatekit("run", "fates", demo_file, "-o", folder, "--no-report", "--threads", 1, *settings)
    return folder


def test_demo_writes_everything(tmp_path):
    output = fatekit("demo", "-o", tmp_path)
    assert "kernel velocity ..." in output
    record = json.loads((tmp_path / "run.json").read_text())
    tables = {"states.csv", "fates.csv", "drivers.csv", "trends.csv"}
    assert {"result.h5ad", "report.html", *tables} <= set(record["files"])
    assert {path.name for path in tmp_path.iterdir()} == {"run.json", *record["files"]}
    kinds = {step["kind"] for step in record["steps"]}
    assert {"preprocessor", "kernel", "estimator", "fates", "drivers", "trends"} <= kinds
    assert any("CellRank" in citation for citation in record["citations"])
    assert sorted(fk.read(tmp_path).fates) == ["Alpha", "Beta", "Gamma"]


def test_a_run_replays_from_its_record(finished, tmp_path):
    fatekit("run", finished / "run.json", "-o", tmp_path, "--no-report", "--no-cache")
    assert not any(step.cached for step in fk.read(tmp_path).record.steps)
    again, first = fk.read(tmp_path).fates, fk.read(finished).fates
    assert abs(again - first).max(axis=None) < 1e-6


def test_a_replay_notices_that_the_input_changed(finished, tmp_path):
    record = json.loads((finished / "run.json").read_text())
    fk.demo_data(seed=1).write_h5ad(tmp_path / "other.h5ad")
    record["inputs"][0]["path"] = str(tmp_path / "other.h5ad")
    (tmp_path / "run.json").write_text(json.dumps(record))
    assert "differs" in fatekit("run", tmp_path / "run.json", "-o", tmp_path / "o", exit_code=1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fate", "{data}"], "Did you mean 'fates'"),
        (["fates", "missing.h5ad"], "missing.h5ad"),
        (["fates", "{data}", "--set", "n_states"], "KEY=VALUE"),
        (["fates", "{data}", "--set", "estimator.nstates=3"], "Did you mean 'n_states'"),
        (["fates", "{data}", "--set", "estimator.terminal=[Alpha,Beta]"], "Quote the items"),
        (["fates", "{data}", "--set", "estimator.terminal=Bta"], "Did you mean 'Beta'"),
        (["fates", "{data}", "--set", "cluster_key=Clusters"], "Did you mean 'clusters'"),
        (["fates", "{out}/result.h5ad"], "would replace the input"),
        (["align", "{data}"], "two or more inputs"),
    ],
)
def test_a_mistake_is_one_message_and_leaves_the_output(
    finished, demo_file, tmp_path, arguments, message
):
    folder = shutil.copytree(finished, tmp_path / "out")
    arguments = [argument.format(data=demo_file, out=folder) for argument in arguments]
    assert message in fatekit("run", *arguments, "-o", folder, exit_code=1)
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == {
        path.name: path.read_bytes() for path in finished.iterdir()
    }


def test_an_output_that_is_a_file_is_refused(demo_file):
    assert "not a folder" in fatekit("run", "fates", demo_file, "-o", demo_file, exit_code=1)


def test_show_prints_a_file_that_loads():
    assert "fates-pseudotime" in fatekit("show")
    assert fk.Pipeline.from_dict(tomllib.loads(fatekit("show", "fates"))) == fk.Pipeline.load(
        "fates"
    )
    resolved = tomllib.loads(fatekit("show", "fates", "--resolved", "--set", "seed=4"))
    assert (resolved["seed"], resolved["kernel"][0]["model"]) == (4, "stochastic")


def test_plugins_lists_and_describes():
    assert "gpcca" in fatekit("plugins")
    assert "preprocessor.velocity" in fatekit("plugins", "velocity")
    assert "preprocessor.velocity" not in fatekit("plugins", "kernel.velocity")
    assert "kernel.pseudotime" in fatekit("plugins", "pseudotime")
    assert "Did you mean 'gpcca'" in fatekit("plugins", "gpca", exit_code=1)
    assert "kernel" in json.loads(fatekit("schema"))["properties"]


def test_the_cache_is_easy_to_find_and_clear(demo_file, tmp_path, monkeypatch):
    monkeypatch.setenv("FATEKIT_CACHE", str(tmp_path / "steps"))
    fatekit("run", "fates", demo_file, "-o", tmp_path / "out", "--no-report", "--quiet")
    steps = len(fk.read(tmp_path / "out").record.steps)
    assert f"{tmp_path / 'steps'}: {steps} steps" in fatekit("cache")
    assert ": 0 steps" in fatekit("cache", "--clear")
