"""A block of parameters, which says all that the rest of the package needs to know of them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from cutpoints.data.coding import RawColumn
from cutpoints.data.design import Design
from cutpoints.likelihood.columns import Index, Runs
from cutpoints.likelihood.equation import Equation
from cutpoints.likelihood.links import Array

Range = Literal["real", "latent", "positive", "probability", "correlation"]
"""Where a quantity lives. A fit builds its interval on a scale that keeps it there, and
shows a "latent" quantity as infinite if separation carries it off."""

Label = tuple[str, str, str | None]
"""A reported parameter's label, the name of its kind, and the formula's term, if any."""

_NONE = np.zeros(0, int)


class Kind(NamedTuple):
    """What reported parameters have in common. Kinds with one heading are printed together."""

    name: str
    heading: str
    within: Range = "real"
    tested: bool = False  # whether being zero means something, so that it gets a p-value


class Constraint(NamedTuple):
    """A block's values are `basis @ v`, where v stands for the entries at `free`.

    For a sampler's unconstrained u, v = exp(u) at `positive`, v = u * v[anchor] at `relative`,
    and v = u elsewhere. All count entries from the start of the block.
    """

    basis: Array
    free: Array
    positive: Array = _NONE
    relative: Array = _NONE
    anchor: Array = _NONE


class NormalDefault(NamedTuple):
    """A default prior: N(0, sd) on entries, or on the effects of large changes in a design."""

    entries: Array
    sd: float
    design: str | None = None  # a field of `Designs`
    prefix: str = ""  # of its description, if the entries are not reported as they are
    columns: Array | slice = slice(None)  # of the design, for which the entries stand


class Inputs(NamedTuple):
    """Raw columns of each design for a set of complete rows."""

    length: int
    mean: list[RawColumn]
    thresholds: list[RawColumn]
    scale: list[RawColumn]
    offset: Array | None
    vignettes: dict[str, list[RawColumn]]


class ParameterBlock(ABC):
    """Neighbouring internal parameters, each of which stands for one reported parameter.

    Internal ones refer to centred and scaled predictors. The user's latent scale is
    `stretch * (internal + shift)`.
    """

    key: ClassVar[str]  # in `ParameterLayout.where`
    kinds: ClassVar[tuple[Kind, ...]]
    stretched: ClassVar[bool] = False  # whether `natural` is linear in the values, times stretch

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of parameters."""

    @abstractmethod
    def reported(self) -> list[Label]:
        """Name each parameter."""

    @abstractmethod
    def natural(self, values: Array, shift: Array, stretch: Array) -> Array:
        """Return values, (..., entry), in the user's units. They may be complex."""

    @abstractmethod
    def normal_priors(self) -> list[NormalDefault]:
        """Return the default prior of every entry but cut points and groups' covariances."""

    def enter(self, equation: Equation, at: slice, inputs: Inputs, rows: Array | None) -> Equation:
        """Return a question's equation with the part that this block, standing `at`, plays."""
        return equation

    def constraint(self) -> Constraint:
        """Say which values are allowed."""
        return Constraint(np.eye(self.size), np.arange(self.size))

    def initial(self) -> Array:
        """Return the values from which a search begins."""
        return np.zeros(self.size)


@dataclass(frozen=True)
class Coefficients(ParameterBlock):
    """β in the mean of the self-assessments, x'β + offset."""

    design: Design
    questions: tuple[str, ...]
    key, stretched = "coef", True
    kinds = (Kind("coef", "Coefficients (positive means higher answers)", tested=True),)

    @property
    def size(self) -> int:
        return self.design.width

    def reported(self) -> list[Label]:
        return [(name, "coef", term) for name, term in named_columns(self.design)]

    def natural(self, values: Array, shift: Array, stretch: Array) -> Array:
        return values / self.design.spread * stretch[..., None]

    def normal_priors(self) -> list[NormalDefault]:
        return [NormalDefault(np.arange(self.size), 2.5, "mean")]

    def enter(self, equation: Equation, at: slice, inputs: Inputs, rows: Array | None) -> Equation:
        if equation.question not in self.questions:
            return equation
        offset = inputs.offset if inputs.offset is None or rows is None else inputs.offset[rows]
        columns = self.design.columns(inputs.mean, inputs.length, rows)
        return replace(equation, location=Index(columns, at), offset=offset)


@dataclass(frozen=True)
class LogScale(ParameterBlock):
    """g in the scale of the self-assessments, exp(z'g)."""

    design: Design
    questions: tuple[str, ...]
    centred: bool
    key = "scale"
    kinds = (Kind("scale", "Scale (log)", tested=True),)

    @property
    def size(self) -> int:
        return self.design.width

    def reported(self) -> list[Label]:
        return [(f"scale:{name}", "scale", term) for name, term in named_columns(self.design)]

    def natural(self, values: Array, shift: Array, stretch: Array) -> Array:
        return values / self.design.spread

    def normal_priors(self) -> list[NormalDefault]:
        return [NormalDefault(np.arange(self.size), 0.5, "scale")]

    def enter(self, equation: Equation, at: slice, inputs: Inputs, rows: Array | None) -> Equation:
        if equation.question not in self.questions:
            return equation
        columns = self.design.columns(inputs.scale, inputs.length, rows, centred=self.centred)
        return replace(equation, log_scale=Index(columns, at))


@dataclass(frozen=True)
class VignetteMean(ParameterBlock):
    """The level of one vignette, a + v'd. Without covariates it is the same for everyone."""

    question: str
    design: Design
    key, stretched = "vignette", True
    kinds = (
        Kind("vignette_slope", "Vignette covariates (positive means seen as higher)", tested=True),
        Kind("vignette", "Vignettes"),
    )

    @property
    def size(self) -> int:
        return 1 + self.design.width

    def reported(self) -> list[Label]:
        label, columns = f"vignette[{self.question}]", named_columns(self.design)
        slopes = [(f"{label}:{name}", "vignette_slope", term) for name, term in columns]
        return [(label, "vignette", None), *slopes]

    def natural(self, values: Array, shift: Array, stretch: Array) -> Array:
        slopes = values[..., 1:] / self.design.spread
        level = np.asarray(values[..., 0] + shift - slopes @ self.design.centre)
        return np.concatenate([level[..., None], slopes], axis=-1) * stretch[..., None]

    def normal_priors(self) -> list[NormalDefault]:
        slopes = NormalDefault(np.arange(1, self.size), 1.0, prefix="standardised ")
        return [NormalDefault(np.arange(1), 2.5, prefix="centred "), *[slopes] * (self.size > 1)]

    def enter(self, equation: Equation, at: slice, inputs: Inputs, rows: Array | None) -> Equation:
        if equation.question != self.question:
            return equation
        if not self.design.width:
            return replace(equation, location=Index(Runs.constant(equation.length), at))
        raw = inputs.vignettes[self.question]
        columns = self.design.columns(raw, inputs.length, rows, constant=True)
        return replace(equation, location=Index(columns, at))


@dataclass(frozen=True)
class VignetteScale(ParameterBlock):
    """The log of the scale that some vignettes share."""

    label: str
    questions: tuple[str, ...]
    key, size = "vignette_scale", 1
    kinds = (Kind("vignette_scale", "Vignettes", "positive"),)

    def reported(self) -> list[Label]:
        return [(self.label, "vignette_scale", None)]

    def natural(self, values: Array, shift: Array, stretch: Array) -> Array:
        return np.exp(values) * stretch[..., None]

    def normal_priors(self) -> list[NormalDefault]:
        return [NormalDefault(np.arange(1), 0.5, prefix="log ")]

    def enter(self, equation: Equation, at: slice, inputs: Inputs, rows: Array | None) -> Equation:
        if equation.question not in self.questions:
            return equation
        return replace(equation, log_scale=Index(Runs.constant(equation.length), at))


def named_columns(design: Design) -> list[tuple[str, str]]:
    """Return each column's name and term."""
    return list(zip(design.names, design.term_of, strict=True))
