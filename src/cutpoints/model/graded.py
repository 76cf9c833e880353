"""The graded response model: items with cut points of their own, and loadings on one trait."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from cutpoints.data.answers import code_answers
from cutpoints.data.formula.items import with_items
from cutpoints.data.frames import as_frame, column_name
from cutpoints.data.imputations import completed_tables
from cutpoints.data.partitions import is_partitioned
from cutpoints.data.view.selecting import select_columns
from cutpoints.errors import DataError, ModelError, listing
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.trait import Items, TraitLikelihood
from cutpoints.model.blocks import Coefficients, Kind, Label, NormalDefault, ParameterBlock
from cutpoints.model.layout import ParameterLayout
from cutpoints.model.problem import Problem
from cutpoints.model.rows import reversed_levels
from cutpoints.model.spec import ModelSpec

_ROWS_TO_START = 2_500


@dataclass(frozen=True)
class Loadings(ParameterBlock):
    """The rate at which the trait moves each item's latent answer."""

    items: tuple[str, ...]
    key = "loading"
    kinds = (Kind("loading", "Loadings", tested=True),)

    @property
    def size(self) -> int:
        return len(self.items)

    def reported(self) -> list[Label]:
        return [(f"loading[{item}]", "loading", None) for item in self.items]

    def natural(self, values: Array, shift: Array, stretch: Array) -> Array:
        return values

    def normal_priors(self) -> list[NormalDefault]:
        return [NormalDefault(np.arange(self.size), 2.5)]


class GradedLayout(ParameterLayout):
    """Each item's cut points, the trait's coefficients, and the loadings."""

    banded_cuts = 0

    @cached_property
    def blocks(self) -> list[ParameterBlock]:
        return [
            *(replace(cuts, prefix=f"{item}:") for item, cuts in self.cuts.items()),
            Coefficients(self.designs.mean, self.spec.answers),
            Loadings(self.spec.answers),
        ]

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        coef = Kind("coef", "Coefficients (positive means more of the trait)", tested=True)
        return {kind.name: kind for kind in (coef, *Loadings.kinds, *self.blocks[0].kinds)}

    @cached_property
    def items(self) -> Items:
        """The items, as the likelihood has them."""
        counts = np.array([cuts.count for cuts in self.cuts.values()])
        return Items(self.link, counts, self.designs.mean.width)

    def natural(self, theta: Array) -> Array:
        """Centring the predictors shifts the trait, and so each cut point by its own loading."""
        items, values = self.items, theta.copy()
        loadings = np.repeat(theta[..., items.loadings], items.cuts, axis=-1)
        values[..., self.where["cuts"]] += loadings * self.latent_units(theta)[0][..., None]
        values[..., items.coef] /= self.designs.mean.spread
        return values[..., self.positions]

    def equation(self, *_: Any, **__: Any) -> NoReturn:
        raise ModelError(
            "That analysis is of one question, and a graded model is of a trait. Fit the item "
            "alone with Ordinal."
        )


class GradedProblem(Problem):
    """A graded specification applied to data."""

    @classmethod
    def of_formula(cls, formula: str, data: Any, reverse: Any = None, **options: Any) -> Problem:
        """Prepare a model whose items, and those to reverse, may be named by patterns."""
        if is_partitioned(data):
            raise ModelError(
                "A graded model cannot run on partitions. Load its columns into pandas with "
                ".compute()."
            )
        if completed_tables(data, options.get("imputation")):
            raise ModelError(
                "A graded model does not pool imputations. Give one table, with its gaps: a "
                "missing answer drops only its own term."
            )
        frame = as_frame(data)
        expanded, items = with_items(formula, partial(select_columns, frame))
        spelt = {column_name(frame, item) or item: item for item in items}
        if len(spelt) < len(items):
            raise ModelError(f"The items {listing(items)} name a column twice.")
        keys = [] if reverse is None else select_columns(frame, reverse)
        keys = [spelt.get(column_name(frame, key) or key, key) for key in keys]
        spec = ModelSpec.parse(expanded, items=True, reverse=tuple(keys), **options)
        return cls.prepare(replace(spec, formula=formula), frame)

    @cached_property
    def layout(self) -> GradedLayout:
        plain = Problem.layout.func(self)  # type: ignore[attr-defined]
        return GradedLayout(self.spec, self.designs, plain.cuts, 0.0)

    @cached_property
    def trait(self) -> TraitLikelihood:
        """The likelihood, with the trait integrated out."""
        data = self.data
        return self.trait_of(data.frame, data.answers, data.weighting.rescaled().each)

    def trait_of(
        self, frame: pd.DataFrame, answers: dict[str, Array], weights: Array
    ) -> TraitLikelihood:
        """Return the likelihood of any complete rows, whose answers index the declared levels."""
        layout, columns = self.layout, self.designs.mean.of_frame(frame).dense().T
        codes = [
            answers[item]
            if cuts.kept.all()
            else np.append(np.cumsum(cuts.kept) - 1, -1)[answers[item]]
            for item, cuts in layout.cuts.items()
        ]
        return TraitLikelihood.of_codes(layout.items, codes, np.ascontiguousarray(columns), weights)

    @cached_property
    def points(self) -> Array:
        """What each answer adds to a sum score: its number, or else its place from one."""
        return np.concatenate([cuts.points[cuts.kept] for cuts in self.layout.cuts.values()])

    def new_answers(self, frame: pd.DataFrame) -> dict[str, Array]:
        """Code other people's answers, which come as they were given, on the items' levels."""
        found = {}
        for item, cuts in self.layout.cuts.items():
            turned = item in self.spec.reverse
            levels = reversed_levels(cuts.levels) if turned else cuts.levels
            codes = code_answers(frame, [item], levels=levels, missing=self.spec.missing).codes[
                item
            ]
            found[item] = np.where(codes < 0, -1, len(levels) - 1 - codes) if turned else codes
            if not np.append(cuts.kept, True)[found[item]].all():
                raise DataError(
                    f"Column '{item}' has an answer that nobody gave when the model was fitted, so "
                    "it has no probability. Fit again with these rows, or sample the posterior."
                )
        return found

    def vary(self, *, data: Any = None, **changes: Any) -> Problem:
        spec, data = replace(self.spec, **changes), self.data if data is None else data
        return replace(self.of_data(spec, data, self.designs), all_levels=self.all_levels)

    def start(self) -> Array:
        return first_guess(self.trait)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "trait"}


def graded(problem: Problem) -> GradedProblem:
    """Return a problem that the table of needs has already shown to be graded."""
    assert isinstance(problem, GradedProblem)
    return problem


def first_guess(trait: TraitLikelihood) -> Array:
    """Return loadings from the items' first principal axis, and cut points that go with them."""
    items, none = trait.items, trait.items.first[-1]
    some = trait.answers[:: -(-len(trait.answers) // _ROWS_TO_START)]
    given = some != none
    centred = (some - (some * given).sum(axis=0) / np.maximum(given.sum(axis=0), 1)) * given
    products = centred.T @ centred / np.maximum(given.T @ given.astype(float), 1)
    sd = np.sqrt(products.diagonal() + 1e-9)
    reduced, shared = products / np.outer(sd, sd), np.full(len(sd), 0.5)
    for _ in range(4):
        np.fill_diagonal(reduced, shared**2)
        values, vectors = np.linalg.eigh(reduced)
        shared = np.clip(vectors[:, -1] * np.sqrt(values[-1]), -0.87, 0.87)
    shared *= 1.07  # Coarse answers correlate less than their latent values do.
    widening = (1 - shared**2) ** -0.5
    counts = 0.1 + sum(np.bincount(each, trait.weights, none + 1) for each in trait.answers.T)
    theta = np.zeros(trait.size)
    theta[items.loadings] = shared * widening * np.sqrt(items.link.variance)
    theta[: items.coef.start] = np.concatenate(
        [
            factor * items.link.quantile(np.cumsum(own)[:-1] / own.sum())
            for factor, own in zip(widening, np.split(counts, items.first[1:]), strict=False)
        ]
    )
    return theta * upright(items, theta)


def upright(items: Items, theta: Array, like: Array | None = None) -> Array:
    """Return the signs that turn the trait the way most items point, or to match loadings `like`.

    Changing the sign of every loading and coefficient changes no probability.
    """
    loadings = theta[..., items.loadings]
    votes = np.sign(loadings) + 1e-6 * loadings if like is None else loadings * like
    signs = np.ones(theta.shape)
    signs[..., items.coef.start : items.loadings.stop] = np.where(
        votes.sum(axis=-1, keepdims=True) < 0, -1, 1
    )
    return signs
