"""The prior of a model, block by block: free of units and origins unless the user chooses one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from cutpoints.errors import listing
from cutpoints.estimation.chosen_priors import chosen_priors, log_jacobian
from cutpoints.estimation.spec import Spec
from cutpoints.estimation.structure import Designs, Structure
from cutpoints.estimation.yardsticks import Yardstick
from cutpoints.inference.covariance import exact_slopes
from cutpoints.inference.priors import (
    Analytic,
    Density,
    DirichletCuts,
    GroupSpread,
    NormalPrior,
    Normals,
    PriorChoice,
    Product,
)
from cutpoints.inference.target import Mode
from cutpoints.likelihood.links import Array

# A flat Dirichlet adds a person to each level, which would swamp a scale of hundreds.
_MOST_PRIOR_PEOPLE = 11
_MOST_DENSE = 200
_CONFLICT = 3  # standard deviations
_NOTABLE_PULL = 0.5  # standard errors
_DOMINANT = 0.8  # posterior variance over prior variance


class BlockPrior(NamedTuple):
    """The prior of some parameters, which are known by their internal positions.

    `scores(u)` gives how many prior sds each of the `scored` ones is from its prior's centre.
    """

    density: Density | Analytic
    descriptions: dict[int, str]
    scored: Array
    scores: Callable[[Array], Array]


@dataclass(frozen=True)
class Prior:
    """A model's prior, as independent blocks in unconstrained coordinates."""

    structure: Structure
    blocks: list[BlockPrior]

    @property
    def density(self) -> Density:
        """The log density of the unconstrained coordinates."""
        return Product(tuple(block.density for block in self.blocks))

    @property
    def descriptions(self) -> tuple[str, ...]:
        """The prior of each reported parameter, in words."""
        found = {at: text for block in self.blocks for at, text in block.descriptions.items()}
        return tuple(found[position] for position in self.structure.positions)

    def conflict_notes(self, draws: Array, mode: Mode) -> list[str]:
        """Name the parameters whose prior both disagrees with the data and moves the estimate.

        With a N(0, 1) prior and a posterior N(m, v), the data's own estimate is m / (1 - v).
        It lies z = m / √(1 - v) from the prior, and has been pulled by z √v standard errors.
        """
        positions, u = [], draws.reshape(-1, draws.shape[-1])
        for block in self.blocks:
            scores = block.scores(u)
            # Where the prior dominates, 1 - v is lost in Monte Carlo error, but the mode shows it.
            tight = scores.var(axis=0) > _DOMINANT
            slopes = exact_slopes(block.scores, mode.centre, mode.root.T)
            mean = np.where(tight, block.scores(mode.centre), scores.mean(axis=0))
            variance = np.where(tight, (slopes**2).sum(axis=0), scores.var(axis=0))
            z = abs(mean) / np.sqrt(np.maximum(1 - variance, 1e-9))
            clash = (z > _CONFLICT) & (z * np.sqrt(variance) > _NOTABLE_PULL) & (variance < 1)
            positions += block.scored[clash].tolist()
        labels = self.structure.labels[np.isin(self.structure.positions, positions)]
        note = (
            f"The prior conflicts with the data for {listing(labels)}, so the posterior owes "
            "much to the prior. Check that it says what you believe, and see how the estimates "
            "change under a wider one."
        )
        return [note] if len(labels) else []


def with_prior(spec: Spec, choice: PriorChoice = None) -> tuple[Spec, Prior]:
    """Return the model in the coordinates of a typical respondent, and its prior in those."""
    yardsticks = _yardsticks(spec)
    designs = Designs(*(yardstick.design for yardstick in yardsticks))
    if any(new is not old for new, old in zip(designs, spec.designs, strict=True)):
        spec = replace(spec, designs=designs)
    return spec, _assemble(spec, choice, yardsticks)


def build_prior(spec: Spec, choice: PriorChoice = None) -> Prior:
    """Return the prior in the model's own coordinates, with the cut points' at its own centre."""
    return _assemble(spec, choice, _yardsticks(spec))


def _yardsticks(spec: Spec) -> list[Yardstick]:
    rated = _rated(spec)
    return [
        Yardstick.learn(design, spec.filled_frame, weights)
        for design, weights in zip(spec.designs, (rated, spec.sample.weights, rated), strict=True)
    ]


def _rated(spec: Spec) -> Array:
    """Return how many people with a self-assessment each row stands for."""
    sample = spec.sample
    rated = np.any([sample.answers[name] >= 0 for name in spec.request.answers], axis=0)
    return rated * (1.0 if sample.weights is None else sample.weights)


def _assemble(spec: Spec, choice: PriorChoice, yardsticks: list[Yardstick]) -> Prior:
    structure = spec.structure
    chosen = chosen_priors(structure, choice)
    taken = structure.positions[list(chosen)]
    blocks = [
        _normals(structure, list(_normal_blocks(structure, *yardsticks)), taken),
        *(_cuts(spec, name) for name, cuts in structure.cuts.items() if cuts.start not in taken),
        *(_spreads(spec, place) for place in range(len(structure.groups))),
    ]
    return Prior(structure, [*blocks, _chosen(structure, chosen)] if chosen else blocks)


class _NormalBlock(NamedTuple):
    """Parameters b whose `effects @ b` are independent N(0, sd); b / `units` is reported."""

    positions: Array
    sd: float
    effects: Array
    units: Array
    prefix: str = ""


def _normal_blocks(
    structure: Structure, mean: Yardstick, thresholds: Yardstick, scale: Yardstick
) -> Iterator[_NormalBlock]:
    def slopes(positions: Array, sd: float, yardstick: Yardstick, units: Array) -> _NormalBlock:
        return _NormalBlock(positions, sd, yardstick.effects / units, units)

    def plain(positions: Array, sd: float, prefix: str) -> _NormalBlock:
        return _NormalBlock(positions, sd, np.eye(len(positions)), np.ones(len(positions)), prefix)

    where, designs = structure.where, structure.designs
    yield slopes(np.r_[where["coef"]], 2.5, mean, designs.mean.spread)
    yield slopes(np.r_[where["scale"]], 0.5, scale, designs.scale.spread)
    for layout in structure.cuts.values() if designs.thresholds.width else ():
        for row in layout.table:
            yield slopes(row[1:], 1.0, thresholds, designs.thresholds.spread)
    yield plain(np.r_[where["vignette"]], 2.5, "centred ")
    yield plain(np.r_[where["vignette_scale"]], 0.5, "log ")


def _normals(structure: Structure, blocks: list[_NormalBlock], taken: Array) -> BlockPrior:
    """Join the normal blocks in one matrix, less the parameters that have another prior."""
    root, descriptions = np.zeros((structure.size, structure.size)), {}
    for positions, sd, effects, units, prefix in blocks:
        root[np.ix_(positions, positions)] = effects / sd
        widths = sd / (effects.diagonal() * units)
        averaged = (abs(effects) > 1e-9 * abs(effects).max(axis=0, initial=0)).sum(axis=1) > 1
        for position, width, is_average in zip(positions, widths, averaged, strict=True):
            descriptions[position] = f"{'average ' * bool(is_average)}{prefix}N(0, {width:.3g})"
    scored = np.setdiff1d(np.intersect1d(list(descriptions), structure.free), taken).astype(int)
    root = root[np.ix_(scored, structure.free)]
    density = Normals(sparse.csr_array(root) if len(scored) > _MOST_DENSE else root)
    return BlockPrior(density, descriptions, scored, density.scores)


def _cuts(spec: Spec, answer: str) -> BlockPrior:
    structure, request = spec.structure, spec.request
    layout = structure.cuts[answer]
    given = sum(
        spec.sample.answer_counts(q) for q in request.questions if request.scale_of(q) == answer
    )
    people = min(1.0, _MOST_PRIOR_PEOPLE / (layout.count + 1))
    # With less than one person, the gap of an unused level would shrink past rounding.
    concentration = np.where(np.asarray(given)[layout.kept] > 0, people, 1.0)
    constants = np.searchsorted(
        structure.free, layout.table[np.append(0, layout.gap_groups + 1), 0]
    )
    density = DirichletCuts(
        structure.link, int(constants[0]), constants[1:], concentration, layout.pivot
    )
    descriptions = dict.fromkeys(layout.table[:, 0], f"Dirichlet({people:.2g})")
    # It allows any shares, so no data can conflict with it.
    return BlockPrior(density, descriptions, np.zeros(0, int), lambda u: u[..., :0])


def _spreads(spec: Spec, place: int) -> BlockPrior:
    structure = spec.structure
    group, positions = structure.groups[place], np.r_[structure.group_where[place]]
    design, first = group.design, int(group.term.intercept)
    yardstick = Yardstick.learn(design, spec.filled_frame, _rated(spec))
    effects = np.eye(group.width)
    effects[first:, first:] = yardstick.effects / design.spread
    effects[:first, first:] = (yardstick.design.centre - design.centre) / design.spread
    density = GroupSpread(np.flatnonzero(np.isin(structure.free, positions)), effects)
    texts = [{"sd": "half-N(1)", "cor": "LKJ(2)"}[kind] for _, kind in group.labels]
    descriptions = dict(zip(positions, texts, strict=True))
    return BlockPrior(density, descriptions, positions[: group.width], density.spreads)


def _chosen(structure: Structure, chosen: dict[int, NormalPrior]) -> BlockPrior:
    places = np.array(list(chosen))
    mean, sd = np.array([(prior.mean, prior.sd) for prior in chosen.values()], float).T
    slope = log_jacobian(structure, places)

    def scores(u: Array) -> Array:
        return (structure.natural(structure.coordinates.theta(u))[..., places] - mean) / sd

    descriptions = {
        structure.positions[place]: f"N({prior.mean:.3g}, {prior.sd:.3g})"
        + ", sorted" * (structure.parameters[place].kind == "cutpoint")
        for place, prior in chosen.items()
    }
    density = Analytic(lambda u: u @ slope - 0.5 * (scores(u) ** 2).sum(axis=-1))
    return BlockPrior(density, descriptions, structure.positions[places], scores)
