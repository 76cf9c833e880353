"""Bayesian sampling, from a specification to draws."""

from dataclasses import replace
from numbers import Integral
from types import SimpleNamespace
from typing import Any

import numpy as np

from cutpoints import choices
from cutpoints.errors import ModelError, check_choice
from cutpoints.estimates.draws import Draws, EffectSource
from cutpoints.fitting.graded import wrong_way_notes
from cutpoints.fitting.identification import is_plain
from cutpoints.fitting.maximum_likelihood import crossing_notes
from cutpoints.fitting.multilevel import with_spreads
from cutpoints.fitting.starts import starts_for_modes
from cutpoints.fitting.ungrouped import check_identified_with_groups, without_groups
from cutpoints.inference.mcmc.effects import Part, parts_of_groups, parts_of_trait
from cutpoints.inference.mcmc.joint import Joint, Marginal
from cutpoints.inference.mcmc.lanes import effect_spacing
from cutpoints.inference.mcmc.sampling import Chains, Request, by_gradients, by_independence
from cutpoints.inference.newton import SecantUpdates
from cutpoints.inference.priors import PriorChoice
from cutpoints.inference.target import Coordinates, Density, Laplace, Target, find_mode, find_modes
from cutpoints.likelihood.batch import BatchLikelihood
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.random.batch import BatchIntegral
from cutpoints.likelihood.random.importance import ImportanceIntegral
from cutpoints.likelihood.random.integral import Integrated
from cutpoints.model.graded import graded, upright
from cutpoints.model.integration import choose_nodes, first_nodes, integrated, person_by_person
from cutpoints.model.priors.density import with_sampling_prior
from cutpoints.model.problem import Problem
from cutpoints.parallel import one_blas_thread

MAX_SAMPLED_PARAMETERS = 2_000
MAX_DRAWS = 2_000_000
_FEW_PEOPLE = 5_000
_MOST_FOR_NEWTON = 25
_LOG_DENSITY_ERROR = 1e-3  # far below what Monte Carlo error could reveal


def sample(
    problem: Problem,
    *,
    draws: int = 1000,
    chains: int = 4,
    prior: PriorChoice = None,
    seed: int | None = None,
    method: str = "auto",
) -> Draws:
    """Sample a specification's posterior. Warnings come back as the draws' `notes`, unissued."""
    _check(problem, draws, chains, method)
    seed = chosen_seed(seed)
    request = Request(method, chains, draws, np.random.default_rng(seed))
    with one_blas_thread():
        problem, built = with_sampling_prior(problem.with_all_levels(), prior)
        layout = problem.layout
        if not is_plain(layout):
            check_identified_with_groups(problem)
        sampler = _with_groups if layout.groups else _trait if layout.spec.items else _single_level
        run, mode, effects, notes = sampler(problem, built.density, request)
        notes += built.conflict_notes(run.draws, mode)
        run = replace(run, draws=layout.coordinates.theta(run.draws))
        notes += crossing_notes(problem, run.draws.mean(axis=(0, 1)))
    return Draws(problem, run, built.descriptions, seed, tuple(notes), effects, prior, method)


def _single_level(
    problem: Problem, prior: Density, request: Request
) -> tuple[Chains, Laplace, None, list[str]]:
    likelihood, coordinates = problem.likelihood.collapsed(), problem.layout.coordinates
    starts = starts_for_modes(likelihood, problem.start(), problem.layout.basis)
    modes = find_modes(likelihood, prior, coordinates, starts, enough=1e-6)
    batch = BatchLikelihood(likelihood, coordinates.theta(modes[0].centre))
    run = by_independence(Target(likelihood, batch, prior, coordinates), modes, request)
    if run is None:
        joint = Joint([Part(likelihood.questions)], prior, coordinates, modes[0].centre)
        run, _ = by_gradients(joint, modes, request)
    return run, modes[0], None, []


def _trait(
    problem: Problem, prior: Density, request: Request
) -> tuple[Chains, Laplace, None, list[str]]:
    """Sample or integrate out the trait, and keep every draw facing the way that the mode does."""
    trait, layout = graded(problem).trait.merged(), graded(problem).layout
    coordinates, items = layout.coordinates, layout.items
    modes = find_modes(trait, prior, coordinates, [problem.start()], enough=1e-3)
    target, mode = Target(trait, trait.values, prior, coordinates), modes[0].centre
    if request.method == "independence" or _mostly_repeats(trait.weights):
        run = by_independence(target, modes, request)
        run = run or by_gradients(Marginal(target, layout.size), modes, request)[0]
    else:
        everyone = trait.take(np.repeat(np.arange(len(trait.weights)), trait.weights.astype(int)))
        parts = parts_of_trait(everyone, coordinates.theta(mode))
        run, _ = by_gradients(
            Joint(parts, prior, coordinates, mode, np.zeros(0, int)), modes, request
        )
    centre = modes[0].centre * upright(items, modes[0].centre)
    run = replace(run, draws=run.draws * upright(items, run.draws, centre[items.loadings]))
    loadings = run.draws[..., items.loadings]
    notes = wrong_way_notes(layout, loadings.mean(axis=(0, 1)), loadings.std(axis=(0, 1)))
    return run, modes[0], None, notes


def _with_groups(
    problem: Problem, prior: Density, request: Request
) -> tuple[Chains, Laplace, EffectSource, list[str]]:
    """Sample the effects too, unless they must be integrated out."""
    function, layout = integrated(problem), problem.layout
    coordinates, places = layout.coordinates, None
    integrate = request.method == "independence"
    if (counts := function.rows.group_weights) is not None:
        if function.rows.scalar and (integrate or _mostly_repeats(counts)):
            integrate = True
        else:
            function, places = person_by_person(problem, function)
    fixed, likelihood, start = without_groups(problem)
    starts = [
        with_spreads(problem, theta) for theta in starts_for_modes(likelihood, start, fixed.basis)
    ]
    if len(starts) > 1 and not integrate:
        # Rival modes come from outlying rows, so they show without the groups too.
        rivals = find_modes(replace(likelihood, size=layout.size), prior, coordinates, starts, 0.01)
        if len(rivals) == 1:
            starts = [with_spreads(problem, coordinates.theta(rivals[0].centre)[: fixed.size])]
        integrate = len(rivals) > 1 and request.method == "auto"
    if integrate and function.by_quadrature:
        function.nodes = first_nodes(function)
    if integrate or len(starts) > 1:
        modes = find_modes(function, prior, coordinates, starts, enough=0.01)
    elif layout.link.log_concave and layout.size <= _MOST_FOR_NEWTON:
        modes = [find_mode(function, prior, coordinates, starts[0], enough=0.3)]
    else:
        modes = [_near_mode(function, prior, coordinates, starts[0])]
    if integrate:
        run, batch, notes = _integrated_out(function, prior, coordinates, modes, request)
        if places is None:
            return run, modes[0], batch, notes
        theta = coordinates.theta(run.draws.reshape(-1, run.draws.shape[-1]))
        spaced = theta[:: effect_spacing(len(theta), len(places))]
        return run, modes[0], batch.draw_effects(spaced)[:, places], notes
    centre = modes[0].centre
    parts = parts_of_groups(function, coordinates.theta(centre))
    joint = Joint(parts, prior, coordinates, centre, places)
    run, effects = by_gradients(joint, modes, request)
    return run, modes[0], effects, []


def _integrated_out(
    function: Integrated, prior: Density, at: Coordinates, modes: list[Laplace], request: Request
) -> tuple[Chains, BatchIntegral | ImportanceIntegral, list[str]]:
    mode, notes = modes[0], list[str]()
    if function.rows.scalar:
        # Wide spreads need the most nodes, so choose them in the posterior's upper tail.
        widest = mode.centre + 2.5 * mode.root @ mode.root[-1] / np.linalg.norm(mode.root[-1])
        notes = choose_nodes(function, at.theta(widest), _LOG_DENSITY_ERROR)
    integral = BatchIntegral if function.rows.scalar else ImportanceIntegral
    batch = integral(function, at.theta(mode.centre))
    target = Target(function, batch, prior, at)
    # Gradients of the integral are exact only for one effect.
    method = request.method if function.rows.scalar else "independence"
    run = by_independence(target, modes, request._replace(method=method))
    return run or by_gradients(Marginal(target, len(mode.centre)), modes, request)[0], batch, notes


def _mostly_repeats(counts: Array) -> bool:
    """Say whether one integral for each row is cheaper than an effect for each person."""
    return bool(counts.sum() > _FEW_PEOPLE + 10 * len(counts))


def _near_mode(function: Integrated, prior: Density, at: Coordinates, start: Array) -> Laplace:
    """Climb by gradients alone, as the integral's curvature costs a pass for each parameter."""
    secant = SecantUpdates(function.value_and_gradient, function.rough_information(start))
    quick: Any = SimpleNamespace(derivatives=secant, total_weight=function.total_weight)
    near = find_mode(quick, prior, at, start, enough=0.01, iterations=20)
    if not function.rows.link.log_concave:  # Its integral is too jagged to have a curvature.
        return near
    return find_mode(function, prior, at, at.theta(near.centre), enough=0.3)


def chosen_seed(seed: int | None) -> int:
    """Return the seed, or a fresh one that can be printed so that the run can be repeated."""
    if seed is None:
        return int(np.random.default_rng().integers(2**31))
    if not isinstance(seed, Integral) or seed < 0:
        raise ModelError(f"seed={seed!r} must be a whole number, zero or more.")
    return int(seed)


def _check(problem: Problem, draws: int, chains: int, method: str) -> None:
    check_choice("method", method, choices.Sampler)
    if problem.spec.design:
        raise ModelError(
            "A survey design (weights, cluster, strata or fpc) cannot be sampled: a weighted or "
            "clustered likelihood is not a probability model, so its posterior would have the "
            "wrong width. Fit by maximum likelihood for design-based errors, or drop the design "
            "and model the clusters with (1 | cluster)."
        )
    whole = isinstance(draws, Integral) and isinstance(chains, Integral)
    if not whole or draws < 10 or chains < 1 or draws * chains > MAX_DRAWS:
        raise ModelError(
            f"draws={draws!r} and chains={chains!r} must be whole numbers: at least 10 draws in at "
            f"least 1 chain, and at most {MAX_DRAWS:,} draws in all."
        )
    if problem.layout.size > MAX_SAMPLED_PARAMETERS:
        raise ModelError(
            f"The model has {problem.layout.size:,} parameters, and sampling allows "
            f"{MAX_SAMPLED_PARAMETERS:,}. Round the answers, or fit by maximum likelihood."
        )
