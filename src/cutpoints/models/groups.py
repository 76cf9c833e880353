"""Methods for group effects."""

from cutpoints.models.base import Front


class Groups(Front):
    """Methods for group effects."""
