"""Methods that hand a result to other packages."""

from typing import Any

import pandas as pd

from cutpoints.api.base import Front
from cutpoints.interop import maketables


class Exporting(Front):
    """Hands a result to marginaleffects, and lets maketables read it directly."""

    def to_marginaleffects(self, *, question: str | None = None) -> Any:
        """Return a model for the functions of the `marginaleffects` package.

        Its `group` is the answer. Errors come from the delta method, for a posterior too, and
        a multilevel model is averaged over its group effects.
        """
        try:
            from cutpoints.interop.marginaleffects import MarginaleffectsModel
        except ImportError as error:
            raise ImportError(
                "to_marginaleffects() needs the marginaleffects package. Install it with: "
                "pip install 'cutpoints[marginaleffects]'"
            ) from error
        return MarginaleffectsModel(self._estimate, question)

    @property
    def __maketables_coef_table__(self) -> pd.DataFrame:
        return maketables.coefficients(self._estimate)

    @property
    def __maketables_depvar__(self) -> str:
        return ", ".join(self._estimate.problem.spec.answers)

    def __maketables_stat__(self, key: str) -> Any:
        return maketables.statistics(self._estimate).get(key)

    @property
    def __maketables_default_stat_keys__(self) -> list[str]:
        known = maketables.statistics(self._estimate)
        return [key for key in maketables.DEFAULT_STATISTICS if key in known]

    @property
    def __maketables_stat_labels__(self) -> dict[str, str]:
        return dict(maketables.LABELS)
