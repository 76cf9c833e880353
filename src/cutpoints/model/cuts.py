"""Where one scale's threshold parameters sit in the vector, and what they mean to the user."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from numbers import Real

import numpy as np
from scipy import linalg

from cutpoints.data.coding import RawColumn
from cutpoints.data.design import Design
from cutpoints.likelihood import thresholds
from cutpoints.likelihood.columns import Index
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
    the rest are the logs of gaps. After the table come the slopes that all cut points share.
    """

    levels: tuple  # all that were declared
    kept: Array  # which of them the model can give
    start: int
    covariates: Design
    form: str
    spacing: str
    pivot: int = 0  # the cut point from which the sampler lays out the gaps
    prefix: str = ""  # of the labels, to tell one scale's from another's
    first_cut: tuple[str, ...] = ()  # the terms that move the first, and the rest with it
    key = "cuts"
    kinds = (
        Kind("cutpoint", "Cut points"),
        Kind(
            "threshold",
            "Threshold covariates (positive means a higher cut point or a wider gap)",
            tested=True,
        ),
    )

    @cached_property
    def is_common(self) -> Array:
        """Which of the covariates' columns have one slope for all cut points."""
        return np.array([term in self.first_cut for term in self.covariates.term_of], bool)

    @cached_property
    def common(self) -> Design:
        """Those columns."""
        return self.covariates.only(self.is_common)

    @cached_property
    def design(self) -> Design:
        """The others, which have a slope in each row of the table."""
        return self.covariates.only(~self.is_common)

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
        return not (self.log_gaps or self.covariates.width)

    @property
    def can_cross(self) -> bool:
        """Whether some covariates would put the cut points out of order."""
        return not self.log_gaps and self.design.width > 0

    @property
    def size(self) -> int:
        return self.count * (1 + self.design.width) + self.common.width

    @cached_property
    def count(self) -> int:
        """The number of cut points."""
        return int(self.kept.sum()) - 1

    @property
    def where(self) -> slice:
        """The stretch of the parameter vector."""
        return slice(self.start, self.start + self.size)

    @property
    def common_where(self) -> slice:
        """The stretch of the slopes that all cut points share."""
        return slice(self.where.stop - self.common.width, self.where.stop)

    @property
    def table(self) -> Array:
        """The position of each parameter, as (cut, constant and slopes)."""
        return np.arange(self.start, self.common_where.start).reshape(self.count, -1)

    @property
    def kept_levels(self) -> list:
        """The answers that the model can give."""
        return [self.levels[place] for place in np.flatnonzero(self.kept)]

    @property
    def labels(self) -> list[str]:
        """`low|high` for each cut point."""
        return [f"{low}|{high}" for low, high in pairwise(self.kept_levels)]

    @property
    def points(self) -> Array:
        """What each declared answer counts as: its number if those rise, or else its place."""
        if all(isinstance(level, Real) for level in self.levels):
            numbers = np.array(self.levels, float)
            if (np.diff(numbers) > 0).all():
                return numbers
        return np.arange(1.0, len(self.levels) + 1)

    @property
    def gap_groups(self) -> Array:
        """Which free gap each gap between neighbouring cut points equals."""
        gaps = np.arange(self.count - 1)
        if self.spacing == "equidistant":
            return np.zeros_like(gaps)
        return np.minimum(gaps, gaps[::-1]) if self.spacing == "symmetric" else gaps

    @property
    def free_rows(self) -> int:
        """How many rows of the table the spacing leaves free."""
        return 1 + len(set(self.gap_groups))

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
        cuts = thresholds.varying_cuts(self.form, self.table, columns, uncentred)
        if not self.common.width:
            return cuts
        shift = Index(self.common.columns(raw, length, rows), self.common_where)
        return thresholds.raised(cuts, shift)

    def reported(self) -> list[Label]:
        columns, found = named_columns(self.design), list[Label]()
        for label in self.labels:
            found.append((cut := self.prefix + label, "cutpoint", None))
            for name, term in columns:
                found.append((f"threshold[{cut}]:{name}", "threshold", term))
        for name, term in named_columns(self.common):
            found.append((f"threshold[{self.prefix}all]:{name}", "threshold", term))
        return found

    def normal_priors(self) -> list[NormalDefault]:
        slopes = [(row, ~self.is_common) for row in self.table[:, 1:]]
        return [
            NormalDefault(row - self.start, 1.0, "thresholds", columns=columns)
            for row, columns in (*slopes, (np.r_[self.common_where], self.is_common))
            if len(row)
        ]

    def constraint(self) -> Constraint:
        """The free constants are the pivot's cut point and the distinct gaps (or log gaps)."""
        steps = np.eye(self.free_rows)[np.append(0, self.gap_groups + 1)]
        by_row = steps if self.log_gaps else np.cumsum(steps, axis=0)
        by_row[:, 1:] -= by_row[self.pivot, 1:]
        width = 1 + self.design.width
        basis = np.kron(by_row, np.eye(width))
        if self.spacing == "flexible":
            slopes = np.arange(len(basis)) % width > 0
            basis[:, slopes] = np.eye(len(basis))[:, slopes]
        free = np.arange(self.free_rows * width)
        positive = free[:0] if self.log_gaps else free[width::width]
        if self.common.width:
            basis = linalg.block_diag(basis, np.eye(self.common.width))
            free = np.append(free, np.r_[self.common_where] - self.start)
        return Constraint(basis, free, positive)

    def natural(self, values: Array, shift: Array, stretch: Array) -> Array:
        """The constants become the cut points at zero covariates."""
        batch, end = values.shape[:-1], self.size - self.common.width
        table = values[..., :end].reshape(*batch, self.count, -1)
        common = values[..., end:] / self.common.spread
        slopes = table[..., 1:] / self.design.spread
        cuts = table[..., 0] - slopes @ self.design.centre
        if self.first_in_exp:
            cuts[..., 0] = table[..., 0, 0]
        if self.log_gaps:
            cuts[..., 1:] = np.exp(cuts[..., 1:])
            cuts = np.cumsum(cuts, axis=-1)
        slopes[..., : self.latent_rows, :] *= stretch[..., None, None]
        cuts = (cuts + np.asarray(shift - common @ self.common.centre)[..., None]) * stretch[
            ..., None
        ]
        table = np.concatenate([cuts[..., None], slopes], axis=-1).reshape(*batch, -1)
        return np.concatenate([table, common * stretch[..., None]], axis=-1)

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
