"""Whether the model suits the data, with a verdict for each check."""

from collections.abc import Callable, Iterator

import pandas as pd

from cutpoints.analysis.checks.goodness import goodness_of_fit
from cutpoints.analysis.findings import SIZE, Findings, holm
from cutpoints.analysis.hypotheses.brant import OVERALL, brant_test
from cutpoints.analysis.hypotheses.parallel_slopes import parallel_tests, scale_tests
from cutpoints.analysis.hypotheses.terms import fitted_terms, term_tests
from cutpoints.data.formula import Terms
from cutpoints.display import Heading, percent
from cutpoints.estimates.draws import Draws
from cutpoints.plot.answer_checks import classification_grid, share_bars
from cutpoints.report.parts import Omitted, Part, Section, Verdict, picture, untitled
from cutpoints.report.sentences import Span, series
from cutpoints.report.subject import MOST_ANSWERS, Subject

BY_LIKELIHOOD = "These tests use a maximum likelihood fit of the same model."
_REPRODUCES = "Does the model reproduce the share of each answer?"
_PARALLEL = "Is each association equally strong all along the scale?"
_SPREAD = "Do all kinds of people vary as much as the model assumes?"
_FITS = "Do people answer as predicted, from lowest to highest?"


def checks_section(subject: Subject) -> Section:
    """Run the checks that have a meaning for this model, and that are quick."""
    section = Section("Checks")
    if isinstance(subject.estimate, Draws):
        _sampling(subject, section)
    if subject.is_short_scale:
        section.begin("Surveys simulated from the model")
        section.check("The predictive check", _REPRODUCES, _predictive, subject)
        section.add("Observed against simulated answers", _classification, subject)
    else:
        section.parts.append(Omitted("There are too many different answers to simulate each."))
    _residuals(subject, section)
    if subject.predictors:
        if isinstance(subject.estimate, Draws):
            section.begin("Tests of the model", BY_LIKELIHOOD)
        section.check("Parallel slopes", _PARALLEL, _parallel, subject)
        section.check("Tests of scale", _SPREAD, _scale, subject)
        section.check("Goodness of fit", _FITS, _goodness, subject)
        section.add("Tests of terms", _terms, subject)
        section.add("Pseudo R-squared", _explained, subject, section.findings)
    return section


def judged(question: str, p_values: pd.Series, worry: str) -> Verdict:
    """Fail a check on its smallest p-value."""
    if p_values.isna().all():
        return Verdict(question, "not checked")
    return Verdict(question, "failed" if p_values.min() < SIZE else "passed", worry)


def _sampling(subject: Subject, section: Section) -> None:
    plot, caution = subject.result.plot, subject.estimate.caution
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
    pictures: dict[str, tuple[Callable, str]] = {
        "Trace of the chains": (plot.trace, "Each panel should look like an even band of noise."),
        "Posterior densities": (plot.density, "The higher the curve, the more plausible a value."),
        "Autocorrelation of the chains": (plot.autocorrelation, "Lines should drop to zero fast."),
    }
    for name, (draw, caption) in pictures.items():
        section.draw(name, caption, draw)
    section.add("Leave-one-out cross-validation", _loo, subject)


def _loo(subject: Subject) -> Iterator[Part]:
    subject.afford_draws("loo()")
    loo = subject.result.loo()
    heading, table, reliable, *_ = loo.blocks()
    yield from (heading, table)
    # The printed verdict names the rows at fault, and their labels may identify people.
    yield (
        f"Do not rely on this estimate: {count:,} of the rows each move the posterior too far "
        f"(Pareto k above {loo.k_limit:.2g}). loo().unreliable lists them."
        if (count := len(loo.unreliable))
        else reliable
    )


def _predictive(subject: Subject, question: str) -> Iterator[Part]:
    check = subject.result.predictive_check(subject.grouping(subject.predictors), seed=subject.seed)
    by = f" by {check.by[0]}" if check.by else ""
    yield judged(
        question,
        pd.Series([check.p_value]),
        f"The model does not fully reproduce the answers{by}, so its chances for single answers "
        "are approximate.",
    )
    yield check.verdict
    caption = "If the model is right, the real shares lie within the simulated ranges."
    caption += " Without groups, this is an easy check to pass." * (not check.by)
    yield picture("Predictive check", caption, share_bars, check, None)


def _classification(subject: Subject) -> Iterator[Part]:
    table = subject.result.classification()
    yield Heading("Observed against simulated answers")
    yield (
        f"An answer simulated from the model matches a person's own {table.accuracy:.1%} of the "
        f"time, against {table.baseline:.1%} with no predictors. The most probable answer matches "
        f"{table.modal_accuracy:.1%} of the time, against {table.modal_baseline:.1%}. Such figures "
        "are low for most rating scales, even under the true model."
    )
    caption = "The more that lies on the diagonal, the better individuals are predicted."
    yield picture("Observed against simulated answers", caption, classification_grid, table, None)


def _residuals(subject: Subject, section: Section) -> None:
    plot, seed = subject.result.plot, subject.seed
    section.begin(
        "Residuals",
        "A residual is the part of an answer that the model does not explain. These pictures are "
        "judged by eye: a pattern points to something that the model misses.",
    )
    if subject.predictors:
        caption = "A slope or a curve in the mean suggests a missing predictor or interaction."
        section.draw("Residuals against the fitted mean", caption, plot.residuals, seed=seed)
        numbers = (n for n in subject.featured if not subject.is_discrete(n))
        name = next((n for n in numbers if not subject.is_crowded(n)), subject.featured[0])
        caption = f"A pattern suggests that the association with {name} has another shape."
        section.draw(f"Residuals against {name}", caption, plot.residuals, name, seed=seed)
    caption = "A steady bend away from the line suggests trying another link function."
    section.draw("Q-Q plot of the residuals", caption, plot.qq, seed=seed)
    caption = "Many points outside the band mean that neighbouring rows are alike."
    section.draw(
        "Autocorrelation of the residuals", caption, plot.residual_autocorrelation, seed=seed
    )


def _term_count(subject: Subject) -> int:
    return len({term for design in subject.problem.designs for term in fitted_terms(design)})


def _with_verdict(test: Findings, verdict: Verdict) -> Iterator[Part]:
    yield from (Heading(test.title), verdict, *untitled(test.blocks()))


def _parallel(subject: Subject, question: str) -> Iterator[Part]:
    problem, cuts = subject.problem, subject.estimate.layout.cut_layout().count
    terms = set(fitted_terms(problem.designs.mean))
    if cuts < 2 or terms <= set(problem.spec.thresholds):
        return  # The model makes no such assumption.
    fits, widened = 3 * len(terms), min(cuts, MOST_ANSWERS)
    is_plain = not (problem.spec.multilevel or problem.spec.thresholds or problem.spec.scale)
    if is_plain and not subject.affords(fits, widened):
        subject.afford("brant()", widened / 2, widened / 3)
        test: Findings = brant_test(subject.maximum)
    else:
        subject.afford("test_parallel()", fits, widened)
        test = parallel_tests(subject.maximum)
    worry = (
        "The association with {} is stronger on some parts of the answer scale than on others. "
        "The model averages over that, so its chances for single answers are approximate."
    )
    yield from _with_verdict(test, _by_term(question, test, problem.spec.thresholds, worry))


def _scale(subject: Subject, question: str) -> Iterator[Part]:
    subject.afford("test_scale()", 3 * _term_count(subject), widened=1.5)
    test = scale_tests(subject.maximum)
    worry = (
        "How widely people differ from each other changes with {}. The model does not allow for "
        "that, so its chances for the highest and lowest answers are approximate."
    )
    yield from _with_verdict(test, _by_term(question, test, subject.problem.spec.scale, worry))


def _by_term(question: str, test: Findings, free: Terms, worry: str) -> Verdict:
    """Judge as the test's own verdict does. A `free` term may differ at no fault of the model."""
    p_values = test.table["p_value"].dropna()
    if OVERALL in p_values:
        names = list(p_values.index[p_values < SIZE].drop(OVERALL, errors="ignore"))
        return judged(question, p_values[[OVERALL]], worry.format(series(names) or "a predictor"))
    assumed = holm(p_values).drop(list(map(str, free)), errors="ignore")
    return judged(question, assumed, worry.format(series(list(assumed.index[assumed < SIZE]))))


def _goodness(subject: Subject, question: str) -> Iterator[Part]:
    subject.afford("goodness_of_fit()", 1, widened=1.2)
    test = goodness_of_fit(subject.maximum)
    worry = (
        "Some people answer differently from what the model predicts, so it may be missing a "
        "curve or a combination of predictors."
    )
    yield from _with_verdict(test, judged(question, test.table["p_value"], worry))


def _terms(subject: Subject) -> Iterator[Part]:
    count = sum(len(fitted_terms(design)) for design in subject.problem.designs)
    yield from term_tests(subject.maximum, None if subject.affords(count) else "wald").blocks()


def _explained(subject: Subject, findings: list[str]) -> Iterator[Part]:
    subject.afford("pseudo_r2()", 1, widened=0)
    measures = subject.result.pseudo_r2()
    yield from measures.blocks()
    span = Span.of(measures.tidy().loc["McKelvey-Zavoina"])
    # The interval can never reach zero, so one that comes close says too little for a headline.
    if span.is_known and span.low > span.estimate / 3:
        findings.append(
            f"The predictors account for about {percent(span.estimate)} of how people differ in "
            f"what the question measures (95% interval {percent(span.low)} to "
            f"{percent(span.high)})."
        )
