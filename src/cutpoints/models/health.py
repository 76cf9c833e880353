"""Methods for health indices."""

from cutpoints.models.base import Front


class Health(Front):
    """Methods for health indices."""
