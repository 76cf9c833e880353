"""A result in the form that another package takes."""

from typing import TYPE_CHECKING, Any

from cutpoints.api.methods.checks import generator
from cutpoints.estimates.draws import Draws
from cutpoints.estimates.estimate import Estimate
from cutpoints.interop.arviz import to_datatree

if TYPE_CHECKING:
    from xarray import DataTree


def to_arviz(draws: Draws, *, pointwise: bool | None = None) -> "DataTree":
    """Return a posterior as an `xarray.DataTree` for ArviZ.

    Its `posterior` has `coef`, `cutpoints` and each other kind of parameter, as (chain,
    draw, label). HMC and NUTS add `sample_stats`. ArviZ before 1.0 reads it through
    `arviz.from_datatree`.

    Parameters
    ----------
    pointwise
        Whether to add `log_likelihood`, `posterior_predictive` and `observed_data`. By
        default they are added unless people times draws exceeds 50 million.

    Returns
    -------
    xarray.DataTree

    Examples
    --------
    >>> posterior.to_arviz(pointwise=False).posterior["coef"].shape
    (4, 1000, 2)
    """
    return to_datatree(draws, pointwise, generator(draws.seed))


def to_marginaleffects(estimate: Estimate, *, question: str | None = None) -> Any:
    """Return a model for the functions of the `marginaleffects` package.

    Its `group` is the answer. Errors come from the delta method, for a posterior too, and
    a multilevel model is averaged over its group effects.

    Parameters
    ----------
    question
        As in `predict`.

    Returns
    -------
    MarginaleffectsModel

    Examples
    --------
    >>> import marginaleffects
    >>> table = marginaleffects.avg_predictions(fit.to_marginaleffects())
    """
    try:
        from cutpoints.interop.marginaleffects import MarginaleffectsModel
    except ImportError as error:
        raise ImportError(
            "to_marginaleffects() needs the marginaleffects package. Install it with: "
            "pip install 'cutpoints[marginaleffects]'"
        ) from error
    return MarginaleffectsModel(estimate, question)
