"""Ordinal regression for rating-scale survey answers, with anchoring vignettes."""

import importlib
from typing import TYPE_CHECKING, Any

from cutpoints.errors import (
    ConvergenceError,
    CutpointsError,
    CutpointsWarning,
    DataError,
    ModelError,
)

if TYPE_CHECKING:
    from cutpoints import plot
    from cutpoints.analysis.predict.simulation import simulate, to_answers
    from cutpoints.api.comparing import compare
    from cutpoints.api.ordinal import Chopit, Ordinal
    from cutpoints.api.ranks import rank, vignette_order
    from cutpoints.api.results import Fit, Posterior
    from cutpoints.data.describe import describe
    from cutpoints.inference.priors import NormalPrior
    from cutpoints.io import read

__version__ = "0.1.0"

__all__ = [
    "Chopit",
    "ConvergenceError",
    "CutpointsError",
    "CutpointsWarning",
    "DataError",
    "Fit",
    "ModelError",
    "NormalPrior",
    "Ordinal",
    "Posterior",
    "compare",
    "describe",
    "plot",
    "rank",
    "read",
    "simulate",
    "to_answers",
    "vignette_order",
]

# Each name is imported when first used, so that `cutpoints --help` need not wait for pandas.
_HOMES = {
    "simulate": "cutpoints.analysis.predict.simulation",
    "to_answers": "cutpoints.analysis.predict.simulation",
    "describe": "cutpoints.data.describe",
    "read": "cutpoints.io",
    "NormalPrior": "cutpoints.inference.priors",
    "compare": "cutpoints.api.comparing",
    "Chopit": "cutpoints.api.ordinal",
    "Ordinal": "cutpoints.api.ordinal",
    "rank": "cutpoints.api.ranks",
    "vignette_order": "cutpoints.api.ranks",
    "Fit": "cutpoints.api.results",
    "Posterior": "cutpoints.api.results",
}


def __getattr__(name: str) -> Any:
    if name == "plot":
        return importlib.import_module("cutpoints.plot")
    if name in _HOMES:
        return getattr(importlib.import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'cutpoints' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
