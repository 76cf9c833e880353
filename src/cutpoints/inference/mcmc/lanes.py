"""Hamiltonian Monte Carlo in many lanes: their shared tuning, and the chains that they make.

A call of NumPy costs about the same for one lane as for dozens. So each chain is several lanes
laid end to end. They leave from one point, which differs between chains, so that R-hat still
shows whether the start has been forgotten (Margossian and others, 2024).
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from cutpoints.inference.mcmc.hamiltonian import State, Transition, metropolis, no_u_turn
from cutpoints.inference.target import Laplace, Unskewing
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.selection import as_slice
from cutpoints.parallel import in_order, slices
from cutpoints.progress import progress

_CELLS = 40_000  # rows x lanes: enough to hide the cost of a call, and still in cache
_THREADED_CELLS = 80_000
_FEWEST_LANES, _MOST_LANES = 16, 32
_WINDOWS = (10, 10, 15, 20)  # of the warm-up. The metric is refitted after all but the first.
_SETTLING = 10
_NORMAL_LENGTH = 2.2  # With paths this short and the widest angle, nothing is left to tune.
_ACCEPTANCE = 0.85
_WIDEST_ANGLE = 0.9
_SHORTEST = 1.8  # A quarter turn forgets the start, and a little more makes up for rejections.
_MOST_STEPS = 100
_MOST_DENSE = 400
_RESTARTS, _SHRINKING = 3, 0.6  # after a divergence
_NARROW_ANGLE = 0.1  # Below it, what diverges has met a wall, and smaller steps are no help.
_WANTED_SHARE = 0.18  # of as many independent draws
_MOST_THINNING = 6
_MOST_EFFECT_DRAWS = 50_000_000


class Posterior(Protocol):
    """A log density of (lane, coordinate). Those after the `parameters` are near N(0, 1)."""

    parameters: int
    size: int
    logs: Array  # the coordinates that are logs of gaps or spreads
    kept: Array  # the effects whose draws are wanted
    cells: int  # the work of one lane

    def __call__(self, x: Array, rough: bool = False) -> tuple[Array | None, Array]: ...

    def effects(self, x: Array) -> Array: ...


class LanesRun(NamedTuple):
    """Arrays of (chain, draw, ...), and the effects of evenly spaced draws as (draw, effect)."""

    draws: Array
    diverging: Array
    energy: Array
    effects: Array
    acceptance: float
    thinning: int


def run_lanes(
    posterior: Posterior,
    mode: Laplace,
    nuts: bool,
    chains: int,
    draws: int,
    rng: np.random.Generator,
) -> LanesRun:
    """Sample, with smaller steps if any diverge, and for longer if the draws mix slowly."""
    # Once it has freed a block this large, glibc keeps smaller ones and stops faulting in pages.
    np.empty(30_000_000, np.uint8)
    wanted = np.clip(_CELLS // posterior.cells, _FEWEST_LANES, _MOST_LANES)
    each = int(max(1, min(wanted // chains, draws // 10)))
    lanes = _Lanes(posterior, mode, nuts, chains, each, rng)
    lanes.warm_up()
    restarts, thinning = 0, 1
    while True:
        run = lanes.run(
            draws, thinning, cautious=restarts < _RESTARTS and lanes.angle > _NARROW_ANGLE
        )
        if run is None:
            lanes.angle *= _SHRINKING
            restarts += 1
            continue
        # A run that is short on purpose cannot show how it mixes.
        if thinning > 1 or draws < 250 or (share := _effective_share(run.draws)) >= _WANTED_SHARE:
            return run
        thinning = int(min(np.ceil(1.3 * _WANTED_SHARE / share), _MOST_THINNING))


def effect_spacing(draws: int, effects: int) -> int:
    """Return k: the group effects of every k-th draw fit in memory."""
    return max(1, -(-draws * effects // _MOST_EFFECT_DRAWS))


class _Lanes:
    """The lanes' states, in coordinates that the metric whitens, and their tuning."""

    def __init__(
        self,
        posterior: Posterior,
        mode: Laplace,
        nuts: bool,
        chains: int,
        each: int,
        rng: np.random.Generator,
    ) -> None:
        self._posterior, self._nuts, self._chains, self._rng = posterior, nuts, chains, rng
        self._centre, self._root = mode
        self._warp = Unskewing(as_slice(posterior.logs), mode.centre[posterior.logs])
        self._dense, self._count = slice(posterior.parameters), chains * each
        threaded = self._count * posterior.cells > _THREADED_CELLS
        self._teams = slices(self._count, max(4, self._count // 2) if threaded else self._count)
        self.angle, self._length = 0.4, _SHORTEST
        start = np.repeat(rng.uniform(-1.5, 1.5, (chains, posterior.size)), each, axis=0)
        for _ in range(60):
            self._state = State(start, *self._density(start, False))
            if (possible := np.isfinite(self._state.value + self._state.gradient.sum(1))).all():
                break
            start[~possible] /= 2

    def warm_up(self) -> None:
        """Tune the angle, the metric and the length of a path, on all lanes together."""
        # Few lanes need more steps to learn as much.
        longer = int(np.ceil(np.sqrt(_FEWEST_LANES / self._count)))
        with progress("Tuning the sampler", longer * (sum(_WINDOWS) + _SETTLING)) as advance:
            for window, length in enumerate(_WINDOWS):
                states = self._tuned(longer * length, advance)
                if window:
                    self._refit(states)
                    if self.angle > 0.95 * _WIDEST_ANGLE and self._length < _NORMAL_LENGTH:
                        break
            self._tuned(longer * _SETTLING, advance)

    def run(self, draws: int, thinning: int, *, cautious: bool) -> LanesRun | None:
        """Return the chains or, if `cautious`, None at the first divergence."""
        count, posterior = self._count, self._posterior
        length = -(-draws * self._chains // count)
        # Each lane's draws, numbered through all chains; those past a chain's end are dropped.
        within = np.arange(count // self._chains * length)
        numbers = np.where(within < draws, within + draws * np.arange(self._chains)[:, None], -1)
        total, effects = self._chains * draws, len(posterior.kept)
        spacing = effect_spacing(total, effects)
        kept, stored = (
            np.empty((total, posterior.parameters)),
            np.empty((-(-total // spacing), effects)),
        )
        diverging, energy, acceptance = np.zeros(total, bool), np.empty(total), 0.0
        with progress("Sampling", length) as advance:
            for places in numbers.reshape(count, length).T:
                real = places >= 0
                for _ in range(thinning):
                    step = self._step()
                    if cautious and step.diverging.any():
                        return None
                    diverging[places[real]] |= step.diverging[real]
                    acceptance += step.acceptance.mean() / (length * thinning)
                x, _ = self._unwhitened(step.state.position)
                kept[places[real]], energy[places[real]] = x[real, self._dense], step.energy[real]
                if effects and (spaced := real & (places % spacing == 0)).any():
                    stored[places[spaced] // spacing] = posterior.effects(x[spaced])
                advance(1)
        shape = (self._chains, draws)
        records = kept.reshape(*shape, -1), diverging.reshape(shape), energy.reshape(shape)
        return LanesRun(*records, stored, float(acceptance), thinning)

    def _step(self) -> Transition:
        # Smaller angles now and then let a lane out of a tight corner.
        angle = self.angle * self._rng.uniform(0.7, 1.15, self._count)
        if self._nuts:
            step = no_u_turn(self._density, self._state, angle, self._rng)
        else:
            # Lengths from one radian upwards cannot keep time with any direction's period.
            length = self._rng.uniform(1, 2.2 * self._length - 1)
            steps = int(min(length / self.angle, _MOST_STEPS) + self._rng.random())
            step = metropolis(self._density, self._state, angle, steps, self._rng)
        self._state = step.state
        return step

    def _tuned(self, count: int, advance: Callable[[int], None]) -> list[State]:
        states = [self._state]
        for done in range(count):
            step = self._step()
            miss = step.acceptance.mean() - _ACCEPTANCE
            miss -= step.diverging.any() and self.angle > 2 * _NARROW_ANGLE
            self.angle = min(self.angle * np.exp(miss * 2 / (2 + done) ** 0.75), _WIDEST_ANGLE)
            states.append(step.state)
            advance(1)
        return states

    def _refit(self, states: list[State]) -> None:
        dense = self._dense
        positions = np.array([state.position[:, dense] for state in states])
        u = positions @ self._root.T
        jumps = (np.diff(u, axis=0) ** 2).reshape(-1, u.shape[-1])
        if len(jumps := jumps[jumps.any(axis=1)]):
            # A normal coordinate keeps cos(length / its sd) of its past: bring the most to zero.
            memory = 1 - (jumps.mean(axis=0) / u.var(axis=(0, 1))).min() / 2
            self._length *= np.clip(np.pi / 2 / np.arccos(np.clip(memory, -1, 0.9)), 0.7, 1.7)
            self._length = max(_SHORTEST, min(self._length, _MOST_STEPS * self.angle / 2))
        if len(self._root) > _MOST_DENSE:
            return
        gradients = np.array([state.gradient[:, dense] for state in states])
        change = _whitening(*(x.reshape(-1, x.shape[-1]) for x in (positions, gradients)))
        self._root = self._root @ change
        position, _, gradient = self._state
        position[:, dense] = np.linalg.solve(change, position[:, dense].T).T
        gradient[:, dense] = gradient[:, dense] @ change

    def _unwhitened(self, z: Array) -> tuple[Array, tuple[Array, Array]]:
        x = z.copy()
        x[:, self._dense] = self._centre + z[:, self._dense] @ self._root.T
        return x, self._warp.apply(x)

    @np.errstate(all="ignore")
    def _density(self, z: Array, rough: bool) -> tuple:
        x, (rate, bend) = self._unwhitened(z)
        if len(self._teams) == 1:
            value, gradient = self._posterior(x, rough)
        else:
            parts = list(in_order(lambda team: self._posterior(x[team], rough), self._teams))
            value = None if rough else np.concatenate([part[0] for part in parts])
            gradient = np.concatenate([part[1] for part in parts])
        gradient[:, self._warp.places] = gradient[:, self._warp.places] * rate + bend
        gradient[:, self._dense] = gradient[:, self._dense] @ self._root
        return None if rough else value + np.log(rate).sum(axis=1), gradient


def _whitening(positions: Array, gradients: Array) -> Array:
    """Return the W for which z = W y gives y and its gradient the same covariance.

    For a normal density that is exact from a few draws, however they are correlated. With C and
    G the two covariances, W W' is the geometric mean of C and the inverse of G.
    """
    size = positions.shape[1]
    spread, steepness = (
        (np.cov(x.T).reshape(size, size) * len(x) + (5 + size) * np.eye(size)) / (len(x) + 5 + size)
        for x in (positions, gradients)
    )
    root = np.linalg.cholesky(spread)
    values, vectors = np.linalg.eigh(root.T @ steepness @ root)
    return root @ vectors / np.maximum(values, 1e-12) ** 0.25


def _effective_share(draws: Array) -> float:
    """Return the least effective share of draws, in a mean or a spread, by batch means."""
    flat = draws.reshape(-1, draws.shape[-1])
    length = min(50, len(flat) // 20)
    # R-hat and ESS are taken on ranks, so no far excursion should count for more.
    centred = np.tanh((flat - flat.mean(axis=0)) / (2 * flat.std(axis=0) + 1e-300))
    centred = centred[: len(flat) // length * length]
    both = np.hstack([centred, abs(centred)])
    between = both.reshape(-1, length, both.shape[1]).mean(axis=1).var(axis=0)
    return float(((both.var(axis=0) + 1e-300) / (length * between + 1e-290)).min())
