"""Methods that write a result out."""

from cutpoints.models.base import Front


class Reporting(Front):
    """Methods that write a result out."""
