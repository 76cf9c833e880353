"""Methods for hypothesis tests and profile intervals."""

from cutpoints.models.base import Front


class Testing(Front):
    """Methods for hypothesis tests and profile intervals."""
