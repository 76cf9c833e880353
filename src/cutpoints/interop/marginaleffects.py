"""A result in the form that the marginaleffects package accepts."""

from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from marginaleffects.classes import ModelAbstract, ModelVault

from cutpoints.analysis.predict.predictions import with_unused
from cutpoints.data.predictors import is_factor
from cutpoints.errors import ModelError, warn
from cutpoints.estimates.estimate import Estimate
from cutpoints.estimates.predictive import Predictive
from cutpoints.likelihood.links import Array

MAX_CELLS = 50_000_000
_RESERVED = ("rowid", "group", "term", "contrast", "estimate")


class MarginaleffectsModel(ModelAbstract):
    """Predicts each answer's probability, with the answer as `group`."""

    def __init__(self, estimate: Estimate, question: str | None) -> None:
        question = estimate.problem.spec.answer if question is None else question
        self._estimate, self._question = estimate, question
        data = _model_data(estimate, question)
        if not np.isfinite(estimate.point.estimate).all():
            raise ModelError(
                "marginaleffects cannot use infinite estimates (separation). Use "
                "marginal_effects(), which can, or fit with bias_reduction=True."
            )
        if estimate.caution:
            warn(estimate.caution)
        layout, names = estimate.layout, estimate.predictor_names(question)
        jacobian = layout.jacobian(estimate.theta)
        self._inverse = np.linalg.pinv(jacobian @ np.eye(layout.size), rcond=0)
        vault = ModelVault(
            coef=estimate.point.estimate.copy(),
            coefnames=layout.labels.to_numpy(),
            vcov=np.nan_to_num(estimate.reported_covariance()),
            # The package reads only the names in this, so it must list the scale's too.
            formula=f"`{question}` ~ " + (" + ".join(f"`{name}`" for name in names) or "1"),
            variable_names=[question, *names],
            variables_type={column.name: _kind(column) for column in data},
            modeldata=data,
            package="cutpoints",
        )
        super().__init__(None, vault)

    def validation(self) -> None:
        """Skip the package's checks of the data, which fail on any float column in Polars 2."""
        self.coef, self.formula = self.vault.coef, self.vault.formula
        self.response_name = self._question

    def get_exog(self, newdata: pl.DataFrame) -> pd.DataFrame:
        """Return the rows for `get_predict`, which the package may slice first."""
        return newdata.to_pandas()

    def get_predict(self, params: Array, newdata: pd.DataFrame) -> pl.DataFrame:
        """Return the probabilities at parameters that the delta method has nudged."""
        theta = self._estimate.theta + self._inverse @ (params - self.vault.coef)
        cut_layout = self._estimate.layout.cut_layout(self._question)
        predictive = Predictive.of(self._estimate, newdata.reset_index(drop=True), self._question)
        rows = np.arange(len(newdata), dtype=np.int32)
        table = {
            "rowid": np.tile(rows, len(cut_layout.levels)),
            "group": np.repeat([str(answer) for answer in cut_layout.levels], len(rows)),
            "estimate": with_unused(cut_layout, predictive.probabilities(theta)).ravel(),
        }
        return pl.DataFrame(table)

    def get_vcov(self, vcov: Any = True) -> Array | None:
        """Return the result's own covariance."""
        if not isinstance(vcov, bool):
            raise ModelError(
                f"vcov={vcov!r} cannot be chosen here. Fit with robust=True or a survey design, "
                "and marginaleffects will use that covariance."
            )
        return self.vault.vcov if vcov else None

    def get_df(self) -> float:
        """Return the denominator degrees of freedom of a joint test."""
        design = getattr(self._estimate, "df", np.inf)
        return min(design, self._estimate.problem.data.nobs - self._estimate.layout.dimension)


def _get_categories(self: Any) -> pl.Series:
    series = pl.Series._from_pyseries(self._s)
    if isinstance(series.dtype, pl.Enum):
        return series.dtype.categories
    return series.drop_nulls().unique(maintain_order=True).cast(pl.String)


# marginaleffects calls this on tables of its own making, and Polars 2 has removed it.
if not hasattr(_CATEGORICAL := type(pl.Series(dtype=pl.Categorical).cat), "get_categories"):
    _CATEGORICAL.get_categories = _get_categories  # type: ignore[attr-defined]


def _model_data(estimate: Estimate, question: str) -> pl.DataFrame:
    """Return a row for each person with a prediction, so that plain averages are right."""
    data, spec = estimate.problem.data, estimate.problem.spec
    rows = np.flatnonzero(Predictive.of(estimate, None, question).defined)
    names, levels = estimate.predictor_names(question), data.levels[question]
    if reserved := [name for name in (question, *names) if name in _RESERVED]:
        raise ModelError(f"marginaleffects keeps the name '{reserved[0]}' for itself. Rename it.")
    if (cells := max(data.nobs, estimate.layout.size) * len(levels)) > MAX_CELLS:
        raise ModelError(
            f"marginaleffects would hold {cells:,} probabilities at once, and the limit is "
            f"{MAX_CELLS:,}. Use marginal_effects() or predict_mean()."
        )
    answers = pd.Categorical.from_codes(data.answers[question], levels)
    frame = data.frame[names].assign(**{question: answers})
    rows = data.weighting.per_person(rows)
    if spec.weights:
        frame[spec.weights] = data.weighting.values
        warn(f"Pass wts='{spec.weights}' to marginaleffects, or its averages ignore the weights.")
    return pl.DataFrame([_series(column) for _, column in frame.take(rows).items()])


def _series(column: pd.Series) -> pl.Series:
    if not is_factor(column):
        return pl.Series(str(column.name), column.to_numpy())
    levels = [str(level) for level in column.cat.categories]
    # The code of a missing value, -1, picks the last entry.
    known = pl.Series(str(column.name), [*levels, None], pl.Enum(levels))
    return known.gather(column.cat.codes.to_numpy().astype(np.int64))


def _kind(column: pl.Series) -> str:
    if not column.dtype.is_numeric():
        return "character"
    return "binary" if np.isin(column.to_numpy(), [0, 1]).all() else "numeric"
