"""Everything that is wrong with a pipeline, reported at once."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import attrs

from fatekit_spec import FatekitError, OptionError

Place = tuple[str | int, ...]


@attrs.frozen
class Fault:
    place: Place
    message: str
    line: str = ""
    """`file:line`, where the pipeline came from a file."""

    def __str__(self) -> str:
        path = "".join(f"[{p + 1}]" if isinstance(p, int) else f".{p}" for p in self.place)
        return ": ".join(part for part in (self.line, path[1:], self.message) if part)


class PipelineError(OptionError):
    """A pipeline has faults."""

    def __init__(self, faults: Iterable[Fault]) -> None:
        self.faults = tuple(dict.fromkeys(faults))
        super().__init__(self.faults)

    def __str__(self) -> str:
        if len(self.faults) == 1:
            return str(self.faults[0])
        return "\n  ".join([f"The pipeline has {len(self.faults)} faults:", *map(str, self.faults)])


class Faults(list[Fault]):
    """Collects errors in place of raising the first."""

    @contextmanager
    def at(self, *place: str | int) -> Iterator[None]:
        try:
            yield
        except FatekitError as error:
            self.append(Fault(place, str(error)))

    def raise_any(self) -> None:
        if self:
            raise PipelineError(self)
