"""The prior of a model, block by block: free of units and origins unless the user chooses one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from cutpoints.errors import listing
from cutpoints.inference.covariance import exact_slopes
from cutpoints.inference.priors import (
    DirichletCuts,
    GroupSpread,
    NormalPrior,
    Normals,
    PriorChoice,
    Product,
    Scored,
)
from cutpoints.inference.target import Density, Laplace
from cutpoints.likelihood.links import Array
from cutpoints.model.layout import Designs, ParameterLayout
from cutpoints.model.priors.chosen import chosen_priors, log_jacobian
from cutpoints.model.priors.crowding import crowding
from cutpoints.model.priors.standardisation import Standardisation
from cutpoints.model.problem import Problem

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

    density: Density
    descriptions: dict[int, str]
    scored: Array
    scores: Callable[[Array], Array]


@dataclass(frozen=True)
class Prior:
    """A model's prior, as independent blocks in unconstrained coordinates."""

    layout: ParameterLayout
    blocks: list[BlockPrior]

    @property
    def density(self) -> Density:
        """The log density of the unconstrained coordinates."""
        return Product(tuple(block.density for block in self.blocks))

    @property
    def descriptions(self) -> tuple[str, ...]:
        """The prior of each reported parameter, in words."""
        found = {at: text for block in self.blocks for at, text in block.descriptions.items()}
        return tuple(found[position] for position in self.layout.positions)

    def conflict_notes(self, draws: Array, mode: Laplace) -> list[str]:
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
        labels = self.layout.labels[np.isin(self.layout.positions, positions)]
        note = (
            f"The prior conflicts with the data for {listing(labels)}, so the posterior owes "
            "much to the prior. Check that it says what you believe, and see how the estimates "
            "change under a wider one."
        )
        return [note] if len(labels) else []


def with_prior(problem: Problem, choice: PriorChoice = None) -> tuple[Problem, Prior]:
    """Return the model in the coordinates of a typical respondent, and its prior in those."""
    standards = _standardisations(problem)
    designs = Designs(*(standard.design for standard in standards))
    if any(new is not old for new, old in zip(designs, problem.designs, strict=True)):
        problem = replace(problem, designs=designs)
    return problem, _assemble(problem, choice, standards)


def with_sampling_prior(problem: Problem, choice: PriorChoice) -> tuple[Problem, Prior]:
    """Return `with_prior`, with the factor that keeps many coefficients' intervals honest."""
    problem, prior = with_prior(problem, choice)
    layout = problem.layout
    taken = layout.positions[list(chosen_priors(layout, choice))]
    if (factor := crowding(problem, _rated(problem, problem.spec.answers), taken)) is None:
        return problem, prior
    texts = dict(zip(layout.positions, prior.descriptions, strict=True))
    damped = {at: f"{texts[at]}, damped" for at in layout.free[factor.places]}
    block = BlockPrior(factor, damped, np.zeros(0, int), lambda u: u[..., :0])
    return problem, Prior(layout, [*prior.blocks, block])


def build_prior(problem: Problem, choice: PriorChoice = None) -> Prior:
    """Return the prior in the model's own coordinates, with the cut points' at its own centre."""
    return _assemble(problem, choice, _standardisations(problem))


def _standardisations(problem: Problem) -> list[Standardisation]:
    rated = _rated(problem, problem.spec.answers)
    return [
        Standardisation.learn(design, problem.filled_frame, weights)
        for design, weights in zip(
            problem.designs, (rated, problem.data.weighting.values, rated), strict=True
        )
    ]


def _rated(problem: Problem, questions: tuple[str, ...]) -> Array:
    """Return how many people who answered any of the questions each row stands for."""
    return (problem.data.answered(questions) > 0) * problem.data.weighting.each


def _assemble(problem: Problem, choice: PriorChoice, standards: list[Standardisation]) -> Prior:
    layout = problem.layout
    chosen = chosen_priors(layout, choice)
    taken = layout.positions[list(chosen)]
    blocks = [
        _normals(layout, dict(zip(Designs._fields, standards, strict=True)), taken),
        *(_cuts(problem, name) for name, cuts in layout.cuts.items() if cuts.start not in taken),
        *(
            _spreads(problem, k)
            for k, group in enumerate(layout.groups)
            if not group.normal_priors()
        ),
    ]
    return Prior(layout, [*blocks, _chosen(layout, chosen)] if chosen else blocks)


def _normals(
    layout: ParameterLayout, standards: dict[str, Standardisation], taken: Array
) -> BlockPrior:
    """Join the blocks' normal priors in one matrix, less the parameters that have another prior.

    Each makes `effects @ b` independent N(0, sd), for parameters b reported as b / `units`.
    """
    root, descriptions = np.zeros((layout.size, layout.size)), {}
    defaults = [(at, each) for block, at in layout.placed for each in block.normal_priors()]
    for at, (entries, sd, design, prefix, columns) in defaults:
        positions, effects, units = at.start + entries, np.eye(len(entries)), np.ones(len(entries))
        if design:
            units = getattr(layout.designs, design).spread[columns]
            effects = standards[design].effects[columns][:, columns] / units
        root[np.ix_(positions, positions)] = effects / sd
        widths = sd / (effects.diagonal() * units)
        averaged = (abs(effects) > 1e-9 * abs(effects).max(axis=0, initial=0)).sum(axis=1) > 1
        for position, width, is_average in zip(positions, widths, averaged, strict=True):
            descriptions[position] = f"{'average ' * bool(is_average)}{prefix}N(0, {width:.3g})"
    scored = np.setdiff1d(np.intersect1d(list(descriptions), layout.free), taken).astype(int)
    root = root[np.ix_(scored, layout.free)]
    density = Normals(sparse.csr_array(root) if len(scored) > _MOST_DENSE else root)
    return BlockPrior(density, descriptions, scored, density.scores)


def _cuts(problem: Problem, answer: str) -> BlockPrior:
    layout, spec = problem.layout, problem.spec
    cut_layout = layout.cuts[answer]
    given = sum(problem.data.answer_counts(q) for q in spec.sharing(answer))
    people = min(1.0, _MOST_PRIOR_PEOPLE / (cut_layout.count + 1))
    # With less than one person, the gap of an unused level would shrink past rounding.
    concentration = np.where(np.asarray(given)[cut_layout.kept] > 0, people, 1.0)
    constants = np.searchsorted(
        layout.free, cut_layout.table[np.append(0, cut_layout.gap_groups + 1), 0]
    )
    density = DirichletCuts(
        layout.link, int(constants[0]), constants[1:], concentration, cut_layout.pivot
    )
    descriptions = dict.fromkeys(cut_layout.table[:, 0], f"Dirichlet({people:.2g})")
    # It allows any shares, so no data can conflict with it.
    return BlockPrior(density, descriptions, np.zeros(0, int), lambda u: u[..., :0])


def _spreads(problem: Problem, place: int) -> BlockPrior:
    layout = problem.layout
    group, positions = layout.groups[place], np.r_[layout.group_where[place]]
    design, first = group.design, int(group.term.intercept)
    standard = Standardisation.learn(design, problem.filled_frame, _rated(problem, group.questions))
    effects = np.eye(group.width)
    effects[first:, first:] = standard.effects / design.spread
    effects[:first, first:] = (standard.design.centre - design.centre) / design.spread
    density = GroupSpread(np.flatnonzero(np.isin(layout.free, positions)), effects)
    texts = ["half-N(1)"] * group.width + ["LKJ(2)"] * (group.size - group.width)
    descriptions = dict(zip(positions, texts, strict=True))
    return BlockPrior(density, descriptions, positions[: group.width], density.spreads)


def _chosen(layout: ParameterLayout, chosen: dict[int, NormalPrior]) -> BlockPrior:
    places = np.array(list(chosen))
    mean, sd = np.array([(prior.mean, prior.sd) for prior in chosen.values()], float).T
    slope = log_jacobian(layout, places)

    def scores(theta: Array) -> Array:
        return (layout.natural(theta)[..., places] - mean) / sd

    descriptions = {
        layout.positions[place]: f"N({prior.mean:.3g}, {prior.sd:.3g})"
        + ", sorted" * (layout.parameters[place].kind == "cutpoint")
        for place, prior in chosen.items()
    }
    density, theta = Scored(scores, layout.coordinates, slope), layout.coordinates.theta
    return BlockPrior(density, descriptions, layout.positions[places], lambda u: scores(theta(u)))
