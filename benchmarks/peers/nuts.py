"""NumPyro's NUTS on the default priors of cutpoints, set up to be as fast as we could make it.

Predictors are centred and scaled, the mass matrix is dense where that helps, numbers are single
precision, and each core runs one chain. Respondents lie along the last axis, which JAX vectorises;
that beats the built-in OrderedLogistic. Compiling is not timed. The models record their draws in
the user's units as `reported`.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
from jax.scipy.special import erfc
from numpyro.infer import MCMC, NUTS, init_to_median

from benchmarks.measure import CHAINS, Run, sampled, timed

numpyro.set_platform("cpu")
numpyro.set_host_device_count(CHAINS)

WARMUP = 500
TOTAL_DRAWS = 4000
# Stands for the infinite ends of the scale, whose gradients would not be numbers.
FAR = 30.0
FEW_CUTS = 10
LARGE_GROUP = 15


def ordered(
    data: pd.DataFrame,
    predictors: list[str],
    *,
    probit: bool = False,
    groups: tuple[str, ...] = (),
    slope: bool = False,
) -> Run:
    """Sample a model of `y`. Each grouping has an intercept, and with `slope` one on x1 too."""
    x, centre, spread = _standardised(data[predictors])
    answers = data["y"].to_numpy()
    count = int(answers.max()) - 1
    upper, lower = _ends(answers, count)
    error = dist.Normal(0, 1) if probit else dist.Logistic(0, 1)

    def model() -> None:
        slopes = numpyro.sample("slopes", dist.Normal(0, 2.5).expand([len(x)]))
        cuts = _cut_points(error, count)
        mean = slopes @ x
        reported = [slopes / spread, cuts + centre @ slopes]
        for name in groups:
            member = data[name].to_numpy()
            root, effects = _group_effects(name, member, 1 + slope)
            mean += effects[0][member] + (effects[1][member] * x[0] if slope else 0)
            own = jnp.array([[1, -centre[0]], [0, 1 / spread[0]]]) @ root if slope else root
            sd = jnp.linalg.norm(own, axis=1)
            reported += [sd, (own[0] @ own[1] / sd.prod())[None]] if slope else [sd]
        edges = jnp.concatenate([jnp.array([-FAR]), cuts, jnp.array([FAR])])
        if count > FEW_CUTS:
            high, low = edges[answers] - mean, edges[answers - 1] - mean
        else:
            high, low = edges @ upper - mean, edges @ lower - mean
        chance = _normal_between(low, high) if probit else _logistic_between(low, high)
        numpyro.factor("answers", jnp.log(chance).sum())
        numpyro.deterministic("reported", jnp.concatenate(reported))

    labels = [*predictors, *_cut_labels(count)]
    for name in groups:
        labels += [f"sd({name})", f"sd({name}):x1", f"cor({name}):Intercept,x1"][: 1 + 2 * slope]
    # The gaps of a long scale are nearly independent, and too many to learn a dense matrix for.
    shared = ("slopes", *["cuts"] * (count <= FEW_CUTS), *(f"sd {name}" for name in groups))
    return _sample(model, labels, dense=[shared])


def chopit(
    data: pd.DataFrame, own: str, vignettes: list[str], predictors: list[str], *, shift: bool
) -> Run:
    """Sample an exponential CHOPIT with one vignette scale, and perhaps a `shift`. 0 is missing."""
    x, centre, spread = _standardised(data[predictors])
    answers = data[[own, *vignettes]].to_numpy(dtype=int).T
    count = answers.max() - 1
    upper, lower = _ends(answers, count)

    def model() -> None:
        slopes = numpyro.sample("slopes", dist.Normal(0, 2.5).expand([len(x)]))
        cuts = _cut_points(dist.Normal(0, 1), count)
        shifts = numpyro.sample("shifts", dist.Normal(0, 1).expand([count, len(x)]))
        levels = numpyro.sample("levels", dist.Normal(0, 2.5).expand([len(vignettes)]))
        scale = numpyro.sample("scale", dist.LogNormal(0, 0.5))

        def thresholds(z: Any) -> Any:
            moved = shifts @ z
            edges = [cuts[0] + moved[0]]
            for gap, move in zip(jnp.diff(cuts), moved[1:], strict=True):
                edges.append(edges[-1] + gap * jnp.exp(move))
            return edges

        edges = [-FAR, *thresholds(x), FAR]
        means = jnp.vstack([slopes @ x, jnp.tile(levels[:, None], len(data))])
        spreads = []
        if shift:
            root, effects = _group_effects("person", np.arange(len(data)), 1)
            means, spreads = means - effects, [root[0]]
        scales = jnp.append(1.0, jnp.full(len(vignettes), scale))[:, None]
        high, low = (
            (sum(edge * at for edge, at in zip(edges, ends, strict=True)) - means) / scales
            for ends in (upper, lower)
        )
        numpyro.factor("answers", jnp.log(_normal_between(low, high)).sum())

        origin = centre @ slopes
        at_zero = jnp.array(thresholds(-centre)) + origin
        reported = [
            slopes / spread,
            at_zero,
            (shifts / spread).ravel(),
            levels + origin,
            scale[None],
            *spreads,
        ]
        numpyro.deterministic("reported", jnp.concatenate(reported))

    labels = [
        *predictors,
        *_cut_labels(count),
        *(f"threshold[{cut}]:{term}" for cut in _cut_labels(count) for term in predictors),
        *(f"vignette[{name}]" for name in vignettes),
        "vignette_scale",
        *["threshold_sd(person)"] * shift,
    ]
    shared = ("slopes", "cuts", "shifts", "levels", "scale", *["sd person"] * shift)
    return _sample(model, labels, dense=[shared])


def graded(data: pd.DataFrame) -> Run:
    """Sample a graded response model of every column, with each person's trait."""
    answers = data.to_numpy().T
    count = int(answers.max()) - 1
    upper, lower = _ends(answers, count)

    def model() -> None:
        # Positive loadings keep both chains facing one way.
        loadings = numpyro.sample("loadings", dist.HalfNormal(2.5).expand([len(answers)]))
        trait = numpyro.sample("trait", dist.Normal(0, 1).expand([len(data)]))
        cuts = jnp.stack([_cut_points(dist.Logistic(0, 1), count, item) for item in data])
        edges = jnp.pad(cuts, [(0, 0), (1, 1)], constant_values=(-FAR, FAR)).T[..., None]
        low, high = ((edges * ends).sum(0) - loadings[:, None] * trait for ends in (lower, upper))
        numpyro.factor("answers", jnp.log(_logistic_between(low, high)).sum())
        numpyro.deterministic("reported", jnp.append(loadings, cuts))

    labels = [f"loading[{item}]" for item in data]
    labels += [f"{item}:{cut}" for item in data for cut in _cut_labels(count)]
    return _sample(model, labels, dense=[("loadings", *data)])


def _sample(model: Callable[[], None], labels: list[str], *, dense: Any) -> Run:
    def chain(key: Any) -> Any:
        kernel = NUTS(model, dense_mass=dense, init_strategy=init_to_median)
        draws = TOTAL_DRAWS // CHAINS
        mcmc = MCMC(kernel, num_warmup=WARMUP, num_samples=draws, progress_bar=False)
        mcmc.run(key)
        return mcmc.get_samples()["reported"]

    keys = jax.random.split(jax.random.PRNGKey(1), CHAINS)

    # MCMC.run compiles on every call. Compiling the whole run ahead of time separates the costs.
    ready = jax.pmap(chain).lower(keys).compile()
    run = timed(lambda: np.asarray(ready(keys)))
    return sampled(run.spent, run.answer, labels)


def _group_effects(name: str, member: np.ndarray, width: int) -> tuple[Any, Any]:
    """Return a root and its effects. Centring pays only in large groups, with no slope."""
    count = member.max() + 1
    sd = numpyro.sample(f"sd {name}", dist.HalfNormal(1).expand([width]))
    root = jnp.diag(sd)
    if width > 1:  # For two effects, LKJ(2) is a stretched Beta(2, 2).
        r = 2 * numpyro.sample(f"cor {name}", dist.Beta(2, 2)) - 1
        root = root @ jnp.array([[1, 0], [r, jnp.sqrt(1 - r * r)]])
    elif len(member) >= LARGE_GROUP * count:
        return root, numpyro.sample(name, dist.Normal(0, sd[0]).expand([1, count]))
    return root, root @ numpyro.sample(name, dist.Normal(0, 1).expand([width, count]))


def _logistic_between(low: Any, high: Any) -> Any:
    return jax.nn.sigmoid(high) - jax.nn.sigmoid(low)


def _normal_between(low: Any, high: Any) -> Any:
    # Far to the left both upper tails round to one, so reflect those answers.
    side = jnp.where(high < 0, -1.0, 1.0)
    return side * (erfc(side * low / np.sqrt(2)) - erfc(side * high / np.sqrt(2))) / 2


def _cut_points(error: Any, count: int, name: str = "cuts") -> Any:
    """Return cut points that give the answer shares a Dirichlet prior, of at most 11 people."""
    free = numpyro.sample(name, dist.Normal(0, 0.5).expand([count]).mask(False))
    # The gaps are laid out from the middle cut point, which is the best known.
    log_gaps = free[1:] + np.log(min(1, 4 / count))
    steps = jnp.append(0, jnp.cumsum(jnp.exp(log_gaps)))
    cuts = free[0] + steps - steps[count // 2]
    numpyro.factor(f"{name} shares", error.log_prob(cuts).sum() + log_gaps.sum())
    if count > FEW_CUTS:
        shares = jnp.diff(error.cdf(cuts), prepend=0.0, append=1.0)
        numpyro.factor(f"{name} of few people", (11 / (count + 1) - 1) * jnp.log(shares).sum())
    return cuts


def _standardised(predictors: pd.DataFrame) -> tuple[Any, np.ndarray, np.ndarray]:
    """Return predictors in the units of their priors, their means in those units, and the units."""
    span = predictors.max() - predictors.min()
    spread = span.where(predictors.nunique() == 2, 2 * predictors.std())
    scaled = predictors / spread
    centre = scaled.mean()
    return jnp.asarray((scaled - centre).to_numpy().T), centre.to_numpy(), spread.to_numpy()


def _ends(answers: np.ndarray, count: int) -> tuple[Any, Any]:
    """Return indicators of each answer's two edges, which differentiate faster than indexing.

    A missing answer, 0, spans the whole scale.
    """
    indicators = np.eye(count + 2)
    upper = np.where(answers == 0, count + 1, answers)
    return jnp.asarray(indicators[:, upper]), jnp.asarray(indicators[:, np.maximum(answers - 1, 0)])


def _cut_labels(count: int) -> list[str]:
    return [f"{level}|{level + 1}" for level in range(1, count + 1)]
