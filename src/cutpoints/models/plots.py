"""The pictures of a result, reached as `result.plot`."""

from cutpoints.models.base import Front


class Plots(Front):
    """The pictures of a result, reached as `result.plot`."""
