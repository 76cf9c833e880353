"""Likelihoods can be compared only over the same answers of the same people."""

from collections.abc import Mapping
from dataclasses import astuple

import numpy as np

from cutpoints.errors import ModelError, listing
from cutpoints.estimation.sample import Sample
from cutpoints.estimation.spec import Spec
from cutpoints.likelihood.links import Array


def check_same_data(specs: Mapping[str, Spec]) -> None:
    """Refuse models that differ in their rows, answers, weights or survey design."""
    (first, one), *others = specs.items()
    for name, other in others:
        both = f"'{first}' and '{name}'"
        if len(one.request.questions) != len(other.request.questions):
            raise ModelError(
                f"{both} explain different answers ({listing(one.request.questions)} against "
                f"{listing(other.request.questions)}), so their likelihoods cannot be compared."
            )
        if not _same_rows(one.sample, other.sample) or not _same(_given(one), _given(other)):
            raise ModelError(_different_rows(both, one.sample, other.sample))
        if not _same(_answers(one), _answers(other)):
            raise ModelError(
                f"{both} were fitted to different answers, or to the same ones in another order "
                "or coding. Use one table, with the same answer columns and levels, for all."
            )
        if not _same(_design(one.sample), _design(other.sample)):
            raise ModelError(
                f"{both} have different counts, weights or survey designs. Give all the same."
            )


def _same(one: list, other: list) -> bool:
    return len(one) == len(other) and all(map(np.array_equal, one, other))


def _same_rows(one: Sample, other: Sample) -> bool:
    if len(one) != len(other):
        return False
    if one.index.equals(other.index):
        return True
    shared = one.source.columns.intersection(other.source.columns)
    first, second = (
        sample.source[shared].iloc[sample.rows].reset_index(drop=True) for sample in (one, other)
    )
    return first.equals(second)


def _questions(spec: Spec) -> list[str]:
    return [*spec.request.answers, *sorted(spec.request.vignettes)]


def _given(spec: Spec) -> list[Array]:
    return [spec.sample.answers[name] >= 0 for name in _questions(spec)]


def _answers(spec: Spec) -> list[Array]:
    """Return the answers as ranks, so that their labels and unused levels do not matter."""
    ranked = []
    for name in _questions(spec):
        ends = np.array(spec.ranges(name)) + 1
        ranked.append(np.cumsum(np.bincount(ends.ravel()) > 0)[ends])
    return ranked


def _design(sample: Sample) -> list:
    counts = np.ones(len(sample)) if sample.weights is None else sample.weights
    return [counts, *(() if sample.units is None else astuple(sample.units))]


def _different_rows(both: str, one: Sample, other: Sample) -> str:
    sizes = f" ({len(one):,} against {len(other):,})" if len(one) != len(other) else ""
    gaps = sorted(one.missing.keys() ^ other.missing.keys())
    way_out = (
        f"Drop the rows in which any of {listing(gaps)} is missing, and fit each model again."
        if gaps
        else "Fit every model to the same rows in the same order."
    )
    return f"{both} were fitted to different rows{sizes}, so they cannot be compared. {way_out}"
