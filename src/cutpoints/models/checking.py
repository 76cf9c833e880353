"""Methods that check a model against its data, and compare two people."""

from cutpoints.analysis.loo import Loo, loo
from cutpoints.models.base import Front


class Checking(Front):
    """Methods that check a model against its data, and compare two people."""

    def loo(self) -> Loo:
        """Estimate how well a posterior predicts new respondents, by PSIS-LOO."""
        return loo(self._draws("Leave-one-out cross-validation", "aic"))
