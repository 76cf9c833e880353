"""Whether respondents put the vignettes in the intended order."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, groupby, permutations
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.analysis.vignettes.ranks.respondents import (
    Respondents,
    complete_respondents,
    vignette_names,
)
from cutpoints.display import Block, Heading, Printable, percent
from cutpoints.errors import listing, warn

_PATTERNS_SHOWN = 10
# Weighted shares that are equal can differ in their last digits.
_ROUNDING = 1e-12


@dataclass(frozen=True, repr=False, eq=False)
class VignetteOrder(Printable):
    """How respondents ordered the vignettes.

    Attributes
    ----------
    vignettes
        The vignettes as given, from lowest to highest.
    suggested
        The order that the answers support.
    below
        The share who gave the row's vignette a lower answer than the column's.
    patterns
        Every ordering that occurs, commonest first. `2,1,{3,4}` puts the second vignette lowest
        and ties the last two. The columns are `count` (people), `share` (weighted),
        `distinct_answers` and `violations` (pairs in the wrong order).
    nobs
        Respondents who answered every vignette.
    """

    vignettes: tuple[str, ...]
    suggested: tuple[str, ...]
    below: pd.DataFrame
    patterns: pd.DataFrame
    nobs: int
    description: str

    @property
    def ties(self) -> pd.DataFrame:
        """The share who gave two vignettes the same answer."""
        return (1 - self.below - self.below.T).clip(lower=0)

    @property
    def violations(self) -> pd.DataFrame:
        """The count and share of respondents by their number of pairs in the wrong order."""
        return self.patterns.groupby("violations")[["count", "share"]].sum()

    @property
    def looks_reversed(self) -> bool:
        """Whether answers contradict the given order more often than they follow it."""
        return _looks_reversed(self.below.to_numpy())

    def tidy(self) -> pd.DataFrame:
        """Return a row for each pair of vignettes: the shares in order, tied and reversed."""
        first, second = np.triu_indices(len(self.vignettes), 1)
        below = self.below.to_numpy()
        return pd.DataFrame(
            {
                "lower": self.below.index[first],
                "higher": self.below.index[second],
                "in_order": below[first, second],
                "tied": self.ties.to_numpy()[first, second],
                "reversed": below[second, first],
            }
        )

    def blocks(self) -> list[Block]:
        given, suggested = (" < ".join(map(str, o)) for o in (self.vignettes, self.suggested))
        if self.suggested == self.vignettes:
            verdict = "The answers suggest no other order."
        else:
            verdict = "It looks reversed. " * self.looks_reversed
            verdict += f"The answers suggest {suggested}."
        share, patterns = self.patterns["share"], self.patterns
        all_tied = float(share[patterns["distinct_answers"] == 1].sum())
        violating = float(share[patterns["violations"] > 0].sum())
        key = ", ".join(f"{place} = {name}" for place, name in enumerate(self.vignettes, 1))
        return [
            Heading("Order of the vignettes"),
            self.description,
            f"Order checked: {given}. {verdict}",
            self.tidy().set_index(["lower", "higher"]).map(percent),
            f"Respondents with a pair in the wrong order: {percent(violating)}. "
            f"With the same answer to every vignette: {percent(all_tied)}.",
            f"The commonest patterns, of {len(patterns):,}, from lowest answer to highest with "
            f"ties in braces ({key}):",
            patterns.head(_PATTERNS_SHOWN).assign(share=lambda top: top["share"].map(percent)),
        ]


def vignette_order(
    data: Any,
    vignettes: Sequence[str],
    *,
    levels: Sequence | None = None,
    missing: Any = None,
    counts: str | None = None,
    weights: str | None = None,
) -> VignetteOrder:
    """Check that respondents order the vignettes as intended.

    Uses those who answered every vignette, and warns if the given order looks reversed.

    Parameters
    ----------
    data
        The survey.
    vignettes
        Two or more columns, from the vignette that should get the lowest answers to the one that
        should get the highest.
    levels
        The answers from lowest to highest.
    missing
        Codes that mean no answer: a list, or a mapping from column to list.
    counts, weights
        A column of how many people each row stands for, or of sampling weights.

    Returns
    -------
    VignetteOrder

    Examples
    --------
    >>> survey = pd.DataFrame({"ann": [1, 1, 2, 3], "bob": [2, 3, 2, 2]})
    >>> vignette_order(survey, ["ann", "bob"]).tidy()
      lower higher  in_order  tied  reversed
    0   ann    bob       0.5  0.25      0.25
    """
    names = vignette_names(vignettes, least=2)
    respondents = complete_respondents(
        data, None, names, levels=levels, missing=missing, counts=counts, weights=weights
    )
    return order_of(respondents, names)


def order_of(respondents: Respondents, names: tuple[str, ...]) -> VignetteOrder:
    """Tabulate how these respondents ordered the vignettes."""
    below = check_order(respondents, names)
    return VignetteOrder(
        vignettes=names,
        suggested=_suggested(below, names),
        below=pd.DataFrame(below, index=list(names), columns=list(names)),
        patterns=_patterns(respondents, names),
        nobs=respondents.nobs,
        description=respondents.describe(),
    )


def check_order(respondents: Respondents, vignettes: Sequence[str]) -> np.ndarray:
    """Return the share who put each vignette below each other, warning if they look reversed."""
    below = _below(respondents, vignettes)
    if _looks_reversed(below):
        pairs = len(below) * (len(below) - 1) / 2
        warn(
            f"The order of the vignettes {listing(vignettes)} looks reversed: "
            f"{percent(np.tril(below).sum() / pairs)} of pairs of answers contradict it and "
            f"{percent(np.triu(below).sum() / pairs)} follow it. List the vignettes from lowest "
            f"to highest on the scale {respondents.levels[0]} to {respondents.levels[-1]}. The "
            f"answers suggest {listing(_suggested(below, vignettes), most=len(below))}."
        )
    return below


def order_by_answers(respondents: Respondents, vignettes: tuple[str, ...]) -> tuple[str, ...]:
    """Return the vignettes from lowest to highest, as the respondents put them."""
    return _suggested(_below(respondents, vignettes), vignettes)


def _below(respondents: Respondents, vignettes: Sequence[str]) -> np.ndarray:
    codes, mass = [respondents.codes[name] for name in vignettes], respondents.weighting.values
    below = np.zeros((len(codes), len(codes)))
    for row, column in permutations(range(len(codes)), 2):
        lower = codes[row] < codes[column]
        below[row, column] = np.count_nonzero(lower) if mass is None else mass @ lower
    return below / respondents.weighting.total


def _looks_reversed(below: np.ndarray) -> bool:
    return bool(np.tril(below).sum() > np.triu(below).sum() + _ROUNDING)


def _suggested(below: np.ndarray, vignettes: Sequence[str]) -> tuple[str, ...]:
    """Follow the majority on every pair; where majorities form a circle, go by their sizes."""
    margin = below - below.T
    left, order = list(range(len(vignettes))), []
    while left:
        among = margin[np.ix_(left, left)]
        unopposed = (among >= -_ROUNDING).all(axis=1)
        order.append(left.pop(int(np.argmax(unopposed if unopposed.any() else among.sum(axis=1)))))
    return tuple(vignettes[place] for place in order)


def _patterns(respondents: Respondents, vignettes: Sequence[str]) -> pd.DataFrame:
    codes = np.array([respondents.codes[name] for name in vignettes])
    # How many vignettes lie below each one: the same for any answers in the same order.
    places = [(codes < own).sum(axis=0, dtype=np.int8) for own in codes]
    found, weights = respondents.collapse(places)
    mass, people = weights.each, weights.people.astype(np.int64)
    table = pd.DataFrame(
        {
            "count": people,
            "share": mass / mass.sum(),
            "distinct_answers": 1 + np.count_nonzero(np.diff(np.sort(found.T)), axis=1),
            "violations": sum(first > second for first, second in combinations(found, 2)),
        },
        index=pd.Index([_pattern_name(row) for row in found.T.tolist()], name="pattern"),
    )
    return table.sort_values("share", ascending=False, kind="stable")


def _pattern_name(places: list[int]) -> str:
    rising = sorted(range(len(places)), key=places.__getitem__)
    tied = ([str(k + 1) for k in run] for _, run in groupby(rising, key=places.__getitem__))
    return ",".join(run[0] if len(run) == 1 else "{" + ",".join(run) + "}" for run in tied)
