"""The report: one HTML page that needs no other file, no network and no script."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from cutpoints.analysis.effects.averages import subsamples_from
from cutpoints.api.needs import require
from cutpoints.data.view.labelling import showing
from cutpoints.data.view.privacy import MIN_GROUP
from cutpoints.progress import progress
from cutpoints.report import opening
from cutpoints.report.fitted import FittedModel
from cutpoints.report.parts import Bars, Picture, Section
from cutpoints.report.private import private_estimate
from cutpoints.report.render import collected_warnings, render
from cutpoints.report.sections.checks import checks_section
from cutpoints.report.sections.data import data_cautions, data_section
from cutpoints.report.sections.effects import chosen_pair, effects_section
from cutpoints.report.sections.estimates import estimates_section, groups_section
from cutpoints.report.sections.repeating import repeating_section
from cutpoints.report.sections.trait import trait_sections
from cutpoints.report.sections.vignettes import reporting_section, vignettes_section

_FEW_ROWS = 64


def page(
    given: FittedModel, *, title: str | None, about: str | None, command: str | None, versus: Any
) -> str:
    """Run every analysis that applies, and return the HTML."""
    is_scale = given.offers("reliability")
    if is_scale and versus is not None:
        require(given.estimate, "versus")
    pair = chosen_pair(given, versus)
    estimate, privacy = private_estimate(given.estimate, given.min_group)
    fitted = replace(given, estimate=estimate)
    makers: list[Callable[[FittedModel], Section]] = trait_sections()
    if not is_scale:
        makers = [
            data_section,
            lambda fitted: effects_section(fitted, pair),
            reporting_section,
            vignettes_section,
            groups_section,
            estimates_section,
            checks_section,
        ]
    sections = []
    with (
        showing(fitted.problem.labels),
        subsamples_from(_FEW_ROWS),
        collected_warnings() as raised,
        progress("Writing the report", len(makers)) as advance,
    ):
        for make in makers:
            sections.append(make(fitted).labelled())
            advance(1)
    options: dict[str, Any] = {"title": title, "about": about, "focus": given.focus, "versus": pair}
    options["min_group"] = None if given.min_group == MIN_GROUP else given.min_group
    notes = list(dict.fromkeys([*fitted.problem.notes, *estimate.notes, *raised]))
    notes[:0] = filter(None, [estimate.caution])
    sections += [
        Section("Notes for the analyst", [*notes]),
        repeating_section(given, command, options),
    ]

    data, *others = sections
    compared = [finding for section in others for finding in section.compared]
    remarks = [text for section in others for text in section.findings]
    verdicts = [(section, each) for section in sections for each in section.verdicts]
    picture = _lead_picture(sections)
    items, question = len(fitted.problem.spec.items), fitted.question
    subject = f"A scale of {items} items" if is_scale else question
    if subject == fitted.answer:
        subject = f"Answers to “{question}”"
    return render(
        "page.html",
        title=title or subject,
        about=about,
        overview=[subject] * bool(title) + data.findings,
        alarms=[(s, each) for s, each in verdicts if each.outcome == "failed"],
        picture=picture,
        findings=opening.headlines(fitted, compared, remarks),
        notes=[*opening.plain_notes(fitted, notes), *data_cautions(fitted), *privacy],
        guide=opening.guide(fitted),
        verdicts=verdicts,
        sections=[section for section in sections if section.parts],
    )


def _lead_picture(sections: list[Section]) -> Bars | Picture | None:
    """Return the first finding's bars, or else move the first drawing out of its fold."""
    for finding in (each for section in sections for each in section.compared):
        if finding.picture is not None and finding.picture.bars:
            return finding.picture
    for section in sections:
        for part in section.parts:
            if isinstance(part, Picture):
                section.parts = [each for each in section.parts if each is not part]
                return part
    return None
