"""Where the assumptions fail: the score tests of single vignettes, single terms and both."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cutpoints.analysis.findings import SIZE, holm
from cutpoints.analysis.vignettes.assumptions.unshared import ALL, Freed, Question
from cutpoints.display import Block, Heading, stated
from cutpoints.errors import listing
from cutpoints.likelihood.links import Array
from cutpoints.model.spec import ModelSpec

_MOST_PAIRS_SHOWN = 5


def parts_of(questions: list[Question]) -> list[Freed]:
    """List each test by vignette and by term, and VE by both, which `vignette_means` can free."""
    freed = [each for question in questions for each in question.freed]
    by_vignette = [each._replace(term=ALL) for each in freed]
    by_term = [each._replace(vignette=ALL) for each in freed if each.term != ALL]
    pairs = [each for each in freed if each.test == "VE"]
    return [
        part
        for parts in (by_vignette, by_term, pairs)
        for part in sorted(dict.fromkeys(parts), key=lambda part: part.test != "VE")
    ]


def with_multiplicity(table: pd.DataFrame, simulated: Mapping[Freed, Array]) -> pd.DataFrame:
    """Add `p_adjusted`, so that the chance of any false alarm in the table is 5% at most.

    Holm's method would multiply the smallest simulated p-value, 0.001, by the number of rows.
    So with simulated statistics it is Westfall and Young's step-down on the largest of them.
    """
    table = table[table["df"] > 0]
    if not (simulated and len(table)):
        return table.assign(p_adjusted=holm(table["p_value"]))
    observed = _strength(table).sort_values(kind="stable")
    draws = [_as_normal(simulated[part], table.at[part, "df"]) for part in observed.index]
    as_large = np.maximum.accumulate(draws) >= observed.to_numpy()[:, None] - 1e-7
    shares = pd.Series((1 + as_large.sum(axis=1)) / (1 + as_large.shape[1]), observed.index)
    return table.assign(p_adjusted=shares.iloc[::-1].cummax())


def where_it_fails(table: pd.DataFrame, spec: ModelSpec) -> str:
    """Name the clearest failure, and the model to fit next."""
    failed = table[table["p_adjusted"] <= SIZE]
    if failed.empty:
        return "No single vignette or term stands out, once their number is allowed for."
    pairs = failed[_is_pair(failed)]
    strength = _strength(pairs if len(pairs) else failed)
    part = Freed(*strength.idxmax())
    evidence = f"adjusted {stated(failed.at[part, 'p_adjusted'])}"
    if pairs.empty:
        where = f"in '{part.vignette}'" if part.term == ALL else f"with '{part.term}'"
        return f"The clearest failure is of {part.test}, {where} ({evidence})."
    tied = [
        name
        for _, name, term in strength.index[strength > strength.max() - 1e-3]
        if term == part.term
    ]
    if len(tied) > 1:
        return (
            f"The clearest failure is that the distance between {listing(tied)} depends on "
            f"'{part.term}' ({evidence}). The answers cannot tell which is at fault: choose from "
            "their wording which to free with vignette_means=."
        )
    terms = " + ".join([*map(str, spec.vignette_terms[part.vignette]), part.term])
    how = "adding" if any(spec.vignette_terms.values()) else "with"
    relaxed = {part.vignette: f"~ {terms}"}
    return (
        f"The clearest failure is that the level seen in '{part.vignette}' depends on "
        f"'{part.term}' ({evidence}). One faulty vignette makes the others look faulty too, so "
        f"free that first, {how} vignette_means={relaxed}, and test again."
    )


def breakdown_blocks(table: pd.DataFrame) -> list[Block]:
    """Show every vignette and term, and the clearest of their pairs."""
    is_pair = _is_pair(table)
    clearest = _strength(table[is_pair]).nlargest(_MOST_PAIRS_SHOWN).index
    shown = pd.concat([table[~is_pair], table.loc[clearest]])
    return [
        Heading("Where they fail"),
        shown,
        f"p_adjusted allows for all {len(table):,} of these tests."
        + f" Only the {len(clearest)} clearest pairs of a vignette and a term are shown."
        * (len(shown) < len(table)),
    ]


def _is_pair(table: pd.DataFrame) -> Array:
    return np.array([ALL not in part for part in table.index], bool)


def _strength(table: pd.DataFrame) -> pd.Series:
    return pd.Series(_as_normal(table["statistic"].to_numpy(), table["df"].to_numpy()), table.index)


def _as_normal(statistic: Array, df: Array) -> Array:
    """Wilson and Hilferty's z of a chi-square, which ranks tests whose p-values underflow."""
    variance = 2 / (9 * df)
    return (np.cbrt(statistic / df) - 1 + variance) / np.sqrt(variance)
