"""Firth's mean bias reduction, whose estimates stay finite under separation.

It holds for linear functions of the internal parameters: the cut points themselves, or log gaps
where a threshold form is built from those. The predictors are centred and scaled there, so their
units and origins do not matter.
"""

from cutpoints.errors import ConvergenceError, ModelError, listing
from cutpoints.estimates.optimum import Optimum
from cutpoints.fitting.identification import check_identified, is_plain
from cutpoints.fitting.starts import starting_points
from cutpoints.inference.adjusted_scores import Adjusted, solve
from cutpoints.inference.target import find_mode
from cutpoints.model.priors.density import build_prior
from cutpoints.model.problem import Problem

MAX_LEVELS = 200


def bias_reduced_optimum(problem: Problem) -> Optimum:
    """Solve the adjusted score equations. The covariance inverts the expected information."""
    _check(problem)
    layout, likelihood, start = problem.layout, problem.likelihood.collapsed(), problem.start()
    basis, coordinates = layout.basis, layout.coordinates
    if not is_plain(layout):
        check_identified(layout, likelihood, start)
    # The default prior's mode is finite, and usually within a standard error of the solution.
    rough = starting_points(likelihood, start, basis)[0]
    mode = find_mode(likelihood, build_prior(problem, None).density, coordinates, rough)
    found = solve(likelihood, coordinates.theta(mode.centre), basis)
    if found is None or not found.solved:
        found = solve(likelihood, start, basis)
    if found is None or not found.solved:
        raise _failure(problem, found)
    return Optimum(found.theta, found.value, found.covariance, likelihood, basis)


def _check(problem: Problem) -> None:
    spec = problem.spec
    if spec.multilevel:
        raise ModelError(
            "Bias reduction needs independent answers, and group effects tie them together. "
            "Sample the posterior with model.sample(), whose prior keeps every estimate finite."
        )
    if spec.design:
        raise ModelError(
            "Bias reduction assumes independent respondents of equal weight, so it would not "
            "remove the bias under a survey design (weights, cluster, strata or fpc). Fit "
            "without it, and merge rare groups or answers if a term is infinite."
        )
    if spec.highest:
        raise ModelError(
            "Bias reduction averages over every answer that a row could have given, which is not "
            "known for answers given as ranges. Sample the posterior with model.sample() instead."
        )
    if (levels := problem.layout.cut_layout().count + 1) > MAX_LEVELS:
        raise ModelError(
            f"Bias reduction visits every answer for every row, so it allows {MAX_LEVELS} "
            f"different answers, and '{spec.answer}' has {levels:,}. Round the answers, "
            "or fit without it."
        )


def _failure(problem: Problem, last: Adjusted | None) -> ModelError | ConvergenceError:
    layout, cut_layout = problem.layout, problem.layout.cut_layout()
    if cut_layout.can_cross:
        return ModelError(
            "Bias reduction found no estimate at which every row's linear thresholds are in "
            "order, as when a group never gave a middle answer. Use form='exponential', whose cut "
            "points cannot cross, or merge that answer with a neighbour."
        )
    names = layout.labels
    if last is not None:
        names = names[layout.moved_furthest(problem.start(), last.theta)]
    return ConvergenceError(
        f"Bias reduction did not converge; {listing(names)} moved furthest. The data say too "
        "little about those terms: simplify the model, or sample the posterior with model.sample()."
    )
