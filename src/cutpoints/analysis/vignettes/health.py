"""The latent health index, disability weights and adjusted levels of Jürges (2007)."""

from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.analysis.grouping import ByGroups
from cutpoints.analysis.vignettes.adjusted.scenarios import assumption
from cutpoints.analysis.vignettes.health_levels import Indexer
from cutpoints.data.groups import By
from cutpoints.data.predictors import level_places
from cutpoints.display import Block, Heading, Printable, number
from cutpoints.errors import ConvergenceError, ModelError, listing, warn
from cutpoints.estimates.estimate import Summary, check_level
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.estimates.predictive import Predictive
from cutpoints.fitting.bayes import chosen_seed
from cutpoints.fitting.refits import bootstrap
from cutpoints.likelihood.links import Array
from cutpoints.model.checks import MAX_STRUCTURED_LEVELS


@dataclass(frozen=True, repr=False, eq=False)
class HealthIndex(Printable):
    """Health on a scale from 0, the worst among the respondents, to 1, the best.

    The tables have the columns `estimate`, `se`, `low` and `high`.

    Attributes
    ----------
    index, adjusted
        Each respondent's index, and the level that it gives them.
    disability_weights
        How much of the index a unit of each predictor takes away.
    cutpoints
        The index values that divide the levels, from worst to best.
    mean_index
        Each group's mean index.
    shares
        By `kind` ("reported", "adjusted" or their "difference"), group and answer.
    seed
        The seed that repeats the bootstrap.
    """

    index: pd.Series
    adjusted: pd.Series
    disability_weights: pd.DataFrame
    cutpoints: pd.DataFrame
    mean_index: pd.DataFrame
    shares: pd.DataFrame
    seed: int | None
    notes: tuple[str, ...]
    _maximum: MLEstimate
    _ends: tuple[float, float]

    def predict(self, newdata: Any) -> pd.Series:
        """Return the index of new rows, which can fall outside 0 to 1."""
        frame, index = self._maximum.rows(newdata)
        mean = Predictive.of(self._maximum, frame).equation.mean(self._maximum.theta)
        worst, best = self._ends
        return pd.Series((mean - worst) / (best - worst), index, name="index")

    def tidy(self) -> pd.DataFrame:
        """Return a row for each weight, cut point, mean index and share."""
        shares = self.shares.reset_index(names=["quantity", "group", "term"])
        tables = [
            self.disability_weights.reset_index().assign(quantity="disability_weight"),
            self.cutpoints.reset_index(names="term").assign(quantity="cutpoint"),
            self.mean_index.reset_index(names="group").assign(quantity="mean_index"),
            shares.assign(quantity=shares["quantity"] + "_share"),
        ]
        return pd.concat(tables, ignore_index=True)[["quantity", "group", "term", *Summary._fields]]

    def blocks(self) -> list[Block]:
        groups, levels = self.mean_index.index, self.adjusted.cat.categories
        values = self.shares.to_numpy().reshape(3, len(groups), len(levels), -1)
        cells = []
        for reported, adjusted in zip(values[0], values[1], strict=True):
            cells += [[f"{share:.1%}" for share in reported[:, 0]], [*map(_share, adjusted)]]
        rows = pd.MultiIndex.from_product([groups, ["reported", "adjusted"]])
        cuts = ", ".join(f"{cut} {number(at)}" for cut, at in self.cutpoints["estimate"].items())
        return [
            Heading("Latent health index"),
            f"The index runs from 0 for the least healthy respondent to 1 for the healthiest, with "
            f"'{levels[-1]}' as the best answer. A disability weight is what a unit of a "
            "predictor takes off it.",
            self.disability_weights.dropna(axis=1, how="all"),
            "Mean index:",
            self.mean_index.dropna(axis=1, how="all"),
            f"Adjusted levels divide everyone's index at the same points ({cuts}):",
            pd.DataFrame(cells, rows, levels),
            " ".join(self.notes),
        ]


def health_index(
    maximum: MLEstimate,
    best: Any,
    by: By | None,
    repeats: int,
    seed: int | None,
    executor: Executor | None,
    level: float,
) -> HealthIndex:
    """Compute the index. The arguments are those of `Fit.health_index`."""
    check_level(level)
    _check_model(maximum)
    data, layout = maximum.problem.data, maximum.layout
    levels = list(layout.cut_layout().levels)
    high_is_good = _is_top(best, levels)
    levels = levels if high_is_good else levels[::-1]
    codes = data.answers[maximum.problem.spec.answer]
    rows = np.flatnonzero(codes >= 0)
    groups, labels = np.zeros(len(rows), np.intp), pd.Index(["all"])
    if by is not None:
        grouping = ByGroups.of(maximum.problem, by, codes >= 0)
        groups, labels = grouping.codes[rows], grouping.labels
    indexer = Indexer(
        Predictive.of(maximum).equation.take(rows),
        rows,
        codes[rows] if high_is_good else len(levels) - 1 - codes[rows],
        len(levels),
        groups,
        len(labels),
        layout.designs.mean.spread,
        high_is_good,
    )
    mass = data.weighting.each
    values, flat = indexer.values(maximum.theta, mass), indexer(maximum.theta, mass)
    notes = _notes(maximum, levels, indexer.answers, values.adjusted)
    table = Summary(flat, *np.full((3, len(flat)), np.nan)).frame()
    if repeats:
        seed = chosen_seed(seed)
        draws = bootstrap.bootstrap(maximum, indexer, repeats, seed, executor)
        notes.insert(0, _bootstrap_note(maximum, len(draws), repeats, seed, level))
        # pandas passes over the resamples that drew nobody from a small group.
        spread = pd.DataFrame(draws)
        table["se"] = spread.std()
        table["low"], table["high"] = spread.quantile([(1 - level) / 2, (1 + level) / 2]).to_numpy()
    indexes = [
        pd.Index(layout.designs.mean.names, name="term"),
        pd.Index([f"{low}|{high}" for low, high in pairwise(levels)]),
        labels,
        pd.MultiIndex.from_product(
            [["reported", "adjusted", "difference"], labels, levels],
            names=["kind", "group", "answer"],
        ),
    ]
    starts = np.cumsum([0, *map(len, indexes)])
    weights, cuts, means, shares = (
        table.iloc[starts[k] : starts[k + 1]].set_axis(index) for k, index in enumerate(indexes)
    )
    adjusted = pd.Categorical.from_codes(values.adjusted, levels, ordered=True)
    return HealthIndex(
        pd.Series(values.scores, data.index[rows], name="index"),
        pd.Series(adjusted, data.index[rows], name="adjusted"),
        weights,
        cuts,
        means,
        shares,
        seed if repeats else None,
        tuple(notes),
        maximum,
        values.ends,
    )


def _is_top(best: Any, levels: list) -> bool:
    place = level_places([best], pd.Index(levels))[0]
    if place not in (0, len(levels) - 1):
        raise ModelError(
            f"best= must be the answer that means the best health, which is at one end of the "
            f"scale: '{levels[0]}' or '{levels[-1]}', not {best!r}."
        )
    return bool(place)


def _check_model(maximum: MLEstimate) -> None:
    layout = maximum.layout
    if not layout.designs.mean.width:
        raise ModelError("A health index needs health indicators as predictors in the formula.")
    if maximum.problem.spec.highest or len(layout.cut_layout().levels) > MAX_STRUCTURED_LEVELS:
        raise ModelError(
            "Adjusted levels follow the shares of the reported ones, so they need single answers, "
            f"not ranges, on a scale of at most {MAX_STRUCTURED_LEVELS} levels."
        )
    if (lost := layout.of_kind("coef") & ~np.isfinite(maximum.point.estimate)).any():
        raise ModelError(
            f"{listing(layout.labels[lost])} has no finite coefficient (separation), so the "
            "index has no finite range. Merge that indicator with another, or leave it out."
        )


def _notes(maximum: MLEstimate, levels: list, reported: Array, adjusted: Array) -> list[str]:
    spec, notes = maximum.problem.spec, []
    if empty := [levels[place] for place in np.setdiff1d(reported, adjusted)]:
        notes.append(
            f"Nobody gets the adjusted level {listing(empty)}, because too many respondents share "
            "one value of the index. More indicators would tell them apart."
        )
        warn(notes[0])
    if spec.weights:
        notes.append(f"Shares, means and dividing points are weighted by {spec.weights}.")
    if spec.multilevel:
        notes.append("The index leaves out the group effects.")
    return [*notes, assumption(maximum)] if spec.thresholds else notes


def _bootstrap_note(maximum: MLEstimate, kept: int, repeats: int, seed: int, level: float) -> str:
    spec = maximum.problem.spec
    failed = (
        f"{repeats - kept:,} of the {repeats:,} resamples had no finite estimate, as happens when "
        "an indicator is very rare, and were left out."
    )
    if kept < max(2, repeats / 2):
        raise ConvergenceError(f"{failed} Merge rare indicators, or use bootstrap=0.")
    if repeats - kept > repeats * (1 - level) / 2:
        warn(f"{failed} The intervals may be too narrow; merge rare indicators.")
    units = f"'{spec.cluster}'" if spec.cluster else "respondents"
    units += f" within '{spec.strata}'" * bool(spec.strata)
    note = f"{100 * level:g}% intervals are percentiles of {kept:,} resamples of {units}"
    note += f" (seed {seed})."
    return note + f" {failed}" * (kept < repeats)


def _share(row: Array) -> str:
    estimate, _, low, high = row
    return f"{estimate:.1%}" + ("" if np.isnan(low) else f" ({100 * low:.1f}-{100 * high:.1f})")
