"""Pictures of marginal effects."""

from collections.abc import Mapping, Sequence
from typing import Any

from cutpoints.analysis.effects import averaging
from cutpoints.api.base import Front
from cutpoints.data.groups import By


class EffectPlots(Front):
    """Pictures of marginal effects."""

    def marginal_effects(
        self,
        terms: str | Sequence[str] | None = None,
        *,
        by: By | None = None,
        at: Mapping[str, Any] | None = None,
        level: float = 0.95,
        question: str | None = None,
        groups: str | None = None,
        ax: Any = None,
    ) -> Any:
        """Draw each term's effect on each answer, with a panel for each term.

        `ax` holds a matplotlib Axes for each term, and the Axes are returned. The other
        arguments are those of `result.marginal_effects`.
        """
        from cutpoints.plot.marginal_effects import marginal_effects

        estimate = self._estimate
        effects = averaging.marginal_effects(estimate, terms, by, at, level, question, groups)
        return marginal_effects(effects, ax=ax, caution=estimate.caution)
