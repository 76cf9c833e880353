"""A table of average effects or probabilities, as it prints."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from cutpoints.display import Block, Heading, Printable, written

NUMBERS = ["estimate", "se", "low", "high", "p_value", "p_adjusted", "p_positive", "observed"]


@dataclass(frozen=True, repr=False, eq=False)
class AverageTable(Printable):
    """Averages over respondents, with a row for each term, group, setting and answer."""

    title: str
    question: str
    table: pd.DataFrame
    level: float
    notes: tuple[str, ...]
    treatment: str  # of cut points and group effects, in words; it is also among the notes

    @property
    def conditions(self) -> list[str]:
        """The columns that say for which group, and at which values, a row holds."""
        return [name for name in self.table if name not in ("term", "answer", *NUMBERS)]

    def tidy(self) -> pd.DataFrame:
        """Return `term`, `answer`, `estimate`, `se`, `low` and `high`.

        With `by`, a column `group` follows `term`; with `at`, a column for each variable set.
        Average probabilities have no `term`, and for groups that the model does not know they
        have the `observed` share. With `at_least`, `at_most` or `scores`, `answer` names that one
        number, and effects gain `p_value`, or for a posterior `p_positive`.
        """
        return self.table.copy()

    def blocks(self) -> Sequence[Block]:
        labels = [name for name in self.table if name not in NUMBERS]
        shown = self.table.assign(**{name: self.table[name].map(written) for name in labels})
        interval = f"Intervals are {100 * self.level:.10g}%."
        return [Heading(self.title), shown.set_index(labels), interval, *self.notes]
