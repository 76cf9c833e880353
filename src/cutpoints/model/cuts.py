"""Where one scale's threshold parameters sit in the vector, and what they mean to the user."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from cutpoints.data.coding import RawColumn
from cutpoints.data.design import Design
from cutpoints.likelihood import thresholds
from cutpoints.likelihood.links import Array
from cutpoints.model.blocks import (
    Constraint,
    Kind,
    Label,
    NormalDefault,
    ParameterBlock,
    named_columns,
)


@dataclass(frozen=True)
class CutLayout(ParameterBlock):
    """A table of parameters from `start`: a row for each cut point, holding a constant and slopes.

    In the linear form a constant is the cut point. In the others only the first is, and
    the rest are the logs of gaps.
    """

    levels: tuple  # all that were declared
    kept: Array  # which of them the model can give
    start: int
    design: Design
    form: str
    spacing: str
    pivot: int = 0  # the cut point from which the sampler lays out the gaps
    prefix: str = ""  # of the labels, to tell one scale's from another's
    key = "cuts"
    kinds = (
        Kind("cutpoint", "Cut points"),
        Kind(
            "threshold",
            "Threshold covariates (positive means a higher cut point or a wider gap)",
            tested=True,
        ),
    )

    @property
    def log_gaps(self) -> bool:
        """Whether the rows after the first give the logs of gaps, and not cut points."""
        return thresholds.FORMS[self.form].log_gaps

    @property
    def first_in_exp(self) -> bool:
        """Whether the first cut point's slopes are inside an exp, so are no mere shift."""
        return thresholds.FORMS[self.form].first_in_exp

    @property
    def is_plain(self) -> bool:
        """Whether the parameters are the cut points themselves."""
        return not (self.log_gaps or self.design.width)

    @property
    def can_cross(self) -> bool:
        """Whether some covariates would put the cut points out of order."""
        return not self.log_gaps and self.design.width > 0

    @property
    def size(self) -> int:
        return self.count * (1 + self.design.width)

    @cached_property
    def count(self) -> int:
        """The number of cut points."""
        return int(self.kept.sum()) - 1

    @property
    def where(self) -> slice:
        """The stretch of the parameter vector."""
        return slice(self.start, self.start + self.size)

    @property
    def table(self) -> Array:
        """The position of each parameter, as (cut, constant and slopes)."""
        return np.arange(self.where.start, self.where.stop).reshape(self.count, -1)

    @property
    def kept_levels(self) -> list:
        """The answers that the model can give."""
        return [self.levels[place] for place in np.flatnonzero(self.kept)]

    @property
    def labels(self) -> list[str]:
        """`low|high` for each cut point."""
        return [f"{low}|{high}" for low, high in pairwise(self.kept_levels)]

    @property
    def gap_groups(self) -> Array:
        """Which free gap each gap between neighbouring cut points equals."""
        gaps = np.arange(self.count - 1)
        if self.spacing == "equidistant":
            return np.zeros_like(gaps)
        return np.minimum(gaps, gaps[::-1]) if self.spacing == "symmetric" else gaps

    def edges(self, lowest: Array, highest: Array) -> tuple[Array, Array]:
        """Return the kernel's edges around ranges of declared levels."""
        if self.kept.all():
            return lowest, highest + 1
        below = np.concatenate([[0], np.cumsum(self.kept)])
        return below[lowest], below[highest + 1]

    def thresholds(
        self, raw: list[RawColumn], length: int, rows: Array | None
    ) -> thresholds.Thresholds:
        """Return the kernel's thresholds for rows of the threshold covariates."""
        if self.is_plain:
            return thresholds.FixedCuts(self.where)
        columns = self.design.columns(raw, length, rows, constant=True)
        # With no constant inside the first exp, centring its covariates would change the model.
        amended = self.first_in_exp
        uncentred = self.design.columns(raw, length, rows, centred=False) if amended else None
        return thresholds.varying_cuts(self.form, self.table, columns, uncentred)

    def reported(self) -> list[Label]:
        columns, found = named_columns(self.design), list[Label]()
        for label in self.labels:
            found.append((cut := self.prefix + label, "cutpoint", None))
            for name, term in columns:
                found.append((f"threshold[{cut}]:{name}", "threshold", term))
        return found

    def normal_priors(self) -> list[NormalDefault]:
        slopes = self.table[:, 1:] - self.start
        return [NormalDefault(row, 1.0, "thresholds") for row in slopes] if slopes.size else []

    def constraint(self) -> Constraint:
        """The free constants are the pivot's cut point and the distinct gaps (or log gaps)."""
        groups = self.gap_groups
        free_rows = 1 + len(set(groups))
        steps = np.eye(free_rows)[np.append(0, groups + 1)]
        by_row = steps if self.log_gaps else np.cumsum(steps, axis=0)
        by_row[:, 1:] -= by_row[self.pivot, 1:]
        width = 1 + self.design.width
        basis = np.kron(by_row, np.eye(width))
        if self.spacing == "flexible":
            slopes = np.arange(len(basis)) % width > 0
            basis[:, slopes] = np.eye(len(basis))[:, slopes]
        free = np.arange(free_rows * width)
        return Constraint(basis, free, free[:0] if self.log_gaps else free[width::width])

    def natural(self, values: Array, shift: Array, stretch: Array) -> Array:
        """The constants become the cut points at zero covariates."""
        table = values.reshape(*values.shape[:-1], self.count, -1)
        slopes = table[..., 1:] / self.design.spread
        cuts = table[..., 0] - slopes @ self.design.centre
        if self.first_in_exp:
            cuts[..., 0] = table[..., 0, 0]
        if self.log_gaps:
            cuts[..., 1:] = np.exp(cuts[..., 1:])
            cuts = np.cumsum(cuts, axis=-1)
        slopes[..., : self.latent_rows, :] *= stretch[..., None, None]
        cuts = (cuts + shift[..., None]) * stretch[..., None]
        return np.concatenate([cuts[..., None], slopes], axis=-1).reshape(*values.shape[:-1], -1)

    @property
    def latent_rows(self) -> int:
        """How many leading rows have slopes on the latent scale and not inside an exp."""
        return int(not self.first_in_exp) if self.log_gaps else self.count


def median_cut(counts: Array) -> int:
    """Return the cut point that best halves the answers, which is the best known.

    Gaps laid out from a poorly known one would bend the posterior into a curved ridge.
    """
    below = np.cumsum(counts)[:-1]
    return int(abs(below - counts.sum() / 2).argmin()) if len(below) else 0


def levels_with_mass(lowest: Array, highest: Array, count: int) -> Array:
    """Say which levels get any probability at the maximum, given ranges of answers.

    A level needs a range that starts at it and one that ends at it. Otherwise moving its
    probability to a neighbour can only raise the likelihood.
    """
    starts, ends = (np.bincount(codes, minlength=count) > 0 for codes in (lowest, highest))
    kept, open_range = np.zeros(count, bool), False
    for level in range(count):
        open_range |= starts[level]
        if open_range and ends[level]:
            kept[level], open_range = True, False
    return kept
