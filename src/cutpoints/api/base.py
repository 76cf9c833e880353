"""What every group of result methods can rely on."""

from cutpoints.errors import ModelError
from cutpoints.estimates.draws import Draws
from cutpoints.estimates.estimate import Estimate
from cutpoints.estimates.maximum import MLEstimate


class Front:
    """Holds an estimate. Its methods only hand that to the layers below."""

    def __init__(self, estimate: Estimate) -> None:
        self._estimate = estimate

    def _maximum(self, what: str, instead: str = "") -> MLEstimate:
        """Return the fit, or say why a posterior cannot give `what`."""
        if not isinstance(self._estimate, MLEstimate):
            raise ModelError(
                f"{what} needs a maximum likelihood fit, and this is a posterior. "
                f"Call it on model.fit(){instead and ', or use ' + instead}."
            )
        return self._estimate

    def _draws(self, what: str, instead: str = "") -> Draws:
        """Return the draws, or say why a fit cannot give `what`."""
        if not isinstance(self._estimate, Draws):
            raise ModelError(
                f"{what} needs posterior draws, and this is a maximum likelihood fit. "
                f"Call it on model.sample(){instead and ', or use ' + instead}."
            )
        return self._estimate
