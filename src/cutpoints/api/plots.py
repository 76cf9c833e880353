"""The pictures of a result, reached as `result.plot`."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from cutpoints.analysis.predict.effect_grid import effect_grid
from cutpoints.analysis.predict.versus import Pair
from cutpoints.api.base import Front
from cutpoints.api.checking import Checking, generator
from cutpoints.data.groups import By
from cutpoints.errors import ModelError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LAGS = 1_000


class Plots(Front):
    """The pictures of a result, reached as `result.plot`.

    Each draws on `ax=` or on a new figure, and returns its Axes. A picture of several panels
    takes and returns an array of them. `question`, `groups` and `level` are as in `predict`
    and `predict_intervals`, and `seed` makes a picture's random part repeatable.
    """

    def effects(
        self,
        predictor: str,
        by: By | None = None,
        at: Mapping[str, Any] | None = None,
        *,
        level: float = 0.95,
        question: str | None = None,
        groups: str | None = None,
        ax: Any = None,
    ) -> "Axes | np.ndarray":
        """Draw each answer's probability against a predictor, with intervals.

        A scale of over 11 answers is pooled into about six ranges.

        Parameters
        ----------
        predictor
            A numeric column or a factor of the model.
        by
            Further predictors, with a panel for each value; for a numeric one, for its
            10th, 50th and 90th percentiles.
        at
            Values for any predictor: one to hold it at, or a list. Those not named are held
            at their median or commonest value.
        """
        from cutpoints.plot.probability_curves import probability_curves

        grid = effect_grid(self._estimate, predictor, by, at, question, groups, level)
        return probability_curves(grid, level, self._estimate.caution, ax)

    def residuals(
        self,
        against: str | None = None,
        *,
        seed: int | None = None,
        question: str | None = None,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw surrogate residuals and their smoothed mean.

        `against` is any column of the data, in the model or not; by default the fitted latent mean.
        """
        from cutpoints.plot.residual_plots import residual_scatter

        return residual_scatter(self._estimate, against, question, generator(seed), ax)

    def qq(
        self, *, seed: int | None = None, question: str | None = None, ax: "Axes | None" = None
    ) -> "Axes":
        """Draw the quantiles of the surrogate residuals against those of the link."""
        from cutpoints.plot.residual_plots import residual_quantiles

        return residual_quantiles(self._estimate, question, generator(seed), ax)

    def residual_autocorrelation(
        self,
        *,
        lags: int = 30,
        seed: int | None = None,
        question: str | None = None,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw the correlation of surrogate residuals that are up to `lags` rows apart."""
        from cutpoints.plot.residual_plots import residual_autocorrelation

        _check_lags(lags)
        return residual_autocorrelation(self._estimate, lags, question, generator(seed), ax)

    def predictive_check(
        self, by: By | None = None, *, ax: Any = None, **options: Any
    ) -> "Axes | np.ndarray":
        """Draw observed and simulated shares; the options are those of `predictive_check`."""
        from cutpoints.plot.answer_checks import share_bars

        return share_bars(Checking(self._estimate).predictive_check(by, **options), ax)

    def classification(self, *, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """Draw observed against simulated answers; the options are those of `classification`."""
        from cutpoints.plot.answer_checks import classification_grid

        return classification_grid(Checking(self._estimate).classification(**options), ax)

    def versus(
        self,
        a: Any,
        b: Any,
        *,
        level: float = 0.95,
        question: str | None = None,
        groups: str | None = None,
        ax: Any = None,
    ) -> np.ndarray:
        """Draw two people's latent means, latent values and answers, in three panels."""
        from cutpoints.plot.two_people import two_people

        return two_people(Pair.of(self._estimate, a, b, question, groups), level, ax)

    def coefficients(
        self,
        parameters: str | Sequence[str] | None = None,
        *,
        level: float = 0.95,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw estimates with their intervals. An infinite one is an arrowhead at the edge.

        `parameters` are labels, terms or kinds, such as "age", "country" or "threshold".
        By default they are the coefficients of the mean and of the scale.
        """
        from cutpoints.plot.parameter_plots import coefficient_rows

        return coefficient_rows(self._estimate, parameters, level, ax)

    def trace(
        self, parameters: str | Sequence[str] | None = None, *, ax: Any = None
    ) -> "Axes | np.ndarray":
        """Draw the path of each chain, in a panel for each parameter.

        `parameters` are as in `coefficients`. By default all are drawn, or if there are over
        12, those with the fewest effective draws.
        """
        from cutpoints.plot.parameter_plots import traces

        return traces(self._draws("A trace plot"), parameters, ax)

    def density(
        self, parameters: str | Sequence[str] | None = None, *, level: float = 0.95, ax: Any = None
    ) -> "Axes | np.ndarray":
        """Draw each chain's density and the posterior interval; `parameters` as in `trace`."""
        from cutpoints.plot.parameter_plots import densities

        return densities(
            self._draws("A density plot", "plot.coefficients()"), parameters, level, ax
        )

    def autocorrelation(
        self, parameters: str | Sequence[str] | None = None, *, lags: int = 20, ax: Any = None
    ) -> "Axes | np.ndarray":
        """Draw each chain's autocorrelation up to `lags`; `parameters` as in `trace`."""
        from cutpoints.plot.parameter_plots import autocorrelations

        _check_lags(lags)
        draws = self._draws("The autocorrelation of chains", "plot.residual_autocorrelation()")
        return autocorrelations(draws, parameters, lags, ax)


def _check_lags(lags: int) -> None:
    if not isinstance(lags, Integral) or not 1 <= lags <= _MOST_LAGS:
        raise ModelError(f"lags={lags!r} must be a whole number from 1 to {_MOST_LAGS:,}.")
