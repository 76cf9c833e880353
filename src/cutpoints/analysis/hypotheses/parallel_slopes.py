"""Tests that a term moves all cut points alike, and that it leaves the latent scale alone."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from cutpoints.analysis.findings import (
    Findings,
    Row,
    assumption_verdict,
    attempt,
    ratio_row,
    table_of,
    wald_name,
    wald_row,
)
from cutpoints.analysis.hypotheses.ratio import ratio_test, why_no_ratio
from cutpoints.analysis.hypotheses.score import can_score, is_thin, score_test
from cutpoints.analysis.hypotheses.terms import addition_test, drop_test, fitted_terms, without
from cutpoints.analysis.hypotheses.wald import restriction_test
from cutpoints.data.design import Design
from cutpoints.data.formula import Term, contains, is_lookup, variables
from cutpoints.data.predictors import is_factor
from cutpoints.errors import ModelError, listing
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.fitting.maximum_likelihood import crossing_notes, refit
from cutpoints.model.checks import MAX_STRUCTURED_LEVELS
from cutpoints.model.problem import Problem

_PEOPLE_PER_SLOPE = 10
_METHODS = {"lr": "likelihood-ratio", "score": "score", "wald": "Wald"}


def parallel_tests(maximum: MLEstimate) -> Findings:
    """Test for each term that it has the same slope at every cut point."""
    problem = maximum.problem
    check_has_slopes(problem, "A test of parallel slopes")
    if problem.layout.cut_layout().first_in_exp:
        raise ModelError(
            "The amended form has no parameters that make a term's slopes parallel. Fit with "
            "form='exponential' or 'linear' to test that."
        )
    terms = _terms_of(problem.designs.mean, problem.designs.thresholds)
    table = table_of({str(term): attempt(_parallel, maximum, term, terms) for term in terms})
    about = f"{_method_name(maximum, table['method'])} that a term moves all cut points alike."
    verdict = assumption_verdict(table, "parallel slopes", partial(not_parallel, problem))
    if problem.spec.vignettes:
        fails = "The cut points do not move in parallel with {}, so keep those in thresholds=."
        verdict = assumption_verdict(table, "parallel shifts of the cut points", fails)
    return Findings("Tests of parallel slopes", about, table, verdict)


def not_parallel(problem: Problem, names: list[str]) -> str:
    """Say which slopes are not parallel (with no names, all together), and how to free them."""
    spec = problem.spec
    moved = [term for term in spec.mean if str(term) in names or not names]
    # An interaction and its margins span one another's columns, so they move together.
    while linked := [
        term
        for term in spec.mean
        if term not in moved and any(contains(term, one) or contains(one, term) for one in moved)
    ]:
        moved += linked
    verdict = (
        f"The slopes are not parallel for {listing(names) or 'the terms taken together'}: the "
        "effect differs along the answer scale."
    )
    if not moved:
        return f"{verdict} The model allows for that already."
    freed = " + ".join(map(_as_typed, (*spec.thresholds, *sorted(moved, key=spec.mean.index))))
    form = spec.form if spec.thresholds else "linear"
    verdict += (
        f" If the difference is large enough to matter, take {listing(moved, 20)} out of the "
        f"formula and add thresholds={'~ ' + freed!r} and form={form!r}"
    )
    if form == "linear" and spec.link == "logit" and not spec.scale:
        verdict += ", which gives an odds ratio at each cut point"
    return f"{verdict}. Or try scale=."


def _as_typed(term: Term) -> str:
    return ":".join(
        f"`{factor.expr}`" if is_lookup(factor) and not factor.expr.isidentifier() else factor.expr
        for factor in term.factors
    )


def scale_tests(maximum: MLEstimate) -> Findings:
    """Test for each term that the spread of the latent error does not depend on it."""
    terms = _terms_of(*maximum.problem.designs)
    if not terms:
        raise ModelError("The model has no predictors, so there is no term to test.")
    table = table_of({str(term): attempt(_scale, maximum, term, terms) for term in terms})
    about = f"{_method_name(maximum, table['method'])} that a term leaves the latent scale alone."
    fails = "The spread of the latent error differs with {}. "
    fails += "If the difference is large enough to matter, those terms belong in scale=."
    verdict = assumption_verdict(table, "a constant latent scale", fails)
    return Findings("Tests of scale", about, table, verdict)


def check_has_slopes(problem: Problem, what: str) -> None:
    """Refuse a model whose slopes cannot differ between cut points, or could in too many ways."""
    cuts = max(cut_layout.count for cut_layout in problem.layout.cuts.values())
    if not (problem.designs.mean.width or problem.designs.thresholds.width):
        raise ModelError(f"{what} needs a predictor in the mean, and the model has none.")
    if cuts < 2:
        raise ModelError(f"{what} needs three or more answers: with two there is one slope.")
    if cuts >= MAX_STRUCTURED_LEVELS:
        raise ModelError(
            f"{what} gives each cut point its own slopes, and is limited to "
            f"{MAX_STRUCTURED_LEVELS} levels; this answer has {cuts + 1:,}. Put the answers into "
            "bands, or use test_scale()."
        )


def _terms_of(*designs: Design) -> list[Term]:
    return list(dict.fromkeys(term for design in designs for term in fitted_terms(design)))


def _family(term: Term, terms: list[Term]) -> list[Term]:
    """An interaction goes with its margins, or the test would depend on the reference levels."""
    return [other for other in terms if contains(term, other)]


def _parallel(maximum: MLEstimate, term: Term, terms: list[Term]) -> Row:
    problem, spec = maximum.problem, maximum.problem.spec
    if term in spec.first_cut:
        family = _family(term, terms)
        kept = tuple(other for other in spec.first_cut if other not in family)
        return _equal_slopes(refit(maximum, problem.vary(first_cut=kept)), [str(term)])
    if term in spec.thresholds:
        return _equal_slopes(maximum, [str(term)])
    freed = tuple(other for other in _family(term, terms) if other not in spec.thresholds)
    names = [str(other) for other in freed]
    as_factor = variables(freed, problem.data.frame.columns)
    used = problem.data.frame[list(as_factor)]
    if used.isna().any(axis=None):
        return Row(note="It is missing for some who rated vignettes. Add it to thresholds=.")
    # Vignettes tell a shift of the mean from one of the cut points, so the mean keeps its term.
    mean = problem.designs.mean if spec.vignettes else without(problem, "mean", names)
    varied = replace(
        spec, thresholds=spec.thresholds + freed, form=problem.layout.cut_layout().form
    )
    larger = Problem.of_data(varied, problem.data, problem.designs._replace(mean=mean))
    scorable = can_score(maximum, larger) and not spec.vignettes
    thin = scorable and is_thin(larger, "thresholds", names)
    with_mean = replace(larger, designs=larger.designs._replace(mean=problem.designs.mean))
    if spec.vignettes or why_no_ratio(maximum):
        if thin:
            return score_test(maximum, with_mean)
        return _equal_slopes(refit(maximum, larger), names)
    # Cut points that cross give some answers more than all the probability, and the likelihood a
    # gain that it has not earned. A score test fits nothing, and exponential ones cannot cross.
    if scorable:
        if not thin and not crossing_notes(larger, (full := refit(maximum, larger)).theta):
            return ratio_row(ratio_test(full, maximum))
        # One slope along a number leaves no cell empty, so its ratio holds in far thinner data.
        cells = any(as_factor[k] or is_factor(used[k]) or used[k].nunique() < 3 for k in used)
        if cells or problem.data.nobs < _PEOPLE_PER_SLOPE * larger.layout.dimension:
            return score_test(maximum, with_mean)
    if maximum.small_sample and not problem.designs.thresholds.width:
        larger = larger.vary(form="exponential")
    full = refit(maximum, larger)
    if maximum.small_sample and crossing_notes(larger, full.theta):
        return _parallel(refit(maximum, problem.vary(form="exponential")), term, terms)
    return ratio_row(ratio_test(full, maximum))


def _equal_slopes(maximum: MLEstimate, terms: list[str]) -> Row:
    """Test that threshold covariates leave every gap between cut points unchanged."""
    restrictions = []
    for cut_layout in maximum.layout.cuts.values():
        columns = 1 + np.flatnonzero(np.isin(cut_layout.design.term_of, terms))
        for gap in range(cut_layout.free_rows - 1):
            for column in columns:
                restriction = np.zeros(maximum.layout.size)
                restriction[cut_layout.table[gap + 1, column]] = 1
                restriction[cut_layout.table[gap, column]] = 0 if cut_layout.log_gaps else -1
                restrictions.append(restriction)
    matrix = np.reshape(restrictions, (-1, maximum.layout.size))
    return wald_row(restriction_test(maximum, matrix), maximum)


def _scale(maximum: MLEstimate, term: Term, terms: list[Term]) -> Row:
    problem, present = maximum.problem, maximum.problem.spec.scale
    if term in present:
        containing = [str(other) for other in present if contains(other, term)]
        return drop_test(maximum, "scale", containing, "wald" if why_no_ratio(maximum) else "lr")
    added = tuple(other for other in _family(term, terms) if other not in present)
    larger, names = problem.vary(scale=present + added), list(map(str, added))
    if can_score(maximum, larger) and is_thin(larger, "scale", names):
        return score_test(maximum, larger)
    return addition_test(maximum, larger, "scale", names)


def _method_name(maximum: MLEstimate, methods: Iterable[str]) -> str:
    used = set(methods)
    kinds = [name for method, name in _METHODS.items() if method in used]
    if kinds == ["Wald"]:
        return wald_name(maximum)
    variance = maximum.variance
    text = f"{'' if variance.from_model else variance.name} {' and '.join(kinds)} tests".strip()
    return text[0].upper() + text[1:]
