"""The layout of a model's parameter vector, and the equations that it gives for any rows."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, sparse

from cutpoints.data.design import Design
from cutpoints.errors import ModelError, suggestion
from cutpoints.inference.covariance import exact_slopes
from cutpoints.inference.target import Coordinates
from cutpoints.likelihood.columns import Dense, Index, Matrix
from cutpoints.likelihood.equation import Equation
from cutpoints.likelihood.links import LINKS, Array, Link
from cutpoints.model.blocks import (
    Coefficients,
    Inputs,
    Kind,
    LogScale,
    ParameterBlock,
    VignetteMean,
    VignetteScale,
)
from cutpoints.model.cuts import CutLayout
from cutpoints.model.groupings import GroupLayout
from cutpoints.model.spec import ModelSpec

_FEWEST_BANDED_CUTS = 60


class Designs(NamedTuple):
    """The design of each formula."""

    mean: Design
    thresholds: Design
    scale: Design


class Parameter(NamedTuple):
    """A reported parameter, and the position of the internal one that it stands for."""

    label: str
    kind: str
    term: str | None
    position: int


@dataclass(frozen=True)
class ParameterLayout:
    """The parameter vector as a list of blocks."""

    spec: ModelSpec
    designs: Designs
    cuts: dict[str, CutLayout]  # by self-assessment
    offset_centre: float
    groups: tuple[GroupLayout, ...] = ()
    vignette_designs: dict[str, Design] = field(default_factory=dict)

    @property
    def link(self) -> Link:
        """The distribution of the latent error."""
        return LINKS[self.spec.link]

    @cached_property
    def blocks(self) -> list[ParameterBlock]:
        """The blocks in their internal order: cut points first, and groups last."""
        spec, vignettes = self.spec, self.spec.vignettes
        (_, first), *later = self.cuts.items()
        scales: dict[str, dict[str, tuple[str, ...]]] = {
            "fixed": {},
            "common": {"vignette_scale": vignettes},
            "each": {f"vignette_scale[{name}]": (name,) for name in vignettes},
        }
        return [
            first,
            *(replace(cuts, prefix=f"{answer}:") for answer, cuts in later),
            Coefficients(self.designs.mean, spec.answers),
            *[LogScale(self.designs.scale, spec.answers, self.centres_scale)]
            * bool(self.designs.scale.width),
            *(VignetteMean(*each) for each in self.vignette_designs.items()),
            *(VignetteScale(*each) for each in scales[spec.vignette_scale].items() if vignettes),
            *self.groups,
        ]

    @cached_property
    def placed(self) -> list[tuple[ParameterBlock, slice]]:
        """Each block with its stretch of the vector."""
        ends = pairwise(accumulate((block.size for block in self.blocks), initial=0))
        return [(block, slice(*at)) for block, at in zip(self.blocks, ends, strict=True)]

    @cached_property
    def where(self) -> dict[str, slice]:
        """The stretch of the blocks with each key; an empty one if there are none."""
        where: dict[str, slice] = {}
        for block, at in self.placed:
            where[block.key] = slice(where.get(block.key, at).start, at.stop)
        return defaultdict(partial(slice, self.size, self.size), where)

    @property
    def size(self) -> int:
        """The length of the parameter vector."""
        return self.placed[-1][1].stop

    @property
    def group_where(self) -> list[slice]:
        """The stretch of the vector for each grouping."""
        return [at for _, at in self.placed[len(self.placed) - len(self.groups) :]]

    def initial(self) -> Array:
        """Return each block's start."""
        return np.concatenate([block.initial() for block in self.blocks])

    def cut_layout(self, question: str | None = None) -> CutLayout:
        """Return the thresholds that a question uses; by default the first self-assessment's."""
        return self.cuts[self.spec.questions[question or self.spec.answer].cuts_of]

    @property
    def banded_cuts(self) -> int:
        """The number of cut points if the information is worth keeping banded, or else zero."""
        cuts = self.cut_layout()
        plain = cuts.is_plain and cuts.spacing == "flexible" and not self.groups
        return cuts.count if plain and cuts.count >= _FEWEST_BANDED_CUTS else 0

    @property
    def centres_scale(self) -> bool:
        """Whether the scale's predictors are centred, which would change these three models."""
        fixed = self.spec.vignettes and self.spec.vignette_scale == "fixed"
        return self.spec.offset is None and not (self.cut_layout().first_in_exp or fixed)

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
        vignettes = {name: own.coding.columns(frame) for name, own in self.vignette_designs.items()}
        return Inputs(len(frame), mean, thresholds, scale, offset, vignettes)

    def equation(self, question: str, inputs: Inputs, rows: Array | None = None) -> Equation:
        """Return a question's equation, with every group effect at zero."""
        length = inputs.length if rows is None else len(rows)
        thresholds = self.cut_layout(question).thresholds(inputs.thresholds, inputs.length, rows)
        no_mean = Index(Dense(np.empty((0, length))), slice(0, 0))
        equation = Equation(self.link, length, thresholds, no_mean, question=question)
        for block, at in self.placed:
            equation = block.enter(equation, at, inputs, rows)
        return equation

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        """The blocks' kinds of parameter in the order of reporting, coefficients first."""
        kinds = (kind for block in self.blocks for kind in block.kinds)
        return {kind.name: kind for kind in (*Coefficients.kinds, *kinds)}

    @cached_property
    def parameters(self) -> list[Parameter]:
        """The reported parameters, in the order of `natural`."""
        labels = (label for block in self.blocks for label in block.reported())
        found = [Parameter(*label, position) for position, label in enumerate(labels)]
        order = list(self.kinds)
        return sorted(found, key=lambda parameter: order.index(parameter.kind))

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

    def within(self, limits: str) -> Array:
        """Say which reported parameters have this range."""
        return self.of_kind(*(name for name, kind in self.kinds.items() if kind.within == limits))

    @property
    def tested(self) -> Array:
        """Say of which reported parameters it means something that they are zero."""
        return self.of_kind(*(name for name, kind in self.kinds.items() if kind.tested))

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
        pieces = [block.natural(theta[..., at], shift, stretch) for block, at in self.placed]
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
        return np.concatenate([at.start + block.constraint().free for block, at in self.placed])

    @cached_property
    def coordinates(self) -> Coordinates:
        """Unconstrained coordinates that keep cut points in order and group spreads positive."""
        bases, *entries = zip(*(block.constraint() for block in self.blocks), strict=True)
        free, *others = (
            np.concatenate(
                [at.start + own for (_, at), own in zip(self.placed, lists, strict=True)]
            )
            for lists in entries
        )
        return Coordinates(linalg.block_diag(*bases), *(np.searchsorted(free, at) for at in others))

    @property
    def basis(self) -> Array | None:
        """Columns that span the allowed parameter vectors, or None if all are allowed."""
        return None if self.spec.spacing == "flexible" else self.coordinates.basis

    @property
    def dimension(self) -> int:
        """The number of free parameters."""
        return self.size if self.basis is None else self.basis.shape[1]
