"""Results as strict JSON: "Infinity" and "-Infinity" are strings, and what is undefined is null."""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

import cutpoints as cp
from cutpoints.analysis.compare.loo import Loo
from cutpoints.errors import respelling

_SENTENCES = ("notes", "note", "verdict", "reading", "problem")


def print_json(content: Mapping[str, Any]) -> None:
    """Print one object."""
    print(json.dumps(_plain(content), indent=2, allow_nan=False))


def of_result(result: cp.Fit | cp.Posterior, formula: str) -> dict[str, Any]:
    """Return the estimates of a fit or a posterior."""
    if isinstance(result, cp.Fit):
        own = {"kind": "fit", "loglik": result.loglik, "aic": None, "bic": None}
        with suppress(cp.ModelError):  # They have no meaning under a survey design.
            own |= {"aic": result.aic, "bic": result.bic}
    else:
        own = {"kind": "posterior", "sampler": result.method, "seed": result.seed}
    return {
        "formula": formula,
        **own,
        "nobs": result.nobs,
        "levels": result.levels,
        "coef": result.coef,
        "cutpoints": result.cutpoints,
        "params": result.params,
        "se": result.se,
        "table": result.tidy(),
        "notes": result.notes,
    }


def of_analysis(analysis: Any) -> dict[str, Any]:
    """Return an analysis's single values, its verdict and its tidy table."""
    single = (str, Real, tuple, dict, type(None))
    content = {
        name: value
        for name, value in vars(analysis).items()
        if isinstance(value, single) and not name.startswith("_")
    }
    if hasattr(analysis, "verdict"):
        content["verdict"] = analysis.verdict
    if isinstance(analysis, Loo):  # Its table has a row for every respondent.
        return content | {"unreliable": len(analysis.unreliable)}
    return content | {"table": analysis.tidy()}


def _plain(value: Any, advice: bool = False) -> Any:
    if isinstance(value, str):
        return respelling.get()(value) if advice else value
    if isinstance(value, pd.DataFrame):
        return _plain(_records(value))
    if isinstance(value, Mapping | pd.Series):
        return {str(name): _plain(item, name in _SENTENCES) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, advice) for item in value]
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Integral):
        return int(value)
    if value is None or pd.isna(value):
        return None
    if isinstance(value, Real):
        infinite = "Infinity" if float(value) > 0 else "-Infinity"
        return infinite if math.isinf(value) else float(value)
    return str(value)


def _records(table: pd.DataFrame) -> list[dict]:
    """Return an object for each row, led by its labels unless they only count the rows."""
    index = table.index
    if any(index.names) or not pd.api.types.is_integer_dtype(index.dtype):
        table = table.reset_index(names=[name or "name" for name in index.names])
    return table.to_dict("records")
