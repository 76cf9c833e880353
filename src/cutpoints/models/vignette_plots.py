"""Pictures of thresholds and vignettes."""

from cutpoints.models.base import Front


class VignettePlots(Front):
    """Pictures of thresholds and vignettes."""
