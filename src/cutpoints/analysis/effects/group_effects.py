"""How much groups differ: their effects, the intraclass correlation, and tests of a variance."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from cutpoints.analysis.effects.parameters import parameter_table
from cutpoints.analysis.findings import SIZE, Findings, Row, attempt, ratio_row, table_of
from cutpoints.analysis.hypotheses.ratio import check_ratio, on_boundary, ratio_test
from cutpoints.errors import ModelError, listing, suggestion
from cutpoints.estimates.conditional import GroupTreatment
from cutpoints.estimates.estimate import Estimate, Quantity, Summary
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.fitting.maximum_likelihood import refit
from cutpoints.inference.covariance import exact_slopes
from cutpoints.likelihood.columns import Matrix
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.random.rows import lower_triangle
from cutpoints.model.groupings import PERSON
from cutpoints.model.layout import ParameterLayout
from cutpoints.model.problem import Problem
from cutpoints.parallel import slices

_CELLS = 4_000_000


def grouping_name(estimate: Estimate, name: str | None) -> str:
    """Return the grouping asked for, or by default the first in the formula."""
    groups = estimate.layout.groups
    if name is None:
        return next((group for group in groups if group.term.factors), groups[0]).title
    titles = {group.name: group.title for group in groups} | {g.title: g.title for g in groups}
    if name not in titles:
        raise ModelError(f"The model has no grouping '{name}'. {suggestion(name, titles)}")
    return titles[name]


def group_effects(estimate: Estimate, name: str | None = None, level: float = 0.95) -> pd.DataFrame:
    """Return a row for each group and effect, in the units of the coefficients."""
    name, known = grouping_name(estimate, name), GroupTreatment.of(estimate, "known")
    tables = []
    for group, place in zip(estimate.layout.groups, known.places, strict=True):
        if group.title == name:
            step = _CELLS // (known.parameters.evaluations * group.width)
            parts = [
                _summarise(
                    known,
                    group.to_user,
                    place.start + part.start * group.width,
                    part.stop - part.start,
                    level,
                )
                for part in slices(len(group.groups), step)
            ]
            labels = (
                [":".join(map(str, g)) for g in group.groups]
                if group.groups.nlevels > 1
                else group.groups
            )
            index = pd.MultiIndex.from_product([labels, group.effect_names], names=[name, "effect"])
            tables.append(Summary(*np.concatenate(parts, axis=1)).frame(index))
    return pd.concat(tables)


def _summarise(
    known: GroupTreatment, to_user: Array, start: int, count: int, level: float
) -> Summary:
    layout, where = known.problem.layout, slice(start, start + count * len(to_user))

    def stretch(theta: Array) -> Array:
        return layout.latent_units(theta)[1]

    def unstretched(theta: Array) -> Array:
        return theta[..., where].reshape(*theta.shape[:-1], count, -1) @ to_user.T

    def jacobian(theta: Array) -> Matrix:
        by_scale = exact_slopes(stretch, theta[: layout.size], np.eye(layout.size))
        own = sparse.kron(sparse.eye_array(count), to_user * stretch(theta))
        before, after = (
            sparse.csr_array((own.shape[0], n))
            for n in (start - layout.size, len(theta) - where.stop)
        )
        return sparse.hstack(
            [sparse.csr_array(np.outer(unstretched(theta), by_scale)), before, own, after], "csr"
        )

    return known.parameters.summarise(
        lambda t: unstretched(t) * stretch(t)[..., None, None], level, jacobian=jacobian
    )


def intraclass_correlations(estimate: Estimate, level: float = 0.95) -> pd.DataFrame:
    """Return each grouping's share of the latent variance left to an average respondent."""
    layout, error = estimate.layout, estimate.layout.link.variance
    names = [group.name for group in layout.groups if group.term.intercept and not group.in_cuts]
    if np.isinf(error) or not names:
        raise ModelError(
            "The intraclass correlation needs a group intercept in the mean, and a link whose "
            "error has a variance, which cauchit's has not."
        )

    def spreads(theta: Array) -> Array:
        by_name = _average_variances(layout, theta)
        return np.sqrt(np.stack([by_name[name] for name in names], axis=-1))

    def shares(theta: Array) -> Array:
        total = error + sum(_average_variances(layout, theta).values())
        return spreads(theta) ** 2 / np.asarray(total)[..., None]

    table = estimate.summarise(shares, level, within="probability").frame(
        pd.Index(names, name="grouping")
    )
    if isinstance(estimate, MLEstimate):
        # Near zero the delta method fails, so carry over the spread's own interval.
        ends, has_se = _spread_intervals(estimate, names, spreads, level)
        total = error + sum(_average_variances(layout, estimate.theta).values())
        rest = (total - spreads(estimate.theta) ** 2)[:, None]
        mapped = ~(table["se"] < table["estimate"] / 2).to_numpy() | (len(names) == 1)
        table.loc[mapped, ["low", "high"]] = (1 - rest / (rest + ends**2))[mapped]
        table["se"] = table["se"].where(has_se)
        table["estimate"] = shares(estimate.variance.restricted(estimate.theta))
    return table


def _average_variances(layout: ParameterLayout, theta: Array) -> dict[str, Array]:
    """Return each grouping's variance for the average respondent, in units of their scale."""
    scale = layout.designs.scale
    centre = scale.centre / scale.spread * (not layout.centres_scale)
    unit = np.exp(2 * theta[..., layout.where["scale"]] @ centre)
    variances: dict[str, Array] = {}
    for group, where in zip(layout.groups, layout.group_where, strict=True):
        if group.in_cuts:
            continue
        loadings = group.average_effects @ lower_triangle(theta[..., where], group.width)
        variances[group.name] = variances.get(group.name, 0) + (loadings**2).sum(axis=-1) / unit
    return variances


def _spread_intervals(
    maximum: MLEstimate, names: list[str], spreads: Quantity, level: float
) -> tuple[Array, Array]:
    """Return the intervals of the average respondent's spreads, and whether each has an error."""
    value, se, *ends = maximum.summarise(spreads, level, within="positive")
    labels = [f"sd({name})" for name in names]
    df = maximum.reported_df[maximum.layout.labels.get_indexer(labels)]
    wald = np.fmax(maximum.interval(value, se, level, "real", df), 0)
    own = np.where(se < value / 4, ends, wald).T
    for k, label in enumerate(labels):
        own[k] = maximum.variance.spread_limits(label, value[k], se[k], level) or own[k]
    # Where the table of parameters has that very spread, it may have a profile interval.
    reported = parameter_table(maximum, level).loc[labels]
    same = np.isclose(reported["estimate"], spreads(maximum.variance.restricted(maximum.theta)))
    limits = np.where(same[:, None], reported[["low", "high"]], own)
    return limits, ~same | reported["se"].notna().to_numpy()


def variance_tests(maximum: MLEstimate) -> Findings:
    """Test each group slope, or the intercept of a grouping that has no slopes."""
    check_ratio(maximum, "A test of a variance", "Fit without robust errors or a survey design.")
    table = table_of(
        {
            name: attempt(_test, maximum, changes)
            for name, changes in _smaller_models(maximum.problem).items()
        },
        "effect",
    )
    about = (
        "Likelihood-ratio tests that an effect is the same in every group. A variance cannot be "
        "negative, so each p-value mixes two chi-square distributions equally."
    )
    differ = table.index[table["p_value"] < SIZE]
    is_shift = (differ == PERSON) & maximum.problem.spec.person_shift
    found = ["People differ in their cut points."] * int(is_shift.any())
    found += [f"Groups differ in {listing(differ[~is_shift])}."] * int(not is_shift.all())
    verdict = " ".join(found) or "No evidence that the groups differ."
    return Findings(
        "Tests of group variances",
        about,
        table,
        verdict if table["p_value"].notna().any() else "No variance could be tested.",
    )


def _smaller_models(problem: Problem) -> dict[str, dict]:
    groups, smaller = problem.spec.random, {}
    for k, (term, group) in enumerate(zip(groups, problem.layout.groups, strict=True)):
        for slope in term.slopes or (None,):
            less = replace(term, slopes=tuple(other for other in term.slopes if other != slope))
            kept = (less,) if slope is not None and (less.intercept or less.slopes) else ()
            name = group.title if slope is None else f"{slope} by {group.title}"
            smaller[name] = {"random": (*groups[:k], *kept, *groups[k + 1 :])}
    return smaller


def _test(maximum: MLEstimate, changes: dict) -> Row:
    return ratio_row(
        on_boundary(ratio_test(maximum, refit(maximum, maximum.problem.vary(**changes))))
    )
