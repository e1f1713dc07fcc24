import tomllib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fatekit as fk
from fatekit.declare.files import preset_names
from fatekit.declare.overrides import parse_assignment
from fatekit_spec import OptionError
from packages import Onward

TOML = """\
cluster_key = "clusters"

[[kernel]]
use = "velocity"
weight = 0.8

[[kernel]]
use = "connectivity"
weight = 0.2

[estimator]
use = "gpcca"
n_states = 12
"""


def faults_of(**slots):
    with pytest.raises(fk.PipelineError) as error:
        fk.Pipeline(**slots)
    return str(error.value)


def test_python_dict_and_toml_are_the_same_thing(tmp_path):
    pipeline = fk.Pipeline(
        kernel=0.8 * fk.kernel("velocity") + 0.2 * fk.kernel("connectivity"),
        estimator=fk.estimator("gpcca", n_states=np.int64(12)),
        cluster_key="clusters",
    )
    (tmp_path / "p.toml").write_text(TOML)
    assert pipeline.to_dict() == tomllib.loads(TOML) == tomllib.loads(pipeline.to_toml())
    assert pipeline == fk.Pipeline.load(tmp_path / "p.toml")
    assert pipeline != pipeline.set({"estimator.n_states": 8})


@given(
    names=st.lists(st.text(min_size=1), min_size=1, max_size=3),
    weight=st.floats(1e-9, 1e9),
    seed=st.integers(0, 2**31),
)
def test_any_names_and_numbers_survive_toml(names, weight, seed):
    pipeline = fk.Pipeline(
        kernel=weight * fk.kernel("connectivity"),
        estimator=fk.estimator("gpcca", terminal=names, merge={names[0]: names}),
        seed=seed,
    )
    assert tomllib.loads(pipeline.to_toml()) == pipeline.to_dict()


@pytest.mark.parametrize("preset", [name for name in preset_names() if name != "fates-paper"])
def test_a_resolved_preset_resolves_to_itself(preset):
    pipeline = fk.Pipeline.load(preset)
    assert fk.Pipeline.from_dict(pipeline.resolved()).resolved() == pipeline.resolved()


def test_weights_distribute_over_sums():
    both = 0.5 * (fk.kernel("velocity") + 3 * fk.kernel("connectivity"))
    assert [step["weight"] for step in fk.Pipeline(kernel=both).to_dict()["kernel"]] == [0.5, 1.5]
    with pytest.raises(TypeError):
        2 * fk.estimator("gpcca")


def test_a_class_or_an_instance_can_fill_a_slot():
    assert fk.Pipeline(kernel=Onward(bias=2)) == fk.Pipeline(kernel=fk.kernel(Onward, bias=2))
    assert 'use = "onward"' in repr(fk.Pipeline(kernel=Onward))


@pytest.mark.parametrize(
    ("slots", "message"),
    [
        ({"kernel": "velocty"}, "Did you mean 'velocity'"),
        ({"kernal": "velocity"}, "Did you mean 'kernel'"),
        ({"kernel": fk.kernel("velocity", modle="x")}, "Did you mean 'model'"),
        ({"kernel": fk.kernel("velocity", model="x")}, '"stochastic" or "deterministic"'),
        ({"kernel": fk.kernel(Onward, bias="2")}, "must be a number"),
        ({"kernel": fk.kernel(Onward, bias=True)}, "must be a number"),
        ({"kernel": fk.kernel(Onward, bias=float("nan"))}, "must be above 0"),
        ({"kernel": fk.kernel(Onward, backward="no")}, "true or false"),
        ({"kernel": -1 * fk.kernel(Onward)}, "weight must be at least 0"),
        ({"kernel": 0 * fk.kernel(Onward)}, "Every weight is 0"),
        ({"kernel": [fk.kernel(Onward, backward=True), "velocity"]}, "Forward and backward"),
        ({"kernel": {"weight": 1}}, "Name the plugin"),
        ({"kernel": 3}, "must be a table"),
        ({"estimator": Onward, "kernel": Onward}, "of kind kernel, not estimator"),
        ({"estimator": "gpcca"}, "needs a step in the slot kernel"),
        ({"kernel": Onward, "seed": 1.5}, "whole number"),
        ({"kernel": {"use": "velocity", "cluster_key": "a"}}, "belongs at the top"),
        ({}, "nothing to run"),
    ],
)
def test_a_fault_says_what_is_right(slots, message):
    assert message in faults_of(**slots)


def test_every_fault_of_a_file_comes_at_once_with_its_line(tmp_path):
    broken = TOML.replace("cluster_key", "cluster_kye").replace("0.2", '"a fifth"')
    (tmp_path / "p.toml").write_text(broken.replace("n_states", "# n_state\nn_state"))
    with pytest.raises(fk.PipelineError, match=r"kernel\[2\]\.weight") as error:
        fk.Pipeline.load(tmp_path / "p.toml")
    assert [fault.line.rpartition(":")[2] for fault in error.value.faults] == ["1", "9", "14"]


def test_a_file_saved_on_windows_is_the_same_pipeline(tmp_path):
    (tmp_path / "p.toml").write_text(TOML, encoding="utf-8-sig", newline="\r\n")
    assert fk.Pipeline.load(tmp_path / "p.toml").to_dict() == tomllib.loads(TOML)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TOML.encode("utf-16"), "not UTF-8"),
        (TOML.replace('"clusters"', "“clusters”").encode(), "line 1.*straight quotes"),
        ("seed =\xa01".encode(), r"reads 'seed =\\xa01'"),
        (b"a = " + b"[" * 100_000, "cannot be parsed"),
        (b"a = " + b"[" * 50 + b"]" * 50, "nested more than"),
        (b"#" * 5 * 2**20, "over 4 MiB"),
    ],
    ids=["utf-16", "curly quotes", "no-break space", "endless", "deep", "huge"],
)
def test_an_unreadable_file_names_the_cause(tmp_path, content, message):
    (tmp_path / "p.toml").write_bytes(content)
    with pytest.raises(OptionError, match=message):
        fk.Pipeline.load(tmp_path / "p.toml")


def test_a_file_cannot_name_code_to_run(tmp_path, monkeypatch):
    (tmp_path / "payload.py").write_text("open('ran', 'w')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    assert "no kernel 'payload:Kernel'" in faults_of(kernel="payload:Kernel")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("k=8", 8),
        ("k = 0.5", 0.5),
        ("k=False", False),
        ("k=Ngn3 low EP", "Ngn3 low EP"),
        ("k=a=b", "a=b"),
        ("k=1_2", "1_2"),
        ("k=01", "01"),
        ("k=2024-05-01", "2024-05-01"),
        ('k=["HSC", "a,b"]', ["HSC", "a,b"]),
    ],
)
def test_values_on_the_command_line(text, value):
    assert parse_assignment(text) == ("k", value)


def test_set_changes_adds_and_removes_without_touching_the_original():
    preset = fk.Pipeline.load("fates")
    changed = preset.set(
        {
            "kernel.velocity.model": "deterministic",
            "kernel.connectivity": False,
            "preprocessor.umap": True,
            "trend_fitter": None,
            "pseudotime.root": 3,
            "estimator.terminal": "Beta",
        }
    ).resolved()
    assert [kernel["model"] for kernel in changed["kernel"]] == ["deterministic"]
    assert changed["preprocessor"][-1]["use"] == "umap"
    assert "trends" not in changed
    assert changed["pseudotime"]["root"] == "3"
    assert changed["estimator"]["terminal"] == ["Beta"]
    assert preset == fk.Pipeline.load("fates")
    with pytest.raises(fk.PipelineError, match="Did you mean 'velocity'"):
        preset.set({"kernel.velocty.model": "deterministic"})


def test_true_adds_an_analysis_with_its_defaults_and_false_removes_it():
    preset = fk.Pipeline.load("fates")
    added = preset.set(dict([parse_assignment("uncertainty=true")]))
    assert added.resolved().keys() - preset.resolved().keys() == {"uncertainty"}
    assert added.set({"uncertainty": False}) == preset
    tuned = added.set({"uncertainty.n_draws": 17})
    assert tuned.set({"uncertainty": True}).resolved()["uncertainty"]["n_draws"] == 17


@pytest.mark.parametrize(
    ("key", "message"),
    [("trend_fiter", "mean 'trend_fitter'"), ("drivers", "cannot be removed"), ("seed", "number")],
)
def test_a_removal_that_would_do_nothing_is_refused(key, message):
    with pytest.raises(fk.PipelineError, match=message):
        fk.Pipeline.load("fates", {key: False})


def test_a_list_for_a_scalar_option_is_one_value_for_each_input():
    pipeline = fk.Pipeline.load(
        "align", {"trajectory_builder.root": ["HSC", "undiff"], "estimator.terminal": ["A", "B"]}
    )
    plans = pipeline.plans(2)
    assert [plan["trajectory_builder"].keys.root for plan in plans] == ["HSC", "undiff"]
    assert [plan["estimator"].keys.terminal for plan in plans] == [("A", "B")] * 2
    assert pipeline.resolved()["trajectory_builder"]["root"] == ["HSC", "undiff"]
    with pytest.raises(fk.PipelineError, match="one value for each input"):
        pipeline.plans(3)
