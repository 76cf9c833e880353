"""Methods for health indices."""

from concurrent.futures import Executor
from typing import Any

from cutpoints.analysis.vignettes.health import HealthIndex, health_index
from cutpoints.api.base import Front
from cutpoints.data.groups import By


class Health(Front):
    """Methods for health indices."""

    def health_index(
        self,
        *,
        best: Any,
        by: By | None = None,
        bootstrap: int = 500,
        seed: int | None = None,
        executor: Executor | None = None,
        level: float = 0.95,
    ) -> HealthIndex:
        """Return the latent health index, disability weights and Jürges' adjusted levels.

        It is meant for a HOPIT fit with health indicators in the formula, and with what shapes
        reporting style, such as age and country, in `thresholds=`.

        Parameters
        ----------
        best
            The answer that means the best health, such as "Excellent" or 1. The scale may run
            either way; the index is always 1 for the healthiest respondent.
        by
            Columns whose groups get their own mean index and shares of each level.
        bootstrap
            The number of resamples behind the intervals, or 0 for none. They draw people, or
            under a survey design its sampling units within strata.
        seed
            Makes the intervals repeatable. Without one, the result prints the seed it chose.
        executor
            Any `concurrent.futures.Executor`. The result for a seed is the same on all.
        level
            The coverage of the intervals.
        """
        maximum = self._maximum("A health index")
        return health_index(maximum, best, by, bootstrap, seed, executor, level)
