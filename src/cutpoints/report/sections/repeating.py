"""The call, versions and seed that give the same result again."""

import math
import platform
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from typing import Any

import numpy as np

from cutpoints.data.replicates import Replicates
from cutpoints.estimates.draws import Draws
from cutpoints.estimates.estimate import Estimate
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.inference.priors import NormalPrior
from cutpoints.report.fitted import FittedModel
from cutpoints.report.parts import Code, Section

_PACKAGES = ("cutpoints", "numpy", "scipy", "pandas", "formulaic", "matplotlib")
_LINE = 72


def repeating_section(fitted: FittedModel, command: str | None, options: dict[str, Any]) -> Section:
    """Give the command, or else the Python call with the report's own `options`."""
    section, estimate = Section("How to repeat this"), fitted.estimate
    rows = f"{len(fitted.problem.data.source):,} rows"
    if command is None:
        section.parts.append(f"In Python, with the same table of {rows} as data:")
        command = python_call(estimate, options | {"seed": fitted.seed})
    else:
        section.parts.append(f"On the command line, with the same {rows} of data:")
    seeds = f"The simulations and residuals in this report use seed {fitted.seed}."
    if isinstance(estimate, Draws):
        seeds += f" The sampler used seed {estimate.seed}."
    versions = ", ".join(f"{name} {version(name)}" for name in _PACKAGES)
    section.parts += [Code(command), seeds, f"Python {platform.python_version()}, {versions}."]
    return section


def python_call(estimate: Estimate, report_options: dict[str, Any]) -> str:
    """Write the code that turns `data` into this result and its report."""
    spec = estimate.problem.spec
    assert spec.call is not None
    model = _call(f"model = cp.{spec.call.model}", [repr(spec.formula), "data"], spec.call.options)
    if isinstance(estimate, Draws):
        chains, draws = estimate.chains.draws.shape[:2]
        given = [f"draws={draws}", f"chains={chains}"]
        if estimate.prior is not None:
            given.append(f"prior={_literal(estimate.prior)}")
        method = None if estimate.requested_method == "auto" else estimate.requested_method
        result = _call("result = model.sample", given, {"seed": estimate.seed, "method": method})
    else:
        assert isinstance(estimate, MLEstimate)
        options = {
            "robust": estimate.robust,
            "small_sample": None if estimate.small_sample else False,
            "bias_reduction": estimate.bias_reduced or None,
            "quadrature": estimate.quadrature,
        }
        result = _call("result = model.fit", [], options)
    report = _call("result.report", [repr("report.html")], report_options)
    return "\n".join(["import cutpoints as cp", "", model, result, report])


def _call(start: str, arguments: list[str], options: Mapping[str, Any]) -> str:
    named = [f"{name}={_literal(given)}" for name, given in options.items() if given is not None]
    line = f"{start}({', '.join([*arguments, *named])})"
    if len(line) <= _LINE:
        return line
    return "\n".join([f"{start}(", *(f"    {each}," for each in [*arguments, *named]), ")"])


def _literal(given: Any) -> str:
    """Write a value as Python that needs only cutpoints."""
    if isinstance(given, NormalPrior | Replicates):
        return f"cp.{given!r}"
    if isinstance(given, np.generic):
        given = given.item()
    if isinstance(given, float) and not math.isfinite(given):
        return f"float('{given}')"
    if given is None or isinstance(given, str | int | float):
        return repr(given)
    if isinstance(given, Mapping):
        pairs = (f"{_literal(key)}: {_literal(each)}" for key, each in given.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(given, set | frozenset):
        return f"[{', '.join(sorted(map(_literal, given)))}]"
    if isinstance(given, Iterable):
        return f"[{', '.join(map(_literal, given))}]"
    return repr(str(given))
