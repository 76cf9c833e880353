"""Surveys simulated from known parameters, for demonstrations, tests and power studies."""

import re
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.choices import Form, Link
from cutpoints.data.coding import Coding, spread_out
from cutpoints.data.formula import Terms, parse_terms, variables
from cutpoints.data.frames import as_frame
from cutpoints.data.predictors import gaps, read_predictor
from cutpoints.errors import DataError, ModelError, check_choice, suggestion
from cutpoints.estimates.predictive import answers_below
from cutpoints.fitting.bayes import chosen_seed
from cutpoints.likelihood.columns import Dense
from cutpoints.likelihood.links import LINKS, Array
from cutpoints.likelihood.thresholds import constants_of, varying_cuts
from cutpoints.model.groupings import PERSON
from cutpoints.model.spec import FORMS


def simulate(
    data: Any,
    *,
    cutpoints: Sequence[float] | Mapping[str, Sequence[float]],
    coef: Mapping[str, float] | None = None,
    link: Link | None = None,
    levels: Sequence[Any] | None = None,
    answer: str = "answer",
    scale: Mapping[str, float] | None = None,
    thresholds: Mapping[str, Sequence[float]] | None = None,
    form: Form = "exponential",
    vignettes: Mapping[str, float] | None = None,
    vignette_scale: float | Mapping[str, float] = 1.0,
    group_sd: Mapping[str, float] | None = None,
    respondent_sd: float = 0.0,
    threshold_sd: Mapping[str, float] | None = None,
    seed: int | None = None,
) -> pd.DataFrame:
    """Return the predictors together with simulated answers.

    Parameters are named and signed as a fit reports them, so a fit should recover them.

    Parameters
    ----------
    data
        The predictors, or a number of respondents. In that case every predictor named
        below is drawn from a standard normal.
    cutpoints
        Increasing cut points at zero threshold covariates. For several self-assessments,
        a list for each by name; vignettes use the first.
    coef, scale
        Effects on the latent mean and on its log scale, such as `{"sex[T.male]": 0.3}`.
    link
        By default "logit", or "probit" with vignettes, as in the models.
    levels
        Labels for the answers, from lowest to highest. By default 1, 2 and so on.
    answer
        The name of the answer column.
    thresholds, form
        For each covariate, its slope on each cut point, in that threshold form.
    vignettes, vignette_scale
        Each vignette's latent mean, and the error scale of all or of each.
    group_sd
        For each grouping column, the standard deviation of its groups' intercepts.
    respondent_sd
        The standard deviation of the effect that several self-assessments share.
    threshold_sd
        For "person", or a grouping column, the standard deviation of a shift of all cut points.
    seed
        Makes the survey repeatable.

    Returns
    -------
    pandas.DataFrame

    Examples
    --------
    >>> survey = simulate(500, coef={"x": 1.0}, cutpoints=[-1, 0, 1], seed=1)
    >>> list(survey.columns), sorted(survey["answer"].unique().tolist())
    (['x', 'answer'], [1, 2, 3, 4])
    """
    link = link or ("probit" if vignettes else "logit")
    check_choice("link", link, LINKS)
    check_choice("form", form, FORMS)
    # A stream of its own: users often draw their predictors from NumPy with the same seed.
    rng = np.random.default_rng(np.random.SeedSequence(chosen_seed(seed), spawn_key=(7,)))
    coef, scale, thresholds = coef or {}, scale or {}, thresholds or {}
    if isinstance(data, Integral):
        names = variables(_terms([*coef, *scale, *thresholds], ()), ())
        data = pd.DataFrame({name: rng.standard_normal(data) for name in names}, index=range(data))
    survey = as_frame(data).copy()

    mean = np.array(list(coef.values()), float) @ _columns(list(coef), survey)
    spread = np.exp(np.array(list(scale.values()), float) @ _columns(list(scale), survey))
    covariates = _columns(list(thresholds), survey)
    for name, sd in (group_sd or {}).items():
        mean += sd * _group_noise(survey, name, rng)
    if respondent_sd:
        mean += respondent_sd * rng.standard_normal(len(survey))
    shift = np.zeros(len(survey))
    for name, sd in (threshold_sd or {}).items():
        own = name == PERSON and name not in survey
        shift += sd * (rng.standard_normal(len(survey)) if own else _group_noise(survey, name, rng))

    def ask(name: str, cuts: Array, location: Array | float, error_scale: Array | float) -> None:
        error = LINKS[link].quantile(rng.random(len(survey)))
        codes = answers_below(cuts, location + error_scale * error - shift)
        survey[name] = _labelled(codes, levels, len(cuts) + 1)

    scales = cutpoints if isinstance(cutpoints, Mapping) else {answer: cutpoints}
    all_cuts = [_cuts(values, thresholds, covariates, form) for values in scales.values()]
    for name, cuts in zip(scales, all_cuts, strict=True):
        ask(name, cuts, mean, spread)
    for name, location in (vignettes or {}).items():
        sd = (
            vignette_scale.get(name, 1.0) if isinstance(vignette_scale, Mapping) else vignette_scale
        )
        ask(name, all_cuts[0], location, sd)
    return survey


def to_answers(latent: Any, cutpoints: Sequence[float]) -> Array:
    """Return the answers, counted from 1, that the cut points make of latent values.

    Parameters
    ----------
    latent
        Values on the latent scale.
    cutpoints
        Increasing cut points.

    Returns
    -------
    numpy.ndarray

    Examples
    --------
    >>> to_answers([-0.791, -0.078, -0.341, 0.578, 1.67], [-0.681, -0.107, 0.278, 1.309])
    array([1, 3, 2, 4, 5])
    """
    values = np.asarray(latent, float)
    if np.isnan(values).any():
        raise DataError("Some latent values are missing, so they have no answer. Leave them out.")
    return answers_below(_increasing(cutpoints)[:, None], values) + 1


def _increasing(cutpoints: Sequence[float]) -> Array:
    cuts = np.asarray(cutpoints, float)
    if cuts.ndim != 1 or not len(cuts) or not np.isfinite(cuts).all() or (np.diff(cuts) <= 0).any():
        raise ModelError(f"cutpoints must be a list of increasing numbers, not {cutpoints!r}.")
    return cuts


def _terms(names: list[str], columns: Any) -> Terms:
    """Return the terms behind coefficient names: `sex[T.male]:age` comes from `sex:age`."""
    bare = [name if name in columns else re.sub(r"\[T\..*?\](?=:|$)", "", name) for name in names]
    return parse_terms(
        " + ".join(f"`{name}`" if name in columns else name for name in bare), "coef"
    )


def _complete(survey: pd.DataFrame, name: str, *, factor: bool) -> pd.Series:
    series = read_predictor(survey, name, None, factor=factor).reset_index(drop=True)
    if gaps(series) is not None:
        raise DataError(
            f"Column '{name}' has missing values. Simulate first, and blank them after."
        )
    return series


def _group_noise(survey: pd.DataFrame, name: str, rng: np.random.Generator) -> Array:
    groups = _complete(survey, name, factor=True).array
    return rng.standard_normal(len(groups.categories))[groups.codes]


def _columns(names: list[str], survey: pd.DataFrame) -> Array:
    """Return the named columns of the design matrix, as (column, row)."""
    terms = _terms(names, survey.columns)
    used = variables(terms, survey.columns)
    frame = pd.DataFrame({name: _complete(survey, name, factor=f) for name, f in used.items()})
    coding, raw = Coding.learn(terms, frame)
    # Formulaic respaces code, as in I(x ** 2).
    by_name = dict(zip(coding.names, raw, strict=True))
    unspaced = {name.replace(" ", ""): column for name, column in by_name.items()}
    columns = []
    for name in names:
        found = by_name.get(name, unspaced.get(name.replace(" ", "")))
        if found is None:
            raise ModelError(f"The predictors give no column '{name}'. {suggestion(name, by_name)}")
        columns.append(spread_out(found, len(survey)))
    return np.array(columns, float).reshape(len(names), len(survey))


def _cuts(
    cutpoints: Sequence[float], slopes: Mapping[str, Sequence[float]], covariates: Array, form: Form
) -> Array:
    cuts = _increasing(cutpoints)
    if not slopes:
        return cuts[:, None]
    for name, values in slopes.items():
        if np.shape(values) != cuts.shape:
            raise ModelError(
                f"thresholds[{name!r}] needs {len(cuts)} slopes, one for each cut point."
            )
    table = np.column_stack([constants_of(form, cuts), *slopes.values()])
    with_constant = Dense(np.vstack([np.ones(covariates.shape[1]), covariates]))
    places = np.arange(table.size).reshape(table.shape)
    result = varying_cuts(form, places, with_constant, Dense(covariates)).cuts(table.ravel())
    if crossed := int((np.diff(result, axis=0) < 0).any(axis=0).sum()):
        raise ModelError(
            f"These linear thresholds cross for {crossed:,} respondents. Use smaller differences "
            "between the slopes, or form='exponential'."
        )
    return result


def _labelled(codes: Array, levels: Sequence[Any] | None, count: int) -> Any:
    if levels is None:
        return codes + 1
    if len(levels) != count:
        raise ModelError(
            f"{count - 1} cut points make {count} answers, but levels has {len(levels)}."
        )
    return pd.Categorical.from_codes(codes, list(levels), ordered=True)
