"""Does a plugin keep the contract of its kind? One line of pytest: `check_plugin(MyKernel())`."""

from collections.abc import Iterator

from anndata import AnnData

from fatekit_spec import Plugin

from .checks import CHECKS, BreachError
from .toy_data import toy_data
from .trials import Trial

__all__ = ["check_plugin", "run_checks", "toy_data"]


def run_checks(plugin: Plugin, adata: AnnData | None = None) -> Iterator[tuple[str, str | None]]:
    """Yield the name of each check that applies, and its problem, or None if it passed.

    `adata` replaces `toy_data()`, for a plugin that needs more than that holds.
    """
    if isinstance(plugin, type):
        raise TypeError(f"Pass an instance, with its options: {plugin.__name__}()")
    trial = Trial.of(plugin, toy_data() if adata is None else adata)
    for check in CHECKS:
        if not trial.is_subject_to(check.__name__):
            continue
        name = check.__name__.replace("_", " ")
        try:
            check(trial)
        except BreachError as error:
            yield name, str(error)
        except Exception as error:
            yield name, f"It raised {type(error).__name__}: {error}"
        else:
            yield name, None
            continue
        if check is CHECKS[0]:  # the other checks need a result
            return


def check_plugin(plugin: Plugin, adata: AnnData | None = None) -> None:
    """Raise an `AssertionError` that lists every check that `plugin` fails."""
    if failures := [f"{name}: {problem}" for name, problem in run_checks(plugin, adata) if problem]:
        raise AssertionError("\n  ".join([f"The {plugin.kind} {plugin.name!r} fails:", *failures]))
