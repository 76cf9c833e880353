"""`fit_each`: the same regression for every item of a questionnaire."""

import textwrap
import warnings
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from cutpoints.analysis.effects.multiplicity import adjusted
from cutpoints.analysis.findings import SIZE
from cutpoints.api.ordinal import Ordinal
from cutpoints.api.results import Fit
from cutpoints.choices import ItemAdjustment
from cutpoints.data.formula.code import quoted
from cutpoints.data.formula.items import with_items
from cutpoints.data.frames import as_frame
from cutpoints.data.partitions import is_partitioned
from cutpoints.data.view.selecting import select_columns
from cutpoints.data.view.stems import split_stem
from cutpoints.display import Block, Heading, Printable
from cutpoints.errors import (
    CutpointsError,
    CutpointsWarning,
    ModelError,
    check_choice,
    listing,
    warn,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LONGEST_LABEL = 70
_METHODS = {
    "holm": "adjusted by Holm's method",
    "fdr": "adjusted for the false discovery rate",
    "none": "not adjusted",
}


@dataclass(frozen=True, repr=False, eq=False)
class ItemFits(Printable):
    """One model for each item.

    Attributes
    ----------
    fits
        Each item's `Fit`, by name.
    failed
        Why each of the other items could not be fitted.
    """

    fits: dict[str, Fit]
    failed: dict[str, str]
    adjust: str
    level: float
    _table: pd.DataFrame

    def tidy(self) -> pd.DataFrame:
        """Return a row for each item and term, with `p_value`, `p_adjusted` and the item's `n`."""
        return self._table.copy()

    @property
    def notes(self) -> list[str]:
        """The fits' warnings and the failures, each once with the items that it is about."""
        about: dict[str, list[str]] = {}
        for item, fit in self.fits.items():
            for note in fit.notes:
                about.setdefault(note, []).append(item)
        for item, why in self.failed.items():
            about.setdefault(f"Not fitted. {why}", []).append(item)
        return [f"{listing(items)}: {note}" for note, items in about.items()]

    def plot(self, ax: Any = None) -> "Axes | Any":
        """Draw a panel for each term, with a row for each item.

        Parameters
        ----------
        ax
            Where to draw: an Axes for each term. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            Or an array of them, for several terms.

        Examples
        --------
        >>> axes = cp.fit_each("q* ~ sex + age", battery).plot()
        """
        from cutpoints.plot.coefficient_rows import item_effects

        note = f"A filled dot has p < {SIZE:g}, {_METHODS[self.adjust]}."
        table = self._labelled_table().assign(is_clear=self._table["p_adjusted"] < SIZE)
        return item_effects(table, self.level, note, ax)

    def blocks(self) -> list[Block]:
        ends = [f"{50 * (1 + side * self.level):.4g}%" for side in (-1, 1)]
        table = self._labelled_table().drop(columns="statistic")
        table = table.rename(columns={"p_value": "p", "low": ends[0], "high": ends[1]})
        clear = (self._table["p_adjusted"] < SIZE).sum()
        blocks: list[Block] = [
            Heading(f"A model for each of {len(self.fits):,} items"),
            f"A positive coefficient means higher answers. The {len(table):,} p-values are "
            f"{_METHODS[self.adjust]}, and {clear:,} are below {SIZE:g}. Each interval is for "
            "its own coefficient.",
        ]
        for term, rows in table.groupby("term", sort=False):
            blocks += [
                Heading(str(term)),
                rows.drop(columns="term").set_index("item").rename_axis(None),
            ]
        return blocks + [Heading("Notes")] * bool(self.notes) + list(self.notes)

    def _labelled_table(self) -> pd.DataFrame:
        labels = {item: fit._estimate.problem.labels for item, fit in self.fits.items()}
        pairs = self._table[["item", "term"]].to_numpy()
        rests = split_stem([str(own.column(item)) for item, own in labels.items()])[1]
        names = {
            item: textwrap.shorten(text, _LONGEST_LABEL, placeholder=" …")
            for item, text in zip(labels, rests, strict=True)
        }
        is_clear = len(set(names.values())) == len(names)
        return self._table.assign(
            item=[names[item] if is_clear else item for item, _ in pairs],
            term=[labels[item].term(term) for item, term in pairs],
        )


def fit_each(
    formula: str,
    data: Any,
    *,
    adjust: ItemAdjustment = "holm",
    level: float = 0.95,
    robust: bool | None = None,
    small_sample: bool = True,
    bias_reduction: bool = False,
    quadrature: int | None = None,
    **options: Any,
) -> ItemFits:
    """Fit the same regression to each of several items, and allow for the number of tests.

    Each model uses everyone who answered its item. One that cannot be fitted gives a warning, and
    does not stop the rest.

    Parameters
    ----------
    formula
        The items and their predictors: `"a + b ~ age"`, or with a pattern, `"Q3_* ~ age"`.
    data, **options
        As in `Ordinal`.
    adjust
        "holm" limits the chance of any false finding in the whole table, "fdr" the expected share
        of false ones among the findings, and "none" neither.
    level
        The coverage of each interval.
    robust, small_sample, bias_reduction, quadrature
        As in `Ordinal.fit`.

    Returns
    -------
    ItemFits

    References
    ----------
    Holm (1979). A simple sequentially rejective multiple test procedure. Scandinavian Journal of
    Statistics 6, 65-70.

    Benjamini and Hochberg (1995). Controlling the false discovery rate. JRSS B 57, 289-300.

    Examples
    --------
    >>> cp.fit_each("q* ~ sex", battery).tidy()["item"].tolist()
    ['q1', 'q2', 'q3', 'q4']
    """
    check_choice("adjust", adjust, ItemAdjustment)
    several = isinstance(data, list | tuple) and len(data) > 0
    data = data if several or is_partitioned(data) else as_frame(data)
    whole, items = with_items(
        formula, partial(select_columns, as_frame(data[0]) if several else data)
    )
    right = whole[len(" + ".join(map(quoted, items))) :]
    fits, errors = {}, {}
    for item in items:
        try:
            with warnings.catch_warnings(action="ignore", category=CutpointsWarning):
                fits[item] = Ordinal(quoted(item) + right, data, **options).fit(
                    robust=robust,
                    small_sample=small_sample,
                    bias_reduction=bias_reduction,
                    quadrature=quadrature,
                )
        except CutpointsError as error:
            errors[item] = error
    if not fits:
        raise errors[items[0]]
    tables = {
        item: fit.tidy(level)[fit._estimate.layout.tested].assign(n=fit.nobs)
        for item, fit in fits.items()
    }
    table = pd.concat(tables, names=["item", "term"]).drop(columns="kind").reset_index()
    if table.empty:
        raise ModelError("The models have no predictors. Name some, as in 'Q3_* ~ age + gender'.")
    p_values, people = table.pop("p_value"), table.pop("n")
    table = table.assign(n=people, p_value=p_values, p_adjusted=adjusted(p_values, adjust))
    found = ItemFits(fits, {item: str(why) for item, why in errors.items()}, adjust, level, table)
    for note in found.notes:
        warn(note)
    return found
