"""The parameters that a picture shows: their intervals, or their draws."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from cutpoints.data.groups import column_names
from cutpoints.estimates.draws import Draws
from cutpoints.estimates.estimate import Estimate
from cutpoints.likelihood.links import Array

Names = str | Sequence[str] | None

_MOST_BY_DEFAULT = 12
_MOST_NAMED = 60


class ChainDraws(NamedTuple):
    """Draws as (chain, draw, parameter), with a note if some parameters are left out."""

    labels: pd.Index
    draws: Array
    note: str


def intervals(estimate: Estimate, parameters: Names, level: float) -> pd.DataFrame:
    """Return estimates and intervals, by default of the first kinds that the model has."""
    layout = estimate.layout
    if parameters is not None:
        chosen = layout.places(column_names(parameters))
    else:
        kinds = (("coef", "scale"), ("threshold", "vignette", "loading"), ("cutpoint",))
        chosen = next(rows for each in kinds if len(rows := np.flatnonzero(layout.of_kind(*each))))
    table = estimate.reported(level).frame(layout.labels).assign(is_coef=layout.of_kind("coef"))
    return table.iloc[chosen].rename_axis("the trait" if layout.spec.items else layout.spec.answer)


def chain_draws(draws: Draws, parameters: Names) -> ChainDraws:
    """Return the draws of these parameters or, of too many, of those that mixed worst."""
    layout, note = draws.layout, ""
    chosen, most = np.arange(len(layout.labels)), _MOST_BY_DEFAULT
    if parameters is not None:
        chosen, most = layout.places(column_names(parameters)), _MOST_NAMED
    if len(chosen) > most:
        note = f"These {most} of the {len(chosen):,} parameters have the fewest effective draws."
        chosen = np.sort(chosen[np.argsort(draws.diagnostics.ess_bulk[chosen])[:most]])
    return ChainDraws(layout.labels[chosen], draws.natural[..., chosen], note)
