"""Two people compared: their latent means, their latent values and their answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.analysis.predict.predictions import with_unused
from cutpoints.data.frames import column, column_name
from cutpoints.data.predictors import as_rows
from cutpoints.display import Block, Heading, Printable, percent, percents
from cutpoints.errors import DataError, ModelError, listing, suggestion
from cutpoints.estimates.estimate import Estimate, Jacobian, Quantity, Range, Summary
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.estimates.predictive import Predictive
from cutpoints.inference.covariance import difference_jacobian
from cutpoints.likelihood.links import CAUCHIT, Array, Link
from cutpoints.likelihood.selection import spread_evenly
from cutpoints.parallel import slices

_CHANCES = ("latent_higher", "answer_at_least", "answer_higher", "answer_equal")
_PAIRS_FOR_FIT, _PAIRS_FOR_DRAWS = 1_024, 256
_CELLS = 200_000
_MOST_ANSWERS = 500


@dataclass(frozen=True, repr=False, eq=False)
class Versus(Printable):
    """The probabilities that person A is above person B, in five different senses.

    Attributes
    ----------
    mean_higher
        People like A have a higher latent mean than people like B.
    latent_higher
        One person like A has a higher latent value than one like B.
    answer_at_least, answer_higher, answer_equal
        A's answer is at least as high as B's, higher, or the same.
    probabilities
        Each answer's probability, in a column for each person.
    averaged
        The predictors that a profile left out. Each respondent's values of them make one pair of
        people, and every number is an average over those pairs.
    """

    mean_higher: float
    latent_higher: float
    answer_at_least: float
    answer_higher: float
    answer_equal: float
    probabilities: pd.DataFrame
    question: str
    people: tuple[str, str]
    level: float
    approximate: bool
    averaged: tuple[str, ...]
    _draws: int
    _table: pd.DataFrame

    def tidy(self) -> pd.DataFrame:
        """Return the probabilities and the difference in latent means, with intervals.

        `mean_higher` is itself a statement of uncertainty, so it has no interval.
        """
        return self._table.copy()

    @property
    def same_mean(self) -> bool:
        """Whether the two have the same latent mean whatever the parameters."""
        return not self._table.loc["mean_difference"].any(skipna=False)

    @property
    def mean_higher_text(self) -> str:
        """`mean_higher` in percent. Neither draws nor rounding can show it to be 0% or 100%."""
        if self.mean_higher not in (0, 1):
            return percent(self.mean_higher)
        least = 0.001 if self.approximate else max(0.001, 1 / self._draws)
        return f"over {percent(1 - least)}" if self.mean_higher else f"under {percent(least)}"

    def blocks(self) -> Sequence[Block]:
        def chance(name: str) -> str:
            value, _, low, high = self._table.loc[name]
            if np.isnan(low):
                return f"{percent(value)} (separation leaves it without an interval)"
            middle, *ends = percents(value, low, high)
            return middle + f" ({' to '.join(ends)})" * (ends[0] != ends[1])

        if self.same_mean:
            mean = "the model gives both the same latent mean."
        elif np.isnan(self.mean_higher):
            mean = "separation makes the difference infinite, so it has no probability."
        else:
            source = f"{round(self.mean_higher * self._draws):,} of {self._draws:,} draws"
            mean = (
                "people like A have a higher latent mean than people like B with probability "
                f"{self.mean_higher_text} "
                f"({'by the normal approximation' if self.approximate else source}). "
                "This is about the average of each kind, and more data push it towards 0% or 100%."
            )
        alike = (
            f" For what is not given ({listing(self.averaged)}) they take each respondent's values "
            "in turn, and the results are averaged over the respondents."
        )
        return [
            Heading(f"A versus B on '{self.question}'"),
            f"A has {self.people[0]}. B has {self.people[1]}." + alike * bool(self.averaged),
            f"Latent mean: {mean}",
            "Latent value: one person like A has a higher latent value than one person like B "
            f"with probability {chance('latent_higher')}. This includes how individuals differ.",
            f"Answer: A's is at least as high as B's with probability {chance('answer_at_least')}. "
            f"It is higher with probability {chance('answer_higher')}, and the same with "
            f"probability {chance('answer_equal')}.",
            f"The ranges are {100 * self.level:g}% intervals.",
        ]


@dataclass(frozen=True)
class Pair:
    """Two people as two rows of a predictive; or many such pairs, to average with `weights`."""

    estimate: Estimate
    predictive: Predictive
    question: str
    people: tuple[str, str]
    approximate: bool
    weights: Array | None = None
    averaged: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        estimate: Estimate,
        a: Any,
        b: Any,
        question: str | None,
        groups: str | None,
        *,
        partial: bool = False,
    ) -> "Pair":
        """Read two people, each a mapping, a Series or a table of one row.

        With `partial`, a predictor that is left out takes each respondent's value in turn.
        """
        spec = estimate.problem.spec
        question = spec.answer if question is None else question
        needed = estimate.predictor_names(question)
        groupings = [name for group in spec.groups for name in group.factors]
        partial = partial and estimate.problem.in_memory
        people = [_person(*one, needed, groupings, partial) for one in ((a, "A"), (b, "B"))]
        averaged = tuple(name for name in needed if any(name not in one for one in people))
        frame, weights = pd.DataFrame(people, index=range(2)), None
        if averaged:
            kept = [*needed, *groupings * (groups == "known")]
            frame, weights = _with_respondents(estimate, question, people, kept)
        predictive = Predictive.of(estimate, frame, question, groups)
        if np.isnan(predictive.equation.mean(predictive.parameters.theta)).any():
            raise DataError(
                f"Both people need a value for {listing(needed)}: not a missing code, nor that of "
                "a group which rated only vignettes."
            )
        if predictive.equation.crossed(predictive.parameters.theta).any():
            raise ModelError(
                "The linear thresholds cross for one of these people, who therefore has no "
                "probabilities. Choose people nearer to the data, or use form='exponential'."
            )
        described = _described(people[0]), _described(people[1])
        is_fit = isinstance(estimate, MLEstimate)
        return cls(estimate, predictive, question, described, is_fit, weights, averaged)

    def difference(self, theta: Array) -> Array:
        """Return A's latent mean less B's, in the user's units."""
        return self._difference(theta) * self.estimate.layout.latent_units(theta)[1]

    def chances(self, theta: Array) -> Array:
        """Return the probabilities named in `_CHANCES`, along the last axis."""
        chances = np.concatenate([self._latent(theta)[..., None], self._answers(theta)], axis=-1)
        return np.clip(chances, 0, 1)  # Sums can round past one.

    @cached_property
    def probabilities(self) -> Quantity:
        """Each answer's probability, (..., answer, person)."""
        return self._average(_probabilities, self._keys[0])

    @cached_property
    def _difference(self) -> Quantity:
        return self._average(_gap, self._keys[1])

    @cached_property
    def _latent(self) -> Quantity:
        return self._average(_latent_higher, self._keys[1])

    @cached_property
    def _answers(self) -> Quantity:
        return self._average(_answer_chances, self._keys[0])

    @cached_property
    def _keys(self) -> tuple[Array, Array]:
        """A number for each pair, which is equal if their answers, or latent values, are alike."""
        predictive, theta = self.predictive, self.predictive.parameters.theta
        theta = theta + 1e-3 * np.random.default_rng(0).random(len(theta))  # No exact zeros.
        equation = predictive.equation
        spread = np.add(*_split(equation.scale(theta) + predictive.group_sd(theta)))
        latent = _gap(predictive, theta) + spread
        places = np.add(*_split(equation.mean(theta) - equation.thresholds.cuts(theta).mean(0)))
        return (latent + np.pi * places).round(11), latent.round(11)

    def _average(self, of_pairs: Callable[[Predictive, Array], Array], keys: Array) -> Quantity:
        """Average a function, (..., pair), over the pairs.

        All of them give its value at the centre. If they are many, a systematic sample in the
        order of their keys gives its change from there.
        """
        predictive, parameters = self.predictive, self.predictive.parameters
        if self.weights is None:
            return lambda theta: of_pairs(predictive, theta)[..., 0]

        def over(pairs: Array, weights: Array, theta: Array) -> Array:
            rows = (2 * pairs[:, None] + np.arange(2)).ravel()
            step = max(1, _CELLS // (80 * (len(theta) if theta.ndim > 1 else 1)))
            return sum(  # type: ignore[return-value]
                of_pairs(predictive.take(rows[2 * at.start : 2 * at.stop]), theta) @ weights[at]
                for at in slices(len(pairs), step)
            )

        _, pairs, places = np.unique(keys, return_index=True, return_inverse=True)
        weights = np.bincount(places, self.weights)
        size = _PAIRS_FOR_FIT if parameters.evaluations == 1 else _PAIRS_FOR_DRAWS
        size //= 4 if predictive.is_mixture else 1
        if len(pairs) <= size:
            return lambda theta: over(pairs, weights, theta)
        few = pairs[spread_evenly(weights, (np.arange(size) + 0.5) / size)], np.full(size, 1 / size)
        gap = over(pairs, weights, parameters.theta) - over(*few, parameters.theta)
        return lambda theta: over(*few, theta) + gap

    def summarise(self, quantity: Quantity, level: float, within: Range) -> Summary:
        """Summarise a quantity of these two people."""
        slopes = self.jacobian_of(quantity)
        return self.predictive.parameters.summarise(quantity, level, jacobian=slopes, within=within)

    def jacobian_of(self, quantity: Quantity) -> Jacobian:
        """Differentiate a quantity, varying only the group effects that these two have."""

        def jacobian(theta: Array) -> Array:
            reach = np.ravel(abs(self.predictive.row_gradients(theta, 0, 1)).sum(axis=0))
            used = np.flatnonzero((reach > 0) | (np.arange(len(theta)) < self.estimate.layout.size))

            def of_used(values: Array) -> Array:
                whole = np.tile(theta, (len(values), 1))
                whole[:, used] = values
                return quantity(whole).reshape(len(values), -1)

            slopes = np.zeros((np.size(quantity(theta)), len(theta)))
            slopes[:, used] = difference_jacobian(of_used, theta[used]).T
            return slopes

        return jacobian


def _split(values: Array) -> tuple[Array, Array]:
    """Return A's rows and B's."""
    return values[..., 0::2], values[..., 1::2]


def _gap(predictive: Predictive, theta: Array) -> Array:
    return np.subtract(*_split(predictive.equation.mean(theta)))


def _probabilities(predictive: Predictive, theta: Array) -> Array:
    return np.stack(_split(predictive.probabilities(theta)), axis=-2)


def _answer_chances(predictive: Predictive, theta: Array) -> Array:
    first, second = _split(predictive.probabilities(theta))
    equal = (first * second).sum(axis=-2)
    higher = (first[..., 1:, :] * np.cumsum(second, axis=-2)[..., :-1, :]).sum(axis=-2)
    return np.stack([higher + equal, higher, equal], axis=-2)


@np.errstate(all="ignore")
def _latent_higher(predictive: Predictive, theta: Array) -> Array:
    link, gap = predictive.link, _gap(predictive, theta)[..., None]
    wide, narrow = (scale[..., None] for scale in _split(predictive.equation.scale(theta)))
    # Integrating over the narrower error keeps the integrand smooth.
    swapped = wide < narrow
    gap = np.where(swapped, -gap, gap)
    wide, narrow = np.maximum(wide, narrow), np.minimum(wide, narrow)
    errors, weights = _error_nodes(link)
    if link is CAUCHIT:  # A difference of Cauchy errors is Cauchy, with the scales added.
        wide, errors, weights = wide + narrow, np.zeros(1), np.ones(1)
    z = (gap - narrow * errors) / wide
    ratio = np.hypot(*_split(predictive.of_latent().group_sd(theta)))[..., None] / wide
    nodes = predictive.nodes(ratio)
    above = sum(share * (link.mirror.cdf(z + ratio * node) @ weights) for node, share in nodes)
    return np.where(swapped[..., 0], 1 - above, above)


def versus(pair: Pair, level: float = 0.95) -> Versus:
    """Compare the first person of a pair with the second."""
    parameters, cut_layout = (
        pair.predictive.parameters,
        pair.estimate.layout.cut_layout(pair.question),
    )
    table = pair.summarise(pair.chances, level, "probability").frame(pd.Index(_CHANCES))
    difference = pair.summarise(pair.difference, level, "latent")
    mean_higher = np.nan
    if np.isfinite(difference.estimate):
        mean_higher = float(
            parameters.chance_positive(pair.difference, pair.jacobian_of(pair.difference))
        )
    table.loc["mean_higher", "estimate"] = mean_higher
    table.loc["mean_difference"] = np.ravel(difference)
    table = table.loc[["mean_higher", *_CHANCES, "mean_difference"]].rename_axis("quantity")
    shares = with_unused(cut_layout, parameters.expected(pair.probabilities))
    return Versus(
        **{name: float(table.loc[name, "estimate"]) for name in table.index[:-1]},
        probabilities=pd.DataFrame(shares, pd.Index(cut_layout.levels, name="answer"), ["A", "B"]),
        question=pair.question,
        people=pair.people,
        level=level,
        approximate=pair.approximate,
        averaged=pair.averaged,
        _draws=parameters.evaluations,
        _table=table,
    )


def setting(name: str, value: object) -> str:
    """Write a predictor's value."""
    return f"{name} = {value:.6g}" if isinstance(value, float) else f"{name} = {value}"


def _person(
    given: Any, name: str, needed: list[str], groupings: list[str], partial: bool
) -> dict[str, Any]:
    frame = as_rows(given)
    if len(frame) != 1:
        raise DataError(
            f"Person {name} has {len(frame):,} rows. Give one value for each predictor, such as "
            "{'age': 30, 'gender': 'male'}."
        )
    present = [key for key in (*needed, *groupings) if column_name(frame, key) is not None]
    values = {key: column(frame, key).iloc[0] for key in present}
    if absent := [key for key in needed if pd.isna(values.get(key, 0 if partial else None))]:
        raise DataError(f"Person {name} has no value for {listing(absent)}, which the model needs.")
    # A misspelt predictor would otherwise be averaged over in silence.
    strangers = set(frame) - {column_name(frame, key) for key in present}
    if strangers and not set(needed) <= set(values):
        stranger = min(map(str, strangers))
        raise DataError(
            f"Person {name} has no value for {listing([k for k in needed if k not in values])}, "
            f"and '{stranger}' is not a predictor. {suggestion(stranger, needed)}"
        )
    return values


def _with_respondents(
    estimate: Estimate, question: str, people: list[dict[str, Any]], columns: list[str]
) -> tuple[pd.DataFrame, Array]:
    """Return each respondent twice, as A and then as B, and the respondents' weights."""
    if estimate.layout.cut_layout(question).count >= _MOST_ANSWERS:
        raise ModelError(
            f"Averaging over the respondents allows {_MOST_ANSWERS} different answers, and "
            f"'{question}' has more. Give both people every predictor, or round the answers."
        )
    tables = [
        (each.problem, np.flatnonzero(Predictive.of(each, None, question).defined))
        for each in estimate.imputations
    ]
    names = list(dict.fromkeys(columns))
    own = pd.concat([one.filled_frame[names].take(rows) for one, rows in tables], ignore_index=True)
    both = pd.concat([own.assign(**person) for person in people]).sort_index(kind="stable")
    weights = np.concatenate([one.data.weighting[rows].each for one, rows in tables])
    return both.reset_index(drop=True), weights / weights.sum()


def _described(person: dict[str, Any]) -> str:
    return ", ".join(setting(*item) for item in person.items()) or "no predictors"


@cache
def _error_nodes(link: Link) -> tuple[Array, Array]:
    """Return errors and weights that average over F: the tanh-sinh rule on its quantiles."""
    steps = np.arange(1, 40) / 12
    tail = 1 / (1 + np.exp(np.pi * np.sinh(steps)))
    side = np.cosh(steps) * tail * (1 - tail)
    errors = np.r_[link.quantile(tail), link.quantile(np.array([0.5])), -link.mirror.quantile(tail)]
    weights = np.r_[side, 0.25, side]
    return errors, weights / weights.sum()
