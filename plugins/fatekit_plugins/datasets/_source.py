"""The sample that a dataset derives its own from."""

from __future__ import annotations

import fatekit_spec as spec


def required(source: spec.Sample | None, dataset: spec.Dataset) -> spec.Sample:
    """Return the source, if there is one and it has as many inputs as `dataset` takes."""
    name, inputs = dataset.name, dataset.source_size
    if source is None:
        raise spec.OptionError(
            f"The dataset {name!r} needs data to work on. Set path to a file, or from to the name "
            "of another data set."
        )
    if inputs is not None and len(source.inputs) != inputs:
        raise spec.DataError(
            f"The dataset {name!r} works on {inputs} input(s), and its source has "
            f"{len(source.inputs)}. Check its key from."
        )
    return source
