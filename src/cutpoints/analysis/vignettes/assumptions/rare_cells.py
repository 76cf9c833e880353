"""Spotting answers too rare for the chi-square reference, and simulating the scores instead."""

from dataclasses import replace

import numpy as np

from cutpoints.analysis.vignettes.assumptions.directions import inverse_root
from cutpoints.analysis.vignettes.assumptions.unshared import Question
from cutpoints.likelihood.bounds import row_gradients
from cutpoints.likelihood.columns import dense
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.observed import Observed
from cutpoints.likelihood.thresholds import VaryingCuts
from cutpoints.parallel import in_order, slices
from cutpoints.progress import progress

DRAWS = 999
_FEWEST_EXPECTED = 5.0
_BLOCK_ROWS = 256  # With all their draws, this many rows stay in cache.
_BLOCKS_A_TASK = 16


def has_rare_cells(questions: list[Question]) -> bool:
    """Say whether some answer to some question is expected too seldom.

    That holds if any is expected fewer than five times in all, or if the harmonic mean of
    the expected counts within covariate groups is below five. As in Pearson's statistic,
    each cell adds the reciprocal of its count to the variance. A row's leverage among those
    expected to give an answer is that reciprocal, and it extends to any covariates.
    """
    cells, reciprocals = 0, 0.0
    for question in questions:
        parts = question.unanswered.collapsed().questions
        expected = np.hstack([_chances(rows, question.theta) * rows.weight for rows in parts])
        if expected.sum(axis=1).min() < _FEWEST_EXPECTED:
            return True
        covariates = np.hstack([_threshold_columns(rows) for rows in parts])
        for counts in expected:
            whitened = inverse_root((covariates * counts) @ covariates.T).T @ covariates
            cells += len(whitened)
            reciprocals += counts @ np.einsum("ij,ij->j", whitened, whitened) ** 2
    return cells < _FEWEST_EXPECTED * reciprocals


def simulated_gradients(questions: list[Question], seed: int) -> Array:
    """Return the total scores of new answers drawn from the fit, as (draw, parameter).

    Rows are merged and sorted by their covariates first, so that neither their order nor
    their being given as counts changes the draws.
    """
    tasks = [
        (place, merged.take(rows))
        for place, question in enumerate(questions)
        for merged in map(Observed.collapsed, question.unanswered.questions)
        for rows in slices(len(merged), _BLOCK_ROWS * _BLOCKS_A_TASK)
    ]

    def simulate(number: int) -> Array:
        place, rows = tasks[number]
        return _total_scores(rows, questions[place], np.random.default_rng([seed, number]))

    totals = [np.zeros((DRAWS, len(question.own))) for question in questions]
    with progress("Simulating p-values", len(tasks)) as advance:
        for (place, _), total in zip(tasks, in_order(simulate, range(len(tasks))), strict=True):
            totals[place] += total
            advance(1)
    return np.hstack(totals)


def _total_scores(rows: Observed, question: Question, rng: np.random.Generator) -> Array:
    assert rows.weights is not None
    total = np.zeros((DRAWS, len(question.own)))
    for single in (True, False):
        places = np.flatnonzero((rows.weights == 1) == single)
        for part in slices(len(places), _BLOCK_ROWS) if len(places) else ():
            block = rows.take(places[part])
            chances = _chances(block, question.theta)
            if single:
                counts = _one_answer_each(chances, rng)
            else:
                people = rows.weights[places[part]].astype(np.int64)
                counts = rng.multinomial(people, chances.T, (DRAWS, len(block))).transpose(2, 0, 1)
            for answer, chosen in enumerate(counts):
                scores = _scores(block, question.theta, answer)[:, question.own]
                total += chosen.astype(float) @ np.where(chances[answer, :, None] > 0, scores, 0)
    return total


def _one_answer_each(chances: Array, rng: np.random.Generator) -> Array:
    """Return indicators as (answer, draw, row); several times as fast as `multinomial`."""
    uniform = rng.random((DRAWS, chances.shape[1]))
    chosen = np.ones((len(chances), *uniform.shape), bool)
    np.less(uniform, np.cumsum(chances, axis=0)[:-1, None], out=chosen[:-1])
    for answer in range(len(chances) - 1, 0, -1):
        chosen[answer] ^= chosen[answer - 1]
    return chosen


@np.errstate(all="ignore")
def _chances(rows: Observed, theta: Array) -> Array:
    """Return each answer's probability, (answer, row); none where linear cuts have crossed."""
    equation = rows.equation
    logs = [equation.log_probability(theta, low, low + 1) for low in range(equation.levels)]
    chances = np.nan_to_num(np.exp(logs))
    return chances / chances.sum(axis=0)


@np.errstate(all="ignore")
def _scores(rows: Observed, theta: Array, answer: int) -> Array:
    """Return each row's score if it gave this answer, (row, parameter)."""
    bounds = replace(rows, low=answer, high=answer + 1).bounds(theta)
    terms = rows.equation.link.interval(bounds.lower, bounds.upper)
    return dense(row_gradients(bounds.rates(terms.d_lower, terms.d_upper), len(rows), len(theta)))


def _threshold_columns(rows: Observed) -> Array:
    cuts = rows.equation.thresholds
    if isinstance(cuts, VaryingCuts):
        distinct = {id(index.columns): index.columns for index in cuts.indices}
        return np.vstack([columns.dense() for columns in distinct.values()])
    return np.ones((1, len(rows)))
