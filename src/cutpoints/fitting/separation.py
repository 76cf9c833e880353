"""The limit of a likelihood that has no finite maximum, and the parameters that go to it."""

import numpy as np
from scipy import linalg

from cutpoints.errors import ConvergenceError, ModelError, listing
from cutpoints.estimates.optimum import Optimum, moves_along
from cutpoints.fitting.identification import check_identified, is_plain, named, outliers
from cutpoints.fitting.starts import best_maximum
from cutpoints.inference.covariance import Covariance, inverse
from cutpoints.inference.newton import NewtonResult, follow_ridge
from cutpoints.inference.separation import Separation, find_separation
from cutpoints.likelihood.columns import dense
from cutpoints.likelihood.kernel import Likelihood
from cutpoints.likelihood.links import Array
from cutpoints.model.layout import ParameterLayout

# A direction is flat once it keeps less than this share of its information at the start.
_FLAT = 1e-5
_WIDEST_LOG_SCALE = 10


def limiting_optimum(
    layout: ParameterLayout,
    likelihood: Likelihood,
    start: Array,
    basis: Array | None,
    solution: NewtonResult,
) -> Optimum:
    """From an irregular maximum, go to the limit in any parameters that have no finite maximum."""
    reference = None if is_plain(layout) else check_identified(layout, likelihood, start, basis)
    separation = find_separation(likelihood, solution.theta, basis)
    signs, unbounded = np.zeros(layout.size), np.zeros((layout.size, 0))
    if separation is not None:
        signs = _separation_signs(layout, separation, start)
        likelihood, unbounded = separation.limit, _pivoted_basis(separation.free, separation.cone)
        allowed = np.eye(layout.size) if basis is None else basis
        basis = allowed @ linalg.null_space(unbounded.T @ allowed)
        solution = best_maximum(likelihood, start, basis)
    if reference is not None and not solution.converged and np.isfinite(solution.value):
        solution = follow_ridge(likelihood.derivatives, solution, likelihood.total_weight, basis)
    theta, curved = solution.theta, basis
    if reference is not None and np.isfinite(solution.value):
        curved, flat = _split_flat(layout, solution, reference, basis)
        if flat.shape[1]:
            _refuse_crossing(layout, flat)
            drift = np.sign(layout.natural(theta) - layout.natural(start))
            signs = np.where(moves_along(layout.jacobian(theta), flat) & (signs == 0), drift, signs)
            unbounded = np.hstack([unbounded, _pivoted_basis(flat, flat)])
    # A scale thousands of times another is running away, along a ridge too curved to name.
    if reference is not None and _diverging_scales(layout, likelihood, theta)[signs == 0].any():
        solution = solution._replace(converged=False)
    covariance = _covariance(layout, solution, curved, start)
    if not unbounded.shape[1]:
        return Optimum(theta, solution.value, covariance, likelihood, basis)
    far = np.zeros(layout.size)
    if separation is not None:
        # Far enough for every released bound's tail to vanish, even the Cauchy's.
        far = (1e3 if layout.link.log_concave else 1e8) * separation.direction
    return Optimum(
        theta + far, solution.value, covariance, likelihood, curved, unbounded, signs, far
    )


def _diverging_scales(layout: ParameterLayout, likelihood: Likelihood, theta: Array) -> Array:
    """Say which log scales differ by thousands of times between ordinary rows."""
    sizes = np.abs(theta)
    for position, _, _, sd in outliers(likelihood.questions[0]):
        sizes[position] *= 2 * sd
    return (sizes[layout.positions] > _WIDEST_LOG_SCALE) & layout.of_kind("scale")


def limit_note(layout: ParameterLayout, signs: Array) -> str:
    """Describe a limit to the user."""
    labels = listing(layout.labels[signs != 0], most=12)
    first_cut = layout.cut_layout().table[0, 1:]
    if layout.cut_layout().first_in_exp and signs[np.isin(layout.positions, first_cut)].any():
        return (
            f"The amended form has no finite maximum for {labels} (separation): it cannot lower "
            "the first cut point as far as the data ask. Recode so that the group with the lowest "
            "first cut point is zero or the reference level, or use form='exponential'."
        )
    return (
        f"Separation: there is no finite maximum for {labels}, as when a group all gave an end "
        "answer or never used one. They are shown as infinite, or blank if the data do not fix "
        "them at all; the other estimates and the predictions are the limit's. "
        f"{_ways_out(layout)}"
    )


def _ways_out(layout: ParameterLayout) -> str:
    spec, ways = layout.spec, ["merge rare groups or answers"]
    if not (spec.design or spec.multilevel or spec.highest):
        ways.append("use bias_reduction=True")
    if not spec.design:
        ways.append("sample the posterior with model.sample()")
    return f"For finite estimates, {', or '.join(ways)}."


def _pivoted_basis(directions: Array, rates: Array) -> Array:
    """Return D inv(R), where R holds the pivot rows of `rates` (bound or parameter, direction).

    Each new direction moves one pivot row by one and no other, so separated groups get one each.
    """
    count = directions.shape[1]
    candidates = np.vstack([rates, np.eye(count)])
    # The identity only completes the rank, where the data do not fix a direction's sign.
    sizes = np.append(np.ones(len(rates)), np.full(count, 1e-6 * np.abs(rates).max()))
    pivots = linalg.qr(candidates.T * sizes, mode="r", pivoting=True)[1]
    return directions @ np.linalg.inv(candidates[pivots[:count]])


def _separation_signs(layout: ParameterLayout, separation: Separation, start: Array) -> Array:
    jacobian = dense(layout.jacobian(start))
    signs = separation.signs(jacobian)
    slopes = ~layout.of_kind("cutpoint")
    if not (np.abs(signs[slopes]) == 1).any():  # Any of several terms would do: show one way.
        signs = np.where(np.isnan(signs), np.sign(jacobian @ separation.direction), signs)
    if not separation.limit.questions:
        raise ModelError(
            f"Complete separation: {named(layout, np.abs(signs) == 1)} can sort every answer "
            "perfectly, so no finite estimate exists. Leave out a predictor that was derived from "
            f"the answer. {_ways_out(layout)}"
        )
    return signs


def _split_flat(
    layout: ParameterLayout, solution: NewtonResult, reference: Array, basis: Array | None
) -> tuple[Array, Array]:
    """Split the free directions v by I v = lambda R v: flat ones have |lambda| < `_FLAT`.

    I is the observed information at the maximum, and R the expected one at the start.
    """
    basis = np.eye(len(reference)) if basis is None else basis
    observed = basis.T @ solution.information.dense() @ basis
    values, vectors = linalg.eigh(observed, basis.T @ reference @ basis)
    directions = basis @ vectors
    # The programme has settled the mean. There, little information only means an outlier.
    suspect = layout.of_kind("threshold", "scale", "vignette_scale")
    if layout.cut_layout().log_gaps:
        first_cuts = [cut_layout.start for cut_layout in layout.cuts.values()]
        suspect |= layout.of_kind("cutpoint") & ~np.isin(layout.positions, first_cuts)
    sizes = np.abs(directions[layout.positions])
    involved = sizes[suspect].max(axis=0, initial=0) > 1e-3 * sizes.max(axis=0)
    # A runaway log scale takes the other parameters with it in proportion to their size.
    relative = np.abs(directions) / (1 + np.abs(solution.theta))[:, None]
    on_scale = np.abs(directions[layout.where["scale"]]).max(axis=0, initial=0)
    flat = (np.abs(values) < _FLAT) & (involved | (on_scale > 0.1 * relative.max(axis=0)))
    return directions[:, ~flat], directions[:, flat]


def _refuse_crossing(layout: ParameterLayout, flat: Array) -> None:
    """Linear thresholds that the programme could not order are only flat because they cross."""
    if not layout.cut_layout().can_cross:
        return
    directions = np.abs(flat / np.abs(flat).max(axis=0))
    scales = np.r_[layout.where["scale"], layout.where["vignette_scale"]]
    crossing = directions[:, directions[scales].max(axis=0, initial=0) < 1e-7]
    if crossing.size:
        lost = (crossing.max(axis=1) > 1e-2)[layout.positions]
        raise ModelError(
            f"The linear thresholds of {named(layout, lost)} cross without limit, because some "
            "group never gave a middle answer (separation). Use form='exponential', whose cut "
            "points cannot cross, or merge that answer with a neighbour."
        )


def _covariance(
    layout: ParameterLayout, solution: NewtonResult, basis: Array | None, start: Array
) -> Covariance:
    if solution.converged:
        try:
            return inverse(solution.information, basis)
        except np.linalg.LinAlgError:
            pass
    furthest = layout.moved_furthest(start, solution.theta)
    raise ConvergenceError(
        f"The fit did not converge; {named(layout, furthest)} moved "
        f"furthest. Look for extreme values in those columns, or simplify the model. "
        f"{_ways_out(layout)}"
    )
