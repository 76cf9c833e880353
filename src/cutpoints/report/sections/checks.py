"""Whether the model suits the data, with a verdict for each check."""

from collections.abc import Iterable, Iterator

import pandas as pd

from cutpoints.analysis.checks.residual_patterns import scatter
from cutpoints.analysis.effects.parameters import posterior_table
from cutpoints.analysis.findings import SIZE, Findings, holm
from cutpoints.analysis.hypotheses.brant import OVERALL
from cutpoints.analysis.hypotheses.terms import fitted_terms
from cutpoints.api.methods import checks, hypotheses
from cutpoints.api.needs import offers
from cutpoints.data.formula import Terms
from cutpoints.display import Heading
from cutpoints.estimates.draws import Draws
from cutpoints.plot.answer_checks import share_bars
from cutpoints.plot.residual_plots import residual_scatter
from cutpoints.report.fitted import MOST_ANSWERS, FittedModel
from cutpoints.report.parts import Omitted, Part, Section, Verdict, picture, untitled
from cutpoints.report.sentences import series

_MOST_TRACES = 3
BY_LIKELIHOOD = "These tests use a maximum likelihood fit of the same model."
_REPRODUCES = "Does the model reproduce the share of each answer?"
_PARALLEL = "Is each association equally strong all along the scale?"
_SPREAD = "Do all kinds of people vary as much as the model assumes?"
_FITS = "Do people answer as predicted, from lowest to highest?"


def checks_section(fitted: FittedModel) -> Section:
    """Run the checks that have a meaning for this model, and that are quick."""
    section = Section("Checks")
    if fitted.offers("plot.trace"):
        _sampling(fitted, section)
    if fitted.is_short_scale:
        section.begin("Surveys simulated from the model")
        section.check("The predictive check", _REPRODUCES, _predictive, fitted)
        section.add("Observed against simulated answers", _classification, fitted)
    else:
        section.parts.append(Omitted("There are too many different answers to simulate each."))
    if fitted.predictors:
        if not fitted.offers("test_terms"):
            section.begin("Tests of the model", BY_LIKELIHOOD)
        section.check("Parallel slopes", _PARALLEL, _parallel, fitted)
        section.check("Tests of scale", _SPREAD, _scale, fitted)
        section.check("Goodness of fit", _FITS, _goodness, fitted)
        section.add("Tests of terms", _terms, fitted)
        section.add("Pseudo R-squared", _explained, fitted)
    _residuals(fitted, section)
    return section


def judged(question: str, p_values: pd.Series, worry: str) -> Verdict:
    """Fail a check on its smallest p-value."""
    if p_values.isna().all():
        return Verdict(question, "not checked")
    return Verdict(question, "failed" if p_values.min() < SIZE else "passed", worry)


def _sampling(fitted: FittedModel, section: Section) -> None:
    plot, caution = fitted.plot, fitted.estimate.caution
    section.begin("The sampler")
    # The caution itself already opens the report.
    section.parts.append(
        Verdict("Did the computation settle on an answer?", "failed" if caution else "passed")
    )
    section.parts.append(
        caution
        or "The estimates come from several independent runs of random draws, called chains. "
        "They agree with each other, and there are enough draws."
    )
    assert isinstance(fitted.estimate, Draws)
    table = posterior_table(fitted.estimate)
    slowest = list(table["ess_bulk"].nsmallest(_MOST_TRACES).index)
    caption = "These mix most slowly. Each panel should look like an even band of noise."
    section.draw("Trace of the chains", caption, plot.trace, slowest)
    if caution:
        caption = "Chains that agree have the same curve."
        section.draw("Posterior densities", caption, plot.density, slowest)
        caption = "Lines should drop to zero fast."
        section.draw("Autocorrelation of the chains", caption, plot.autocorrelation, slowest)
    section.add("Leave-one-out cross-validation", _loo, fitted)


def _loo(fitted: FittedModel) -> Iterator[Part]:
    fitted.afford_draws("loo()")
    assert isinstance(fitted.estimate, Draws)
    loo = checks.loo(fitted.estimate)
    heading, table, reliable = loo.blocks()
    yield from (heading, table)
    # The printed verdict names the rows at fault, and their labels may identify people.
    yield (
        f"Do not rely on this estimate: {count:,} of the rows each move the posterior too far "
        f"(Pareto k above {loo.k_limit:.2g}). loo().unreliable lists them."
        if (count := len(loo.unreliable))
        else reliable
    )


def _predictive(fitted: FittedModel, question: str) -> Iterator[Part]:
    check = checks.predictive_check(
        fitted.estimate, fitted.grouping(fitted.predictors), seed=fitted.seed
    )
    by = f" by “{fitted.topic(check.by[0])}”" if check.by else ""
    yield judged(
        question,
        pd.Series([check.p_value]),
        f"The model does not fully reproduce the answers{by}, so its chances for single answers "
        "are approximate.",
    )
    yield check.verdict
    caption = "If the model is right, the real shares lie within the simulated ranges."
    caption += " Without groups, this is an easy check to pass." * (not check.by)
    yield picture("Predictive check", caption, fitted.drawn, share_bars, check, None)


def _classification(fitted: FittedModel) -> Iterator[Part]:
    table = checks.classification(fitted.estimate)
    yield Heading("Observed against simulated answers")
    yield (
        f"An answer simulated from the model matches a person's own {table.accuracy:.1%} of the "
        f"time, against {table.baseline:.1%} with no predictors. The most probable answer matches "
        f"{table.modal_accuracy:.1%} of the time, against {table.modal_baseline:.1%}. Such figures "
        "are low for most rating scales, even under the true model."
    )


def _residuals(fitted: FittedModel, section: Section) -> None:
    """Draw the residuals, and after a failed check the pictures that help to find its cause."""

    def against(name: str | None) -> object:
        rng = checks.generator(fitted.seed)
        return residual_scatter(scatter(fitted.estimate, name, None, rng, fitted.min_group), None)

    section.begin(
        "Residuals",
        "A residual is the part of an answer that the model does not explain. These pictures are "
        "judged by eye: a pattern points to something that the model misses.",
    )
    failed = any(each.outcome == "failed" for each in section.verdicts)
    if fitted.predictors:
        caption = "A slope or a curve in the mean suggests a missing predictor or interaction."
        section.draw("Residuals against the fitted mean", caption, fitted.drawn, against, None)
    if failed and fitted.predictors:
        numbers = (n for n in fitted.featured if not fitted.is_discrete(n))
        name = next((n for n in numbers if not fitted.is_crowded(n)), fitted.featured[0])
        caption = f"A pattern suggests that the association with {name} has another shape."
        section.draw(f"Residuals against {name}", caption, fitted.drawn, against, name)
    if failed or not fitted.predictors:
        caption = "A steady bend away from the line suggests trying another link function."
        section.draw("Q-Q plot of the residuals", caption, fitted.plot.qq, seed=fitted.seed)
    section.parts.append(Omitted("plot.qq() and plot.residual_autocorrelation() look further."))


def _term_count(fitted: FittedModel) -> int:
    return len({term for design in fitted.problem.designs for term in fitted_terms(design)})


def _with_verdict(test: Findings, verdict: Verdict) -> Iterator[Part]:
    yield from (Heading(test.title), verdict, *untitled(test.blocks()))


def _parallel(fitted: FittedModel, question: str) -> Iterator[Part]:
    problem, cuts = fitted.problem, fitted.estimate.layout.cut_layout().count
    terms = set(fitted_terms(problem.designs.mean))
    if cuts < 2 or terms <= set(problem.spec.thresholds):
        return  # The model makes no such assumption.
    fits, widened = 3 * len(terms), min(cuts, MOST_ANSWERS)
    if not fitted.affords(fits, widened) and offers(fitted.maximum, "brant"):
        fitted.afford("brant()", widened / 2, widened / 3)
        test: Findings = hypotheses.brant(fitted.maximum)
    else:
        fitted.afford("test_parallel()", fits, widened)
        test = hypotheses.test_parallel(fitted.maximum)
    worry = (
        "The association with {} is stronger on some parts of the answer scale than on others. "
        "The model averages over that, so its chances for single answers are approximate."
    )
    yield from _with_verdict(test, _by_term(fitted, question, test, problem.spec.thresholds, worry))


def _scale(fitted: FittedModel, question: str) -> Iterator[Part]:
    fitted.afford("test_scale()", 3 * _term_count(fitted), widened=1.5)
    test = hypotheses.test_scale(fitted.maximum)
    worry = (
        "How widely people differ from each other changes with {}. The model does not allow for "
        "that, so its chances for the highest and lowest answers are approximate."
    )
    yield from _with_verdict(
        test, _by_term(fitted, question, test, fitted.problem.spec.scale, worry)
    )


def _by_term(
    fitted: FittedModel, question: str, test: Findings, free: Terms, worry: str
) -> Verdict:
    """Judge as the test's own verdict does. A `free` term may differ at no fault of the model."""
    p_values = test.table["p_value"].dropna()
    if OVERALL in p_values:
        names = list(p_values.index[p_values < SIZE].drop(OVERALL, errors="ignore"))
        return judged(question, p_values[[OVERALL]], worry.format(_asked(fitted, names)))
    assumed = holm(p_values).drop(list(map(str, free)), errors="ignore")
    return judged(question, assumed, worry.format(_asked(fitted, assumed.index[assumed < SIZE])))


def _asked(fitted: FittedModel, terms: Iterable[str]) -> str:
    """Name the questions behind some terms or coefficients."""
    behind = {}
    for each, names in zip(fitted.estimate.layout.parameters, fitted.columns, strict=True):
        behind[each.label] = behind[each.term or ""] = names
    topics = {f"“{fitted.topic(name)}”": None for term in terms for name in behind.get(term, [])}
    return series(list(topics), 2) or "a predictor"


def _goodness(fitted: FittedModel, question: str) -> Iterator[Part]:
    fitted.afford("goodness_of_fit()", 1, widened=1.2)
    test = checks.goodness_of_fit(fitted.maximum)
    worry = (
        "Some people answer differently from what the model predicts, so it may be missing a "
        "curve or a combination of predictors."
    )
    yield from _with_verdict(test, judged(question, test.table["p_value"], worry))


def _terms(fitted: FittedModel) -> Iterator[Part]:
    count = sum(len(fitted_terms(design)) for design in fitted.problem.designs)
    yield from hypotheses.test_terms(
        fitted.maximum, None if fitted.affords(count) else "wald"
    ).blocks()


def _explained(fitted: FittedModel) -> Iterator[Part]:
    fitted.afford("pseudo_r2()", 1, widened=0)
    yield from checks.pseudo_r2(fitted.estimate).blocks()
