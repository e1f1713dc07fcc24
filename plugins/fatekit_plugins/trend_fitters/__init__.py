"""Built-in trend fitters."""

from fatekit_spec import TrendFitter, hookimpl

from .pygam import PyGAM
from .spline import Spline


@hookimpl
def fatekit_trend_fitters() -> list[type[TrendFitter]]:
    return [Spline, PyGAM]
