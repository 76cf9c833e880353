"""The parameters, and how groups differ in a multilevel model."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cutpoints.analysis.effects.group_effects import variance_tests
from cutpoints.api import summary
from cutpoints.display import Heading, percent
from cutpoints.estimates.draws import Draws
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.plot.caterpillar import caterpillar
from cutpoints.report.parts import Omitted, Part, Section, picture
from cutpoints.report.sentences import Span
from cutpoints.report.subject import Subject

_MOST_COEFFICIENTS = 30
_MOST_GROUP_PICTURES = 4


def estimates_section(subject: Subject) -> Section:
    """Show the coefficient plot and the tables of the printed summary."""
    section, estimate = Section("Estimates"), subject.estimate
    section.parts.append(
        "The model supposes that each person has a level on an unseen sliding scale, the latent "
        "scale, and that cut points divide it into the answers. A coefficient says how far a "
        "predictor moves people along it. Read the signs here, and the sizes under Effects."
    )
    labels = estimate.layout.labels[estimate.layout.of_kind("coef", "scale")]
    if any("[T." in label for label in labels):
        section.parts.append(
            "A label such as region[T.north] compares north with one reference region."
        )
    if len(labels):
        caption = "A line that crosses zero leaves the direction in doubt."
        if len(labels) > _MOST_COEFFICIENTS:
            caption += f" These {_MOST_COEFFICIENTS} of {len(labels):,} are the most precise."
            places = estimate.layout.labels.get_indexer(labels)
            labels = labels[np.sort(np.argsort(estimate.point.se[places])[:_MOST_COEFFICIENTS])]
        section.draw("Coefficients", caption, subject.result.plot.coefficients, list(labels))
    if isinstance(estimate, Draws):
        section.parts += summary.model_blocks(subject.problem, "Bayesian sampling")
        section.parts += summary.posterior_estimate_blocks(estimate)
        key = (
            "Mean is the estimate and sd its uncertainty. R-hat near 1 and an ESS in the hundreds "
            "or more show that the sampler did its job."
        )
    else:
        assert isinstance(estimate, MLEstimate)
        section.parts += summary.model_blocks(subject.problem, estimate.method)
        section.parts += summary.fit_estimate_blocks(estimate)
        key = (
            "The se is the standard error. A small p means that an estimate this far from zero "
            "would be rare if the true value were zero."
        )
    section.parts.append(f"{key} The columns 2.5% and 97.5% are the ends of the 95% interval.")
    return section


def groups_section(subject: Subject) -> Section:
    """Show how much the groups differ. They may be people, so none is named."""
    section, groups = Section("Groups"), subject.estimate.layout.groups
    if not groups:
        return section
    section.parts.append(
        "Answers from the same group tend to be alike, and the model allows for that. Groups can "
        "be individual people, so they are ranked here and not named; group_effects() names them."
    )
    section.add("The share that lies between groups", _shares, subject, section.findings)
    effects = [(g.name, effect) for g in groups if g.term.factors for effect in g.effect_names]
    for name, effect in effects[:_MOST_GROUP_PICTURES]:
        section.add(f"Effects of {name}", _ranked, subject, name, effect)
    if rest := effects[_MOST_GROUP_PICTURES:]:
        section.parts.append(Omitted(f"{len(rest)} more effects: plot.groups() draws them."))
    if isinstance(subject.estimate, MLEstimate):
        section.add("Tests of group variances", _tests, subject)
    return section


def _shares(subject: Subject, findings: list[str]) -> Iterator[Part]:
    table, problem = subject.result.icc(), subject.problem
    varies = problem.spec.scale or any(group.slopes for group in problem.spec.groups)
    where = " This holds for a respondent with average predictors."
    yield Heading("The share that lies between groups (intraclass correlation)")
    yield table
    yield "Each is a share of the latent variation that the predictors leave." + where * bool(
        varies
    )
    # A share that differs from person to person is no headline.
    for name, row in () if varies else table.iterrows():
        if (span := Span.of(row)).is_known:
            findings.append(
                f"Differences from one {name} to another make up {percent(span.estimate)} of the "
                f"variation that the predictors leave unexplained (95% interval "
                f"{percent(span.low)} to {percent(span.high)})."
            )


def _ranked(subject: Subject, name: str, effect: str) -> Iterator[Part]:
    table = subject.result.group_effects(name).xs(effect, level="effect").sort_values("estimate")
    ranks = [f"rank {rank}" for rank in range(1, len(table) + 1)]
    table.index = pd.MultiIndex.from_product([ranks, [effect]], names=[name, "effect"])
    caption = "Each line is a group. Where lines overlap, the order of those groups is uncertain."
    caution = subject.estimate.caution
    yield picture(f"Effects of {name}", caption, caterpillar, table, effect, 0.95, caution, None)


def _tests(subject: Subject) -> Iterator[Part]:
    subject.afford("test_variances()", sum(g.width for g in subject.estimate.layout.groups))
    yield from variance_tests(subject.maximum).blocks()
