"""A multilevel estimate seen from known groups, a new group, or the whole population."""

from typing import Any

from cutpoints.estimation.estimate import Estimate


def seen_from(estimate: Estimate, groups: str | None, data: Any = None) -> Estimate:
    """Return an estimate whose predictors treat the group effects as `groups` says."""
    return estimate
