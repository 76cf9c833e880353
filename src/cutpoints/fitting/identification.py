"""Whether any answers could tell a model's parameters apart."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cutpoints.errors import ModelError, listing
from cutpoints.estimates.optimum import moves_along
from cutpoints.likelihood.columns import Dense
from cutpoints.likelihood.kernel import Likelihood
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.observed import Observed
from cutpoints.model.layout import ParameterLayout
from cutpoints.model.priors.standardisation import extreme_rows


def is_plain(layout: ParameterLayout) -> bool:
    """Say whether full-rank predictors are enough to identify the model."""
    cut_layout = layout.cut_layout()
    rich = layout.designs.scale.width or layout.spec.vignettes
    return cut_layout.is_plain and not rich


def check_identified(
    layout: ParameterLayout, likelihood: Likelihood, start: Array, basis: Array | None = None
) -> Array:
    """Refuse parameters that no answers could tell apart; return the expected information I.

    They lie in the null space of B' I B, scaled to a unit diagonal, where B is the `basis`.
    """
    if basis is None:
        basis = np.eye(layout.size) if layout.basis is None else layout.basis
    # Effects of exactly zero hide the scale, so look from a point near the start.
    nudge = np.random.default_rng(0).uniform(0.1, 0.3, layout.size)
    nudge[: layout.where["coef"].start] *= 0.02
    theta = start + basis @ np.linalg.lstsq(basis, nudge)[0]
    information = _outliers_downweighted(likelihood).expected_information(theta)
    reduced = basis.T @ information @ basis
    size = np.sqrt(np.maximum(reduced.diagonal(), 1e-14 * reduced.max()))
    values, vectors = np.linalg.eigh(reduced / np.outer(size, size))
    if (flat := values < 1e-13 * values[-1]).any():
        lost = moves_along(layout.jacobian(theta), basis @ (vectors[:, flat] / size[:, None]))
        raise ModelError(
            f"The model is not identified: the data cannot tell apart {named(layout, lost)}. "
            "Take one of those terms out of the mean, the thresholds or the scale. With vignettes, "
            "each group needs some answers to them; with two answer levels, use "
            "vignette_scale='fixed'."
        )
    return information


def outliers(rows: Observed) -> Iterator[tuple[int, Array, Array, float]]:
    """Yield each column with extreme rows: its parameter, the rows, their z, and the rest's sd."""
    for columns, where in rows.equation.indices():
        for place, column in enumerate(columns.matrix if isinstance(columns, Dense) else ()):
            if len(far := extreme_rows(column, rows.weight * np.ones(len(rows)))):
                rest = np.delete(column, far)
                yield where.start + place, far, (column[far] - rest.mean()) / rest.std(), rest.std()


def _outliers_downweighted(likelihood: Likelihood) -> Likelihood:
    """Weigh a row whose predictor lies z sds out by 1 / z^2, since its information grows as z^2.

    At the start such a row holds nearly all the information on its column, and at the maximum
    none. That loss would pass for a direction that has gone flat.
    """
    questions = []
    for rows in likelihood.questions:
        share = np.ones(len(rows))
        for _, far, z, _ in outliers(rows):
            share[far] = np.minimum(share[far], z**-2)
        questions.append(replace(rows, weights=rows.weight * share))
    return replace(likelihood, questions=tuple(questions))


def named(layout: ParameterLayout, chosen: Array) -> str:
    """List the chosen parameters, leaving out cut points if anything else is among them."""
    others = chosen & ~layout.of_kind("cutpoint")
    return listing(layout.labels[others if others.any() else chosen])
