"""The comparison of several results."""

from cutpoints.analysis.compare.model_comparison import ModelComparison, compare_estimates
from cutpoints.api.caution import cautioned
from cutpoints.api.results import Result
from cutpoints.errors import ModelError


def compare(*results: Result, **named: Result) -> ModelComparison:
    """Compare models of the same answers.

    Fits get AIC and BIC, and each is tested against the largest of the others that it contains:
    by likelihood ratio, or by a Wald test under a survey design (which has no AIC), robust
    errors or bias reduction. Posteriors get leave-one-out cross-validation.

    Parameters
    ----------
    *results, **named
        Two or more results, all from `fit()` or all from `sample()`. Those without a name
        are called "model 1", "model 2" and so on.

    Returns
    -------
    ModelComparison
        It prints a table and a `verdict`; `tidy()` has a row for each model.

    Examples
    --------
    >>> small = cp.Ordinal("answer ~ age", survey).fit()
    >>> verdict = cp.compare(small=small, large=fit).verdict
    """
    everyone = {f"model {place}": result for place, result in enumerate(results, 1)} | named
    for name, result in everyone.items():
        if not isinstance(result, Result):
            raise ModelError(
                f"'{name}' is of type {type(result).__name__}. Give each result of fit() or "
                "sample() as its own argument, like compare(small, large)."
            )
    estimates = {name: result._estimate for name, result in everyone.items()}
    cautions = [f"{name}: {each.caution}" for name, each in estimates.items() if each.caution]
    return cautioned(compare_estimates(estimates), " ".join(cautions))
