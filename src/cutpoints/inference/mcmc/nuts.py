"""The No-U-Turn sampler, through nutpie."""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cutpoints.inference.mcmc.diagnostics import diagnose
from cutpoints.likelihood.links import Array
from cutpoints.progress import progress

_WARM_UP = 400
# Target acceptance and thinning: smaller steps and a longer run follow a poor first one.
_ATTEMPTS = ((0.85, 1), (0.97, 3))

LogDensity = Callable[[Array], tuple[float, Array]]


class NutsRun(NamedTuple):
    """Draws as (chain, draw, coordinate), with nutpie's record of each."""

    draws: Array
    diverging: Array
    energy: Array
    thinning: int


def run_nuts(
    density: LogDensity,
    size: int,
    chains: int,
    draws: int,
    rng: np.random.Generator,
    judged: Callable[[Array], Array],
) -> NutsRun:
    """Sample a density that has been whitened to be near a standard normal.

    `judged` turns draws into the quantities whose diagnostics decide on a second attempt.
    """
    for acceptance, thinning in _ATTEMPTS:
        run = _attempt(density, size, chains, draws, rng, acceptance, thinning)
        # A run that is short on purpose cannot pass, however it is tuned.
        if not run.diverging.any() and (draws < 250 or not diagnose(judged(run.draws)).failures()):
            break
    return run


def _attempt(
    density: LogDensity,
    size: int,
    chains: int,
    draws: int,
    rng: np.random.Generator,
    acceptance: float,
    thinning: int,
) -> NutsRun:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # ArviZ announces its next version.
        import nutpie
        from nutpie.compiled_pyfunc import from_pyfunc

    def guarded(z: Array) -> tuple[float, Array]:
        value, gradient = density(z)
        if np.isfinite(value) and np.isfinite(gradient).all():
            return value, gradient
        return -np.inf, np.zeros(size)

    recorded, wanted = 0, chains * (_WARM_UP + draws * thinning)
    with progress("Sampling with NUTS", wanted) as advance:

        def record(z: Array) -> dict[str, Array]:
            nonlocal recorded
            recorded += 1
            advance(1)
            return {"z": z.copy()}

        model = from_pyfunc(
            size,
            lambda: guarded,
            lambda *_: record,
            [np.dtype(float)],
            [(size,)],
            ["z"],
            make_initial_point_fn=lambda seed: np.random.default_rng(seed).uniform(-1, 1, size),
        )
        # One core: the density is Python, so further chains would only wait for its lock.
        trace = nutpie.sample(
            model,
            draws=draws * thinning,
            tune=_WARM_UP,
            chains=chains,
            cores=1,
            seed=int(rng.integers(1, 2**31)),
            target_accept=acceptance,
            save_warmup=False,
            progress_bar=False,
        )
    if recorded < wanted:  # nutpie swallows Ctrl-C, and returns what it has.
        raise KeyboardInterrupt
    diverging = trace.sample_stats["diverging"].to_numpy().reshape(chains, draws, thinning)
    return NutsRun(
        trace.posterior["z"].to_numpy()[:, ::thinning],
        diverging.any(axis=2),
        trace.sample_stats["energy"].to_numpy()[:, ::thinning],
        thinning,
    )
