"""The contract, as small checks that hold for every kind."""

import json

import attrs
import numpy as np

from fatekit_spec import InvalidResultError, OptionError, sample_of
from fatekit_spec.codec import Packed, fingerprint
from fatekit_spec.values import convert, options_of, values_of

from .trials import Trial
from .views import Views

ROUNDING = 1e-6
"""The share of a value's range by which two runs on the same input may differ."""

ARITHMETIC = 5e-3
"""The same where sums run in another order, perhaps in single precision and into an optimiser."""


class BreachError(Exception):
    """A plugin fails a check; the message says how to put it right."""


def valid_result(trial: Trial) -> None:
    if unmet := trial.unmet_needs():
        raise BreachError(f"{unmet} Add that to toy_data(), and pass it to check_plugin.")
    try:
        trial.run()
    except InvalidResultError as error:
        raise BreachError(f"The result is not valid: {error}.") from error


def inputs_untouched(trial: Trial) -> None:
    for is_sparse in (False, True):
        arguments = trial.arguments(sparse=is_sparse)
        before = fingerprint(arguments)
        trial.call(arguments)
        if fingerprint(arguments) != before:
            raise BreachError(
                "It changed its input. Add to spec.shallow_copy(adata), and copy an array or a "
                "matrix before writing to it."
            )


def same_seed_same_result(trial: Trial) -> None:
    if differing := _differences(trial.view(), trial.baseline, ROUNDING):
        raise BreachError(
            f"Two runs differ in {differing}. Draw random numbers only from context.rng, and keep "
            "no state between runs."
        )


def dense_and_sparse_agree(trial: Trial) -> None:
    if differing := _differences(trial.view(sparse=True), trial.baseline, ARITHMETIC):
        raise BreachError(
            f"Sparse and dense expression give different {differing}. On a sparse matrix, * is a "
            "matrix product, sums are 2-D, and .data leaves out the zeros."
        )


def cell_order_does_not_matter(trial: Trial) -> None:
    if differing := _differences(trial.view(shuffled=True), trial.baseline, ARITHMETIC):
        raise BreachError(
            f"Shuffling the cells changes {differing}. Do not let position pick a cell or break a "
            "tie; if the method samples cells, declare randomized = True."
        )


def options_survive_saving(trial: Trial) -> None:
    plugin, fields = trial.plugin, options_of(type(trial.plugin))
    try:
        saved = json.loads(json.dumps(values_of(plugin)))
        loaded = type(plugin)(**{key: convert(value, fields[key]) for key, value in saved.items()})
    except (TypeError, OptionError) as error:
        raise BreachError(
            f"A pipeline file cannot hold its options: {error} Use bool, int, float, str, "
            "Literal, tuple and dict."
        ) from error
    before, after = (attrs.asdict(p, recurse=False) for p in (plugin, loaded))
    if changed := [name for name in before if before[name] != after[name]]:
        raise BreachError(
            f"The options {sample_of(changed)} come back changed. Give each the type that it is "
            "annotated with, and None as the default if it can be None."
        )


def result_survives_saving(trial: Trial) -> None:
    try:
        restored = Packed.of(trial.run()).unpack()
    except TypeError as error:
        raise BreachError(
            f"The result cannot be saved: {error}. Return the spec's own type, holding only "
            "numbers, text, arrays and pandas objects."
        ) from error
    if differing := _differences(trial.views_of(restored), trial.baseline, ROUNDING):
        raise BreachError(f"Saving and loading changes {differing}.")


CHECKS = (
    valid_result,
    inputs_untouched,
    same_seed_same_result,
    dense_and_sparse_agree,
    cell_order_does_not_matter,
    options_survive_saving,
    result_survives_saving,
)


def _differences(first: Views, second: Views, tolerance: float) -> str:
    def agree(name: str) -> bool:
        if name not in first or name not in second or first[name].shape != second[name].shape:
            return False
        scale = np.abs(np.nan_to_num(second[name])).max(initial=0)
        return np.allclose(first[name], second[name], 0, tolerance * scale, equal_nan=True)

    return ", ".join(name for name in first | second if not agree(name))
