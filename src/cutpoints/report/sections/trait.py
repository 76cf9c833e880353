"""The sections of a graded model's report: its items, its reliability, and their checks."""

from collections.abc import Callable, Iterator

from cutpoints.analysis.findings import SIZE
from cutpoints.api import summary
from cutpoints.api.methods import items
from cutpoints.api.methods.effects import pairwise
from cutpoints.api.pictures.items import MOST_PANELS
from cutpoints.api.plots import ResultPlots
from cutpoints.data.predictors import is_factor
from cutpoints.data.view.labelling import shown
from cutpoints.estimates.draws import Draws
from cutpoints.plot.diverging_bars import likert
from cutpoints.report.comparisons import joint_level
from cutpoints.report.fitted import FittedModel, too_slow
from cutpoints.report.opening import in_order
from cutpoints.report.parts import Finding, Part, Section, Verdict, narrow, picture, untitled
from cutpoints.report.sentences import Span, difference, series, value

_MOST_GROUPINGS = 3
_DIF_ALLOWANCE = 5e7  # respondents x items squared: about half a minute


def trait_sections() -> list[Callable[[FittedModel], Section]]:
    """Return what makes each section, in order."""
    return [_data, _scale, _estimates, _checks]


def _data(fitted: FittedModel) -> Section:
    section, problem = Section("The data"), fitted.problem
    *counts, account = summary.data_blocks(problem)
    section.parts += [account, "A person who skipped an item still counts for the others."]
    data, spec = problem.data, problem.spec
    lengths = {len(levels) for levels in data.levels.values()}
    if len({frozenset(x) for x in data.levels.values()}) == 1 and len(spec.items) <= MOST_PANELS:
        caption = "Each bar is an item, with the answers as they were given and none reversed."
        section.draw("The answers", caption, _bars, fitted)
    section.parts += counts
    if spec.reverse:
        section.parts.append(f"The model reverses {series(list(spec.reverse))}.")
    answers = " to ".join(map(str, sorted({min(lengths), max(lengths)})))
    section.findings.append(
        f"The analysis covers {data.nobs:,} people and {len(spec.items)} items with {answers} "
        "answers each, taken to measure one trait."
    )
    return section


def _bars(fitted: FittedModel) -> object:
    data, spec = fitted.problem.data, fitted.problem.spec
    options = {name: getattr(spec, name) for name in ("missing", "counts", "weights")}
    levels = spec.levels_of(spec.answer)
    return narrow(likert)(data.source.iloc[data.rows], spec.items, levels=levels, **options)


def _scale(fitted: FittedModel) -> Section:
    section, names = Section("The scale"), fitted.problem.spec.items
    measures = items.reliability(fitted.estimate)
    section.begin(
        "Reliability",
        "The share of the differences between people's scores that is real, and not noise. About "
        "0.7 is enough to compare groups, and about 0.9 to judge single people. Marginal is for "
        "those who answer every item, empirical is of these scores, and alpha is of a plain sum.",
    )
    section.parts.append(measures.to_frame())
    section.findings.append(f"The scores have a reliability of {measures['empirical']:.2f}.")
    caption = "Where a curve is high, people are measured precisely."
    section.draw("Information", caption, fitted.plot.information)
    caption = "The chance of each answer as the trait rises. Steep curves tell people apart best."
    caption += f" These are the first {MOST_PANELS} items." * (len(names) > MOST_PANELS)
    section.draw("The items' curves", caption, fitted.plot.item_curves, names[:MOST_PANELS])
    return section


def _estimates(fitted: FittedModel) -> Section:
    section, estimate = Section("Estimates"), fitted.estimate
    section.parts.append(
        "The model supposes that each person has a level of one unseen trait. A loading says how "
        "closely an item follows it, and a coefficient how far a predictor moves it, in standard "
        "deviations of the trait among people with the same predictors."
    )
    caption = "An item near zero says little about the trait, and a negative one runs against it."
    section.draw("Loadings", caption, fitted.plot.coefficients, "loading")
    if isinstance(estimate, Draws):
        section.parts += summary.posterior_estimate_blocks(estimate)
    else:
        section.parts += summary.fit_estimate_blocks(fitted.maximum)
    for name in fitted.featured:
        section.add(f"The finding for {name}", _compared, fitted, name, section.compared)
    section.compared = in_order(fitted, section.compared)
    return section


def _compared(fitted: FittedModel, name: str, found: list[Finding]) -> list[Part]:
    """Find the widest clear gap in the trait between a predictor's values."""
    estimate, values = fitted.estimate, fitted.compared(name)
    if is_factor(fitted.column(name)) and not fitted.is_crowded(name):
        level = joint_level(fitted.column(name).nunique())
        rows = pairwise(estimate, name, level=level).tidy().iterrows()
        gaps = [(row["second"], row["first"], Span.of(row)) for _, row in rows]
    elif name in estimate.layout.labels and sum(name in each for each in fitted.columns) == 1:
        slope = Span.of(estimate.point.frame(estimate.layout.labels).loc[name])
        gaps = [(values[1], values[0], Span(*(x * (values[1] - values[0]) for x in slope)))]
    else:
        return []
    *ends, gap = max(gaps, key=lambda x: (x[2].is_clear, x[2].is_known, abs(x[2].estimate)))
    first, second = (value(shown().level(name, each)) for each in ends)
    amount = difference(gap, "standard deviations", 2)
    text = f"For {first} rather than {second}, the trait is {amount}."
    found.append(Finding(name, fitted.topic(name), text, gap))
    return []


def _checks(fitted: FittedModel) -> Section:
    section = Section("Checks")
    section.check("Item fit", "Does each item follow the model's curve?", _item_fit, fitted)
    names = [x for x in fitted.predictors if fitted.is_discrete(x) and fitted.can_group_by(x)]
    for name in names[:_MOST_GROUPINGS]:
        question = f"Do the items mean the same for all groups of “{fitted.topic(name)}”?"
        section.check(f"Items by {name}", question, _dif, fitted, name)
    return section


def _asked(fitted: FittedModel, names: list[str]) -> str:
    return series([f"“{fitted.topic(name)}”" for name in names], 2)


def _item_fit(fitted: FittedModel, question: str) -> Iterator[Part]:
    found = items.item_fit(fitted.maximum)
    table = found.table
    if table["p_value"].isna().all():
        yield Verdict(question, "not checked")
    else:
        off = list(table.index[table["p_adjusted"] < SIZE])
        worry = f"The answers to {_asked(fitted, off)} depart from the model: scores are rough."
        yield Verdict(question, "failed" if off else "passed", worry)
    yield from untitled(found.blocks())


def _dif(fitted: FittedModel, name: str, question: str) -> Iterator[Part]:
    if len(fitted.problem.data) * len(fitted.problem.spec.items) ** 2 > _DIF_ALLOWANCE:
        raise too_slow(f"test_dif({name!r})")
    tests = items.test_dif(fitted.maximum, name)
    worry = (
        f"People who differ in “{fitted.topic(name)}” answer {_asked(fitted, tests.flagged)} "
        "differently at the same level of the trait, so a gap may partly reflect the wording."
    )
    yield Verdict(question, "failed" if tests.flagged else "passed", worry)
    yield from untitled(tests.blocks())
    caption = "The gap between the groups, and the items on which they differ most."
    yield picture(f"Items by {name}", caption, ResultPlots(fitted.maximum).dif, tests)
