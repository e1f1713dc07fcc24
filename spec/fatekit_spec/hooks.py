"""Registration: one hook a kind, named `fatekit_<kind>s`, that returns plugin classes.

@hookimpl
def fatekit_kernels():
    return [MyKernel]
"""

from collections.abc import Callable, Iterable
from types import SimpleNamespace

import pluggy

from .kinds import KINDS
from .plugin import Plugin

GROUP = "fatekit"
"""The entry-point group, and pluggy's project name."""

HOOK_NAMES = {kind: f"{GROUP}_{kind}s" for kind in KINDS}

hookimpl = pluggy.HookimplMarker(GROUP)


def _hookspec() -> Callable[[], Iterable[type[Plugin]]]:
    def classes() -> Iterable[type[Plugin]]:
        """Return the plugin classes of this kind that the module offers."""
        return ()

    return pluggy.HookspecMarker(GROUP)(classes)


HOOKSPECS = SimpleNamespace(**{name: _hookspec() for name in HOOK_NAMES.values()})
