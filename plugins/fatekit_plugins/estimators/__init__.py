"""Built-in estimators."""

from fatekit_spec import Estimator, hookimpl

from .cflare import CFLARE
from .gpcca import GPCCA
from .pygpcca import PyGPCCA


@hookimpl
def fatekit_estimators() -> list[type[Estimator]]:
    return [GPCCA, CFLARE, PyGPCCA]
