"""Smooth summaries of many values, at a cost that grows only with their number."""

from typing import NamedTuple

import numpy as np

from cutpoints.likelihood.links import Array

_BINS = 200
_ROWS_FOR_EDGES = 20_000


class Trend(NamedTuple):
    """A mean at each `x`, and its standard error if the values are independent."""

    x: Array
    mean: Array
    se: Array


def class_means(classes: Array, values: Array, weights: Array | None) -> Trend:
    """Return the mean of each class that occurs; `x` is the class."""
    rows = np.bincount(classes)
    present = np.flatnonzero(rows)
    totals = np.bincount(classes, values if weights is None else values * weights)[present]
    means = totals / np.bincount(classes, weights)[present]
    return Trend(present, means, values.std() / np.sqrt(rows[present]))


def local_line(x: Array, values: Array, weights: Array | None) -> Trend:
    """Return a loess-like curve: a line fitted around each of some narrow bins of `x`."""
    probe = x[:: max(1, len(x) // _ROWS_FOR_EDGES)]
    edges = np.unique(np.quantile(probe, np.linspace(0, 1, _BINS + 1)[1:-1]))
    bins = np.searchsorted(edges, x, side="right")
    present, means, errors = class_means(bins, values, weights)
    centres, mass = class_means(bins, x, weights).mean, np.bincount(bins, weights)[present]
    if len(centres) < 4:
        return Trend(centres, means, errors)
    span = np.clip(2.5 * len(x) ** -0.2, 0.2, 0.8)  # More rows can show finer detail.
    smoother = np.empty((len(centres), len(centres)))
    for place, centre in enumerate(centres):
        distance = np.abs(centres - centre)
        nearest = np.argsort(distance)
        last = np.searchsorted(np.cumsum(mass[nearest]), span * mass.sum())
        offset = (centres - centre) / (1.01 * distance[nearest[max(last, 3)]])
        near = mass * np.maximum(1 - np.abs(offset) ** 3, 0) ** 3
        row = near * (near @ offset**2 - offset * (near @ offset))
        smoother[place] = row / row.sum()
    return Trend(centres, smoother @ means, np.sqrt(smoother**2 @ errors**2))


def density(values: Array, points: int = 160) -> tuple[Array, Array]:
    """Return a grid and a kernel density estimate, mirrored at the smallest and largest value."""
    counts, edges = np.histogram(values, points, density=True)
    low, high = np.quantile(values, [0.25, 0.75])
    spread = min(values.std(), (high - low) / 1.34)
    width = max(1.0, 1.06 * spread * len(values) ** -0.2 / (edges[1] - edges[0]))
    reach = min(points, int(4 * width))
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / width) ** 2)
    smooth = np.convolve(np.pad(counts, reach, "symmetric"), kernel / kernel.sum(), "valid")
    return (edges[:-1] + edges[1:]) / 2, smooth
