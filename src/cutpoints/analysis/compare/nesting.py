"""Whether one model is a special case of another, judged from their columns and not their names."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from cutpoints.data.design import Design, cross_products
from cutpoints.likelihood.columns import Columns, Dense
from cutpoints.likelihood.links import Array
from cutpoints.model.problem import Problem

_SPACINGS = ("equidistant", "symmetric", "flexible")
_VIGNETTE_SCALES = ("fixed", "common", "each")
_UNEXPLAINED = 1e-9


class NotNested(Exception):
    """The smaller model can do something that the larger cannot."""


@dataclass(frozen=True)
class Nesting:
    """How a smaller model sits in a larger one.

    Attributes
    ----------
    restrictions, null
        The larger becomes the smaller where `restrictions @ (theta - null)` is zero. None
        if they differ in a way that no linear restriction describes.
    variances
        How many group effects only the larger has.
    """

    restrictions: Array | None
    null: Array
    variances: int


def nesting(small: Problem, large: Problem) -> Nesting | None:
    """Return how `small` sits in `large`, or None if it does not. They share their rows."""
    try:
        _check_options(small, large)
        variances = _extra_variances(small, large)
        directions, null = _embedding(small, large)
    except NotNested:
        return None
    layout = large.layout
    groups = [sum(group.size for group in problem.layout.groups) for problem in (small, large)]
    # The scale multiplies the coefficient that an offset fixes.
    if groups[0] != groups[1] or (null.any() and layout.designs.scale.width):
        return Nesting(None, null, variances)
    first = layout.size - len(directions)
    allowed = np.eye(len(directions)) if layout.basis is None else linalg.orth(layout.basis)
    if directions.shape[1]:
        allowed = allowed @ linalg.null_space(directions.T @ allowed, rcond=1e-9)
    return Nesting(np.pad(allowed.T, ((0, 0), (first, 0))), null, variances)


def _require(condition: object) -> None:
    if not condition:
        raise NotNested


def _check_options(small: Problem, large: Problem) -> None:
    one, other = small.spec, large.spec
    _require(one.link == other.link and one.vignettes == other.vignettes)
    _require(_SPACINGS.index(one.spacing) <= _SPACINGS.index(other.spacing))
    _require(
        _VIGNETTE_SCALES.index(one.vignette_scale) <= _VIGNETTE_SCALES.index(other.vignette_scale)
    )
    for few, many in zip(small.layout.cuts.values(), large.layout.cuts.values(), strict=True):
        _require(few.count == many.count and (few.form == many.form or not few.design.width))


def _columns(problem: Problem, part: int | Design, *, centred: bool = True) -> Columns:
    design = problem.designs[part] if isinstance(part, int) else part
    return design.of_frame(problem.filled_frame, centred=centred)


def _within(columns: Columns, span: list[Columns], rows: Array | None = None) -> Array:
    """Return the coefficients that give `columns` from those of `span`, which must do so."""
    pieces = [piece if rows is None else piece.take(rows) for piece in (*span, columns)]
    gram = cross_products(pieces, pieces[0].length)
    known = len(gram) - len(columns.take(slice(0, 1)).dense())
    coefficients = np.linalg.lstsq(gram[:known, :known], gram[:known, known:], rcond=1e-13)[0]
    sizes = gram.diagonal()[known:]
    left = sizes - (coefficients * gram[:known, known:]).sum(axis=0)
    _require((left <= _UNEXPLAINED * sizes).all())
    return coefficients


def _embedding(small: Problem, large: Problem) -> tuple[Array, Array]:
    """Return the directions that `small` spans among the larger's parameters, and its origin.

    The rows of cut points that are free in both are left out, since they may be thousands.
    """
    layout, where, cut_layout = large.layout, large.layout.where, large.layout.cut_layout()
    ones = Dense(np.ones((1, len(large.data))))
    complete = None if large.data.complete.all() else np.flatnonzero(large.data.complete)
    free_cuts = not cut_layout.covariates.width and small.spec.spacing == "flexible"
    first = where["coef"].start if free_cuts else 0
    blocks: list[Array] = []

    def add(part: slice, block: Array) -> None:
        blocks.append(np.zeros((layout.size, block.shape[1])))
        blocks[-1][part] = block

    few, of_cuts = small.layout.cut_layout(), _columns(large, cut_layout.design)
    slopes = _within(_columns(small, few.design), [ones, of_cuts])[1:]
    if cut_layout.first_in_exp:
        uncentred = _columns(large, cut_layout.design, centred=False)
        _within(_columns(small, few.design, centred=False), [uncentred])
    shifting = [ones, _columns(large, cut_layout.common), *[of_cuts] * bool(cut_layout.latent_rows)]
    common, own = np.split(
        _within(_columns(small, few.common), shifting)[1:], [cut_layout.common.width]
    )
    for cuts in () if free_cuts else layout.cuts.values():
        width = 1 + cuts.design.width
        basis, free, *_ = replace(cuts, spacing=small.spec.spacing).constraint()
        by_row = basis[: cuts.table.size : width, : len(free) - cuts.common.width : width]
        add(
            slice(cuts.start, cuts.common_where.start),
            np.kron(by_row, linalg.block_diag(1, slopes)),
        )
        add(cuts.common_where, common)
        for row in cuts.table[: cuts.latent_rows, 1:]:
            blocks[-1][row] = own

    # Without vignettes, moving every cut point down is the same as moving the mean up.
    span = [ones, _columns(large, 0)]
    shifts = not large.spec.vignettes and not cut_layout.first_in_exp
    span += [of_cuts] if shifts else []

    def in_mean(columns: Columns) -> Array:
        found, width = _within(columns, span, complete)[1:], large.designs.mean.width
        block = np.zeros((layout.size, found.shape[1]))
        block[where["coef"]] = found[:width]
        if shifts:
            block[cut_layout.table[: cut_layout.latent_rows, 1:]] = -found[width:]
        return block

    blocks.append(in_mean(_columns(small, 0)))
    null, moved = np.zeros(layout.size), _offset(small) - _offset(large)
    if np.ptp(moved) > 1e-12:
        null = in_mean(Dense((moved - moved.mean())[None]))[:, 0]

    add(where["scale"], _within(_columns(small, 2), [ones, _columns(large, 2)])[1:])
    if not layout.centres_scale:  # The scale is then fixed at one where its columns are zero.
        _within(_columns(small, 2, centred=False), [_columns(large, 2, centred=False)])
    add(where["groups"], np.eye(len(np.r_[where["groups"]])))
    levels = []
    for name, design in layout.vignette_designs.items():
        columns = _columns(small, small.layout.vignette_designs[name])
        rated = np.flatnonzero(large.data.answers[name] >= 0)
        levels += [1, _within(columns, [ones, _columns(large, design)], rated)[1:]]
    if levels:
        add(where["vignette"], linalg.block_diag(*levels))
    scales = len(np.r_[where["vignette_scale"]])
    if small.spec.vignette_scale != "fixed" and scales:
        each = small.spec.vignette_scale == "each"
        add(where["vignette_scale"], np.eye(scales) if each else np.ones((scales, 1)))
    return np.hstack(blocks)[first:], null


def _offset(problem: Problem) -> Array:
    name = problem.spec.offset
    return np.zeros(len(problem.data)) if name is None else problem.filled_frame[name].to_numpy()


def _extra_variances(small: Problem, large: Problem) -> int:
    """Each grouping of `small` needs one in `large` with the same groups and all its effects."""
    for few, members in zip(small.layout.groups, small.members, strict=True):
        effects, found = Dense(few.effects(small.filled_frame)), False
        for many, others in zip(large.layout.groups, large.members, strict=True):
            pairs = len(np.unique(members.astype(np.int64) * (others.max() + 2) + others))
            same = pairs == len(np.unique(members)) == len(np.unique(others))
            if same and few.in_cuts == many.in_cuts:
                with suppress(NotNested):
                    _within(effects, [Dense(many.effects(large.filled_frame))])
                    found = True
        _require(found)
    few_effects, effects_in_all = (
        sum(group.width for group in problem.layout.groups) for problem in (small, large)
    )
    return effects_in_all - few_effects
