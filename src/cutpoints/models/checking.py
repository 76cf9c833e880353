"""Methods that check a model against its data, and compare two people."""

from cutpoints.models.base import Front


class Checking(Front):
    """Methods that check a model against its data, and compare two people."""
