"""Methods that hand a result to other packages."""

from cutpoints.models.base import Front


class Exporting(Front):
    """Methods that hand a result to other packages."""
