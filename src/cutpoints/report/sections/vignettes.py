"""Reporting style: the vignettes, the cut points, and comparisons that are adjusted for it."""

from collections.abc import Iterator

from cutpoints.analysis.vignettes.assumptions.assumptions import assess_assumptions
from cutpoints.analysis.vignettes.assumptions.reporting import reporting_tests
from cutpoints.analysis.vignettes.assumptions.score_tests import Options
from cutpoints.analysis.vignettes.assumptions.subsets import compare_subsets
from cutpoints.display import Heading
from cutpoints.estimates.draws import Draws
from cutpoints.report.parts import Omitted, Part, Section, narrow, picture, untitled
from cutpoints.report.sections.checks import BY_LIKELIHOOD, judged
from cutpoints.report.sentences import Span, difference
from cutpoints.report.subject import Subject

_MOST_GAPS = 2


def vignettes_section(subject: Subject) -> Section:
    """Show what the answers to the vignettes say before any model is fitted to them."""
    section, result = Section("Vignettes"), subject.result
    if not (vignettes := subject.problem.spec.vignettes):
        return section
    by = subject.grouping(subject.ranked("threshold"))
    section.parts.append(
        "A vignette describes an imaginary person, whom respondents rate on the same scale as "
        "themselves. Everyone reads the same description, so differences in their ratings show "
        "how they use the scale."
    )
    caption = "Bars that differ for the same vignette are a sign of different standards."
    section.draw("Answers to the vignettes", caption, narrow(result.plot.vignettes), by)
    if len(vignettes) > 1:
        section.add("Order of the vignettes", _order, subject)
    section.add("Ranks among the vignettes", _ranks, subject, by)
    return section


def reporting_section(subject: Subject) -> Section:
    """Show how cut points differ, what adjusting for them changes, and whether that is sound."""
    section, plot = Section("Reporting style"), subject.result.plot
    if not subject.problem.designs.thresholds.width:
        return section
    spec, by = subject.problem.spec, subject.grouping(subject.ranked("threshold"))
    section.parts.append(
        "Two people at the same level can give different answers, because they draw the lines "
        "between the answers, the cut points, in different places. That is their reporting style."
    )
    if by is None:
        section.parts.append(
            Omitted("There are too many groups to draw; adjusted_shares() compares them all.")
        )
    else:
        caption = "The same level falls into different answers where the cut points differ."
        section.draw("Cut points side by side", caption, narrow(plot.thresholds), by=by)
        caption = "The lower bars show what each group would answer if all used the scale alike."
        section.draw("Raw against adjusted answers", caption, narrow(plot.adjusted), by)
        section.add("The split of the gap", _gap, subject, by, section.findings)
    if subject.problem.designs.mean.width:
        section.add("Naive against adjusted coefficients", _naive, subject)
    section.add("Tests of reporting style", _reporting, subject)
    if spec.vignettes:
        question = "Do the vignettes work as the adjustment assumes?"
        section.check("Tests of the vignettes' assumptions", question, _assumptions, subject)
    if len(spec.vignettes) > 1 and not spec.multilevel:
        section.add("Choosing vignettes", _choice, subject)
    return section


def _order(subject: Subject) -> Iterator[Part]:
    order = subject.result.vignette_order()
    # The model is told no intended order, so the printed comparison with one would be empty.
    heading, described, _, *rest = order.blocks()
    found = f"From lowest to highest, the answers put them as {' < '.join(order.vignettes)}."
    yield from (heading, described, f"{found} Check that this is the order intended.", *rest)


def _ranks(subject: Subject, by: str | None) -> Iterator[Part]:
    ranks = subject.result.ranks()
    yield from ranks.blocks()
    caption = "Where people place themselves among the vignettes, which needs no model."
    yield picture("Ranks among the vignettes", caption, ranks.plot, by)


def _gap(subject: Subject, by: str, findings: list[str]) -> Iterator[Part]:
    split = subject.result.split_gap(by)
    yield from split.blocks()
    # Without vignettes the split rests on an assumption that nothing checks: no headline.
    if not subject.problem.spec.vignettes:
        return
    spans = [Span.of(row) for _, row in split.mean.iterrows()]
    # Without an error a part is separation's limit, which makes no headline.
    settled = split.mean["se"].notna().to_numpy().reshape(-1, 3).all(axis=1)
    parts = {name: spans[3 * k : 3 * k + 3] for k, name in enumerate(split.groups) if settled[k]}
    for group in sorted(parts, key=lambda group: -abs(parts[group][1].estimate))[:_MOST_GAPS]:
        findings.append(gap_sentence(group, split.base, *parts[group]))
    if len(parts) > _MOST_GAPS:
        findings[-1] += " The groups that adjusting moves less are under Reporting style."


def gap_sentence(group: str, base: str, raw: Span, style: Span, real: Span) -> str:
    """Say what becomes of a gap in the mean answer once both groups use the scale alike."""

    def stated(span: Span) -> str:
        return difference(span, "scale points", 2)

    if raw.is_clear and real.is_clear and raw.estimate * real.estimate < 0:
        lead = "Allowing for how people use the scale reverses a comparison."
    elif raw.is_clear and not real.is_clear:
        lead = "Once the use of the scale is allowed for, a gap is no longer clear."
    elif style.is_clear:
        lead = "How people use the scale affects a comparison."
    else:
        lead = "Allowing for how people use the scale makes no clear change to a comparison."
    return (
        f"{lead} Compared with the group “{base}”, the average answer of the group “{group}” is "
        f"{stated(raw)}. If both used the scale alike, as judged from the vignettes, it would be "
        f"{stated(real)}. The groups may also differ in the other predictors."
    )


def _naive(subject: Subject) -> Iterator[Part]:
    subject.afford_draws("naive()")
    yield from subject.result.naive().blocks()


def _source(subject: Subject) -> list[str]:
    return [BY_LIKELIHOOD] if isinstance(subject.estimate, Draws) else []


def _reporting(subject: Subject) -> Iterator[Part]:
    yield from (*reporting_tests(subject.maximum).blocks(), *_source(subject))


def _options(subject: Subject) -> Options:
    # The defaults of test_assumptions(), so that a verdict does not hang on the report's seed.
    return Options.checked(subject.maximum, "expected", "auto", 0)


def _assumptions(subject: Subject, question: str) -> Iterator[Part]:
    # The headline rests on these tests, so they are the last to be given up.
    subject.afford("test_assumptions()", 0.5)
    tests = assess_assumptions(subject.maximum, _options(subject))
    p_values = tests.tidy()["p_value"]
    yield Heading("Tests of the vignettes' assumptions")
    yield judged(
        question,
        p_values["verdict" if "verdict" in p_values.index else "own_model"],
        "The data contradict an assumption behind the adjustment for reporting style: that "
        "everyone understands the vignettes alike, and rates them as they rate themselves. Treat "
        "the adjusted comparisons with caution.",
    )
    yield (
        "Response consistency (RC) means that people rate the vignettes as they rate themselves. "
        "Vignette equivalence (VE) means that everyone sees the same level in a vignette."
    )
    yield from (*untitled(tests.blocks()), *_source(subject))


def _choice(subject: Subject) -> Iterator[Part]:
    subsets = 2 ** len(subject.problem.spec.vignettes) - 1
    subject.afford("choose_vignettes()", 1.5 * subsets)
    yield from compare_subsets(subject.maximum, _options(subject), "own_model", None).blocks()
    yield from _source(subject)
