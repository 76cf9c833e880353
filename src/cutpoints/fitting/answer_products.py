"""How the scores of one person's answers go together, in a model with group effects.

There respondents are not independent, so no sandwich of their scores holds, and one of a dozen
countries' would be rough. What the model leaves out is only the products within each person.
"""

import numpy as np

from cutpoints.likelihood.bounds import row_gradients
from cutpoints.likelihood.columns import dense
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.observed import Observed
from cutpoints.likelihood.random.rows import RandomTerm, lower_triangle
from cutpoints.model.integration import integrated, random_terms
from cutpoints.model.problem import Problem


def answer_products(problem: Problem, theta: Array) -> Array:
    """Return the sum of s_q s_r' over each person's pairs of answers that include a vignette.

    A score is the slope of an answer's log probability when the effects follow their modes.
    """
    function, likelihood = integrated(problem), problem.likelihood
    modes, slopes = function.mode_slopes(theta)
    effects = np.column_stack([modes.effects, slopes])
    terms = list(zip(random_terms(problem, likelihood), function.rows.spans_as_given, strict=True))
    size, people = len(theta), problem.data.weighting.people
    earlier, products = np.zeros((len(problem.data), size)), np.zeros((size, size))
    for k, question in enumerate(likelihood.questions):
        who = question.respondents
        moves = np.zeros((len(who), 1 + size))
        for term, span in terms:
            moves += _moves(term, k, who, theta, effects[span])
        scores = _scores(question, theta, moves[:, 0], moves[:, 1:])
        if question.equation.question in problem.spec.vignettes:
            products += earlier[who].T @ (scores * people[who, None])
        earlier[who] += scores
    products += products.T
    # The spreads' errors come from the groups, and no person says anything of them.
    spreads = problem.layout.where["groups"]
    products[spreads] = products[:, spreads] = 0
    return products


def _moves(term: RandomTerm, question: int, who: Array, theta: Array, effects: Array) -> Array:
    """Return what each column of the term's `effects` adds to these people's mean."""
    rate, where = term.moves[question]
    loadings = rate * lower_triangle(theta[where], term.width).T @ term.effects[:, who]
    by_group = effects.reshape(term.count, term.width, -1)
    return np.einsum("er,rec->rc", loadings, by_group[term.members[who]])


def _scores(question: Observed, theta: Array, shift: Array, shift_slopes: Array) -> Array:
    bounds = question.bounds(theta)
    moved = shift * bounds.precision
    _, lower, upper = question.equation.link.interval_slopes(
        bounds.lower - moved, bounds.upper - moved
    )
    in_mean = -bounds.precision * (lower + upper)
    rates = bounds.rates(lower, upper, -shift * in_mean)
    return dense(row_gradients(rates, len(question), len(theta))) + in_mean[:, None] * shift_slopes
