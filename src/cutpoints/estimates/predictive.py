"""What a model says about a set of rows, as functions of the parameters."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy import sparse

from cutpoints.data.design import check_finite
from cutpoints.data.formula import variables
from cutpoints.errors import ModelError, suggestion
from cutpoints.estimates.conditional import GroupTreatment, Tables
from cutpoints.estimates.estimate import Distribution, Estimate
from cutpoints.estimates.reference import Reference
from cutpoints.likelihood.bounds import Rates, add_totals, row_gradients
from cutpoints.likelihood.columns import Dense, Index, Matrix, Rows, Sparse
from cutpoints.likelihood.equation import Equation, between
from cutpoints.likelihood.links import LOGIT, PROBIT, Array, Link
from cutpoints.likelihood.observed import row_keys
from cutpoints.likelihood.random.rows import lower_triangle
from cutpoints.likelihood.selection import distinct_rows
from cutpoints.likelihood.thresholds import Edge, VaryingCuts, raised
from cutpoints.model.problem import Problem

_NODE_RANGE = 6.5  # standard deviations of the group effect


@dataclass(frozen=True)
class Predictive:
    """An equation, averaged over whatever is not known of the group effects.

    `theta` is one vector of `parameters` or a batch, and rows are the last axis.
    Rows with a missing predictor, or with crossed cut points, give NaN.
    """

    equation: Equation
    groups: GroupTreatment
    unknown: tuple[Index, ...] = ()  # z and L of each term: it adds z'L a, with a ~ N(0, I)
    known_in_cuts: Index | None = None  # the known effects that the thresholds include
    effect_variance: Array | None = None  # of each row's known effects around their estimates
    coarse_nodes: int = 0  # if not 0, a Gauss-Hermite rule this short, whose error callers check

    @classmethod
    def of(
        cls,
        estimate: Estimate,
        frame: pd.DataFrame | None = None,
        question: str | None = None,
        groups: GroupTreatment | str | None = "population",
        reference: Any = None,
    ) -> "Predictive":
        """Predict a question (by default the first self-assessment) for rows.

        `groups` is a treatment of the group effects, or what `GroupTreatment.of` makes one from.
        `reference` is whose cut points to use: a `Reference`, or what its `of` makes one from.
        """
        problem, layout, spec = estimate.problem, estimate.layout, estimate.problem.spec
        question = spec.answer if question is None else question
        if question not in spec.questions:
            raise ModelError(
                f"The model has no question '{question}'. {suggestion(question, spec.questions)}"
            )
        frame = problem.data.frame if frame is None else frame
        reference = Reference.of(problem, reference)
        if not isinstance(groups, GroupTreatment):
            treatment = GroupTreatment.of if reference is None else reference.treatment
            groups = treatment(estimate, groups, frame)
        needed = estimate.predictor_names(question, with_cuts=reference is None)
        own, incomplete = _coded(problem, frame, needed)
        inputs, of_cuts = layout.inputs(own), Tables(own, frame)
        if reference is not None:
            lenders = reference.table(problem, frame)
            if reference.pooled:  # Any one respondent holds the place of their average.
                lenders = lenders.take(np.zeros(len(frame), np.intp)).reset_index(drop=True)
            other, gaps = _coded(problem, lenders, list(variables(spec.cut_terms, own.columns)))
            inputs = inputs._replace(thresholds=layout.designs.thresholds.coding.columns(other))
            incomplete, of_cuts = incomplete | gaps, Tables(other, lenders)
        if not problem.is_fitted(frame) or reference is not None:
            for design, raw in zip(layout.designs, inputs[1:4], strict=True):
                check_finite(design.coding, raw)
            if question in spec.vignettes:
                check_finite(layout.vignette_designs[question].coding, inputs.vignettes[question])
        equation = layout.equation(question, inputs)
        in_mean, in_cuts, unknown, lost = groups.split(question, Tables(own, frame), of_cuts)
        cuts = equation.thresholds if in_cuts is None else raised(equation.thresholds, in_cuts)
        equation = replace(equation, thresholds=cuts, group_effects=in_mean)
        if question in spec.answers:
            lost |= problem.unrated(inputs)
        found = cls(equation.undefined_at(incomplete | lost), groups, unknown, in_cuts)
        if reference is None or not reference.pooled:
            return found
        if question not in groups.pooled:
            groups.pooled[question] = _mean_columns(cls.of(estimate, None, question, groups))
        return found._on_common_cuts(groups.pooled[question])

    def _on_common_cuts(self, means: list[Array]) -> "Predictive":
        """Give every row these columns in each linear predictor of the cut points."""
        if not isinstance(cuts := self.equation.thresholds, VaryingCuts):
            return self
        indices = tuple(
            Index(Sparse(sparse.csr_array((self.length, len(mean))), -mean), index.where)
            for index, mean in zip(cuts.indices, means, strict=True)
        )
        equation = replace(self.equation, thresholds=replace(cuts, indices=indices))
        return replace(self, equation=equation, known_in_cuts=None)

    @property
    def parameters(self) -> Distribution:
        """The distribution of `theta`, which attaches the uncertainty to any prediction."""
        return self.groups.parameters

    @property
    def is_mixture(self) -> bool:
        """Whether the probabilities are averaged over a normal effect."""
        return bool(self.unknown) or self.effect_variance is not None

    @property
    def defined(self) -> Array:
        """Which rows have a prediction: no predictor is missing and no cut points cross."""
        theta = self.parameters.theta
        return ~(np.isnan(self.equation.mean(theta)) | self.equation.crossed(theta))

    @property
    def length(self) -> int:
        """The number of rows."""
        return self.equation.length

    @property
    def link(self) -> Link:
        """The distribution of the latent error."""
        return self.equation.link

    def take(self, rows: Rows) -> "Predictive":
        """Return the given rows."""
        return Predictive(
            self.equation.take(rows),
            self.groups,
            tuple(index.take(rows) for index in self.unknown),
            None if self.known_in_cuts is None else self.known_in_cuts.take(rows),
            None if self.effect_variance is None else self.effect_variance[rows],
            self.coarse_nodes,
        )

    def over_known_effects(self) -> "Predictive":
        """Average also over each known effect's distribution, given its group's answers.

        Estimated effects are shrunk, so rows that plug them in give too few extreme answers.
        """
        equation, moments = self.equation, self.groups.around_modes
        known = [
            rate * cast(Sparse, index.columns).matrix
            for rate, index in ((1, equation.group_effects), (-1, self.known_in_cuts))
            if index is not None
        ]
        if not known or moments is None or self.effect_variance is not None:
            return self
        shift, variance = moments(sum(known[1:], known[0]))
        offset = shift if equation.offset is None else equation.offset + shift
        return replace(self, equation=replace(equation, offset=offset), effect_variance=variance)

    def of_latent(self) -> "Predictive":
        """Leave out the unknown effects in the cut points, which are no part of a true level."""
        layout = self.groups.problem.layout
        places = zip(layout.groups, layout.group_where, strict=True)
        in_cuts = [at for group, at in places if group.in_cuts]
        return replace(self, unknown=tuple(z for z in self.unknown if z.where not in in_cuts))

    def distinct(self) -> tuple["Predictive", Array]:
        """Return the rows that differ, and each row's place among them."""
        keys = row_keys(self.equation)
        for index in self.unknown:
            rng = np.random.default_rng(index.where.start)
            keys += index.columns.keys(rng.uniform(1, 2, len(index.columns.dense())))
        if len(np.unique(keys[:2_000])) > 0.95 * min(2_000, len(keys)):
            return self, np.arange(self.length)
        first, places = distinct_rows(keys)
        return self.take(first), places

    def group_sd(self, theta: Array) -> Array:
        """Return the standard deviation of the unknown group effects, (..., row)."""
        variance = np.zeros((*theta.shape[:-1], self.length))
        if self.effect_variance is not None:
            variance += self.effect_variance
        for loadings in self._loadings(theta):
            variance += (loadings * loadings).sum(axis=-2)
        return np.sqrt(variance)

    def cumulative(self, theta: Array) -> Array:
        """Return P(answer <= j) for all but the top answer, (..., cut, row)."""
        return self._cdf(theta, self.equation.standardised_cuts(theta))

    def below(self, theta: Array, edges: Array) -> Array:
        """Return the probability of an answer below each row's own edge, (..., row)."""
        z = self.equation.limits(theta, np.zeros_like(edges), edges)[1]
        return self._cdf(theta, z[..., None, :])[..., 0, :]

    def nodes(self, ratio: Array) -> list[tuple[float, float]]:
        """Return the nodes and weights that average over the unknown effects, if there are any."""
        if self.coarse_nodes:
            return _gauss_hermite(self.coarse_nodes)
        return normal_nodes(ratio, self.link) if self.is_mixture else [(0.0, 1.0)]

    def probabilities(self, theta: Array) -> Array:
        """Return each answer's probability, (..., answer, row)."""
        if self.is_mixture:
            return between(self.cumulative(theta))
        return self.equation.probabilities(theta)

    def row_gradients(self, theta: Array, low: Edge, high: Edge) -> Matrix:
        """Return the gradient of P(answer between the edges) for each row: (row, parameter)."""
        return row_gradients(self._rates(theta, low, high), self.length, len(theta))

    def total_gradient(self, theta: Array, low: Edge, high: Edge, weights: Array) -> Array:
        """Return the gradient of that probability's weighted sum over the rows."""
        gradient = np.zeros(len(theta))
        rates = self._rates(theta, low, high)
        add_totals(gradient, [(columns, where, rate * weights) for columns, where, rate in rates])
        return gradient

    def draw(self, theta: Array, rng: np.random.Generator) -> Array:
        """Draw each row's answer at one parameter vector, as its place among the model's answers.

        Rows without a prediction get -1. Unknown group effects are drawn afresh for each row.
        """
        equation, errors = self.equation, self.link.quantile(rng.random(self.length))
        latent = equation.mean(theta) + equation.scale(theta) * errors
        if self.is_mixture:
            latent += self.group_sd(theta) * rng.standard_normal(self.length)
        codes = answers_below(equation.thresholds.cuts(theta), latent)
        return np.where(np.isnan(latent) | equation.crossed(theta), -1, codes)

    def _cdf(self, theta: Array, z: Array) -> Array:
        """Return F at standardised cuts, (..., cut, row), averaged over the unknown effects."""
        if not self.is_mixture:
            return self.link.cdf(z)
        ratio = (self.group_sd(theta) * self.equation.precision(theta))[..., None, :]
        if self.link is PROBIT:
            return self.link.cdf(z / np.sqrt(1 + ratio * ratio))
        if self.link is not LOGIT or not np.nanmax(ratio, initial=0) * _NODE_RANGE < 300:
            return sum(w * self.link.cdf(z - ratio * node) for node, w in self.nodes(ratio))  # type: ignore[return-value]
        # w F(z - s) = w exp(-s) / (exp(-s) + exp(-z)), so one exp of z serves every node.
        if (ratio == ratio[..., :1]).all():
            ratio = ratio[..., :1]
        odds, total, term = np.exp(np.minimum(-z, 700)), np.zeros(z.shape), np.empty(z.shape)
        for node, weight in self.nodes(ratio):
            moved = np.exp(-ratio * node)
            total += np.divide(weight * moved, np.add(odds, moved, out=term), out=term)
        return total

    def _loadings(self, theta: Array) -> list[Array]:
        """Return L' z for each grouping, as (..., effect, row)."""
        effects = [(index.columns.dense(), theta[..., index.where]) for index in self.unknown]
        return [np.swapaxes(lower_triangle(root, len(z)), -1, -2) @ z for z, root in effects]

    @np.errstate(all="ignore")
    def _rates(self, theta: Array, low: Edge, high: Edge) -> Rates:
        """Return the probability's derivatives in every linear predictor."""
        bounds = self.equation.bounds(theta, low, high)
        ratio = self.group_sd(theta) * bounds.precision if self.is_mixture else np.zeros(1)
        d_lower, d_upper, second = np.zeros((3, self.length))
        sides = [(d_upper, bounds.upper, 1), (d_lower, bounds.lower, -1)]
        for node, weight in self.nodes(ratio):
            for total, bound, sign in sides if np.any(low) else sides[:1]:
                z = bound - ratio * node
                density = sign * weight * np.exp(self.link.log_pdf(z))
                total += density
                if self.is_mixture:
                    second += density * self.link.slope(z)
        # For a normal effect of variance v, dP/dv = (d²P/dmean²) / 2, and v = |L'z|².
        rates = bounds.rates(d_lower, d_upper, -second * ratio * ratio)
        for index, loadings in zip(self.unknown, self._loadings(theta), strict=True):
            row, column = np.tril_indices(len(loadings))
            by_entry = Dense(index.columns.dense()[row] * loadings[column])
            rates.append((by_entry, index.where, second * bounds.precision**2))
        return rates


def _mean_columns(respondents: Predictive) -> list[Array]:
    """Return the weighted means of the columns in each linear predictor of the cut points."""
    cuts, weights = respondents.equation.thresholds, respondents.groups.problem.data.weighting.each
    indices = cuts.indices if isinstance(cuts, VaryingCuts) else ()
    return [index.columns.total(weights / weights.sum()) for index in indices]


def answers_below(cuts: Array, latent: Array) -> Array:
    """Count the cut points, (cut, row) or (cut, 1), that lie below each latent value."""
    if cuts.shape[1] == 1:
        return np.searchsorted(cuts[:, 0], latent)
    return (cuts < latent).sum(axis=0)


def _coded(problem: Problem, frame: pd.DataFrame, needed: list[str]) -> tuple[pd.DataFrame, Array]:
    """Return `Schema.coded`, without coding the respondents' own rows again."""
    if not problem.is_fitted(frame):
        return problem.schema.coded(frame, needed)
    if not problem.data.has_gaps:
        return problem.filled_frame, np.zeros(len(frame), bool)
    return problem.filled_frame, frame[needed].isna().any(axis=1).to_numpy(copy=True)


def normal_nodes(ratio: Array, link: Link | None = None) -> list[tuple[float, float]]:
    """Return nodes and weights that average F(z - ratio * x) over a standard normal x."""
    # The trapezoid rule converges geometrically, once its step resolves the link's own width.
    # The logistic's poles are at +-i pi, so a step h leaves about exp(-2 pi^2 / (h ratio)).
    widest = np.nanmax(ratio, initial=0)
    per_sd = np.hypot(1, 1.1 * widest) if link is LOGIT else max(1.5, 3 * widest)
    return _trapezoid(int(np.ceil(min(per_sd, 60) * _NODE_RANGE)))


@cache
def _gauss_hermite(count: int) -> list[tuple[float, float]]:
    nodes, weights = np.polynomial.hermite_e.hermegauss(count)
    return list(zip(nodes.tolist(), (weights / weights.sum()).tolist(), strict=True))


@cache
def _trapezoid(steps: int) -> list[tuple[float, float]]:
    nodes = np.linspace(-_NODE_RANGE, _NODE_RANGE, 2 * steps + 1)
    weights = np.exp(-nodes * nodes / 2)
    return list(zip(nodes.tolist(), (weights / weights.sum()).tolist(), strict=True))
