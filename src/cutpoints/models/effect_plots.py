"""Pictures of marginal effects."""

from cutpoints.models.base import Front


class EffectPlots(Front):
    """Pictures of marginal effects."""
