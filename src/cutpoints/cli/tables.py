"""A bare table under a title, for the methods that return a DataFrame."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from cutpoints.display import Block, Heading, Printable


@dataclass(frozen=True, repr=False, eq=False)
class Titled(Printable):
    """A table that prints like any other analysis."""

    title: str
    table: pd.DataFrame
    level: float | None = None

    def tidy(self) -> pd.DataFrame:
        """Return the table."""
        return self.table

    def blocks(self) -> Sequence[Block]:
        interval = [f"Intervals are {100 * self.level:.10g}%."] if self.level else []
        return [Heading(self.title), self.table, *interval]
