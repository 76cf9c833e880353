"""Methods for anchoring vignettes and differences in reporting."""

from cutpoints.models.base import Front


class Vignettes(Front):
    """Methods for anchoring vignettes and differences in reporting."""
