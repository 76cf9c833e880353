"""The parameters, and how groups differ in a multilevel model."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cutpoints.analysis.describe.parameters import SPLINE_COLUMN
from cutpoints.api import summary
from cutpoints.api.methods.groups import group_effects, icc, test_variances
from cutpoints.display import Heading
from cutpoints.estimates.draws import Draws
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.plot.caterpillar import caterpillar
from cutpoints.report.fitted import FittedModel
from cutpoints.report.parts import Omitted, Part, Section, picture
from cutpoints.report.private import large_groups
from cutpoints.report.sentences import Span, percents

_MOST_COEFFICIENTS = 30
_MOST_GROUP_PICTURES = 4


def estimates_section(fitted: FittedModel) -> Section:
    """Show the coefficient plot and the tables of the printed summary."""
    section, estimate = Section("Estimates"), fitted.estimate
    section.parts.append(
        "The model supposes that each person has a level on an unseen sliding scale, the latent "
        "scale, and that cut points divide it into the answers. A coefficient says how far a "
        "predictor moves people along it. Read the signs here, and the sizes under Effects."
    )
    labels = estimate.layout.labels[estimate.layout.of_kind("coef", "scale")]
    if any("[T." in fitted.problem.labels.term(label) for label in labels):
        section.parts.append(
            "A label such as region[T.north] compares north with one reference region."
        )
    labels = labels[[not SPLINE_COLUMN.search(label) for label in labels]]
    if len(labels):
        caption = "A line that crosses zero leaves the direction in doubt."
        if len(labels) > _MOST_COEFFICIENTS:
            caption += f" These {_MOST_COEFFICIENTS} of {len(labels):,} are the most precise."
            places = estimate.layout.labels.get_indexer(labels)
            labels = labels[np.sort(np.argsort(estimate.point.se[places])[:_MOST_COEFFICIENTS])]
        section.draw("Coefficients", caption, fitted.plot.coefficients, list(labels))
    if isinstance(estimate, Draws):
        section.parts += summary.model_blocks(fitted.problem, "Bayesian sampling")
        section.parts += summary.posterior_estimate_blocks(estimate)
        key = (
            "Mean is the estimate and sd its uncertainty. R-hat near 1 and an ESS in the hundreds "
            "or more show that the sampler did its job."
        )
    else:
        assert isinstance(estimate, MLEstimate)
        section.parts += summary.model_blocks(fitted.problem, estimate.method)
        section.parts += summary.fit_estimate_blocks(estimate)
        key = (
            "The se is the standard error. A small p means that an estimate this far from zero "
            "would be rare if the true value were zero."
        )
    section.parts.append(f"{key} The columns 2.5% and 97.5% are the ends of the 95% interval.")
    return section


def groups_section(fitted: FittedModel) -> Section:
    """Show how much the groups differ. They may be people, so none is named."""
    section, groups = Section("Groups"), fitted.estimate.layout.groups
    if not fitted.offers("group_effects"):
        return section
    section.parts.append(
        "Answers from the same group tend to be alike, and the model allows for that. Groups can "
        "be individual people, so they are ranked here and not named; group_effects() names them."
    )
    if any(group.in_cuts for group in groups):
        section.parts.append(
            "A threshold_sd is the spread of reporting styles: of shifts in all the cut points, "
            "which leave the true level alone."
        )
    if not all(group.in_cuts for group in groups):
        section.add("The share that lies between groups", _shares, fitted, section.findings)
    effects = [(g.title, effect) for g in groups if g.term.factors for effect in g.effect_names]
    for name, effect in effects[:_MOST_GROUP_PICTURES]:
        section.add(f"Effects of {name}", _ranked, fitted, name, effect)
    if rest := effects[_MOST_GROUP_PICTURES:]:
        section.parts.append(Omitted(f"{len(rest)} more effects: plot.groups() draws them."))
    if fitted.offers("test_variances"):
        section.add("Tests of group variances", _tests, fitted)
    return section


def _shares(fitted: FittedModel, findings: list[str]) -> Iterator[Part]:
    table, problem = icc(fitted.estimate), fitted.problem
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
            share, low, high = percents(*span)
            findings.append(
                f"Differences from one {name} to another make up {share} of the variation that "
                f"the predictors leave unexplained (95% interval {low} to {high})."
            )


def _ranked(fitted: FittedModel, name: str, effect: str) -> Iterator[Part]:
    table = group_effects(fitted.estimate, name).xs(effect, level="effect")
    large = large_groups(fitted.problem, name, fitted.min_group)
    if not large.any():
        yield Omitted(f"The groups of {name} are too small to show one by one.")
        return
    table = table[large].sort_values("estimate")
    ranks = [f"rank {rank}" for rank in range(1, len(table) + 1)]
    table.index = pd.MultiIndex.from_product([ranks, [effect]], names=[name, "effect"])
    caption = "Each line is a group. Where lines overlap, the order of those groups is uncertain."
    caption += " The smallest groups are left out." * (not large.all())
    yield picture(
        f"Effects of {name}", caption, fitted.drawn, caterpillar, table, effect, 0.95, None
    )


def _tests(fitted: FittedModel) -> Iterator[Part]:
    fitted.afford("test_variances()", sum(g.width for g in fitted.estimate.layout.groups))
    yield from test_variances(fitted.maximum).blocks()
