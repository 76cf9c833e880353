"""Bayesian sampling, from a specification to draws."""

from dataclasses import replace
from numbers import Integral

import numpy as np

from cutpoints.errors import ModelError, check_choice
from cutpoints.estimation.draws import Draws
from cutpoints.estimation.fitting import crossing_notes
from cutpoints.estimation.limits import check_identified, is_plain
from cutpoints.estimation.priors import build_prior
from cutpoints.estimation.spec import Spec
from cutpoints.estimation.starts import starting_points
from cutpoints.inference import sampling
from cutpoints.inference.priors import NormalPrior
from cutpoints.inference.target import Target, find_mode
from cutpoints.parallel import one_blas_thread

MAX_SAMPLED_PARAMETERS = 2_000
MAX_DRAWS = 2_000_000


def sample(
    spec: Spec,
    *,
    draws: int = 1000,
    chains: int = 4,
    prior: NormalPrior | None = None,
    seed: int | None = None,
    method: str = "auto",
) -> Draws:
    """Sample a specification's posterior. Warnings come back as the draws' `notes`, unissued."""
    _check(spec, draws, chains, prior, method)
    seed = chosen_seed(seed)
    rng = np.random.default_rng(seed)
    spec = spec.with_all_levels()
    structure = spec.structure
    density, descriptions = build_prior(spec, prior)
    with one_blas_thread():
        likelihood, start = spec.likelihood.collapsed(), spec.start()
        if not is_plain(structure):
            check_identified(structure, likelihood, start)
        target = Target(likelihood, density, structure.coordinates)
        mode = find_mode(likelihood, density, structure.coordinates, _start(target, start, spec))
        run = sampling.sample(target, mode, method, chains, draws, rng)
    run = replace(run, draws=structure.coordinates.theta(run.draws))
    notes = crossing_notes(spec, run.draws.mean(axis=(0, 1)))
    return Draws(spec, run, tuple(descriptions), seed, tuple(notes))


def chosen_seed(seed: int | None) -> int:
    """Return the seed, or a fresh one that can be printed so that the run can be repeated."""
    if seed is None:
        return int(np.random.default_rng().integers(2**31))
    if not isinstance(seed, Integral) or seed < 0:
        raise ModelError(f"seed={seed!r} must be a whole number, zero or more.")
    return int(seed)


def _start(target: Target, start: np.ndarray, spec: Spec) -> np.ndarray:
    starts = np.array([start, *starting_points(target.likelihood, start, spec.structure.basis)])
    if (starts == start).all():
        return start
    coordinates = target.coordinates
    points = np.array([coordinates.unconstrained(theta) for theta in starts])
    return coordinates.theta(points[target.values(points).argmax()])


def _check(spec: Spec, draws: int, chains: int, prior: object, method: str) -> None:
    check_choice("method", method, sampling.METHODS)
    if spec.request.is_survey:
        raise ModelError(
            "A survey design (weights, cluster, strata or fpc) cannot be sampled: a weighted or "
            "clustered likelihood is not a probability model, so its posterior would have the "
            "wrong width. Fit by maximum likelihood for design-based errors, or drop the design "
            "and model the clusters with (1 | cluster)."
        )
    if not isinstance(prior, NormalPrior | None):
        raise ModelError(
            f"prior={prior!r} is not a prior. Leave it out, or give cp.NormalPrior(sd)."
        )
    whole = isinstance(draws, Integral) and isinstance(chains, Integral)
    if not whole or draws < 10 or chains < 1 or draws * chains > MAX_DRAWS:
        raise ModelError(
            f"draws={draws!r} and chains={chains!r} must be whole numbers: at least 10 draws in at "
            f"least 1 chain, and at most {MAX_DRAWS:,} draws in all."
        )
    if spec.structure.size > MAX_SAMPLED_PARAMETERS:
        raise ModelError(
            f"The model has {spec.structure.size:,} parameters, and sampling allows "
            f"{MAX_SAMPLED_PARAMETERS:,}. Round the answers, or fit by maximum likelihood."
        )
