"""The prior of a model: unit-free by default, or normal on the user's own scale."""

from typing import NamedTuple

import numpy as np

from cutpoints.estimation.cuts import CutLayout
from cutpoints.estimation.spec import Spec
from cutpoints.estimation.structure import Structure
from cutpoints.inference.priors import (
    Analytic,
    Density,
    DirichletCuts,
    GroupSpread,
    NormalPrior,
    Normals,
    Product,
)
from cutpoints.likelihood.links import Array

# Standard deviations in internal units, where a coefficient is the effect of a large change.
_DEFAULT_SD = {"coef": 2.5, "threshold": 1.0, "scale": 0.5, "vignette": 2.5, "vignette_scale": 0.5}
_FOLLOW_NORMAL_PRIOR = ("coef", "cutpoint", "threshold", "scale", "vignette")
# A flat Dirichlet adds a person to each level, which would swamp a scale of hundreds.
_MOST_PRIOR_PEOPLE = 11


class Prior(NamedTuple):
    """A density in unconstrained coordinates, and its description for each reported parameter."""

    density: Density
    descriptions: list[str]


def build_prior(spec: Spec, choice: NormalPrior | None) -> Prior:
    """Return the default prior, or `choice` where it applies."""
    structure = spec.structure
    replaced = structure.of_kind(*_FOLLOW_NORMAL_PRIOR) & (choice is not None)
    precision = np.zeros(structure.size)
    for parameter, skip in zip(structure.parameters, replaced, strict=True):
        if parameter.kind in _DEFAULT_SD and not skip:
            precision[parameter.position] = _DEFAULT_SD[parameter.kind] ** -2
    factors: list = [Normals(precision[structure.free])]
    if choice is None:
        factors += [_dirichlet(spec, answer) for answer in structure.cuts]
    else:
        factors.append(_normal_on_reported(structure, replaced, choice.sd))
    for group, where in zip(structure.groups, structure.group_where, strict=True):
        factors.append(GroupSpread(_coordinate(structure, np.r_[where]), group.width))
    return Prior(Product(tuple(factors)), _describe(structure, replaced, choice))


def _coordinate(structure: Structure, positions: Array) -> Array:
    return np.searchsorted(structure.free, positions)


def _concentration(layout: CutLayout) -> float:
    return min(1.0, _MOST_PRIOR_PEOPLE / (layout.count + 1))


def _dirichlet(spec: Spec, answer: str) -> DirichletCuts:
    structure, request = spec.structure, spec.request
    layout = structure.cuts[answer]
    given = sum(
        spec.sample.answer_counts(q) for q in request.questions if request.scale_of(q) == answer
    )
    # With less than one person, the gap of an unused level would shrink past rounding.
    concentration = np.where(np.asarray(given)[layout.kept] > 0, _concentration(layout), 1.0)
    constants = _coordinate(structure, layout.table[np.append(0, layout.gap_groups + 1), 0])
    return DirichletCuts(structure.link, int(constants[0]), constants[1:], concentration)


def _normal_on_reported(structure: Structure, chosen: Array, sd: float) -> Analytic:
    # The map to the user's units is triangular, and the log of its determinant is linear.
    slope, stretched = np.zeros(structure.size), structure.designs.mean.width
    for layout in structure.cuts.values():
        free_rows = layout.table[: 1 + len(set(layout.gap_groups))]
        slope[free_rows[1:, 0]] = 1
        if layout.form != "linear":
            slope[free_rows[1:, 1:]] = -layout.design.centre / layout.design.spread
        stretched += len(free_rows) + free_rows[: layout.latent_rows, 1:].size
    scale = structure.designs.scale
    slope[structure.where["scale"]] = (
        stretched * structure.centres_scale * scale.centre / scale.spread
    )
    slope = slope[structure.free]

    def log_density(u: Array) -> Array:
        values = structure.natural(structure.coordinates.theta(u))[..., chosen] / sd
        return u @ slope - 0.5 * (values * values).sum(axis=-1)

    return Analytic(log_density)


def _describe(structure: Structure, replaced: Array, choice: NormalPrior | None) -> list[str]:
    spread, shares = np.ones(structure.size), np.ones(structure.size)
    spread[structure.where["coef"]] = structure.designs.mean.spread
    spread[structure.where["scale"]] = structure.designs.scale.spread
    for layout in structure.cuts.values():
        spread[layout.table[:, 1:]] = layout.design.spread
        shares[layout.table[:, 0]] = _concentration(layout)
    descriptions = []
    for (_, kind, _, position), by_choice in zip(structure.parameters, replaced, strict=True):
        if by_choice and choice is not None:
            text = f"N(0, {choice.sd:.3g})" + ", sorted" * (kind == "cutpoint")
        elif kind in _DEFAULT_SD:
            text = f"N(0, {_DEFAULT_SD[kind] / spread[position]:.3g})"
            text = {"vignette": f"centred {text}", "vignette_scale": f"log {text}"}.get(kind, text)
        else:
            text = {"sd": "half-N(1)", "cor": "LKJ(2)"}.get(
                kind, f"Dirichlet({shares[position]:.2g})"
            )
        descriptions.append(text)
    return descriptions
