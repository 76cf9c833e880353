"""Methods for marginal effects and for numeric outcomes."""

from cutpoints.models.base import Front


class Effects(Front):
    """Methods for marginal effects and for numeric outcomes."""
