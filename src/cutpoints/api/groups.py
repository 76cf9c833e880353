"""Methods for group effects."""

from typing import Any

import pandas as pd

from cutpoints.analysis.effects import group_effects
from cutpoints.analysis.findings import Findings
from cutpoints.api.base import Front


class Groups(Front):
    """What a multilevel model says about its groups."""

    def group_effects(self, grouping: str | None = None, *, level: float = 0.95) -> pd.DataFrame:
        """Return each group's own effects, with intervals.

        For a fit they are conditional modes, and their errors include the uncertainty of the
        parameters. `grouping` is by default the first in the formula.
        """
        return group_effects.group_effects(self._estimate, grouping, level)

    def icc(self, *, level: float = 0.95) -> pd.DataFrame:
        """Return each grouping's intraclass correlation: its share of the latent variance.

        With group slopes or a scale formula, it holds at the means of their variables.
        """
        return group_effects.intraclass_correlations(self._estimate, level)

    def test_variances(self) -> Findings:
        """Test whether each effect varies between groups, allowing for the boundary at zero."""
        return group_effects.variance_tests(self._maximum("A test of a variance", "cp.compare"))


class GroupPlots(Front):
    """Pictures of group effects."""

    def groups(
        self,
        grouping: str | None = None,
        *,
        effect: str | None = None,
        level: float = 0.95,
        ax: Any = None,
    ) -> Any:
        """Draw a caterpillar plot: one effect of every group, in order, with intervals.

        `effect` is by default the first, usually "Intercept". Returns the matplotlib Axes.
        """
        from cutpoints.plot.caterpillar import caterpillar

        table = group_effects.group_effects(self._estimate, grouping, level)
        return caterpillar(table, effect, level, self._estimate.caution, ax)
