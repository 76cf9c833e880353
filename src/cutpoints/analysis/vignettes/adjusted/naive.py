"""The model that ignores reporting style, beside the one that allows for it."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.analysis.vignettes.adjusted.scenarios import assumption
from cutpoints.data.formula import with_answer
from cutpoints.display import Block, Heading, Printable, interval_text
from cutpoints.errors import ModelError, warn
from cutpoints.estimates.draws import Draws
from cutpoints.estimates.estimate import Estimate, check_level
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.fitting import bayes, maximum_likelihood
from cutpoints.fitting.refits.imputations import pooled_draws
from cutpoints.model.imputed import ImputedProblem
from cutpoints.model.priors.chosen import shared_with_naive
from cutpoints.model.problem import Problem
from cutpoints.model.spec import Call

_OF_THRESHOLDS = (
    "thresholds",
    "first_cut",
    "vignettes",
    "vignette_means",
    "vignette_scale",
    "person_shift",
)


@dataclass(frozen=True, repr=False, eq=False)
class NaiveComparison(Printable):
    """Coefficients with and without the adjustment for reporting style.

    Attributes
    ----------
    naive, adjusted
        Each coefficient's `estimate`, `se`, `low` and `high`.
    result
        The naive model's own `Fit` or `Posterior`.
    """

    naive: pd.DataFrame
    adjusted: pd.DataFrame
    result: Any
    level: float
    notes: tuple[str, ...]

    def tidy(self) -> pd.DataFrame:
        """Return a row for each model and coefficient."""
        tables = {"naive": self.naive, "adjusted": self.adjusted}
        return pd.concat(tables, names=["model", "term"]).reset_index()

    def blocks(self) -> list[Block]:
        columns = {}
        for name, table in (("naive", self.naive), ("adjusted", self.adjusted)):
            columns[name] = table["estimate"]
            columns[f"{name} {100 * self.level:g}% interval"] = list(
                map(interval_text, table["low"], table["high"])
            )
        return [
            Heading("Coefficients before and after adjusting for reporting style"),
            pd.DataFrame(columns),
            self._verdict(),
            *self.notes,
        ]

    def _verdict(self) -> str:
        before, after = (
            (table["low"] > 0).astype(int) - (table["high"] < 0).astype(int)
            for table in (self.naive, self.adjusted)
        )
        finite = (self.naive["se"] + self.adjusted["se"]).notna()
        changes = {
            "Adjusting reverses the sign of {}.": before * after < 0,
            "After adjusting, the interval includes zero for {}.": (before != 0) & (after == 0),
            "Only after adjusting does the interval exclude zero for {}.": (before == 0)
            & (after != 0),
        }
        found = [
            text.format(", ".join(rows.index[rows & finite]))
            for text, rows in changes.items()
            if (rows & finite).any()
        ]
        return " ".join(found) or "Adjusting moves no interval onto or across zero."


def naive_estimate(estimate: Estimate) -> Estimate:
    """Estimate the same mean with common cut points, on the same self-assessments."""
    if not estimate.layout.designs.mean.width:
        raise ModelError("The formula has no predictors, so there are no coefficients to compare.")
    problem = _naive_problem(estimate.problem)
    naive: Estimate
    if isinstance(estimate, Draws):
        chains, draws = estimate.chains.draws.shape[:2]
        prior = shared_with_naive(estimate.layout, estimate.prior)
        chains //= len(estimate.imputations)
        sample = partial(bayes.sample, draws=draws, chains=chains, prior=prior)
        naive = pooled_draws(problem, sample, bayes.chosen_seed(estimate.seed))
    else:
        assert isinstance(estimate, MLEstimate)
        naive = maximum_likelihood.refit(estimate, problem)
    for note in naive.notes:
        warn(f"In the naive model: {note}")
    return naive


def compare_with_naive(
    estimate: Estimate, naive: Estimate, result: Any, level: float
) -> NaiveComparison:
    """Put the two models' coefficients side by side."""
    check_level(level)
    before, after = (
        each.reported(level).frame(each.layout.labels)[each.layout.of_kind("coef")]
        for each in (naive, estimate)
    )
    spec = estimate.problem.spec
    notes = [
        f"The naive model is an ordered {spec.link} of {spec.answer} in which all "
        f"{naive.problem.data.nobs:,} respondents share the same cut points.",
        assumption(estimate),
        naive.caution and f"Naive model: {naive.caution}",
    ]
    if len(spec.answers) > 1:
        notes.append(
            "Its error includes the respondent effect that the self-assessments share, which "
            "shrinks all its coefficients alike. Compare signs and ratios."
        )
    return NaiveComparison(
        before.reindex(after.index), after, result, level, tuple(filter(None, notes))
    )


def _naive_problem(problem: Problem) -> Problem:
    spec, model_data, answer = problem.spec, problem.data, problem.spec.answer
    given = {} if spec.call is None else spec.call.options
    kept = {name: given[name] for name in given if name not in _OF_THRESHOLDS}
    call = Call("Ordinal", kept | {"link": spec.link})
    if not spec.vignettes:
        return problem.vary(thresholds=(), call=call)
    if isinstance(problem, ImputedProblem):
        each = {number: _naive_problem(one) for number, one in problem.imputations.items()}
        tables = {number: one.data.source for number, one in each.items()}
        return ImputedProblem.of_tables(next(iter(each.values())).spec, tables)
    # Blanking answers, rather than dropping rows, keeps every unit of a survey design.
    codes = np.full(len(model_data.source), -1)
    codes[model_data.rows] = model_data.answers[answer]
    data, levels = model_data.source.copy(deep=False), list(model_data.levels[answer])
    data[answer] = pd.Categorical.from_codes(codes, levels, ordered=True)
    plain = replace(
        spec,
        formula=with_answer(spec.formula, answer),
        questions=spec.only(answer),
        call=Call("Ordinal", {**call.options, "levels": levels}),
        random=tuple(term for term in spec.groups if not term.in_cuts),
        thresholds=(),
        first_cut=(),
        levels=levels,
        subset=None if spec.subset is None else model_data.used,
    )
    return Problem.prepare(plain, data)
