"""Score tests of added threshold or scale terms, for data too thin for a refit."""

from collections.abc import Collection

import numpy as np
from scipy import linalg, special

from cutpoints.analysis.findings import NOTHING_LEFT, Row
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.fitting.variances import units_of
from cutpoints.inference.variances.leverage import whitener
from cutpoints.likelihood.links import Array
from cutpoints.model.checks import MAX_STRUCTURED_LEVELS
from cutpoints.model.problem import Problem

_FEWEST_EXPECTED = 5
_PEOPLE_PER_PARAMETER = 25


def can_score(maximum: MLEstimate, larger: Problem) -> bool:
    """Say whether a score test may stand in: it needs the expected information of each answer."""
    spec = maximum.problem.spec
    plain = not (spec.multilevel or spec.highest or maximum.bias_reduced)
    plain &= maximum.variance.blind is None and len(maximum.imputations) == 1
    short = maximum.layout.cut_layout().count < MAX_STRUCTURED_LEVELS
    # Adding the margin of an interaction codes the interaction afresh.
    pairs = zip(maximum.problem.designs[1:], larger.designs[1:], strict=True)
    same_columns = all(set(own.names) <= set(more.names) for own, more in pairs)
    return maximum.small_sample and plain and short and same_columns


def is_thin(larger: Problem, part: str, terms: Collection[str]) -> bool:
    """Say whether a refit with these terms of a formula would give a test of the wrong size.

    It does with few people for each parameter, or where few are expected to give the rarest
    answer in the smallest group. That group has 1 / leverage people, also for a number.
    """
    data, design = larger.data, getattr(larger.designs, part)
    if data.nobs < _PEOPLE_PER_PARAMETER * larger.layout.dimension:
        return True
    columns = design.of_frame(larger.filled_frame).dense()
    columns = np.vstack([np.ones(len(data)), columns[np.isin(design.term_of, list(terms))]])
    weighted = columns if data.weighting.scaled is None else columns * data.weighting.scaled
    leverage = ((whitener(weighted @ columns.T).T @ columns) ** 2).sum(axis=0).max()
    counts = data.answer_counts(larger.spec.answer)
    return bool(counts[counts > 0].min() / counts.sum() < _FEWEST_EXPECTED * leverage)


def score_test(maximum: MLEstimate, larger: Problem) -> Row:
    """Test the parameters that only `larger` has, from its gradient and expected information.

    Its other columns must be the fit's. It need not be identified. Under a design or robust
    errors, the statistic is divided by its mean design effect.
    """
    own, layout = maximum.layout, larger.layout
    shared = layout.positions[layout.labels.get_indexer(own.labels)]
    theta = np.zeros(layout.size)
    theta[shared] = maximum.theta[own.positions]
    likelihood = larger.likelihood.collapsed()
    information = likelihood.expected_information(theta)
    full = _whitened(information, layout.basis)
    old = np.eye(layout.size)[:, shared[np.argsort(own.positions)]]
    # These directions have unit information, and none in common with the fit's own.
    fitted = old @ _whitened(old.T @ information @ old, own.basis)
    added = full @ linalg.null_space(fitted.T @ information @ full, 1e-4)
    if not (df := added.shape[1]):
        return NOTHING_LEFT
    score = likelihood.value_and_gradient(theta)[1] @ added
    if maximum.variance.from_model:
        return Row(score @ score, df, float(special.chdtrc(df, score @ score)), "score")
    scores = larger.likelihood.scores(theta, len(larger.data)) @ added
    variance = units_of(larger).variance_of_total(scores)
    statistic, p_value = rao_scott(score, variance, maximum.variance.df)
    return Row(statistic, df, p_value, "score")


def rao_scott(score: Array, variance: Array, design_df: float) -> tuple[float, float]:
    """Return the statistic over its mean design effect, and a second-order p-value.

    `score` has the identity as its covariance under the model, so the eigenvalues of its
    design-based `variance` are the design effects. Only their sum and their sum of squares
    are needed, which few units can estimate where they could not invert the matrix.
    """
    total = np.trace(variance)
    if not total > 0:
        return np.nan, np.nan
    ratio, df = score @ score / total, total**2 / (variance**2).sum()
    if design_df > df + 1e-6:
        # Noise spreads estimated eigenvalues apart. This is Huynh and Feldt's correction.
        df = np.clip(((design_df + 1) * df - 2) / (design_df - df), 1, len(score))
    return float(ratio * len(score)), float(special.fdtrc(df, df * design_df, ratio))


def _whitened(information: Array, basis: Array | None) -> Array:
    if basis is None:
        return whitener(information)
    return basis @ whitener(basis.T @ information @ basis)
