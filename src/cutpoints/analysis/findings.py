"""A table of tests or measures that ends with a verdict in plain words."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from cutpoints.analysis.hypotheses.wald import ChiSquare
from cutpoints.display import Block, Heading, Printable
from cutpoints.errors import CutpointsError, listing
from cutpoints.estimates.maximum import MLEstimate

SIZE = 0.05
NO_VERDICT = "No term could be tested, so there is no verdict."


@dataclass(frozen=True, repr=False, eq=False)
class Findings(Printable):
    """A printed table with its conclusion.

    Attributes
    ----------
    table
        The numbers. A `note` column says why a row is blank, or how to read it.
    verdict
        The conclusion in plain words.
    """

    title: str
    about: str
    table: pd.DataFrame
    verdict: str

    def tidy(self) -> pd.DataFrame:
        """Return the table."""
        return self.table.copy()

    def blocks(self) -> Sequence[Block]:
        shown = self.table.drop(columns="note").dropna(axis="columns", how="all")
        if "method" in shown and shown["method"].nunique() < 2:
            shown = shown.drop(columns="method")
        table = [shown] if len(shown.columns) else []
        return [Heading(self.title), self.about, *table, *row_notes(self.table), self.verdict]


class Row(NamedTuple):
    """One test, or the reason why there is none."""

    statistic: float = np.nan
    df: int | None = None
    p_value: float = np.nan
    method: str | None = None
    note: str = ""


NOTHING_LEFT = Row(note="Nothing is left to test: the model already allows for it.")


def wald_row(test: ChiSquare, maximum: MLEstimate) -> Row:
    """Label a Wald test of this fit's parameters, and explain it if it is blank."""
    if not np.isnan(test.statistic):
        return Row(*test, "wald")
    if not test.df:
        return NOTHING_LEFT
    if test.df <= maximum.variance.df and maximum.optimum.signs is not None:
        return Row(df=test.df, note="A Wald test needs finite estimates, and separation left none.")
    return Row(df=test.df, note=f"Too few sampling units vary to test {test.df} parameters.")


def ratio_row(test: ChiSquare) -> Row:
    """Label a likelihood-ratio test, and explain it if it is blank."""
    if not test.df:
        return NOTHING_LEFT
    if np.isnan(test.p_value):
        return Row(df=test.df, note="The predictors tell all the groups apart, so it has no error.")
    return Row(*test, "lr")


def attempt(test: Callable[..., Row], *arguments: object) -> Row:
    """Run a test that fits another model, whose failure should not lose the other rows."""
    try:
        return test(*arguments)
    except CutpointsError as error:
        return Row(note=f"The model for this test could not be fitted. {error}")


def table_of(rows: Mapping[str, Row], index: str = "term") -> pd.DataFrame:
    """Return a row for each test."""
    table = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name=index), Row._fields)
    return table.astype({"statistic": float, "df": "Int64", "p_value": float})


def wald_name(maximum: MLEstimate) -> str:
    """Say what kind of Wald test a fit gives."""
    variance = maximum.variance
    name = "Wald tests" if variance.from_model else f"{variance.name.capitalize()} Wald tests"
    if np.isinf(variance.df):
        return name
    return f"{name} ({variance.test_name}, {degrees_of_freedom(maximum)})"


def degrees_of_freedom(maximum: MLEstimate) -> str:
    """Say how many degrees of freedom the sampling units give."""
    return f"{'up to ' * maximum.small_sample}{maximum.variance.df:,.0f} degrees of freedom"


def assumption_verdict(
    table: pd.DataFrame, holds: str, fails: str | Callable[[list[str]], str]
) -> str:
    """Judge an assumption from one test for each term, allowing for their number as Holm does.

    `fails` has a `{}` for the terms at fault, or is a function of them.
    """
    p = table["p_value"].dropna().sort_values(kind="stable")
    if p.empty:
        return NO_VERDICT
    if len(rejected := p.index[holm(p) < SIZE]):
        verdict = (
            fails.format(listing(rejected)) if isinstance(fails, str) else fails(list(rejected))
        )
    elif len(hinted := p.index[p < SIZE]):
        verdict = (
            f"No clear evidence against {holds}: p is below 0.05 for {listing(hinted)}, but "
            f"chance could give that among {len(p)} tests."
        )
    else:
        verdict = f"No evidence against {holds}."
    return verdict + untested(table)


def holm(p_values: pd.Series) -> pd.Series:
    """Return the p-values that there are, allowing for their number, from the smallest up."""
    ordered = p_values.dropna().sort_values(kind="stable")
    return (ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1)


def untested(table: pd.DataFrame) -> str:
    """Return a further sentence that names the rows without a test, if there are any."""
    blank = table.index[table["p_value"].isna()]
    return f" Not tested: {listing(blank)}." if len(blank) else ""


def row_notes(table: pd.DataFrame) -> list[str]:
    """Return each different `note` once, after the rows that have it."""
    noted = table["note"][table["note"] != ""]
    return [f"{', '.join(map(str, noted.index[noted == note]))}: {note}" for note in noted.unique()]
