"""What each predictor means for one share of the answers, as a finding with its bars."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.analysis.predict.outcomes import exceedance_gain
from cutpoints.api.methods.effects import average_probabilities, contrast
from cutpoints.api.methods.predictions import predict_exceedance
from cutpoints.data.predictors import is_factor
from cutpoints.estimates.reference import POOLED
from cutpoints.report.event import Event
from cutpoints.report.fitted import FittedModel
from cutpoints.report.parts import Bar, Bars, Finding
from cutpoints.report.sentences import Span, gap_interval, percents, value

_UNKNOWN = Span(np.nan, np.nan, np.nan)
_NOTHING = 1e-9
_NO_NUMBER = "These data cannot put a reliable number on the difference."


def joint_level(values: int) -> float:
    """Return the level at which the intervals of all pairs hold together (Bonferroni)."""
    return 1 - 0.05 / math.comb(values, 2)


@dataclass(frozen=True)
class Shares:
    """The event's share if everyone had each value of a predictor, on `reference`'s cut points."""

    fitted: FittedModel
    event: Event
    name: str
    values: list
    reference: str | None = None

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each value."""
        if not self.fitted.is_short_scale:
            return predict_exceedance(self.fitted.estimate, self._typical, self.event.level)
        at = {self.name: self.values}
        return average_probabilities(self.fitted.estimate, at=at, **self._options).tidy()

    def gap(self, first: int, second: int) -> Span:
        """Return the first value's share less the second's."""
        estimate, level = self.fitted.estimate, joint_level(len(self.values))
        if self.fitted.is_short_scale:
            change = self.name, self.values[second], self.values[first]
            table = contrast(estimate, *change, level=level, **self._options).tidy()
        else:
            edge = list(estimate.layout.cut_layout().kept_levels).index(self.event.level)
            people = self._typical.iloc[[second, first]]
            table = exceedance_gain(estimate, people, edge, level).frame()
        return Span.of(table.iloc[0]) if np.isfinite(table["se"].iloc[0]) else _UNKNOWN

    def widest(self) -> tuple[tuple[int, int], Span]:
        """Return the pair furthest apart with its gap, or if only that is clear, the clearest."""
        share, se = self.table[["estimate", "se"]].to_numpy(float).T
        # Without an error a share is separation's limit, which makes no headline.
        if np.isfinite(se).sum() < 2:
            return (1, 0), _UNKNOWN
        gaps = share[:, None] - share + 0 * (se[:, None] + se)
        np.fill_diagonal(gaps, np.nan)
        ratios = gaps / np.maximum(np.hypot(se[:, None], se), _NOTHING)
        found = []
        for pair in dict.fromkeys(divmod(int(np.nanargmax(x)), len(se)) for x in (gaps, ratios)):
            found.append((pair, self.gap(*pair)))
            if found[-1][1].is_clear:
                return found[-1]
        return found[0]

    def of(self, pair: tuple[int, int]) -> str:
        """Write two shares."""
        return " against ".join(percents(*self.table["estimate"].iloc[list(pair)]))

    def bars(self, kind: str = "") -> list[Bar]:
        """Return a bar for each value."""
        names = (self.fitted.problem.labels.level(self.name, each) for each in self.values)
        return [
            Bar(name if isinstance(name, str) else value(name), *Span.of(row), kind)
            for name, (_, row) in zip(names, self.table.iterrows(), strict=True)
            if np.isfinite(row["estimate"])
        ]

    @property
    def _options(self) -> dict[str, Any]:
        return {"reference": self.reference, **self.event.scoring}

    @property
    def _typical(self) -> pd.DataFrame:
        return pd.DataFrame([self.fitted.typical | {self.name: each} for each in self.values])


def finding(fitted: FittedModel, event: Event, name: str) -> Finding:
    """Compare the values of a predictor; with vignettes, before and after adjusting."""
    raw = Shares(fitted, event, name, fitted.compared(name))
    if fitted.is_adjusted:
        return _adjusted(raw, Shares(fitted, event, name, raw.values, POOLED))
    pair, gap = raw.widest()
    text = _NO_NUMBER
    if gap.is_known:
        text = f"{_who(raw, pair)}, {raw.of(pair)} answer {event.words}{_interval(gap)}"
    return Finding(name, fitted.topic(name), text, gap, _picture(raw, raw.bars()))


def _adjusted(raw: Shares, common: Shares) -> Finding:
    fitted, name = raw.fitted, raw.name
    pair, real = common.widest()
    if real.is_clear:
        given = raw.gap(*pair)
    else:
        pair, given = raw.widest()
        real = common.gap(*pair)
    who, words = _who(raw, pair), raw.event.words
    if not given.is_known:
        text = _NO_NUMBER
    elif max(map(abs, real)) < _NOTHING:
        text = f"{who}, {raw.of(pair)} answer {words}. The model puts any such gap down to how "
        text += "they use the scale."
    else:
        reverses = given.is_clear and real.is_clear and given.estimate * real.estimate < 0
        text = f"{who}, {common.of(pair)} would answer {words} if all used the scale alike"
        text += f"{_interval(real)} As answered it is {raw.of(pair)}"
        text += ", so adjusting reverses the comparison." if reverses else "."
    bars = [*raw.bars("as answered"), *common.bars("adjusted")]
    labels = [bar.label for bar in bars]
    picture = _picture(raw, sorted(bars, key=lambda bar: labels.index(bar.label)))
    # A gap that adjusting takes away is as much a finding as one that it leaves.
    gap, moved = real if real.is_clear else given, abs(real.estimate - given.estimate)
    return Finding(name, fitted.topic(name), text, gap, picture, np.nan_to_num(moved))


def _interval(gap: Span) -> str:
    """End a sentence with what the interval supports."""
    if not gap.is_known:
        return ", though these data give no interval."
    return f"{', which is no clear difference' * (not gap.is_clear)} ({gap_interval(gap)})."


def _who(shares: Shares, pair: tuple[int, int]) -> str:
    labels = shares.fitted.problem.labels
    first, second = (value(labels.level(shares.name, shares.values[place])) for place in pair)
    return f"Comparing {first} with {second}"


def _picture(shares: Shares, bars: list[Bar]) -> Bars:
    fitted = shares.fitted
    caption = "The model's shares, with lines for their 95% intervals."
    if fitted.is_adjusted:
        caption += " Adjusted is as if all used the scale alike, judged from the vignettes."
    if not is_factor(values := fitted.column(shares.name)) and values.nunique() > 2:
        caption += " The values run from fairly low to fairly high among these people."
    if fitted.is_crowded(shares.name):
        count = values.nunique()
        caption += f" These are the {len(shares.values)} commonest of {count:,} groups."
    return Bars(f"Share who answer {shares.event.words}", fitted.topic(shares.name), caption, bars)
