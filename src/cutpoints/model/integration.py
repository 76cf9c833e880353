"""A specification's integral over its group effects, and how finely to take it."""

from dataclasses import replace
from math import prod
from typing import NamedTuple

import numpy as np

from cutpoints.errors import ModelError, check_whole
from cutpoints.likelihood.kernel import Likelihood
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.random.integral import Integrated
from cutpoints.likelihood.random.rows import GroupedRows, RandomTerm
from cutpoints.likelihood.thresholds import Rate
from cutpoints.model.problem import Problem

NODE_LADDER = (3, 5, 7, 9, 12, 16, 22, 30, 42, 60, 85, 120)
MOST_NODES = 5_000  # in all directions together
_GROUPS = 2_000  # Errors add up over groups, so beyond this many a tolerance grows with them.
_WORTH_TILTING = 0.05  # A smaller shortfall moves no estimate by a twentieth of its error.
_WIDENING = 0.02


class Rule(NamedTuple):
    """How a fit's integral was taken: the attributes of `Integrated`."""

    nodes: tuple[int, ...]
    correction: float
    tilt: Rate


def random_terms(problem: Problem, likelihood: Likelihood) -> list[RandomTerm]:
    """Return each grouping's term, with a move for each of the likelihood's questions."""
    layout = problem.layout
    return [
        RandomTerm(
            np.maximum(members, 0),  # Whoever has no group gave no answer that the term moves.
            group.effects(problem.filled_frame),
            len(group.groups),
            tuple(group.move(q.equation.question, where) for q in likelihood.questions),
        )
        for group, members, where in zip(
            layout.groups, problem.members, layout.group_where, strict=True
        )
    ]


def integrated(
    problem: Problem, likelihood: Likelihood | None = None, rule: Rule | None = None
) -> Integrated:
    """Integrate a likelihood, by default the specification's own and by Laplace."""
    likelihood = likelihood or problem.likelihood
    function = _integral(problem, likelihood, random_terms(problem, likelihood))
    if rule is not None:
        function.nodes, function.correction, function.tilt = rule
    return function


def person_by_person(problem: Problem, merged: Integrated) -> tuple[Integrated, Array]:
    """Give each of the people whom a row counts their own effects.

    Also return, for each effect of `merged`, the place of its first person's.
    """
    likelihood, counts = problem.likelihood, problem.data.weighting.each.astype(int)
    people, firsts = np.repeat(np.arange(len(counts)), counts), np.cumsum(counts) - counts
    questions = []
    for question in likelihood.questions:
        rows = np.repeat(np.arange(len(question)), counts[question.respondents])
        copies = np.arange(len(rows)) - np.searchsorted(rows, rows)
        respondents = firsts[question.respondents[rows]] + copies
        questions.append(replace(question.take(rows), respondents=respondents, weights=None))
    terms = [
        RandomTerm(np.arange(len(people)), term.effects[:, people], len(people), term.moves)
        for term in random_terms(problem, likelihood)
    ]
    function = _integral(problem, replace(likelihood, questions=tuple(questions)), terms)
    places = np.empty(merged.rows.size, int)
    spans = zip(merged.rows.spans_as_given, function.rows.spans_as_given, strict=True)
    for members, (few, many) in zip(problem.members, spans, strict=True):
        places[few.start + members[members >= 0]] = many.start + firsts[members >= 0]
    return function, places


def _integral(problem: Problem, likelihood: Likelihood, terms: list[RandomTerm]) -> Integrated:
    questions = likelihood.questions
    moved = [k for k in range(len(questions)) if any(term.moves[k].rate for term in terms)]
    rows = GroupedRows(
        Likelihood(tuple(questions[k] for k in moved), problem.layout.size),
        [replace(term, moves=tuple(term.moves[k] for k in moved)) for term in terms],
        whole_groups=not any(group.term.factors for group in problem.layout.groups),
    )
    others = tuple(question for k, question in enumerate(questions) if k not in moved)
    return Integrated(rows, Likelihood(others, problem.layout.size), likelihood.total_weight)


def given_nodes(function: Integrated, quadrature: int) -> tuple[int, ...]:
    """Return the nodes that the user asks for, if they can be had."""
    check_whole("quadrature", quadrature, 1, NODE_LADDER[-1])
    if quadrature > 1 and not function.by_quadrature:
        raise ModelError(
            "Quadrature needs nested groupings, with at most three effects in each and four in "
            "all. Leave quadrature= out for an accurate integral, or give 1 for Laplace."
        )
    nodes = function.evenly(int(quadrature))
    if prod(nodes) > MOST_NODES:
        raise ModelError(
            f"quadrature={quadrature} for each of {len(nodes)} effects makes {prod(nodes):,} "
            f"nodes, and the limit is {MOST_NODES:,}. Ask for fewer, or leave quadrature= out."
        )
    return nodes


def first_nodes(function: Integrated) -> tuple[int, ...]:
    """Return nodes that are enough to go most of the way."""
    return function.evenly(3 if function.by_quadrature and not function.rows.scalar else 5)


def choose_nodes(function: Integrated, theta: Array, tolerance: float) -> list[str]:
    """Add nodes in each direction until more would not change the log-likelihood.

    Return a warning if that never happens.
    """
    groups = max(1, function.rows.main.count / _GROUPS)
    value, doubt = function.value_and_gradient(theta)[0], 0.0
    for direction in range(len(function.nodes)):
        change = np.inf
        while (more := _finer(function.nodes, direction)) != function.nodes:
            fewer, function.nodes = function.nodes, more
            finer = function.value_and_gradient(theta)[0]
            change = abs(finer - value)
            if not change > tolerance * groups:
                function.nodes, change = fewer, 0.0
                break
            value = finer
        doubt += change if np.isfinite(change) else 0
    if doubt < max(1e-3, 10 * tolerance) * groups:
        return []
    return [
        f"Even {_counted(function.nodes)} leave the log-likelihood uncertain by about "
        f"{doubt:.2g}: the groups are small and differ very widely. Treat their spread as rough."
    ]


def tilt(function: Integrated, theta: Array) -> Array:
    """Return how expectation propagation's shortfall grows with each effect's variance.

    That variance is the sum of squares of a row of L, so zero stays a stationary point.
    """
    slopes, nodes = np.zeros(len(theta)), function.nodes[0]
    shortfall = function.propagation.shortfall(theta, nodes)
    roots = [(where, term.width) for term in function.rows.terms for where in term.roots]
    for where, width in roots if abs(shortfall) > _WORTH_TILTING else ():
        for entries in np.split(np.r_[where], np.cumsum(np.arange(1, width))):
            if (variance := theta[entries] @ theta[entries]) > 1e-3:
                wider = theta.copy()
                wider[entries] *= np.sqrt(1 + _WIDENING)
                gain = function.propagation.shortfall(wider, nodes) - shortfall
                slopes[entries] = np.nan_to_num(gain / (_WIDENING * variance))
    return slopes


def correction(function: Integrated, theta: Array, value: float) -> float:
    """Return what a finer integral adds to `value`, so that any two fits can be compared."""
    nodes = function.nodes
    function.nodes = tuple(_rung_above(_rung_above(count)) for count in nodes)
    gain = function.value_and_gradient(theta)[0] - value
    if not function.by_quadrature and np.isfinite(gain):
        gain += function.propagation.shortfall(theta, function.nodes[0])
        gain -= float(function.tilt * theta @ theta)
    function.nodes = nodes
    return gain if np.isfinite(gain) else 0.0


def integration_name(function: Integrated) -> str:
    """Describe how the effects were integrated."""
    if max(function.nodes) == 1:
        return "Laplace approximation"
    if function.by_quadrature:
        return f"adaptive quadrature, {_counted(function.nodes)}"
    return "expectation propagation"


def _counted(nodes: tuple[int, ...]) -> str:
    return f"{' x '.join(map(str, nodes))} nodes"


def _rung_above(count: int) -> int:
    return next((rung for rung in NODE_LADDER if rung > count), count)


def _finer(nodes: tuple[int, ...], direction: int) -> tuple[int, ...]:
    more = (*nodes[:direction], _rung_above(nodes[direction]), *nodes[direction + 1 :])
    return more if prod(more) <= MOST_NODES else nodes
