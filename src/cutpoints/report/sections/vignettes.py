"""Reporting style: the vignettes, the cut points, and comparisons that are adjusted for it."""

from collections.abc import Iterator

from cutpoints.analysis.vignettes.adjusted.naive import compare_with_naive, naive_estimate
from cutpoints.analysis.vignettes.adjusted.scenarios import threshold_variables
from cutpoints.analysis.vignettes.assumptions.sensitivity import most_adjusted
from cutpoints.api.methods import adjusting, vignettes
from cutpoints.data.predictors import is_factor
from cutpoints.display import Heading
from cutpoints.estimates.draws import Draws
from cutpoints.report.fitted import FittedModel
from cutpoints.report.parts import Omitted, Part, Section, narrow, picture, untitled
from cutpoints.report.private import can_group_by
from cutpoints.report.sections.checks import BY_LIKELIHOOD, judged
from cutpoints.report.sentences import Span, difference

_MOST_GAPS = 2
_MOST_RANKED = 60


def vignettes_section(fitted: FittedModel) -> Section:
    """Show what the answers to the vignettes say before any model is fitted to them."""
    section = Section("Vignettes")
    if not fitted.offers("plot.vignettes"):
        return section
    by = fitted.grouping(_by_style(fitted))
    section.parts.append(
        "A vignette describes an imaginary person, whom respondents rate on the same scale as "
        "themselves. Everyone reads the same description, so differences in their ratings show "
        "how they use the scale."
    )
    caption = "Bars that differ for the same vignette are a sign of different standards."
    section.draw("Answers to the vignettes", caption, narrow(fitted.plot.vignettes), by)
    if len(fitted.problem.spec.vignettes) > 1:
        section.add("Order of the vignettes", _order, fitted)
    section.add("Ranks among the vignettes", _ranks, fitted, by)
    return section


def reporting_section(fitted: FittedModel) -> Section:
    """Show how cut points differ, what adjusting for them changes, and whether that is sound."""
    section, plot = Section("Reporting style"), fitted.plot
    if not fitted.offers("adjusted_shares"):
        return section
    spec, columns = fitted.problem.spec, _by_style(fitted)
    by = fitted.grouping(columns)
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
        # A predictor has a finding of its own, and a grouping in the cut points has none.
        findings = [] if by in fitted.predictors else section.findings
        section.add("The split of the gap", _gap, fitted, by, findings)
    factors = (x for x in columns if is_factor(fitted.column(x)))
    sized = (x for x in factors if 2 < fitted.column(x).nunique() <= _MOST_RANKED)
    if ranked := next(
        (x for x in sized if can_group_by(fitted.problem, x, fitted.min_group)), None
    ):
        section.add("League table", _league, fitted, ranked)
    if fitted.problem.designs.mean.width:
        section.add("Naive against adjusted coefficients", _naive, fitted)
    section.add("Tests of reporting style", _reporting, fitted)
    if spec.vignettes:
        question = "Do the vignettes work as the adjustment assumes?"
        section.check("Tests of the vignettes' assumptions", question, _assumptions, fitted)
    if len(spec.vignettes) > 1 and not spec.multilevel:
        section.add("Choosing vignettes", _choice, fitted)
    if spec.vignettes:
        section.add("Sensitivity to the vignettes", _sensitivity, fitted)
    return section


def _by_style(fitted: FittedModel) -> list[str]:
    """Return the columns that move the cut points: groupings, and then the clearest covariates."""
    covariates = fitted.ranked("threshold")
    return [x for x in threshold_variables(fitted.estimate) if x not in covariates] + covariates


def _league(fitted: FittedModel, by: str) -> Iterator[Part]:
    from cutpoints.plot.vignettes.league import league_ranks

    table = adjusting.league(fitted.estimate, by)
    yield from table.blocks()
    caption = "A long line means that the data leave the group's place open."
    yield picture("League table", caption, league_ranks, table)


def _order(fitted: FittedModel) -> Iterator[Part]:
    order = vignettes.vignette_order(fitted.estimate)
    # The model is told no intended order, so the printed comparison with one would be empty.
    heading, described, _, *rest = order.blocks()
    found = f"From lowest to highest, the answers put them as {' < '.join(order.vignettes)}."
    yield from (heading, described, f"{found} Check that this is the order intended.", *rest)


def _ranks(fitted: FittedModel, by: str | None) -> Iterator[Part]:
    ranks = vignettes.ranks(fitted.estimate)
    yield from ranks.blocks()
    caption = "Where people place themselves among the vignettes, which needs no model."
    yield picture("Ranks among the vignettes", caption, ranks.plot, by)


def _gap(fitted: FittedModel, by: str, findings: list[str]) -> Iterator[Part]:
    split = adjusting.split_gap(fitted.estimate, by)
    yield from split.blocks()
    # Without vignettes the split rests on an assumption that nothing checks: no headline.
    if not fitted.problem.spec.vignettes:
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


def _naive(fitted: FittedModel) -> Iterator[Part]:
    fitted.afford_draws("naive()")
    yield from compare_with_naive(
        fitted.estimate, naive_estimate(fitted.estimate), None, 0.95
    ).blocks()


def _source(fitted: FittedModel) -> list[str]:
    return [BY_LIKELIHOOD] if isinstance(fitted.estimate, Draws) else []


def _reporting(fitted: FittedModel) -> Iterator[Part]:
    yield from (*vignettes.test_reporting(fitted.maximum).blocks(), *_source(fitted))


def _assumptions(fitted: FittedModel, question: str) -> Iterator[Part]:
    # The headline rests on these tests, so they are the last to be given up.
    fitted.afford("test_assumptions()", 0.5)
    tests = vignettes.test_assumptions(fitted.maximum)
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
    yield from (*untitled(tests.blocks()), *_source(fitted))


def _sensitivity(fitted: FittedModel) -> Iterator[Part]:
    from cutpoints.plot.vignettes.sensitivity import sensitivity_forest

    fitted.afford("sensitivity()", 2 * len(fitted.problem.spec.vignettes))
    if (term := most_adjusted(fitted.maximum)) is None:
        return
    found = vignettes.sensitivity(fitted.maximum, term)
    yield from (*found.blocks(), *_source(fitted))
    caption = "This is the predictor whose cut points differ most clearly."
    yield picture("Sensitivity to the vignettes", caption, sensitivity_forest, found)


def _choice(fitted: FittedModel) -> Iterator[Part]:
    subsets = 2 ** len(fitted.problem.spec.vignettes) - 1
    fitted.afford("choose_vignettes()", 1.5 * subsets)
    yield from vignettes.choose_vignettes(fitted.maximum).blocks()
    yield from _source(fitted)
