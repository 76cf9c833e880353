"""The report: one HTML page that needs no other file, no network and no script."""

from typing import Any

from cutpoints.api import summary
from cutpoints.api.needs import require
from cutpoints.data.view.labelling import showing
from cutpoints.estimates.draws import Draws
from cutpoints.progress import progress
from cutpoints.report.fitted import FittedModel
from cutpoints.report.render import collected_warnings, render
from cutpoints.report.sections.checks import checks_section
from cutpoints.report.sections.data import data_cautions, data_section
from cutpoints.report.sections.effects import chosen_pair, effects_section
from cutpoints.report.sections.estimates import estimates_section, groups_section
from cutpoints.report.sections.repeating import repeating_section
from cutpoints.report.sections.trait import trait_sections
from cutpoints.report.sections.vignettes import reporting_section, vignettes_section

_MANY_COMPARISONS = 6


def page(
    fitted: FittedModel,
    notes: list[str],
    *,
    title: str | None,
    about: str | None,
    command: str | None,
    versus: Any,
) -> str:
    """Run every analysis that applies, and return the HTML."""
    options: dict[str, Any] = {"title": title, "about": about}
    if fitted.offers("reliability"):
        if versus is not None:
            require(fitted.estimate, "versus")
        makers, subject = trait_sections(), f"a scale of {len(fitted.problem.spec.items)} items"
    else:
        pair, subject = chosen_pair(fitted, versus), f"“{fitted.question}”"
        options["versus"] = None if versus is None else pair
        makers = [
            data_section,
            estimates_section,
            lambda fitted: effects_section(fitted, pair),
            checks_section,
            vignettes_section,
            reporting_section,
            groups_section,
        ]
    makers.append(lambda fitted: repeating_section(fitted, command, options))
    sections = []
    with (
        showing(fitted.problem.labels),
        collected_warnings() as raised,
        progress("Writing the report", len(makers)) as advance,
    ):
        for make in makers:
            sections.append(make(fitted).labelled())
            advance(1)
    data, *others = sections
    # What reporting style does to a comparison is said before the comparison itself.
    others.sort(key=lambda section: section.title != "Reporting style")
    verdicts = [(section, each) for section in sections for each in section.verdicts]
    cautions = [
        *notes,
        *raised,
        *data_cautions(fitted),
        *(each.worry for _, each in reversed(verdicts) if each.outcome == "failed"),
    ]
    return render(
        "page.html",
        title=title or f"Analysis of {subject}",
        about=about,
        model=summary.model_name(fitted.problem),
        formula=fitted.problem.spec.formula,
        cautions=list(dict.fromkeys(filter(None, cautions))),
        overview=data.findings,
        findings=[finding for section in others for finding in section.findings],
        guide=_guide(fitted, sum(len(x.findings) for x in others if x.title == "Effects")),
        verdicts=verdicts,
        sections=[section for section in sections if section.parts],
    )


def _guide(fitted: FittedModel, comparisons: int) -> list[str]:
    """Say how the findings may be read."""
    if not fitted.predictors:
        return []
    first = "These are associations: they do not show that one thing causes another."
    if len(fitted.predictors) > 1:
        first += " Each difference" + " in percentage points" * fitted.offers("contrast")
        first += " holds the other predictors equal."
    if fitted.offers("adjusted_shares"):
        first += " Percentage points describe answers as given, reporting style included."
    second = (
        "A 95% interval holds the true value with 95% probability, if the model and its priors "
        "are right."
        if isinstance(fitted.estimate, Draws)
        else "A 95% interval is the range of values that fit the data well, if the model is right."
    )
    second += " “No clear difference” does not mean that there is none."
    if comparisons >= _MANY_COMPARISONS:
        second += " Among this many comparisons, one can look clear by chance."
    return [first, second]
