"""How much memory this process may still take, and refusing work that needs more."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from fatekit_spec import DataError, OptionError

GIB = 2**30

_CONTROL_GROUPS = Path("/sys/fs/cgroup")


def gib_setting(name: str) -> int | None:
    """Return in bytes the size that an environment variable gives in GiB."""
    if not (gib := os.environ.get(name)):
        return None
    try:
        return int(float(gib) * GIB)
    except (ValueError, OverflowError):
        raise OptionError(f"Set {name} to a number, not {gib!r}.") from None


def require_room(size: float, work: str) -> None:
    """Refuse `work` if it takes `size` more bytes than any limit on this process leaves."""
    for limit, used, source in _limits():
        if used + size > limit:
            raise DataError(
                f"{work} would need at least {(used + size) / GIB:.1f} GiB of memory, and "
                f"{source} is {limit / GIB:.1f} GiB. Use fewer cells or genes, or more memory. "
                "To try anyway, set FATEKIT_MEMORY_GIB to a larger number."
            )


def _limits() -> Iterator[tuple[int, int, str]]:
    """Yield each limit, how much of it is in use, and its name."""
    usage = psutil.Process().memory_info()
    if (chosen := gib_setting("FATEKIT_MEMORY_GIB")) is not None:
        yield chosen, usage.rss, "FATEKIT_MEMORY_GIB"
        return
    # What other programs hold now may be free by the time that it is needed.
    whole = psutil.virtual_memory().total + psutil.swap_memory().total
    yield whole, usage.rss, "the machine's memory"
    if sys.platform == "linux":
        for kind, used in ((psutil.RLIMIT_AS, usage.vms), (psutil.RLIMIT_DATA, usage.data)):
            if (limit := psutil.Process().rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                yield limit, used, "the limit of this process (ulimit)"
        for limit in control_group_limits(Path("/proc/self/cgroup")):
            yield limit, usage.rss, "the limit of this job or container"


def control_group_limits(memberships: Path, root: Path = _CONTROL_GROUPS) -> Iterator[int]:
    """Yield what Slurm, Docker and their like allow, in either version of control groups."""
    with suppress(OSError):
        for line in memberships.read_text().splitlines():
            _, controller, name = line.split(":", 2)
            file = "memory.limit_in_bytes" if controller else "memory.max"
            group = Path(name.lstrip("/"))
            for folder in (group, *group.parents):
                with suppress(OSError, ValueError):  # no such file, or it says "max"
                    yield int((root / controller / folder / file).read_text())
