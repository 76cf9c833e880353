"""The three score tests of one fitted CHOPIT model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from cutpoints.analysis.findings import SIZE
from cutpoints.analysis.hypotheses.score import rao_scott
from cutpoints.analysis.vignettes.assumptions.breakdown import parts_of, with_multiplicity
from cutpoints.analysis.vignettes.assumptions.design_based import hotelling, tempered
from cutpoints.analysis.vignettes.assumptions.directions import TESTS, Directions, find_directions
from cutpoints.analysis.vignettes.assumptions.rare_cells import has_rare_cells, simulated_gradients
from cutpoints.analysis.vignettes.assumptions.unshared import (
    Freed,
    Question,
    respondent_scores,
    unshared_questions,
)
from cutpoints.choices import Information, PValues
from cutpoints.errors import ConvergenceError, DataError, ModelError, check_choice, listing
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.fitting import maximum_likelihood
from cutpoints.fitting.bayes import chosen_seed
from cutpoints.fitting.variances import units_of
from cutpoints.inference.variances.sandwich import outer_sum
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.thresholds import VaryingCuts
from cutpoints.model.checks import MAX_PARAMETERS
from cutpoints.model.problem import Problem
from cutpoints.parallel import one_blas_thread

GREENE = {"form": "amended", "vignette_scale": "fixed"}
_AT_THE_BOUNDARY = np.log(1e-6)
_COLUMNS = ["statistic", "df", "p_value"]
_Results = dict[Freed, tuple[float, float]]


@dataclass(frozen=True)
class Options:
    """How the tests are to be made. With `design`, variances come from the sampling units."""

    information: str = "expected"
    p_values: str = "auto"
    seed: int = 0
    design: bool = False

    @classmethod
    def checked(
        cls, maximum: MLEstimate, information: str, p_values: str, seed: int | None
    ) -> "Options":
        """Refuse a model that has no such tests, or options that do not suit it."""
        _check_model(maximum.problem)
        check_choice("information", information, Information)
        check_choice("p_values", p_values, PValues)
        design = maximum.variance.why_no_ratio is not None
        if design and p_values == "simulated":
            raise ModelError(
                "Simulated p-values draw every answer independently from the model, which a "
                "survey design or robust=True does not assume. Leave p_values at 'auto' for "
                "tests that take their variance from the sampling units."
            )
        return cls(information, p_values, chosen_seed(seed), design)


@dataclass(frozen=True, eq=False)
class ScoreTests:
    """The tests against one null model.

    Attributes
    ----------
    table
        `statistic`, `df` and `p_value` for "RC", "VE" and "joint".
    nominal_df
        The parameters that each test frees, whether or not the answers can tell them apart.
    reference
        Where the p-values come from: "chi2", "simulated", "design", or "none".
    rare
        Whether rare answers were found; they are not looked for if chi-square was asked for.
    obstacle
        Why there are no p-values, if there are none.
    breakdown
        If asked for, the tests by vignette and by term, with `p_adjusted`.
    coef
        The null model's coefficients, if it could be fitted.
    """

    table: pd.DataFrame
    nominal_df: tuple[int, ...]
    options: Options
    reference: str
    rare: bool = False
    obstacle: str | None = None
    breakdown: pd.DataFrame | None = None
    coef: pd.Series | None = None

    def p(self, test: str) -> float:
        """Return a test's p-value: NaN if it could not be made."""
        return float(self.table.at[test, "p_value"])

    def rejects(self, test: str) -> bool:
        """Say whether a test rejects at the 5% level."""
        return self.p(test) <= SIZE


def score_tests(maximum: MLEstimate, options: Options, *, in_parts: bool = False) -> ScoreTests:
    """Test a fitted model against the same equations with fewer parameters shared."""
    problem, layout, signs = maximum.problem, maximum.layout, maximum.optimum.signs
    sunk = _sunk_first_cuts(maximum)
    # Scaling the information keeps the directions of a sunk first cut, as limits.
    at_limit = signs is not None and bool(((signs != 0) & ~sunk).any())
    with one_blas_thread():
        questions = unshared_questions(problem, maximum.theta, at_limit=at_limit)
        wanted = [*map(Freed, TESTS), *(parts_of(questions) if in_parts else ())]
        directions = find_directions(questions, wanted, layout.basis, at_limit=at_limit)
        dfs = {test: columns.shape[1] for test, columns in directions.added.items()}
        if sunk.any():  # On that boundary the null model's own score does not vanish.
            directions = directions.with_null_added()
        gradient = np.concatenate([question.gradient() for question in questions])
        rare, reference, simulated = False, "chi2", dict[Freed, Array]()
        if options.design:
            reference = "design"
            results = _design_based(problem, questions, directions, gradient, options)
        else:
            if options.p_values != "chi2" and not sunk.any():
                rare = at_limit or has_rare_cells(questions)
                reference = "simulated" if rare or options.p_values == "simulated" else "chi2"
            seed = options.seed if reference == "simulated" else None
            results, simulated = _model_based(
                problem, questions, directions, gradient, options.information, seed
            )
    rows = []
    for test, df in dfs.items():
        statistic, p_value = results[test] if df else (np.nan, np.nan)
        rows.append((statistic, df, np.nan if sunk.any() else p_value))
    table = pd.DataFrame(rows, pd.MultiIndex.from_tuples(wanted, names=Freed._fields), _COLUMNS)
    tests = ScoreTests(
        table.iloc[: len(TESTS)].set_axis(list(TESTS)),
        tuple(directions.nominal[Freed(test)] for test in TESTS),
        options,
        reference,
        rare,
        breakdown=with_multiplicity(table.iloc[len(TESTS) :], simulated) if in_parts else None,
        coef=pd.Series(maximum.point.estimate, layout.labels)[layout.of_kind("coef")],
    )
    if sunk.any():
        return replace(tests, reference="none", obstacle=_recoding_advice(maximum, sunk))
    return tests


def varied_tests(
    maximum: MLEstimate, options: Options, changes: Mapping[str, Any], *, in_parts: bool = False
) -> ScoreTests:
    """Test another null model on the same respondents, or say why it has no estimate."""
    spec, null = maximum.problem.spec, maximum
    try:
        if any(getattr(spec, name) != value for name, value in changes.items()):
            problem = maximum.problem.vary(**changes)
            null = maximum_likelihood.fit(problem, robust=False, small_sample=False)
    except (ConvergenceError, DataError, ModelError) as error:
        blank = pd.DataFrame([(np.nan, 0, np.nan)] * len(TESTS), list(TESTS), _COLUMNS)
        obstacle = f"That null model could not be fitted. {error}"
        return ScoreTests(blank, (0,) * len(TESTS), options, "none", obstacle=obstacle)
    return score_tests(null, options, in_parts=in_parts)


def _model_based(
    problem: Problem,
    questions: list[Question],
    directions: Directions,
    gradient: Array,
    information: str,
    seed: int | None,
) -> tuple[_Results, dict[Freed, Array]]:
    """Return each statistic and p-value; and if there is a seed, the statistics simulated."""
    added = directions.added
    if information == "opg":
        scores = respondent_scores(questions, len(problem.data))
        if problem.data.weighting.values is not None:
            scores *= np.sqrt(problem.data.weighting.values)[:, None]
        added = directions.standardised_by(scores.T @ scores)
    draws = None if seed is None else simulated_gradients(questions, seed)
    results, simulated = {}, {}
    for test, columns in added.items():
        if df := directions.added[test].shape[1]:
            statistic = float(((gradient @ columns) ** 2).sum())
            if draws is None:
                p_value = special.chdtrc(df, statistic)
            else:
                simulated[test] = ((draws @ columns) ** 2).sum(axis=1)
                p_value = (1 + (simulated[test] >= statistic * (1 - 1e-9)).sum()) / (1 + len(draws))
            results[test] = statistic, float(p_value)
    return results, simulated


def _design_based(
    problem: Problem,
    questions: list[Question],
    directions: Directions,
    gradient: Array,
    options: Options,
) -> _Results:
    units, weighting = units_of(problem), problem.data.weighting.rescaled()
    scores = respondent_scores(questions, len(problem.data))
    variance = units.variance_of_total(scores)
    squares = weighting.each**2 / weighting.people
    scatter, kish = outer_sum(scores, squares), squares.sum() / weighting.total
    refer, results = hotelling if options.information == "opg" else rao_scott, {}
    for test, added in directions.added.items():
        if added.shape[1]:
            columns = tempered(added, scatter, kish)
            results[test] = refer(
                gradient @ columns, columns.T @ variance @ columns, units.degrees_of_freedom
            )
    return results


def _check_model(problem: Problem) -> None:
    spec, layout = problem.spec, problem.layout
    if spec.multilevel:
        raise ModelError(
            "The score tests need answers that are independent given the predictors, which group "
            "effects, a person shift and several self-assessments are not. Test a model of the "
            "first self-assessment without them: name any groups as cluster=, or fit it with "
            "robust=True in place of the person shift."
        )
    each = layout.cut_layout().size + layout.designs.mean.width
    if (size := each * len(spec.questions)) > MAX_PARAMETERS:
        raise ModelError(
            f"With thresholds for each question the model has {size:,} parameters, and the limit "
            f"is {MAX_PARAMETERS:,}. Use fewer threshold covariates or fewer vignettes."
        )


def _sunk_first_cuts(maximum: MLEstimate) -> Array:
    """Mark the amended form's slopes that take some first cut point down to its floor."""
    layout, signs = maximum.layout, maximum.optimum.signs
    cut_layout = layout.cut_layout()
    slopes = np.isin(layout.positions, cut_layout.table[0, 1:]) & cut_layout.first_in_exp
    if not slopes.any():
        return slopes
    if signs is not None and signs[slopes].any():
        return slopes & (signs != 0)
    for rows in maximum.problem.likelihood.questions:
        cuts = rows.equation.thresholds
        assert isinstance(cuts, VaryingCuts)
        index = cuts.indices[1]
        if (values := index(maximum.theta)).min() < _AT_THE_BOUNDARY:
            lowest = index.columns.take(np.atleast_1d(values.argmin())).dense()[:, 0]
            steepest = index.where.start + (lowest * maximum.theta[index.where]).argmin()
            return layout.positions == steepest
    return np.zeros_like(slopes)


def _recoding_advice(maximum: MLEstimate, sunk: Array) -> str:
    layout = maximum.layout
    cut_layout = layout.cut_layout()
    is_sunk = np.isin(cut_layout.table[0, 1:], layout.positions[sunk])
    names = np.array(cut_layout.design.names)[is_sunk]
    return (
        f"The amended model has no finite maximum: it cannot lower the first cut point as far as "
        f"the answers ask for {listing(names)}, so its statistics are limits and have no p-values. "
        "Recode so that those with the lowest first cut point are at zero: make them the "
        "reference level of a factor, replace a dummy d by 1 - d, or reverse a number."
    )
