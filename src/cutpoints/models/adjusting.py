"""Comparisons between groups that allow for differences in reporting style."""

from cutpoints.models.base import Front


class Adjusting(Front):
    """What a model with varying thresholds says once reporting style is held fixed."""
