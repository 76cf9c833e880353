"""Several models of the same answers side by side: tests, information criteria, or LOO."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np
import pandas as pd

from cutpoints.analysis.compare.loo import loo
from cutpoints.analysis.compare.nesting import Nesting, nesting
from cutpoints.analysis.compare.same_data import check_same_data
from cutpoints.analysis.findings import (
    SIZE,
    Findings,
    Row,
    attempt,
    ratio_row,
    table_of,
    wald_name,
    wald_row,
)
from cutpoints.analysis.hypotheses.ratio import on_boundary, ratio_test, why_no_ratio
from cutpoints.analysis.hypotheses.wald import restriction_test
from cutpoints.display import Block
from cutpoints.errors import ModelError, listing
from cutpoints.estimates.draws import Draws
from cutpoints.estimates.estimate import Estimate
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.fitting.maximum_likelihood import refit
from cutpoints.model.problem import Problem

_TITLE = "Comparison of models"


@dataclass(frozen=True, repr=False, eq=False)
class ModelComparison(Findings):
    """A row for each model. `models` describes each by its name."""

    models: dict[str, str] = field(kw_only=True)

    def blocks(self) -> Sequence[Block]:
        heading, *rest = super().blocks()
        return [heading, *(f"{name}: {model}" for name, model in self.models.items()), *rest]


def compare_estimates(estimates: Mapping[str, Estimate]) -> ModelComparison:
    """Compare fits, or posteriors, of the same answers."""
    if len(estimates) < 2:
        raise ModelError("A comparison needs two or more results.")
    if pooled := [name for name, estimate in estimates.items() if len(estimate.imputations) > 1]:
        raise ModelError(
            f"Pooled imputations ({listing(pooled)}) have no one likelihood to compare. Test the "
            "larger model's further terms with test() or test_terms()."
        )
    fits = [name for name, estimate in estimates.items() if isinstance(estimate, MLEstimate)]
    if 0 < len(fits) < len(estimates):
        raise ModelError(
            f"Fits ({listing(fits)}) cannot be compared with posteriors: a maximum flatters its "
            "model, and LOO does not. Use fit() for every model, or sample() for every model."
        )
    check_same_data({name: estimate.problem for name, estimate in estimates.items()})
    models = {name: _described(estimate.problem) for name, estimate in estimates.items()}
    if fits:
        return ModelComparison(_TITLE, *_of_fits(cast(dict, estimates)), models=models)
    return ModelComparison(_TITLE, *_of_posteriors(cast(dict, estimates)), models=models)


def _described(problem: Problem) -> str:
    spec = problem.spec
    return "; ".join([spec.formula, spec.link, *spec.options])


def _integrated_alike(fits: dict[str, MLEstimate]) -> dict[str, MLEstimate]:
    """Return accurate refits of those given `quadrature=`, unless all were given the same."""
    if len({fit.quadrature for fit in fits.values() if fit.layout.groups}) < 2:
        return {}
    rough = {name: fit for name, fit in fits.items() if fit.quadrature is not None}
    return {name: refit(replace(fit, quadrature=None), fit.problem) for name, fit in rough.items()}


def _of_fits(fits: dict[str, MLEstimate]) -> tuple[str, pd.DataFrame, str]:
    fits = fits | (refitted := _integrated_alike(fits))
    sizes = {name: fit.layout.dimension for name, fit in fits.items()}
    tests, against = dict.fromkeys(fits, Row()), {}
    for name, fit in fits.items():
        smaller = [other for other in fits if sizes[other] < sizes[name]]
        for other in sorted(smaller, key=lambda other: -sizes[other]):
            if nested := nesting(fits[other].problem, fit.problem):
                tests[name], against[name] = attempt(_test, fits[other], fit, nested), other
                break
    table = table_of(tests, "model")
    table.insert(0, "against", pd.Series({name: against.get(name) for name in fits}, dtype=object))
    first = next(iter(fits.values()))
    if survey := not first.variance.has_likelihood:
        if not against:
            raise ModelError(
                "Under a survey design only nested models can be compared, since AIC and BIC have "
                "no meaning there, and none of these contains another. Add a model with the "
                "terms of both, under the same link."
            )
        about = f"{wald_name(first)} of each model against the largest that it contains."
    else:
        for criterion in ("bic", "aic", "loglik"):
            table.insert(0, criterion, [getattr(fit, criterion) for fit in fits.values()])
        about = "Lower AIC and BIC are better. "
        kind = "a Wald test" if (table["method"] == "wald").any() else "likelihood ratio"
        about += (
            f"Each model is tested by {kind} against the largest that it contains."
            if against
            else "None of these models contains a smaller one, so there is no test."
        )
    if refitted:
        about += f" So that all are integrated alike, {listing(refitted)} had quadrature= left out."
    table.insert(0, "parameters", pd.Series(sizes))
    sentences = [
        f"'{name}' fits better than '{other}' at the 5% level."
        if tests[name].p_value < SIZE
        else f"No evidence that '{name}' fits better than '{other}'."
        for name, other in against.items()
        if not np.isnan(tests[name].p_value)
    ]
    if not survey:
        sentences.append(_by_criteria(table))
    return about, table, " ".join(sentences) or "No test could be made, so there is no verdict."


def _test(small: MLEstimate, large: MLEstimate, nested: Nesting) -> Row:
    if reason := why_no_ratio(large) or why_no_ratio(small):
        if nested.restrictions is None:
            return Row(note=f"No Wald test fits this difference, and {reason}.")
        return wald_row(restriction_test(large, nested.restrictions, nested.null), large)
    notes = []
    test = ratio_test(large, small, nested.restrictions)
    if nested.variances == 1:
        test = on_boundary(test)
        notes.append(
            f"A variance cannot be negative, so p is from an equal mixture of chi-squares on "
            f"{test.df - 1} and {test.df} degrees of freedom."
        )
    elif nested.variances > 1:
        notes.append("It adds several variances, which cannot be negative, so p is too large.")
    return ratio_row(test)._replace(note=" ".join(notes))


def _by_criteria(table: pd.DataFrame) -> str:
    by_aic, by_bic = table["aic"].idxmin(), table["bic"].idxmin()
    if by_aic != by_bic:
        return f"AIC prefers '{by_aic}'; BIC, which charges more for a parameter, '{by_bic}'."
    lead = np.diff(np.sort(table["aic"]))[0]
    return f"AIC and BIC both prefer '{by_aic}'{', though AIC only narrowly' * int(lead < 2)}."


def _of_posteriors(posteriors: dict[str, Draws]) -> tuple[str, pd.DataFrame, str]:
    scores = {name: loo(draws) for name, draws in posteriors.items()}
    best = max(scores, key=lambda name: scores[name].elpd)
    rows = []
    for score in scores.values():
        gaps = np.asarray(score.pointwise) - np.asarray(scores[best].pointwise)
        counts = np.ones(len(gaps)) if score.counts is None else np.asarray(score.counts)
        scatter = counts @ (gaps - np.average(gaps, weights=counts)) ** 2
        people, note = counts.sum(), ""
        se = np.sqrt(scatter * people / (people - 1))
        if shaky := int(counts @ (np.asarray(score.pareto_k) > score.k_limit)):
            note = f"LOO is unreliable for {shaky:,} of the respondents (high Pareto k)."
        rows.append((score.elpd, score.se, score.p, counts @ gaps, se, note))
    columns = ["elpd", "se", "p_loo", "difference", "difference_se", "note"]
    table = pd.DataFrame(rows, pd.Index(list(scores), name="model"), columns)
    # Below about 4, the standard error of a difference is itself unreliable.
    behind = -table["difference"] > np.maximum(2 * table["difference_se"], 4)
    close = table.index[~behind].drop(best)
    verdict = f"'{best}' predicts best, " + (
        f"but not clearly better than {listing(close)}."
        if len(close)
        else "by more than two standard errors."
    )
    about = "A higher elpd means better predictions of answers left out one respondent at a time."
    return about, table, verdict
