"""Likelihoods can be compared only over the same answers of the same people."""

from collections.abc import Mapping
from dataclasses import astuple

import numpy as np

from cutpoints.errors import ModelError, listing
from cutpoints.likelihood.links import Array
from cutpoints.model.problem import Problem
from cutpoints.model.rows import ModelData


def check_same_data(specs: Mapping[str, Problem]) -> None:
    """Refuse models that differ in their rows, answers, weights or survey design."""
    (first, one), *others = specs.items()
    for name, other in others:
        both = f"'{first}' and '{name}'"
        if len(one.spec.questions) != len(other.spec.questions):
            raise ModelError(
                f"{both} explain different answers ({listing(one.spec.questions)} against "
                f"{listing(other.spec.questions)}), so their likelihoods cannot be compared."
            )
        if not _same_rows(one.data, other.data) or not _same(_given(one), _given(other)):
            raise ModelError(_different_rows(both, one.data, other.data))
        if not _same(_answers(one), _answers(other)):
            raise ModelError(
                f"{both} were fitted to different answers, or to the same ones in another order "
                "or coding. Use one table, with the same answer columns and levels, for all."
            )
        if not _same(_design(one.data), _design(other.data)):
            raise ModelError(
                f"{both} have different counts, weights or survey designs. Give all the same."
            )


def _same(one: list, other: list) -> bool:
    return len(one) == len(other) and all(map(np.array_equal, one, other))


def _same_rows(one: ModelData, other: ModelData) -> bool:
    if len(one) != len(other):
        return False
    if one.index.equals(other.index):
        return True
    shared = one.source.columns.intersection(other.source.columns)
    first, second = (
        data.source[shared].iloc[data.rows].reset_index(drop=True) for data in (one, other)
    )
    return first.equals(second)


def _questions(problem: Problem) -> list[str]:
    return [*problem.spec.answers, *sorted(problem.spec.vignettes)]


def _given(problem: Problem) -> list[Array]:
    return [problem.data.answers[name] >= 0 for name in _questions(problem)]


def _answers(problem: Problem) -> list[Array]:
    """Return the answers as ranks, so that their labels and unused levels do not matter."""
    ranked = []
    for name in _questions(problem):
        ends = np.array(problem.ranges(name)) + 1
        ranked.append(np.cumsum(np.bincount(ends.ravel()) > 0)[ends])
    return ranked


def _design(data: ModelData) -> list:
    counts = data.weighting.each
    return [counts, *(() if data.units is None else astuple(data.units))]


def _different_rows(both: str, one: ModelData, other: ModelData) -> str:
    sizes = f" ({len(one):,} against {len(other):,})" if len(one) != len(other) else ""
    gaps = sorted(one.missing.keys() ^ other.missing.keys())
    way_out = (
        f"Drop the rows in which any of {listing(gaps)} is missing, and fit each model again."
        if gaps
        else "Fit every model to the same rows in the same order."
    )
    return f"{both} were fitted to different rows{sizes}, so they cannot be compared. {way_out}"
