import importlib
import sys
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner

import fatekit as fk
import fatekit_spec as spec
from fatekit.cli import commands
from fatekit.scaffold import create_plugin
from fatekit_spec.conformance import check_plugin

EXAMPLE = Path(__file__).parents[2] / "docs/example_plugin"


@pytest.fixture
def scaffolded(tmp_path, monkeypatch):
    """Makes a package, and returns a registry that has loaded its entry point."""

    modules = []

    def make(kind):
        registry = fk.Registry.discover()
        folder = create_plugin(kind, f"new-{kind}", tmp_path, registry)
        project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        monkeypatch.syspath_prepend(folder)
        (module,) = project["entry-points"]["fatekit"].values()
        registry.add_module(importlib.import_module(module), project["name"])
        modules.append(module)
        return registry

    yield make
    for module in modules:
        del sys.modules[module]


@pytest.mark.parametrize("kind", spec.KINDS)
def test_a_new_plugin_of_each_kind_keeps_the_contract(scaffolded, kind):
    check_plugin(scaffolded(kind).find(kind, f"new-{kind}").cls())


@pytest.mark.parametrize(
    "kind", ["preprocessor", "kernel", "estimator", "solver", "pseudotime", "trend_fitter"]
)
def test_a_new_plugin_works_in_a_pipeline(scaffolded, kind):
    changes = {f"{kind}.new-{kind}": True} if kind in ("preprocessor", "kernel") else {}
    pipeline = fk.Pipeline.load(
        "fates", changes or {kind: f"new-{kind}"}, registry=scaffolded(kind)
    )
    result = pipeline.run(fk.demo_data())
    assert f"fatekit-new-{kind}".replace("_", "-") in result.record.versions
    assert set(result.trends.lineages) & {"Alpha", "Beta", "Gamma"}


@pytest.mark.parametrize("kind", ["trajectory_builder", "aligner"])
def test_a_new_plugin_works_in_an_alignment(scaffolded, kind):
    pipeline = fk.Pipeline.load("align", {kind: f"new-{kind}"}, registry=scaffolded(kind))
    result = pipeline.run(fk.demo_data(1), fk.demo_data(2))
    assert ["Progenitor", "Progenitor"] in result.alignment.summary()["pairs"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("../up", "letters, digits"),
        ("velocity", "installed"),
        ("spec", "installed"),
        ("a", "exists"),
    ],
)
def test_a_name_that_would_break_or_replace_something_is_refused(tmp_path, name, message):
    (tmp_path / "a").mkdir()
    with pytest.raises(spec.OptionError, match=message):
        create_plugin("kernel", name, tmp_path, fk.Registry.discover())
    assert [path.name for path in tmp_path.rglob("*")] == ["a"]


def test_the_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("bad.toml").write_text('seed = "x"\n[[kernel]]\nuse = "velocty"\n')
    made, passed, preset, faulty = (
        CliRunner().invoke(commands, arguments.split())
        for arguments in [
            "new-plugin kernel mine",
            "check kernel.velocity --set model=deterministic",
            "check fates",
            "check bad.toml",
        ]
    )
    assert [done.exit_code for done in (made, passed, preset, faulty)] == [0, 0, 0, 1]
    assert 'name = "mine"' in Path("mine/fatekit_mine/__init__.py").read_text()
    assert passed.output.count("  ok  ") == 7
    assert "bad.toml:1: seed" in faulty.output
    assert "bad.toml:3: kernel[1].use" in faulty.output


def test_the_example_plugin_finds_the_fates_of_the_demo(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE)
    from fatekit_clock import Clock

    pipeline = fk.Pipeline.load("fates", {"kernel": Clock})
    states = pipeline.run(fk.demo_data()).states
    assert states.initial == ("Progenitor",)
    assert sorted(states.terminal) == ["Alpha", "Beta", "Gamma"]


def test_the_tutorial_shows_the_example_as_it_is():
    source = (EXAMPLE / "fatekit_clock/__init__.py").read_text("utf-8")
    assert source in (EXAMPLE.parent / "plugins.md").read_text("utf-8")
