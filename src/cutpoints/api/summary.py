"""The printed summary of a model, a fit or a posterior."""

from collections import defaultdict
from itertools import groupby

import numpy as np
import pandas as pd

from cutpoints.analysis.effects.parameters import (
    fit_table,
    has_odds_by_cut,
    odds_ratios,
    posterior_table,
)
from cutpoints.analysis.findings import degrees_of_freedom
from cutpoints.analysis.vignettes.relatedness import shift_advice
from cutpoints.display import Block, Heading
from cutpoints.errors import listing
from cutpoints.estimates.draws import Draws
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.estimates.pooled import PooledFit
from cutpoints.fitting.multilevel import boundary_notes
from cutpoints.model.imputed import ImputedProblem
from cutpoints.model.problem import Problem
from cutpoints.model.rows import reversed_levels

_MOST_LEVELS_LISTED = 25
_INTERVAL = {"low": "2.5%", "high": "97.5%"}


def model_name(problem: Problem) -> str:
    """Name the kind of model, such as "Ordered logit" or "CHOPIT (probit)"."""
    spec = problem.spec
    if spec.items:
        name = f"Graded response model ({spec.link})"
    elif spec.vignettes:
        name = f"CHOPIT ({spec.link})"
    elif not spec.thresholds:
        name = f"{'Censored ordered' if spec.highest else 'Ordered'} {spec.link}"
    elif spec.form == "linear":
        name = f"Partial proportional odds ({spec.link})"
    else:
        name = f"HOPIT ({spec.link})"
    name += " with a person shift" * spec.person_shift
    return f"{name}, multilevel" if len(spec.random) > spec.person_shift else name


def model_blocks(problem: Problem, method: str | None = None) -> list[Block]:
    """Describe the model."""
    spec = problem.spec
    title = f"{model_name(problem)} by {method}" if method else model_name(problem)
    return [Heading(title), "; ".join([spec.formula, *spec.options])]


def data_blocks(problem: Problem) -> list[Block]:
    """Give the levels with their counts, and account for every row."""
    data, spec = problem.data, problem.spec
    total, dropped = data.total_rows, data.total_rows - data.outside - len(data)
    account = f"{len(data):,} of {total:,} rows used"
    account += f", standing for {data.nobs:,} people" if spec.counts else ""
    account += f"; {data.outside:,} not in the subset" if data.outside else ""
    account += f"; {dropped:,} dropped." if dropped else "; none dropped."
    if data.missing:
        account += f" Missing: {', '.join(f'{name} {n:,}' for name, n in data.missing.items())}."
    if data.unweighted:
        account += f" {spec.counts or spec.weights} is zero in {data.unweighted:,}."
    sizes = {group.name: len(group.groups) for group in problem.layout.groups if group.term.factors}
    account += "".join(f" {size:,} groups of {name}." for name, size in sizes.items())
    if isinstance(problem, ImputedProblem):
        account += (
            f" Results pool {len(problem.completed)} imputations; these counts are the first's."
        )
    blocks: list[Block] = [Heading("Answers, lowest first")]
    if spec.items:
        return [Heading("Answers as given, lowest first"), *_item_counts(problem), account]
    for answer in spec.answers:
        levels = data.levels[answer]
        if len(levels) > _MOST_LEVELS_LISTED:
            blocks.append(f"{answer} has {len(levels):,} values, from {levels[0]} to {levels[-1]}.")
            continue
        sharing = spec.sharing(answer)
        counts = pd.DataFrame({name: data.answer_counts(name) for name in sharing}, list(levels))
        if spec.highest:
            top = np.bincount(problem.ranges(answer)[1], data.weighting.counts, len(levels))
            counts[spec.highest] = top.astype(int)
        blocks.append(counts)
    return [*blocks, account]


def _item_counts(problem: Problem) -> list[Block]:
    """Count the answers as they were given, in a table for each set of levels."""
    data, scales = problem.data, defaultdict[tuple, dict](dict)
    for item in problem.spec.items:
        levels, counts = data.levels[item], data.answer_counts(item)
        if item in problem.spec.reverse:
            levels, counts = reversed_levels(levels), counts[::-1]
        scales[tuple(str(problem.labels.level(item, level)) for level in levels)][item] = counts
    return [
        pd.DataFrame(counts, list(levels)).T
        if len(levels) <= _MOST_LEVELS_LISTED
        else f"{listing(counts)}: {len(levels):,} values, from {levels[0]} to {levels[-1]}."
        for levels, counts in scales.items()
    ]


def fit_blocks(maximum: MLEstimate) -> list[Block]:
    """Summarise a fit."""
    problem = maximum.problem
    return [
        *model_blocks(problem, maximum.method),
        *fit_estimate_blocks(maximum),
        *data_blocks(problem),
        *note_blocks([*problem.notes, *maximum.notes]),
    ]


def fit_estimate_blocks(maximum: MLEstimate) -> list[Block]:
    """Give a fit's parameters, and how well it fits."""
    letter = "z" if np.isinf(maximum.reported_df).all() else "t"
    table = fit_table(maximum).rename(columns={"statistic": letter, "p_value": "p", **_INTERVAL})
    blocks = _parameter_blocks(maximum.problem, table, optional=[letter, "p"])
    if has_odds(maximum.problem):
        odds = odds_ratios(maximum).rename(columns={"odds_ratio": "odds ratio", **_INTERVAL})
        blocks[2:2] = [Heading("Odds ratios for a higher answer"), odds.rename_axis(None)]
    variance = maximum.variance
    if isinstance(maximum, PooledFit):
        measures = (
            "Estimates follow Rubin's rules, with the df of Barnard and Rubin; fmi is the fraction "
            "of missing information."
        )
    elif not variance.has_likelihood:
        measures = f"Pseudo log-likelihood {maximum.loglik:,.2f}."
    else:
        measures = (
            f"Log-likelihood {maximum.loglik:,.2f}, AIC {maximum.aic:,.2f}, BIC {maximum.bic:,.2f}."
        )
    if not variance.from_model:
        df = f", with {degrees_of_freedom(maximum)}" if np.isfinite(variance.df) else ""
        measures += f" Errors are {variance.name}{df}."
    elif letter == "t" and maximum.layout.groups:
        measures += " Spreads, errors and tests allow for the number of groups."
    elif letter == "t":
        measures += " Errors and tests allow for the small sample."
    return [
        *blocks,
        *origin_notes(maximum.problem),
        *boundary_notes(maximum.problem, maximum.theta),
        measures,
        *shift_advice(maximum),
    ]


def posterior_blocks(draws: Draws) -> list[Block]:
    """Summarise a posterior."""
    problem = draws.problem
    return [
        *model_blocks(problem, "Bayesian sampling"),
        *posterior_estimate_blocks(draws),
        *data_blocks(problem),
        *note_blocks([*problem.notes, *draws.notes]),
    ]


def posterior_estimate_blocks(draws: Draws) -> list[Block]:
    """Give a posterior's parameters, priors and diagnostics, and how it was sampled."""
    names = {"estimate": "mean", "se": "sd", "r_hat": "R-hat", "ess_bulk": "bulk ESS"}
    names |= {"ess_tail": "tail ESS", "mcse": "MC error", "autocorrelation": "lag 1", **_INTERVAL}
    table = posterior_table(draws).rename(columns={"p_positive": "P(>0)"})
    table["P(>0)"] = table["P(>0)"].map(_chance, na_action="ignore")
    table[["ess_bulk", "ess_tail"]] = table[["ess_bulk", "ess_tail"]].fillna(0).astype(int)
    table["autocorrelation"] = table["autocorrelation"].map("{:.2f}".format)
    run = draws.chains
    sampler = "the independence sampler" if run.method == "independence" else run.method.upper()
    account = f"{len(run.draws)} chains of {run.draws.shape[1]:,} draws by {sampler}"
    account += f", keeping 1 in {run.thinning}" if run.thinning > 1 else ""
    account += "" if run.acceptance is None else f" ({run.acceptance:.0%} accepted)"
    account += f", seed {draws.seed}. Lag 1 is the autocorrelation between successive draws."
    if any(prior.startswith("Dirichlet") for prior in draws.priors):
        account += " The Dirichlet prior is on the answer shares of an average respondent."
    if any(prior.startswith("average") for prior in draws.priors):
        account += " A prior marked average is on the slope averaged over higher-order terms."
    caution = [draws.caution] if draws.caution else []
    blocks = _parameter_blocks(draws.problem, table.rename(columns=names), ["P(>0)"])
    return [*caution, *blocks, *origin_notes(draws.problem), account, *shift_advice(draws)]


def _chance(share: float) -> str:
    """Some thousands of draws cannot show that anything is certain."""
    return "<0.001" if share < 0.001 else ">0.999" if share > 0.999 else f"{share:.3f}"


def origin_notes(problem: Problem) -> list[str]:
    """Say which parameters refer to average predictors, since zero would describe nobody."""
    layout = problem.layout
    notes = ["The scale is 1 at the means of its predictors."] * layout.scale_at_average
    return notes + [
        f"The intercepts of {group.name} are at the means of their slopes' predictors."
        for group in layout.groups
        if group.at_average
    ]


def note_blocks(notes: list[str]) -> list[Block]:
    """Repeat the warnings, which are easy to miss."""
    return [Heading("Notes"), *notes] if notes else []


def _parameter_blocks(problem: Problem, table: pd.DataFrame, optional: list[str]) -> list[Block]:
    blocks: list[Block] = []
    for heading, under in groupby(problem.layout.kinds.values(), lambda kind: kind.heading):
        kinds = [kind.name for kind in under]
        rows = table[table["kind"].isin(kinds)].drop(columns="kind").rename_axis(None)
        if kinds == ["cutpoint"] and len(rows) > _MOST_LEVELS_LISTED:
            blocks += [
                Heading(heading),
                f"{len(rows):,} cut points; `cutpoints` and `tidy()` list them.",
            ]
        elif len(rows):
            blocks += [
                Heading(heading),
                rows.drop(columns=[c for c in optional if rows[c].isna().all()]),
            ]
    return blocks


def has_odds(problem: Problem) -> bool:
    """With a scale part or loadings, a coefficient is no longer one log odds ratio for everyone."""
    slopes = bool(problem.designs.mean.width) or has_odds_by_cut(problem)
    return (
        problem.spec.link == "logit" and slopes and not (problem.spec.scale or problem.spec.items)
    )
