"""Score tests of added threshold or scale terms, for data too thin for a likelihood ratio."""

from collections.abc import Collection

import numpy as np
from scipy import special

from cutpoints.analysis.findings import Row
from cutpoints.analysis.ratio import why_no_ratio
from cutpoints.estimation.checks import MAX_STRUCTURED_LEVELS
from cutpoints.estimation.maximum import Maximum
from cutpoints.estimation.spec import Spec
from cutpoints.inference.leverage import whitener
from cutpoints.likelihood.links import Array

_FEWEST_EXPECTED = 5
_PEOPLE_PER_PARAMETER = 25


def can_score(maximum: Maximum, larger: Spec) -> bool:
    """Say whether a score test may stand in: it needs the information of independent answers."""
    request = maximum.spec.request
    plain = not (request.multilevel or request.highest or why_no_ratio(maximum))
    short = maximum.structure.layout().count < MAX_STRUCTURED_LEVELS
    # Adding the margin of an interaction codes the interaction afresh.
    pairs = zip(maximum.spec.designs[1:], larger.designs[1:], strict=True)
    same_columns = all(set(own.names) <= set(more.names) for own, more in pairs)
    return maximum.small_sample and plain and short and same_columns


def is_thin(larger: Spec, part: str, terms: Collection[str]) -> bool:
    """Say whether a likelihood ratio for these terms of a formula would reject too often.

    It does with few people for each parameter, or where few are expected to give the rarest
    answer in the smallest group. That group has 1 / leverage people, also for a number.
    """
    sample, design = larger.sample, getattr(larger.designs, part)
    if sample.nobs < _PEOPLE_PER_PARAMETER * larger.structure.dimension:
        return True
    columns = design.columns(design.coding.columns(larger.filled_frame), len(sample)).dense()
    columns = np.vstack([np.ones(len(sample)), columns[np.isin(design.term_of, list(terms))]])
    weighted = columns if sample.weights is None else columns * sample.weights
    leverage = ((whitener(weighted @ columns.T).T @ columns) ** 2).sum(axis=0).max()
    counts = sample.answer_counts(larger.request.answers[0])
    return bool(counts[counts > 0].min() / counts.sum() < _FEWEST_EXPECTED * leverage)


def score_test(maximum: Maximum, larger: Spec) -> Row:
    """Test the parameters that only `larger` has, from its gradient and expected information.

    Its other columns must be the fit's. It need not be identified.
    """
    own, structure = maximum.structure, larger.structure
    shared = structure.positions[structure.labels.get_indexer(own.labels)]
    theta = np.zeros(structure.size)
    theta[shared] = maximum.theta[own.positions]
    likelihood = larger.likelihood.collapsed()
    information = likelihood.expected_information(theta)
    full = _whitened(information, structure.basis)
    old = np.eye(structure.size)[:, shared[np.argsort(own.positions)]]
    df = full.shape[1] - _whitened(old.T @ information @ old, own.basis).shape[1]
    if df < 1:
        return Row(note="Nothing is left to test: the model already allows for it.")
    statistic = float(((likelihood.value_and_gradient(theta)[1] @ full) ** 2).sum())
    return Row(statistic, df, float(special.chdtrc(df, statistic)), "score")


def _whitened(information: Array, basis: Array | None) -> Array:
    if basis is None:
        return whitener(information)
    return basis @ whitener(basis.T @ information @ basis)
