import attrs
import pytest

import fatekit as fk
import fatekit_spec as spec
from packages import Onward, install, kernel_source


@pytest.fixture
def discover(tmp_path, monkeypatch):
    def with_package(package, source):
        install(tmp_path, package, source)
        monkeypatch.syspath_prepend(tmp_path)
        return fk.Registry.discover()

    return with_package


def test_every_built_in_loads_through_its_entry_point():
    registry = fk.Registry.discover()
    assert registry.failures == []
    assert {e.cls.kind for e in registry.entries if e.package == "fatekit"} == set(spec.KINDS)


def test_listing_imports_no_heavy_library(python):
    code = "import sys, fatekit.cli; fatekit.Registry.discover(); print(*sys.modules)"
    assert not {"numpy", "pandas", "scipy", "anndata", "numba"} & set(python("-c", code).split())


def test_an_installed_plugin_runs_in_a_pipeline(discover, y):
    registry = discover("lazy-walk", kernel_source("lazy"))
    result = fk.Pipeline(kernel="lazy", registry=registry).run(y)
    assert result.chain.matrix.diagonal().min() > 0
    assert result.record.versions["lazy-walk"] == "1.0"


@pytest.mark.parametrize(
    ("package", "source", "reason"),
    [
        ("no-import", "import not_there", "No module named 'not_there'"),
        ("exits", "raise SystemExit('bye')", "bye"),
        ("no-hook", "x = 1", "no function marked"),
        ("misspelt", kernel_source("a", hook="fatekit_kernel"), "Did you mean 'fatekit_kernels'"),
        ("wrong-hook", kernel_source("a", hook="fatekit_solvers"), "belongs in fatekit_kernels"),
        ("no-name", kernel_source("a", body="name = None"), "has no name"),
        ("typed-name", kernel_source("a", body="name: str = 'a'"), "Leave out its type"),
        ("text-contract", kernel_source("a", body="contract = '1'"), "as a number"),
        ("one-citation", kernel_source("a", body="citations = ('Me')"), "needs a comma"),
        ("text-need", kernel_source("a", body="requires = ('obs/day',)"), "tuple of Need"),
        ("one-module", kernel_source("a", body="extra = spec.Extra('ot', 'x')"), "Extra(("),
    ],
)
def test_a_broken_package_is_listed_and_spoils_nothing(discover, package, source, reason):
    registry = discover(package, source)
    (failure,) = registry.failures
    assert failure.package == package
    assert reason in failure.reason
    assert fk.Pipeline.load("fates", registry=registry)
    with pytest.raises(fk.PipelineError, match=package):
        fk.Pipeline(kernel="a", registry=registry)


@pytest.mark.parametrize(
    ("package", "body", "remedy"),
    [
        ("too-new", "contract = 99", "Upgrade fatekit"),
        ("lacking", "extra = spec.Extra(('absent',), 'pip install absent')", "pip install absent"),
        ("dotted", "extra = spec.Extra(('absent.part',), 'pip install it')", "pip install it"),
        ("reserved", "weight: float = 2", "'weight', which is a key of every kernel"),
    ],
)
def test_an_unavailable_plugin_is_refused_with_the_remedy(discover, package, body, remedy):
    with pytest.raises(fk.PipelineError, match=remedy):
        fk.Pipeline(kernel="a", registry=discover(package, kernel_source("a", body)))


def test_a_clash_names_both_packages_and_a_qualified_name_settles_it(discover):
    registry = discover("rival", kernel_source("velocity"))
    with pytest.raises(fk.PipelineError, match="'fatekit:velocity'") as error:
        fk.Pipeline.load("fates", registry=registry)
    assert "'rival:velocity'" in str(error.value)
    settled = fk.Pipeline.load(
        "fates", {"kernel.velocity.use": "rival:velocity"}, registry=registry
    )
    assert settled.resolved()["kernel"][0] == {"use": "rival:velocity", "weight": 0.8}


def test_registering_again_replaces_the_class():
    @attrs.frozen
    class Edited(Onward):
        pass

    registry = fk.Registry()
    registry.register(Onward)
    registry.register(Edited)
    assert registry.find("kernel", "onward").cls is Edited


def test_a_class_that_forgot_attrs_is_told():
    class Plain(spec.Kernel):
        name = "plain"

    with pytest.raises(spec.PluginError, match=r"@attrs\.frozen"):
        fk.Registry().register(Plain)
