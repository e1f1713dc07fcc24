import attrs
import numpy as np
import pytest
import scipy.sparse as sp

import fatekit as fk
import fatekit_spec as spec
from fatekit_spec.conformance import check_plugin, run_checks, toy_data
from fatekit_spec.conformance.stand_ins import DenseSolver


def built_ins():
    for entry in fk.Registry.discover().entries:
        if entry.package == "fatekit":
            marks = [pytest.mark.needs(*entry.cls.extra.modules)] if entry.cls.extra else []
            yield pytest.param(entry.cls, id=f"{entry.cls.kind}.{entry.cls.name}", marks=marks)


@pytest.mark.parametrize("cls", list(built_ins()))
def test_every_built_in_keeps_the_contract(cls):
    check_plugin(cls())


@attrs.frozen
class Sound(spec.Kernel):
    name = "sound"

    def weights(self, adata, context):
        return spec.neighbor_graph(adata)

    def run(self, adata, context):
        return spec.Chain.from_weights(self.weights(adata, context), adata.obs_names)


class Unnormalized(Sound):
    def run(self, adata, context):
        return spec.Chain(self.weights(adata, context), adata.obs_names)


class Scribbling(Sound):
    def weights(self, adata, context):
        adata.obsp["connectivities"].data **= 2
        return adata.obsp["connectivities"]


class Unseeded(Sound):
    randomized = True

    def weights(self, adata, context):
        return np.random.default_rng().random((adata.n_obs, adata.n_obs))


class IgnoringZeros(Sound):
    def weights(self, adata, context):
        level = np.mean(adata.X.data if sp.issparse(adata.X) else adata.X)
        return spec.neighbor_graph(adata).power(20 * level)


class FavouringTheFirst(Sound):
    def weights(self, adata, context):
        return spec.neighbor_graph(adata) @ sp.diags(np.linspace(10, 1, adata.n_obs))


@attrs.frozen
class WithAFunction(Sound):
    transform: object = spec.option(np.sqrt, "A function of the weights.")


@attrs.frozen
class WithAnUnwritableNone(Sound):
    limit: int | None = spec.option(3, "None for no limit.")


class WithAModel(Sound):
    def run(self, adata, context):
        return attrs.evolve(super().run(adata, context), details={"model": object()})


class Demanding(Sound):
    requires = (spec.Need("obs/age"),)


class Unsorted(DenseSolver):
    def schur(self, matrix, count, which, context):
        return super().schur(-matrix, count, which, context)


def test_a_sound_plugin_passes_every_check():
    assert [problem for _, problem in run_checks(Sound())] == [None] * 7


@pytest.mark.parametrize(
    ("plugin", "check", "advice"),
    [
        (Unnormalized(), "valid result", "Chain.from_weights"),
        (Demanding(), "valid result", "Add that to toy_data()"),
        (Unsorted(), "valid result", "not the leading ones"),
        (Scribbling(), "inputs untouched", "shallow_copy"),
        (Unseeded(), "same seed same result", "context.rng"),
        (IgnoringZeros(), "dense and sparse agree", "leaves out the zeros"),
        (FavouringTheFirst(), "cell order does not matter", "randomized = True"),
        (WithAFunction(), "options survive saving", "Use bool, int"),
        (WithAnUnwritableNone(limit=None), "options survive saving", "'limit' come back changed"),
        (WithAModel(), "result survives saving", "cannot be saved"),
    ],
    ids=lambda value: type(value).__name__ if isinstance(value, spec.Plugin) else "",
)
def test_a_broken_plugin_fails_the_right_check_first(plugin, check, advice):
    name, problem = next(outcome for outcome in run_checks(plugin) if outcome[1])
    assert name == check
    assert advice in problem
    with pytest.raises(AssertionError, match=check):
        check_plugin(plugin)


def test_a_plugin_can_be_checked_on_other_data():
    adata = toy_data()
    adata.obs["age"] = 1
    check_plugin(Demanding(), adata)


def test_a_class_in_place_of_an_instance_is_told():
    with pytest.raises(TypeError, match=r"instance.*DenseSolver\(\)"):
        check_plugin(DenseSolver)
