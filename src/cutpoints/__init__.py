"""Ordinal regression for rating-scale survey answers, with anchoring vignettes."""

import importlib
from typing import TYPE_CHECKING, Any

from cutpoints.analysis.simulation import simulate, to_answers
from cutpoints.data.describe import describe
from cutpoints.data.read import read
from cutpoints.errors import (
    ConvergenceError,
    CutpointsError,
    CutpointsWarning,
    DataError,
    ModelError,
)
from cutpoints.inference.priors import NormalPrior
from cutpoints.models.comparing import compare
from cutpoints.models.ordinal import Chopit, Ordinal
from cutpoints.models.ranks import rank, vignette_order
from cutpoints.models.results import Fit, Posterior

if TYPE_CHECKING:
    from cutpoints import plot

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


def __getattr__(name: str) -> Any:
    if name == "plot":  # Matplotlib is slow to import, so it waits for the first picture.
        return importlib.import_module("cutpoints.plot")
    raise AttributeError(f"module 'cutpoints' has no attribute {name!r}")
