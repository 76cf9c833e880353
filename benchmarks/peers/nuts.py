"""NumPyro's NUTS on the default priors of cutpoints, set up to be as fast as we could make it.

Predictors are centred and scaled, the mass matrix is dense, numbers are single precision, and
each core runs one chain. Respondents lie along the last axis, which JAX vectorises; that beats
the built-in OrderedLogistic. The models record their draws in the user's units as `reported`.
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


def ordered_logit(data: pd.DataFrame, predictors: list[str], *, compiling: bool) -> Run:
    """Sample an ordered logit of `y`, with a random intercept if the data have groups `g`."""
    x, centre, spread = _standardised(data[predictors])
    answers = data["y"].to_numpy()
    count = answers.max() - 1
    upper, lower = _ends(answers, count)
    groups = data["g"].to_numpy() if "g" in data else None

    def model() -> None:
        slopes = numpyro.sample("slopes", dist.Normal(0, 2.5).expand([len(x)]))
        cuts = _cut_points(dist.Logistic(0, 1), count)
        mean = slopes @ x
        reported = [slopes / spread, cuts + centre @ slopes]
        if groups is not None:
            sd = numpyro.sample("sd", dist.HalfNormal(1))
            effects = numpyro.sample("effects", dist.Normal(0, sd).expand([groups.max() + 1]))
            mean += effects[groups]
            reported.append(sd[None])
        edges = jnp.concatenate([jnp.array([-FAR]), cuts, jnp.array([FAR])])
        chance = jax.nn.sigmoid(edges @ upper - mean) - jax.nn.sigmoid(edges @ lower - mean)
        numpyro.factor("answers", jnp.log(chance).sum())
        numpyro.deterministic("reported", jnp.concatenate(reported))

    labels = [*predictors, *_cut_labels(count)]
    if groups is None:
        return _sample(model, labels, dense=True, compiling=compiling)
    dense = [("slopes", "cuts", "sd")]
    return _sample(model, [*labels, "sd(g)"], dense=dense, compiling=compiling)


def chopit(data: pd.DataFrame, own: str, vignettes: list[str], predictors: list[str]) -> Run:
    """Sample an exponential CHOPIT with one vignette scale, compiling included. 0 is missing."""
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
        scales = jnp.append(1.0, jnp.full(len(vignettes), scale))[:, None]
        high, low = (
            (sum(edge * at for edge, at in zip(edges, ends, strict=True)) - means) / scales
            for ends in (upper, lower)
        )
        # Far to the left both upper tails round to one, so reflect those answers.
        side = jnp.where(high < 0, -1.0, 1.0)
        chance = side * (erfc(side * low / np.sqrt(2)) - erfc(side * high / np.sqrt(2))) / 2
        numpyro.factor("answers", jnp.log(chance).sum())

        origin = centre @ slopes
        at_zero = jnp.array(thresholds(-centre)) + origin
        reported = [
            slopes / spread,
            at_zero,
            (shifts / spread).ravel(),
            levels + origin,
            scale[None],
        ]
        numpyro.deterministic("reported", jnp.concatenate(reported))

    labels = [
        *predictors,
        *_cut_labels(count),
        *(f"threshold[{cut}]:{term}" for cut in _cut_labels(count) for term in predictors),
        *(f"vignette[{name}]" for name in vignettes),
        "vignette_scale",
    ]
    return _sample(model, labels, dense=True, compiling=True)


def _sample(model: Callable[[], None], labels: list[str], *, dense: Any, compiling: bool) -> Run:
    def chain(key: Any) -> Any:
        kernel = NUTS(model, dense_mass=dense, init_strategy=init_to_median)
        draws = TOTAL_DRAWS // CHAINS
        mcmc = MCMC(kernel, num_warmup=WARMUP, num_samples=draws, progress_bar=False)
        mcmc.run(key)
        return mcmc.get_samples()["reported"]

    keys = jax.random.split(jax.random.PRNGKey(1), CHAINS)

    # MCMC.run compiles on every call. Compiling the whole run ahead of time separates the costs.
    def compiled() -> Any:
        return jax.pmap(chain).lower(keys).compile()

    if compiling:
        run = timed(lambda _: np.asarray(compiled()(keys)), prepare=jax.clear_caches)
    else:
        ready = compiled()
        run = timed(lambda: np.asarray(ready(keys)))
    return sampled(run.spent, run.answer, labels)


def _cut_points(error: Any, count: int) -> Any:
    """Return cut points that give the answer shares a flat Dirichlet prior."""
    shape = dist.transforms.OrderedTransform()
    free = numpyro.sample("cuts", dist.Normal(0, 0.5).expand([count]).mask(False))
    cuts = shape(free)
    numpyro.factor("shares", error.log_prob(cuts).sum() + shape.log_abs_det_jacobian(free, cuts))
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
