"""Built-in estimators."""

from fatekit_spec import Estimator, hookimpl

from .gpcca import GPCCA


@hookimpl
def fatekit_estimators() -> list[type[Estimator]]:
    return [GPCCA]
