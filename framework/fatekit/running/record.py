"""What a run did: the content of `run.json`."""

import json
from pathlib import Path
from typing import Any, Self

import attrs
import cattrs

from fatekit.declare.files import parse
from fatekit_spec import DataError

FORMAT = 1
"""The version of everything that fatekit stores for users."""


def check_format(version: object, source: object) -> None:
    if not isinstance(version, int) or version > FORMAT:
        raise DataError(
            f"{source} has format {version}, and this fatekit reads up to {FORMAT}. "
            "If fatekit wrote it, upgrade fatekit."
        )


@attrs.frozen
class StepRecord:
    kind: str
    name: str
    seconds: float
    computed_seconds: float
    """Equal to `seconds`, unless the step was cached: then what it took when it was computed."""

    input: int | None = None
    """The number of the input, from 1; None for a step on all inputs."""

    cached: bool = False

    idle: bool = False
    """Whether it was a preprocessor that found its work done."""


@attrs.frozen(kw_only=True)
class Record:
    format: int = FORMAT
    pipeline: dict[str, Any]
    seed: int
    versions: dict[str, str]
    inputs: list[dict[str, str]] = attrs.Factory(list)
    """For each input its `digest` and, if it came from a file, how it was read."""

    steps: list[StepRecord]
    notes: list[str]
    citations: list[str]
    files: list[str] = attrs.Factory(list)

    @classmethod
    def load(cls, path: Path) -> Self:
        content = parse(path)
        check_format(content.get("format"), path)
        try:
            return cattrs.structure(content, cls)
        except cattrs.BaseValidationError as error:
            problems = "; ".join(cattrs.transform_error(error))
            raise DataError(f"{path} is not a whole record of a run: {problems}.") from None

    def to_json(self) -> str:
        return json.dumps(attrs.asdict(self), indent=2, ensure_ascii=False) + "\n"
