"""Whether each item's answers are what the other items would lead one to expect."""

import numpy as np

from cutpoints.analysis.findings import Findings, Row, assumption_verdict, holm, table_of
from cutpoints.analysis.hypotheses.wald import quadratic_test
from cutpoints.errors import listing
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.fitting.variances import units_of
from cutpoints.inference.variances.sandwich import SamplingUnits
from cutpoints.inference.variances.variance import Reference
from cutpoints.likelihood.links import Array
from cutpoints.model.graded import GradedProblem, graded
from cutpoints.parallel import one_blas_thread

_BANDS, _FEWEST_IN_BAND = 5, 40
_ABSORBED = 0.02  # If fitting leaves less of a contrast's variance, it has no freedom.
_DEPENDENT = 0.2  # the usual limit for Q3


@one_blas_thread()
def item_fit(maximum: MLEstimate) -> Findings:
    """Test each item's curve, and find the item with which it shares most beyond the trait."""
    problem, theta = graded(maximum.problem), maximum.theta
    trait, items, names = problem.trait, problem.layout.items, list(problem.spec.items)
    rest, residuals, variances, leftover, doubt = _residuals(problem, theta)
    scores, units = trait.scores(theta, len(problem.data)), units_of(problem)
    rows, gaps = {}, []
    for item, name in enumerate(names):
        given = trait.answers[:, item] != items.first[-1]
        count = min(_BANDS, problem.data.weighting[given].nobs // _FEWEST_IN_BAND)
        bands = _bands(rest[:, item], trait.weights * given, count) * given[:, None]
        moments = bands * residuals[:, [item]]
        places = items.places[items.item == item]
        own = np.column_stack([scores[:, places[:-1, 1]].sum(axis=1), scores[:, places[0, 2]]])
        rows[name] = _test(
            moments, trait.weights * variances[:, item] @ bands, own, trait.weights, units
        )
        gaps.append(np.sqrt(((trait.weights @ moments) ** 2 / (trait.weights @ bands)).sum()))
        gaps[-1] /= np.sqrt(trait.weights @ given)
    table = table_of(rows, "item").drop(columns="method")
    table.insert(3, "p_adjusted", holm(table["p_value"]))
    table.insert(4, "misfit", gaps)
    shared = _correlations(leftover, doubt, trait.answers != items.first[-1], trait.weights)
    table.insert(5, "closest", np.array(names)[shared.argmax(axis=1)])
    table.insert(6, "correlation", shared.max(axis=1))

    verdict = assumption_verdict(
        table,
        "the items' curves",
        "The answers to {} depart from the model's curve; the misfit says whether that matters.",
    )
    answered = (trait.answers != items.first[-1]).astype(np.float32)
    both = answered.T @ (answered * problem.data.weighting.people[:, None].astype(np.float32))
    # Among many pairs with few people, chance alone passes the usual limit.
    chance = (1.5 + np.sqrt(2 * np.log(shared.size / 2))) / np.sqrt(np.maximum(both, 1))
    if len(pairs := np.argwhere(np.triu(shared > np.maximum(_DEPENDENT, chance)))):
        verdict += (
            f" Some items share more than the trait, which makes scores look more reliable than "
            f"they are: {listing(f'{names[a]} with {names[b]}' for a, b in pairs)}."
        )
    about = (
        "Respondents are put in up to five bands by what the other items say of their trait, and "
        "each band's mean answer is tested against the model's. The misfit is the root mean square "
        "of those gaps, in the item's points. The correlation is of residuals with the closest "
        "item (Yen's Q3, freed of its negative bias); above 0.2 it suggests an overlap."
    )
    return Findings("Item fit", about, table, verdict)


def _residuals(problem: GradedProblem, theta: Array) -> Array:
    """Return five (respondent, item) arrays, with zero residuals where there is no answer.

    Given the other items, they are the mean trait, the residual and its variance. Given all the
    items, they are the residual and how far one sd of doubt about the trait moves it.
    """
    trait, items = problem.trait, problem.layout.items
    nodes = trait.grid(theta)
    assert nodes is not None
    chances = items.probabilities(theta, nodes)
    powers = [items.by_item(problem.points[:, None] ** k * chances) for k in (1, 2)]
    inverse = np.vstack([1 / np.maximum(chances, 1e-200), np.ones(len(nodes))])
    expected, factors = powers[0], [1, nodes, *(each[np.append(items.item, 0)] for each in powers)]
    found, points = np.empty((5, *trait.answers.shape)), np.append(problem.points, np.nan)
    # Taking an item out widens a posterior, so nodes with next to no mass still count.
    for part in trait.posteriors(theta, nodes, least=1e-40):
        answers, at = trait.answers[part.rows], part.window
        total, *sums = (
            np.take_along_axis(part.chances @ (inverse * factor)[:, at].T, answers, axis=1)
            for factor in factors
        )
        given, (level, mean, square) = points[answers], sums / total
        leftover = given - part.chances @ expected[:, at].T
        tilted = part.chances * (nodes[at] - part.chances @ nodes[at, None])
        doubt = tilted @ expected[:, at].T / np.sqrt(tilted @ nodes[at, None]) + 0 * given
        found[:, part.rows] = level, given - mean, square - mean**2, leftover, doubt
    return np.nan_to_num(found, copy=False)


def _bands(values: Array, weights: Array, count: int) -> Array:
    """Mark each row's band of about equal weight, as (row, band). Ties stay together."""
    distinct, kind = np.unique(values.round(8), return_inverse=True)
    mass = np.bincount(kind, weights, len(distinct))
    band = (count * (np.cumsum(mass) - mass / 2) / mass.sum()).astype(int)[kind]
    return band[:, None] == np.unique(band[weights > 0])


def _test(
    moments: Array, squares: Array, scores: Array, weights: Array, units: SamplingUnits
) -> Row:
    """Test the contrasts of the moments that fitting the item's level and loading leaves free.

    Their regression on those `scores` shows which they are. The little that fitting takes from
    their variance is left in, which errs on the safe side.

    A band's scatter is scaled to the `squares` that the model expects, since skewed answers
    would otherwise look most certain just when their mean is off.
    """
    if moments.shape[1] < 3:
        return Row(note="There are too few people or answers to form three bands.")
    root = np.sqrt(weights)[:, None]
    left = moments - scores @ np.linalg.lstsq(scores * root, moments * root)[0]
    size = np.linalg.norm(moments * root, axis=0)
    shares, axes = np.linalg.eigh((left * root / size).T @ (left * root / size))
    # The item's level takes up one contrast, and its loading another.
    contrasts = axes[:, 2:][:, shares[2:] > _ABSORBED]
    covariance = units.variance_of_total(moments / size @ contrasts)
    reference = Reference.hotelling(len(covariance), units.degrees_of_freedom)
    test = quadratic_test(weights @ moments / np.sqrt(squares) @ contrasts, covariance, reference)
    return Row(*test) if np.isfinite(test.p_value) else Row(note="Nothing is left to test.")


@np.errstate(all="ignore")
def _correlations(residuals: Array, doubt: Array, given: Array, weights: Array) -> Array:
    """Return the correlation of each pair's errors at the true trait; -inf where there is none.

    Residuals from an estimated trait correlate negatively, by as much as the doubt adds back.
    """
    products = sum((part.T * weights) @ part for part in (residuals, doubt))
    squares = ((residuals**2 + doubt**2).T * weights) @ given
    correlations = products / np.sqrt(squares * squares.T)
    np.fill_diagonal(correlations, np.nan)
    return np.nan_to_num(correlations, nan=-np.inf)
