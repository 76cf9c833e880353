"""A posterior in the form that ArviZ reads."""

from numbers import Integral
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from cutpoints.analysis.checks.answered import Answered
from cutpoints.analysis.compare.loo import RespondentTerms
from cutpoints.analysis.predict.predictions import MAX_CELLS
from cutpoints.errors import ModelError, warn
from cutpoints.estimates.conditional import GroupTreatment
from cutpoints.estimates.draws import Draws, Sampled
from cutpoints.likelihood.links import Array
from cutpoints.parallel import in_order

if TYPE_CHECKING:
    from xarray import DataTree

_MOST_CELLS_BY_DEFAULT = 50_000_000
_SAMPLE = ("chain", "draw")
_NAMES = {"coef": ("coef", "term"), "cutpoint": ("cutpoints", "cut")}

Variables = dict[str, tuple[tuple[str, ...], Array]]


def to_datatree(draws: Draws, pointwise: bool | None, rng: np.random.Generator) -> "DataTree":
    """Return the draws, and with `pointwise` each person's terms and simulated answers."""
    import xarray as xr

    chains, length, _ = draws.natural.shape
    coordinates: dict[str, Any] = {"chain": np.arange(chains), "draw": np.arange(length)}
    groups: dict[str, Variables] = {"posterior": {}}
    for kind in draws.layout.kinds:
        if (chosen := draws.layout.of_kind(kind)).any():
            name, dimension = _NAMES.get(kind, (kind, f"{kind}_label"))
            coordinates[dimension] = list(draws.layout.labels[chosen])
            groups["posterior"][name] = (*_SAMPLE, dimension), draws.natural[..., chosen]
    if statistics := draws.chains.statistics:
        groups["sample_stats"] = {name: (_SAMPLE, np.array(x)) for name, x in statistics.items()}
    if _includes_people(draws, pointwise):
        groups |= _people(draws, coordinates, rng)

    def dataset(variables: Variables) -> xr.Dataset:
        used = {name: coordinates[name] for names, _ in variables.values() for name in names}
        attributes = {"inference_library": "cutpoints", "sample_dims": list(_SAMPLE)}
        return xr.Dataset(variables, used, attributes)

    return xr.DataTree.from_dict({name: dataset(group) for name, group in groups.items()})


def _includes_people(draws: Draws, pointwise: bool | None) -> bool:
    people = draws.problem.data.nobs
    cells = people * draws.evaluations
    size = f"{people:,} people and {draws.evaluations:,} draws take over {8 * cells / 1e9:.1f} GB"
    if pointwise is None and cells > _MOST_CELLS_BY_DEFAULT:
        warn(
            f"The log-likelihood and the simulated answers are left out, because {size}. "
            "loo() and predictive_check() need neither. Choose with pointwise=True or False."
        )
        return False
    if pointwise and cells > MAX_CELLS:
        raise ModelError(
            f"The log-likelihoods of {size}, and the limit is {8 * MAX_CELLS / 1e9:.0f} GB. "
            "Sample fewer draws, or use loo() and predictive_check(), which need none of it."
        )
    grouped = pointwise is not False and draws.problem.spec.multilevel
    if grouped and len(draws.group_draws[0]) < draws.evaluations:
        warn(
            "The log-likelihood and the simulated answers are left out, because there are too "
            "many groups to keep their effects for every draw. Sample fewer draws, or use loo()."
        )
        return False
    return pointwise is None or pointwise


def _people(draws: Draws, coordinates: dict, rng: np.random.Generator) -> dict[str, Variables]:
    data, shape = draws.problem.data, (*draws.natural.shape[:2], -1)
    everyone = data.weighting.per_person(np.arange(len(data)))
    index = data.index[everyone]
    labels = index.to_numpy() if index.is_unique and index.nlevels == 1 else np.arange(len(index))
    coordinates["obs"] = labels

    terms, log_likelihood = RespondentTerms(draws), np.empty((draws.evaluations, len(everyone)))

    def fill(places: Array) -> None:
        log_likelihood[:, places[0] : places[-1] + 1] = terms(everyone[places]).T

    list(in_order(fill, terms.chunks(np.arange(len(everyone)))))
    name = _variable(draws.problem.spec.answer)
    groups: dict[str, Variables] = {
        "log_likelihood": {name: ((*_SAMPLE, "obs"), log_likelihood.reshape(shape))},
        "posterior_predictive": {},
        "observed_data": {},
    }
    known = GroupTreatment.of(draws, "known")
    for question in draws.problem.spec.questions:
        people, name, dimension = (
            Answered.of(draws, question, known).people(),
            _variable(question),
            "obs",
        )
        if len(people) < len(everyone):
            dimension = f"{name}_obs"
            coordinates[dimension] = labels[np.isin(everyone, people.respondents)]
        numbers = _as_integers(people.cut_layout.levels)
        simulated = np.empty((draws.evaluations, len(people)), numbers.dtype)
        for place, theta in enumerate(cast(Sampled, known.parameters).flat):
            simulated[place] = numbers[people.predictive.draw(theta, rng)]
        groups["posterior_predictive"][name] = (*_SAMPLE, dimension), simulated.reshape(shape)
        groups["observed_data"][name] = (dimension,), numbers[people.low]
        if highest := draws.problem.spec.highest:
            groups["observed_data"][_variable(highest)] = (dimension,), numbers[people.high - 1]
    return groups


def _as_integers(levels: tuple) -> Array:
    """Return rising whole-number answers as they are, and others as 1, 2 and so on.

    One more entry, below the lowest, stands for no answer where linear thresholds cross.
    """
    whole = all(isinstance(level, Integral) for level in levels)
    numbers = (
        np.array(levels, int)
        if whole and list(levels) == sorted(levels)
        else np.arange(len(levels)) + 1
    )
    numbers = np.append(numbers, min(numbers[0], 0) - 1)
    return numbers.astype(np.int16 if np.abs(numbers).max() < 2**15 else np.int64)


def _variable(column: str) -> str:
    """Return a column's name in a form that a DataTree accepts."""
    return f"{column}_" if column in (*_SAMPLE, "obs") else column.replace("/", "_")
