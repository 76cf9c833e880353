"""Whether a model lets groups differ. Where it does not, their being alike is no finding."""

import numpy as np
import pandas as pd

from cutpoints.analysis.grouping import ByGroups
from cutpoints.data.design import Design
from cutpoints.data.formula import variables
from cutpoints.data.frames import column_name
from cutpoints.data.predictors import is_factor
from cutpoints.errors import ModelError, listing
from cutpoints.likelihood.links import Array
from cutpoints.model.problem import Problem

_CONTINUOUS = 5  # values of a number for each of its bands


def absent_from_cuts(problem: Problem, grouping: ByGroups) -> list[str]:
    """Return the grouping columns by which the cut points cannot differ."""
    return _absent(problem, grouping, problem.designs.thresholds, in_cuts=True)


def absent_from_mean(problem: Problem, grouping: ByGroups) -> list[str]:
    """Return the grouping columns by which the true level cannot differ."""
    return _absent(problem, grouping, problem.designs.mean, in_cuts=False)


def check_cuts_differ(problem: Problem, grouping: ByGroups) -> None:
    """Refuse groups whose reporting style the model has not estimated."""
    if not (absent := absent_from_cuts(problem, grouping)):
        return
    way_out = f"Add {listing(absent)} to thresholds="
    if not problem.spec.vignettes and set(absent) - set(absent_from_mean(problem, grouping)):
        way_out += ", which for a predictor of the mean needs vignettes (Chopit)"
    raise ModelError(
        f"The model's cut points do not depend on {listing(absent)}, so it assumes that those "
        f"groups use the scale alike, and cannot tell their reporting style from a real "
        f"difference. {way_out}."
    )


def _absent(problem: Problem, grouping: ByGroups, design: Design, in_cuts: bool) -> list[str]:
    frame, rows = problem.filled_frame, np.flatnonzero(grouping.codes >= 0)
    covariates = list(variables(design.terms, frame.columns))
    # What a group term's groups merely add up to does not count: shrinkage would hide its effect.
    terms = (term for term in problem.spec.groups if term.in_cuts == in_cuts)
    named = {*covariates, *(name for term in terms for name in term.factors)}
    absent = []
    for name, of_groups in zip(grouping.columns, grouping.groups.codes, strict=True):
        codes = of_groups[grouping.codes[rows]]
        if not (
            column_name(frame, name) in named
            or _spans(design, frame, rows, codes)
            or any(_are_bands(frame[x].take(rows), codes) for x in covariates)
        ):
            absent.append(name)
    return absent


def _spans(design: Design, frame: pd.DataFrame, rows: Array, codes: Array) -> bool:
    """Say whether a design can give each group any value, as countries' dummies can regions."""
    target = np.random.default_rng(0).normal(size=int(codes.max()) + 1)[codes]
    columns = design.of_frame(frame, rows, constant=True)
    slopes = np.linalg.lstsq(columns.gram(np.ones(len(rows)), columns), columns.total(target))[0]
    return bool(np.abs(columns.dot(slopes) - target).max() < 1e-6)


def _are_bands(covariate: pd.Series, codes: Array) -> bool:
    """Say whether the groups are ranges of a continuous covariate, as age bands are of age."""
    if is_factor(covariate):
        return False
    ranges = covariate.groupby(codes).agg(["min", "max"]).sort_values("min")
    apart = (ranges["min"].to_numpy()[1:] > ranges["max"].to_numpy()[:-1]).all()
    return bool(apart) and covariate.nunique() >= _CONTINUOUS * len(ranges)
