"""The layout of a model's parameter vector, and the equations that it gives for any rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, sparse

from cutpoints.data.coding import RawColumn
from cutpoints.data.design import Design
from cutpoints.errors import ModelError, suggestion
from cutpoints.inference.covariance import exact_slopes
from cutpoints.inference.target import Coordinates
from cutpoints.likelihood.columns import Index, Matrix, Runs
from cutpoints.likelihood.equation import Equation
from cutpoints.likelihood.links import LINKS, Array, Link
from cutpoints.model.cuts import CutLayout
from cutpoints.model.groupings import GroupLayout
from cutpoints.model.spec import ModelSpec

KINDS = ("coef", "cutpoint", "threshold", "scale", "vignette", "vignette_scale", "sd", "cor")
_FEWEST_BANDED_CUTS = 60


class Designs(NamedTuple):
    """The design of each formula."""

    mean: Design
    thresholds: Design
    scale: Design


class Inputs(NamedTuple):
    """Raw columns of each design for a set of complete rows."""

    length: int
    mean: list[RawColumn]
    thresholds: list[RawColumn]
    scale: list[RawColumn]
    offset: Array | None


class Parameter(NamedTuple):
    """A reported parameter, and the position of the internal one that it stands for."""

    label: str
    kind: str  # one of KINDS
    term: str | None
    position: int


@dataclass(frozen=True)
class ParameterLayout:
    """Internal parameters are: thresholds, mean, scale, vignette means and log scales, groups.

    They refer to centred and scaled predictors. `natural` turns them into the user's units.
    """

    spec: ModelSpec
    designs: Designs
    cuts: dict[str, CutLayout]  # by self-assessment
    offset_centre: float
    groups: tuple[GroupLayout, ...] = ()

    @property
    def link(self) -> Link:
        """The distribution of the latent error."""
        return LINKS[self.spec.link]

    @cached_property
    def where(self) -> dict[str, slice]:
        """The stretch of the vector for "coef", "scale", "vignette", "vignette_scale", "groups"."""
        vignettes = len(self.spec.vignettes)
        scales = {"fixed": 0, "common": min(1, vignettes), "each": vignettes}
        sizes = {
            "coef": self.designs.mean.width,
            "scale": self.designs.scale.width,
            "vignette": vignettes,
            "vignette_scale": scales[self.spec.vignette_scale],
            "groups": sum(group.size for group in self.groups),
        }
        where, start = {}, max(cut_layout.where.stop for cut_layout in self.cuts.values())
        for name, size in sizes.items():
            where[name], start = slice(start, start + size), start + size
        return where

    @property
    def size(self) -> int:
        """The length of the parameter vector."""
        return self.where["groups"].stop

    @cached_property
    def group_where(self) -> list[slice]:
        """The stretch of the vector for each grouping."""
        ends = self.where["groups"].start + np.cumsum([0, *(group.size for group in self.groups)])
        return [slice(int(ends[k]), int(ends[k + 1])) for k in range(len(self.groups))]

    def cut_layout(self, question: str | None = None) -> CutLayout:
        """Return the thresholds that a question uses; by default the first self-assessment's."""
        return self.cuts[self.spec.scale_of(question or "")]

    @property
    def banded_cuts(self) -> int:
        """The number of cut points if the information is worth keeping banded, or else zero."""
        cut_layout = self.cut_layout()
        plain = (
            cut_layout.form == "linear"
            and not cut_layout.design.width
            and cut_layout.spacing == "flexible"
        )
        return (
            cut_layout.count
            if plain and cut_layout.count >= _FEWEST_BANDED_CUTS and not self.groups
            else 0
        )

    @property
    def centres_scale(self) -> bool:
        """Whether the scale's predictors are centred, which would change these two models."""
        return self.spec.offset is None and self.cut_layout().form != "amended"

    @property
    def scale_at_average(self) -> bool:
        """Whether the reported unit is the average respondent's scale, not the scale at zero."""
        return self.centres_scale and self.designs.scale.far_from_zero

    @cached_property
    def scale_origin(self) -> Array:
        """The vector whose product with the scale's parameters is the log of `stretch`."""
        scale = self.designs.scale
        return scale.centre / scale.spread * (self.centres_scale and not self.scale_at_average)

    def inputs(self, frame: pd.DataFrame) -> Inputs:
        """Code complete rows."""
        name = self.spec.offset
        offset = None if name is None else frame[name].to_numpy() - self.offset_centre
        mean, thresholds, scale = (design.coding.columns(frame) for design in self.designs)
        return Inputs(len(frame), mean, thresholds, scale, offset)

    def equation(self, question: str, inputs: Inputs, rows: Array | None = None) -> Equation:
        """Return a question's equation, with every group effect at zero."""
        length = inputs.length if rows is None else len(rows)
        thresholds = self.cut_layout(question).thresholds(inputs.thresholds, inputs.length, rows)
        if question in self.spec.vignettes:
            place = self.spec.vignettes.index(question)
            mean, scale = (self._vignette_index(kind, place, length) for kind in KINDS[4:6])
            assert mean is not None
            return Equation(self.link, length, thresholds, mean, scale)
        mean = Index(
            self.designs.mean.columns(inputs.mean, inputs.length, rows), self.where["coef"]
        )
        scale = None
        if (design := self.designs.scale).width:
            columns = design.columns(inputs.scale, inputs.length, rows, centred=self.centres_scale)
            scale = Index(columns, self.where["scale"])
        offset = inputs.offset if inputs.offset is None or rows is None else inputs.offset[rows]
        return Equation(self.link, length, thresholds, mean, scale, offset)

    @cached_property
    def parameters(self) -> list[Parameter]:
        """The reported parameters, in the order of `natural`."""
        found = []
        for place, (answer, cut_layout) in enumerate(self.cuts.items()):
            columns = list(zip(cut_layout.design.names, cut_layout.design.term_of, strict=True))
            for label, (constant, *slopes) in zip(
                cut_layout.labels, cut_layout.table.tolist(), strict=True
            ):
                cut = f"{answer}:{label}" if place else label
                found.append(Parameter(cut, "cutpoint", None, constant))
                found += [
                    Parameter(f"threshold[{cut}]:{name}", "threshold", term, position)
                    for (name, term), position in zip(columns, slopes, strict=True)
                ]
        mean, scale, vignettes = self.designs.mean, self.designs.scale, self.spec.vignettes
        each = self.spec.vignette_scale == "each"
        rest: list[tuple[str, str, str | None]] = [
            *((name, "coef", term) for name, term in zip(mean.names, mean.term_of, strict=True)),
            *((f"scale:{n}", "scale", t) for n, t in zip(scale.names, scale.term_of, strict=True)),
            *((f"vignette[{name}]", "vignette", None) for name in vignettes),
            *(
                (f"vignette_scale[{name}]" if each else "vignette_scale", "vignette_scale", None)
                for name in vignettes[: len(np.r_[self.where["vignette_scale"]])]
            ),
            *((label, kind, group.name) for group in self.groups for label, kind in group.labels),
        ]
        found += [Parameter(*item, self.where["coef"].start + k) for k, item in enumerate(rest)]
        return sorted(found, key=lambda parameter: KINDS.index(parameter.kind))

    @cached_property
    def labels(self) -> pd.Index:
        """The labels of the reported parameters."""
        return pd.Index([parameter.label for parameter in self.parameters], dtype="str")

    @cached_property
    def positions(self) -> Array:
        """The internal position behind each reported parameter."""
        return np.array([parameter.position for parameter in self.parameters])

    def places(self, names: Iterable[str]) -> Array:
        """Find reported parameters by their label, or else by their term or kind."""
        found: list[int] = []
        listed = list(enumerate(self.parameters))
        for name in names:
            wanted = "cutpoint" if name == "cutpoints" else name
            places = (
                [k for k, each in listed if each.label == name]
                or [k for k, each in listed if each.term == name]
                or [k for k, each in listed if each.kind == wanted]
            )
            if not places:
                raise ModelError(
                    f"The model has no parameter or term '{name}'. {suggestion(name, self.labels)}"
                )
            found += places
        if not found:
            raise ModelError("That list names no parameter. Name one or more, or leave it out.")
        return np.array(list(dict.fromkeys(found)))

    def moved_furthest(self, start: Array, end: Array) -> Array:
        """Say which reported parameters went at least half as far as any other."""
        travelled = np.abs(end - start)[self.positions]
        return travelled >= travelled.max() / 2

    def of_kind(self, *kinds: str) -> Array:
        """Say which reported parameters are of these kinds."""
        return np.array([parameter.kind in kinds for parameter in self.parameters])

    def latent_units(self, theta: Array) -> tuple[Array, Array]:
        """Return `shift` and `stretch`: the user's latent scale is stretch * (internal + shift)."""
        mean = self.designs.mean
        shift = theta[..., self.where["coef"]] @ (mean.centre / mean.spread) + self.offset_centre
        log_stretch = theta[..., self.where["scale"]] @ self.scale_origin
        return np.asarray(shift), np.asarray(np.exp(log_stretch))

    def latent(self, theta: Array, internal: Array) -> Array:
        """Put internal means or cuts, with the leading axes of `theta`, in the user's units."""
        extra = (..., *[None] * (internal.ndim - theta.ndim + 1))
        shift, stretch = self.latent_units(theta)
        return (internal + shift[extra]) * stretch[extra]

    @np.errstate(over="ignore", invalid="ignore")
    def natural(self, theta: Array) -> Array:
        """Return the reported parameters. Complex input is allowed, for exact derivatives."""
        shift, stretch = self.latent_units(theta)
        where = self.where
        pieces = [
            *(cut_layout.natural(theta, shift, stretch) for cut_layout in self.cuts.values()),
            theta[..., where["coef"]] / self.designs.mean.spread * stretch[..., None],
            theta[..., where["scale"]] / self.designs.scale.spread,
            theta[..., where["vignette"]] + shift[..., None],
            np.exp(theta[..., where["vignette_scale"]]),
            *(
                group.natural(theta[..., part], stretch)
                for group, part in zip(self.groups, self.group_where, strict=True)
            ),
        ]
        return np.concatenate(pieces, axis=-1)[..., self.positions]

    def jacobian(self, theta: Array) -> Matrix:
        """Return the derivatives of `natural`, as (reported, internal); sparse if banded."""
        cuts = self.banded_cuts
        others = np.eye(self.size - cuts, self.size, cuts)
        slopes = exact_slopes(self.natural, theta, others).T
        if not cuts:
            return slopes
        # Each reported cut point depends on its own internal one and on no other.
        own = np.flatnonzero(self.of_kind("cutpoint"))
        stretch = np.full(cuts, self.latent_units(theta)[1])
        on_cuts = sparse.csr_array((stretch, (own, np.arange(cuts))), shape=(self.size, cuts))
        return sparse.hstack([on_cuts, sparse.csr_array(slopes)], format="csr")

    @cached_property
    def free(self) -> Array:
        """The internal position that each unconstrained coordinate stands for."""
        of_cuts = [cut_layout.basis()[1] for cut_layout in self.cuts.values()]
        return np.concatenate([*of_cuts, np.arange(self.where["coef"].start, self.size)])

    @cached_property
    def coordinates(self) -> Coordinates:
        """Unconstrained coordinates that keep cut points in order and group spreads positive."""
        blocks = [cut_layout.basis()[0] for cut_layout in self.cuts.values()]
        basis = linalg.block_diag(*blocks, np.eye(self.size - self.where["coef"].start))
        positive = [cuts.table[1:, 0] for cuts in self.cuts.values() if cuts.form == "linear"]
        relative, anchor = [], []
        for group, part in zip(self.groups, self.group_where, strict=True):
            row, column = np.tril_indices(group.width)
            positive.append(part.start + group.diagonal)
            relative.append(part.start + np.flatnonzero(row > column))
            anchor.append(part.start + group.diagonal[row[row > column]])
        places = (np.concatenate([[], *lists]) for lists in (positive, relative, anchor))
        # Under a set spacing, some gaps only repeat others.
        free = [np.searchsorted(self.free, at[np.isin(at, self.free)]) for at in places]
        return Coordinates(basis, *free)

    @property
    def basis(self) -> Array | None:
        """Columns that span the allowed parameter vectors, or None if all are allowed."""
        return None if self.spec.spacing == "flexible" else self.coordinates.basis

    @property
    def dimension(self) -> int:
        """The number of free parameters."""
        return self.size if self.basis is None else self.basis.shape[1]

    def _vignette_index(self, kind: str, place: int, length: int) -> Index | None:
        where = self.where[kind]
        if where.start == where.stop:
            return None
        position = min(where.start + place, where.stop - 1)
        return Index(Runs.constant(length), slice(position, position + 1))
