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

# Programs read these, so they are listed here and do not follow what a class happens to hold.
FIELDS = {
    "Titled": "title level",
    "Shares": "level notes",
    "ItemFits": "adjust level failed notes",
    "TermTests": "title about verdict caution joint",
    "LinearTest": "hypothesis statistic df p_value level about estimates",
    "Convergence": "converged verdict max_gradient condition_number",
    "DifTests": "title about verdict flagged anchors reference level gap",
    "Findings": "title about verdict caution",
    "ModelComparison": "title about verdict caution models",
    "AverageTable": "title question level notes",
    "Versus": "mean_higher latent_higher answer_at_least answer_higher answer_equal question "
    "people level approximate caution",
    "Classification": "question accuracy baseline modal_accuracy modal_baseline repeats "
    "accuracy_se weighted caution",
    "PredictiveCheck": "question by p_value level repeats design_based caution verdict",
    "Loo": "elpd se p counts k_limit multilevel caution",
    "AssumptionTests": "verdict breakdown",
    "VignetteChoice": "recommended verdict estimates",
    "Sensitivity": "term level tipping_point reversal disagreement verdict",
    "ReportingTests": "verdict",
    "NaiveComparison": "level notes",
    "AdjustedShares": "question reference level notes",
    "GapSplit": "question groups base level notes",
    "League": "by question measure reference level verdict notes",
    "VignetteOrder": "vignettes suggested nobs description",
    "RankDistribution": "meanings method title notes",
    "HealthIndex": "seed notes",
}
_SENTENCES = ("notes", "note", "verdict", "caution", "reading", "problem")


def print_json(content: Mapping[str, Any]) -> None:
    """Print one object."""
    print(json.dumps(_plain(content), indent=2, allow_nan=False))


def of_result(result: cp.Fit | cp.Posterior, formula: str) -> dict[str, Any]:
    """Return the estimates of a fit or a posterior."""
    if isinstance(result, cp.Fit):
        own: dict[str, Any] = {"kind": "fit", "loglik": None, "aic": None, "bic": None}
        with suppress(cp.ModelError):  # They have no meaning for imputations or a design.
            own["loglik"] = result.loglik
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
    """Return the fields that are listed for an analysis's class."""
    listed = next(
        FIELDS[kind.__name__] for kind in type(analysis).__mro__ if kind.__name__ in FIELDS
    )
    content = {name: getattr(analysis, name) for name in listed.split()}
    if analysis.caution and "caution" not in content:
        content["notes"] = (*content.get("notes", ()), analysis.caution)
    if isinstance(analysis, Loo):  # Its table, and any counts, have a row for every respondent.
        if analysis.counts is not None:
            del content["counts"]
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
