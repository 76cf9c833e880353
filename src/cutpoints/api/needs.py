"""Which analyses of the catalogue an estimate offers, and the refusal of the others."""

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any, Concatenate, ParamSpec, TypeVar, overload

from cutpoints.api.catalogue import CATALOGUE, OF_ANY_MODEL, POOLED, Analysis, Need
from cutpoints.api.caution import cautioned
from cutpoints.api.summary import has_odds
from cutpoints.data.view.labelling import labelled, showing
from cutpoints.errors import ModelError
from cutpoints.estimates.draws import Draws
from cutpoints.estimates.estimate import Estimate
from cutpoints.estimates.maximum import MLEstimate

P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=None)
_METHODS: set[str] = set()


def _is_plain(estimate: Estimate) -> bool:
    spec, designs = estimate.problem.spec, estimate.layout.designs
    extras = spec.vignettes, spec.multilevel, designs.thresholds.width, designs.scale.width
    return not (any(extras) or spec.highest)


_MET: dict[Need, Callable[[Estimate], object]] = {
    Need.FIT: lambda estimate: isinstance(estimate, MLEstimate),
    Need.DRAWS: lambda estimate: isinstance(estimate, Draws),
    Need.VIGNETTES: lambda estimate: estimate.problem.spec.vignettes,
    Need.THRESHOLDS: lambda estimate: (
        estimate.layout.designs.thresholds.width or estimate.problem.spec.cut_groups
    ),
    Need.OWN_CUTS: lambda estimate: (
        _MET[Need.THRESHOLDS](estimate) or estimate.problem.spec.person_shift
    ),
    Need.GROUPS: lambda estimate: estimate.layout.groups,
    Need.ODDS: lambda estimate: has_odds(estimate.problem),
    Need.PLAIN: _is_plain,
    Need.TRAIT: lambda estimate: estimate.problem.spec.items,
    Need.QUESTION: lambda estimate: not estimate.problem.spec.items,
    Need.ONE_TABLE: lambda estimate: len(estimate.imputations) == 1,
    Need.ROWS: lambda estimate: estimate.problem.in_memory,
}


def _unmet(estimate: Estimate, name: str) -> Need | None:
    needs = CATALOGUE.get(name, Analysis()).needs
    needs += (Need.ONE_TABLE,) * (name in CATALOGUE and name not in POOLED)
    is_analysis = name in CATALOGUE or name.rpartition(".")[2] in _METHODS
    if is_analysis and Need.TRAIT not in needs and name not in OF_ANY_MODEL:
        needs = (Need.QUESTION, *needs)
    return next((need for need in needs if not _MET[need](estimate)), None)


def offers(estimate: Estimate, name: str) -> bool:
    """Say whether an estimate has all that a method needs, such as "brant" or "plot.trace"."""
    return _unmet(estimate, name) is None


def offered(estimate: Estimate, names: Iterable[str], prefix: str) -> list[str]:
    """Keep the names that are worth completing."""
    return [name for name in names if offers(estimate, prefix + name)]


def require(estimate: Estimate, name: str) -> None:
    """Refuse a method that can never work for an estimate."""
    if need := _unmet(estimate, name):
        instead = CATALOGUE.get(name, Analysis()).instead.get(need)
        raise ModelError(f"{name}() needs {need.value}{f', or use {instead}' if instead else ''}.")


# No function matches the first form. It is for Jedi, which ignores the bound and cannot follow a
# ParamSpec, so that editors built on it still show each method's signature and docstring.
@overload
def method(analysis: F) -> F: ...
@overload
def method(analysis: Callable[Concatenate[Any, P], R]) -> Callable[Concatenate[Any, P], R]: ...
def method(analysis: Any) -> Any:
    """Make a function of an estimate into the method of the same name, checked by its row."""

    _METHODS.add(analysis.__name__)
    parameters = list(inspect.signature(analysis).parameters)[1:]

    @functools.wraps(analysis)
    def checked(self: Any, /, *given: Any, **options: Any) -> Any:
        name = self._prefix + analysis.__name__
        require(self._estimate, name)
        arguments = dict(zip(parameters, given, strict=False)) | options
        with showing(labels := self._estimate.problem.labels_for(arguments)):
            made = labelled(analysis(self._estimate, *given, **options), labels)
        if CATALOGUE.get(name, Analysis()).descriptive:
            return made
        return cautioned(made, self._estimate.caution, is_picture=name.startswith("plot."))

    return checked
