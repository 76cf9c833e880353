"""Convergence diagnostics of draws shaped (chain, draw, quantity)."""

from typing import NamedTuple

import numpy as np

from cutpoints.likelihood.links import Array

HIGHEST_R_HAT = 1.01
LOWEST_ESS = 400


class Diagnostics(NamedTuple):
    """One value of each diagnostic for every quantity."""

    r_hat: Array
    ess_bulk: Array
    ess_tail: Array
    mcse: Array
    autocorrelation: Array  # at lag 1

    def failures(self) -> list[str]:
        """Describe each diagnostic that misses its usual limit."""
        failures = []
        if not self.r_hat.max() <= HIGHEST_R_HAT:
            failures.append(f"R-hat reaches {self.r_hat.max():.3f} (the limit is {HIGHEST_R_HAT})")
        lowest = np.minimum(self.ess_bulk, self.ess_tail).min()
        if not lowest >= LOWEST_ESS:
            failures.append(f"the effective sample size falls to {lowest:.0f} (under {LOWEST_ESS})")
        return failures


@np.errstate(all="ignore")
def diagnose(draws: Array) -> Diagnostics:
    """Return rank-normalised split R-hat, bulk and tail ESS, and the mean's Monte Carlo error."""
    from arviz_stats.base import array_stats

    axes = {"chain_axis": 0, "draw_axis": 1}
    half = draws.shape[1] // 2
    # R-hat needs two chains, so a single chain is compared with its own second half.
    compared = draws if len(draws) > 1 else draws[0, : 2 * half].reshape(2, half, -1)
    # ArviZ gives a chain that never moved a full effective sample size.
    moved = (np.ptp(draws, axis=1) > 0).all(axis=0)
    return Diagnostics(
        array_stats.rhat(compared, **axes),
        array_stats.ess(draws, method="bulk", **axes) * moved,
        array_stats.ess(draws, method="tail", prob=(0.05, 0.95), **axes) * moved,
        array_stats.mcse(draws, method="mean", **axes),
        autocorrelation(np.moveaxis(draws, 1, -1), 1)[..., 1].mean(axis=0),
    )


def autocorrelation(series: Array, lags: int) -> Array:
    """Return the autocorrelation along the last axis at lags 0 to `lags`."""
    centred = series - series.mean(axis=-1, keepdims=True)
    length = series.shape[-1]
    products = [
        np.einsum("...i,...i->...", centred[..., lag:], centred[..., : length - lag])
        for lag in range(min(lags, length - 1) + 1)
    ]
    return np.stack(products, axis=-1) / products[0][..., None]
