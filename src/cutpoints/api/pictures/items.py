"""Pictures of a graded model's items."""

from collections.abc import Sequence
from typing import Any

from cutpoints.analysis.items import curves
from cutpoints.analysis.items.dif import DifTests, dif_tests
from cutpoints.data.groups import By
from cutpoints.errors import ModelError, listing
from cutpoints.estimates.estimate import Estimate
from cutpoints.estimates.maximum import MLEstimate

MOST_PANELS = 30
_MOST_FLAGGED, _FEWEST_DRAWN = 11, 2


def item_curves(estimate: Estimate, items: Sequence[str] | None = None, *, ax: Any = None) -> Any:
    """Draw the probability of each answer along the trait, with a panel for each item.

    Parameters
    ----------
    items
        At most 30 items. By default all.
    ax
        An Axes for each item. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes, or an array of them

    Examples
    --------
    >>> axes = trait.plot.item_curves(["q1", "q2"])
    """
    from cutpoints.plot.item_curves import answer_curves

    spec = estimate.problem.spec
    chosen = spec.items if items is None else [items] if isinstance(items, str) else list(items)
    if not (0 < len(chosen) <= MOST_PANELS and set(chosen) <= set(spec.items)):
        raise ModelError(f"Name 1 to {MOST_PANELS} of the items to draw: {listing(spec.items)}.")
    table = curves.item_curves(estimate)
    return answer_curves(table[table["item"].isin(chosen)], spec.reverse, ax)


def information(estimate: Estimate, *, ax: Any = None) -> Any:
    """Draw how well the whole scale, and each item, measures along the trait.

    Parameters
    ----------
    ax
        Two Axes. By default, a new figure.

    Returns
    -------
    numpy.ndarray of matplotlib.axes.Axes

    Examples
    --------
    >>> axes = trait.plot.information()
    """
    from cutpoints.plot.item_curves import information_curves

    return information_curves(curves.information(estimate), ax)


def dif(maximum: MLEstimate, by: By | DifTests, *, ax: Any = None) -> Any:
    """Draw the groups' gap before and after freeing the flagged items, and those items' curves.

    The items have the largest effects first: at least 2, and at most 11.

    Parameters
    ----------
    by
        What `test_dif` returned, or the grouping to run it on with its defaults.
    ax
        An Axes for each panel. By default, a new figure.

    Returns
    -------
    numpy.ndarray of matplotlib.axes.Axes

    Examples
    --------
    >>> axes = trait.plot.dif("sex")
    """
    from cutpoints.plot.item_curves import dif_panels

    tests = by if isinstance(by, DifTests) else dif_tests(maximum, by, "purified", None, 0.95)
    sizes, flagged = tests.table["unsigned"].dropna(), tests.flagged
    worst = sorted(sizes.index, key=lambda item: (item not in flagged, -sizes[item]))
    drawn = worst[: min(max(len(flagged), _FEWEST_DRAWN), _MOST_FLAGGED)]
    return dif_panels(tests.gap, tests.curves[drawn], tests.reference, flagged, tests.level, ax)
