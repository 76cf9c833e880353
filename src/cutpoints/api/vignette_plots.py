"""Pictures of thresholds and vignettes."""

from typing import TYPE_CHECKING, Any

from cutpoints.analysis.vignettes.adjusted import tables
from cutpoints.analysis.vignettes.adjusted.rulers import rulers
from cutpoints.analysis.vignettes.adjusted.scenarios import scenarios, threshold_variables
from cutpoints.api.base import Front
from cutpoints.data.groups import By

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class VignettePlots(Front):
    """Pictures of thresholds and vignettes."""

    def thresholds(
        self,
        *people: Any,
        by: By | None = None,
        latent: float | None = None,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw people's or groups' cut points on one latent axis, with the vignettes.

        Parameters
        ----------
        *people
            Each a dict of threshold covariates. Those left out are averaged over the respondents.
        by
            Instead of people, columns whose groups' average cut points to draw. By default the
            first threshold covariate.
        latent
            The latent level to mark. By default the one whose answers differ most.
        ax
            Where to draw. By default, a new figure.
        """
        from cutpoints.plot.cut_rulers import cut_rulers

        if len(people) == 1 and isinstance(people[0], str) and by is None:
            by, people = people[0], people[1:]
        return cut_rulers(rulers(self._estimate, people, by, latent), ax)

    def vignettes(self, by: By | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """Draw each group's answers to the vignettes, from the lowest vignette to the highest."""
        from cutpoints.plot.vignette_bars import explained_bars

        return explained_bars(tables.vignette_answers(self._estimate, by), ax)

    def adjusted(
        self,
        by: By | None = None,
        reference: Any = None,
        *,
        method: str = "auto",
        question: str | None = None,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw each group's answers as given, and as they would be on common cut points.

        The arguments are those of `adjusted_shares`. By default the groups are those of the first
        threshold covariate.
        """
        from cutpoints.plot.vignette_bars import explained_bars

        estimate = self._estimate
        by = threshold_variables(estimate, "Adjusting for reporting style")[0] if by is None else by
        cases = scenarios(estimate, by, reference, method, question)
        return explained_bars(tables.raw_and_adjusted(cases), ax)
