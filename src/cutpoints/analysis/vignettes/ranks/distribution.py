"""The share of each group at each rank."""

from dataclasses import dataclass

import pandas as pd

from cutpoints.analysis.vignettes.ranks import scales
from cutpoints.choices import ShareOut
from cutpoints.display import Block, Heading, Printable, percent

METHODS: dict[ShareOut, str] = {
    "omit": "Respondents with a range of ranks are left out.",
    "uniform": "A range of ranks is spread evenly over its ranks.",
    "censored": "A range of ranks is spread over its ranks as a censored ordered probit predicts.",
    "minimum_entropy": (
        "Each range of ranks is put at the one rank that makes its group's entropy least."
    ),
}
SHARE_OUT = {
    "omit": scales.omit_shares,
    "uniform": scales.uniform_shares,
    "minimum_entropy": scales.minimum_entropy_shares,
}


@dataclass(frozen=True, repr=False, eq=False)
class RankDistribution(Printable):
    """The distribution of the self-assessment over ranks, by group.

    Attributes
    ----------
    shares
        A row for each group and a column for each rank, from 1. Rows add to 1.
    respondents
        The number of people behind each row.
    meanings
        What each rank says about the self-assessment, such as "same as karen".
    method
        How ranges of ranks were shared out; `notes` says so in words.
    """

    shares: pd.DataFrame
    respondents: pd.Series
    meanings: tuple[str, ...]
    method: str
    title: str
    notes: str

    @property
    def entropy(self) -> pd.Series:
        """Each group's entropy in nats."""
        values = scales.entropy(self.shares.to_numpy())
        return pd.Series(values, index=self.shares.index, name="entropy")

    def tidy(self) -> pd.DataFrame:
        """Return a row for each group and rank, with columns `group`, `rank` and `share`."""
        shares = self.shares.rename_axis(index="group", columns="rank")
        return shares.stack().rename("share").reset_index()

    def blocks(self) -> list[Block]:
        table = self.shares.map(percent, na_action="ignore").rename_axis(columns="rank")
        key = "; ".join(f"{rank} = {meaning}" for rank, meaning in enumerate(self.meanings, 1))
        return [
            Heading(self.title),
            table.assign(n=self.respondents, entropy=self.entropy),
            f"{self.notes} Ranks: {key}.",
        ]
