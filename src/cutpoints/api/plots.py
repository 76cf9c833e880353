"""The pictures of a result, reached as `result.plot`."""

from cutpoints.api.needs import method, offered
from cutpoints.api.pictures import checks, items, parameters, predictions, reporting_style
from cutpoints.estimates.estimate import Estimate


class ResultPlots:
    """The pictures of a result, reached as `result.plot`.

    Each draws on `ax=` or on a new figure, and returns its Axes. A picture of several panels
    takes and returns an array of them.

    Examples
    --------
    >>> ax = fit.plot.coefficients()
    """

    _prefix = "plot."

    def __init__(self, estimate: Estimate) -> None:
        self._estimate = estimate

    def __dir__(self) -> list[str]:
        return offered(self._estimate, super().__dir__(), self._prefix)

    effects = method(predictions.effects)
    marginal_effects = method(predictions.marginal_effects)
    versus = method(predictions.versus)
    residuals = method(checks.residuals)
    qq = method(checks.qq)
    residual_autocorrelation = method(checks.residual_autocorrelation)
    predictive_check = method(checks.predictive_check)
    classification = method(checks.classification)
    coefficients = method(parameters.coefficients)
    groups = method(parameters.groups)
    trace = method(parameters.trace)
    density = method(parameters.density)
    autocorrelation = method(parameters.autocorrelation)
    thresholds = method(reporting_style.thresholds)
    vignettes = method(reporting_style.vignettes)
    sensitivity = method(reporting_style.sensitivity)
    adjusted = method(reporting_style.adjusted)
    league = method(reporting_style.league)
    item_curves = method(items.item_curves)
    information = method(items.information)
    dif = method(items.dif)
