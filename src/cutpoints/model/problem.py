"""A model's equations with its prepared data, which can be varied and fitted again."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from cutpoints.data.design import Design
from cutpoints.data.formula import Terms
from cutpoints.data.frames import as_frame
from cutpoints.data.groups import column_names
from cutpoints.data.missing import suspect_notes
from cutpoints.data.schema import Schema
from cutpoints.data.view.labelling import Labels
from cutpoints.errors import listing
from cutpoints.likelihood.kernel import Likelihood
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.observed import Observed
from cutpoints.likelihood.thresholds import constants_of
from cutpoints.model import checks
from cutpoints.model.cuts import CutLayout, levels_with_mass, median_cut
from cutpoints.model.groupings import GroupLayout, learn_groupings
from cutpoints.model.layout import Designs, Inputs, ParameterLayout
from cutpoints.model.rows import ModelData, prepare_data, with_spelling_of
from cutpoints.model.spec import ModelSpec


@dataclass(frozen=True)
class Problem:
    """A specification applied to data.

    With `all_levels`, answers that nobody gave keep their cut points, as a prior allows.
    """

    spec: ModelSpec
    data: ModelData
    designs: Designs
    all_levels: bool = False
    in_memory: ClassVar[bool] = True

    @classmethod
    def prepare(cls, spec: ModelSpec, data: Any) -> "Problem":
        """Read the data, and refuse what cannot be estimated."""
        frame = as_frame(data)
        spec = with_spelling_of(spec, frame)
        return cls.of_data(spec, prepare_data(spec, frame))

    @classmethod
    def of_data(cls, spec: ModelSpec, data: ModelData, known: Designs | None = None) -> "Problem":
        """Apply a specification to prepared rows, reusing the `known` designs that still fit."""
        checks.check_answers(spec, data)
        designs = []
        for place, terms in enumerate((spec.mean, spec.thresholds, spec.scale)):
            if known is not None and known[place].terms == terms:
                designs.append(known[place])
            else:
                rows = None if place == 1 else _self_rows(spec, data)
                designs.append(_learn(terms, data, rows))
        problem = cls(spec, data, Designs(*designs))
        checks.check_size(problem.layout, data)
        if spec.vignettes:
            checks.check_anchors(problem.layout)
        else:
            checks.check_overlap(problem.layout, data)
        return problem

    def vary(self, *, data: ModelData | None = None, **changes: Any) -> "Problem":
        """Return this model with other fields of its specification, on the same respondents.

        `data` may be `self.data.with_columns(...)`, to bring in new predictors.
        """
        spec = replace(self.spec, **changes)
        varied = Problem.of_data(spec, self.data if data is None else data, self.designs)
        return varied.with_all_levels() if self.all_levels else varied

    def with_all_levels(self) -> "Problem":
        """Return this model with a cut point for every declared level."""
        if all(cut_layout.kept.all() for cut_layout in self.layout.cuts.values()):
            return self
        return replace(self, all_levels=True)

    @cached_property
    def layout(self) -> ParameterLayout:
        """The layout of the parameters."""
        spec, data, design = self.spec, self.data, self.designs.thresholds
        # Ranges leave gaps free to close, which only log gaps can follow to the limit.
        first_cut = tuple(map(str, spec.first_cut))
        has_slopes = any(term not in first_cut for term in design.term_of)
        form = spec.form if has_slopes else "exponential" if spec.highest else "linear"
        cuts, start = {}, 0
        for answer in spec.answers:
            cut_layout = CutLayout(
                data.levels[answer],
                self._kept(answer),
                start,
                design,
                form,
                spec.spacing,
                first_cut=first_cut,
            )
            if form == "linear" and spec.spacing == "flexible":
                cut_layout = replace(
                    cut_layout, pivot=median_cut(data.answer_counts(answer)[cut_layout.kept])
                )
            cuts[answer], start = cut_layout, cut_layout.where.stop
        centre = 0.0
        if spec.offset:
            offset, weights = data.frame[spec.offset].to_numpy(), data.weighting.each
            centre = float(np.average(offset[data.complete], weights=weights[data.complete]))
        groups = tuple(group for group, _ in self._groupings)
        of_vignettes = {
            name: _learn(terms, data, np.flatnonzero(data.answers[name] >= 0) if terms else None)
            for name, terms in spec.vignette_terms.items()
        }
        return ParameterLayout(spec, self.designs, cuts, centre, groups, of_vignettes)

    @property
    def members(self) -> list[Array]:
        """Each respondent's group in each grouping; -1 without an answer that it moves."""
        return [members for _, members in self._groupings]

    @cached_property
    def labels(self) -> Labels:
        """What a reader is shown for the table's columns and codes."""
        data, answer = self.data, self.spec.answer
        return Labels.of(data.source, data.columns, question=answer, levels=data.levels[answer])

    def labels_for(self, options: Mapping[str, Any]) -> Labels:
        """Return the labels for an analysis, whose `by` may name columns that the model lacks."""
        by = () if options.get("by") is None else tuple(column_names(options["by"]))
        labels = self.labels
        if self.in_memory and (
            more := [x for x in by if isinstance(x, str) and x not in labels.names]
        ):
            labels = Labels.of(self.data.source, [*self.data.columns, *more])
        asked = self.spec.questions.get(str(options.get("question")))
        question = self.spec.answer if asked is None else asked.cuts_of
        levels, compared = self.data.levels[question], str(options.get("factor", ""))
        return replace(labels, by=by, question=question, levels=levels, compared=compared)

    @cached_property
    def schema(self) -> Schema:
        """The types and levels that new rows must match."""
        return Schema.of(self.data.frame, self.spec.missing)

    def is_fitted(self, frame: pd.DataFrame) -> bool:
        """Say whether a table is the respondents' own predictors, and so already coded."""
        return frame is self.data.frame

    @property
    def anyone(self) -> pd.DataFrame:
        """The predictors of one respondent who gave a self-assessment."""
        rows = _self_rows(self.spec, self.data)
        return self.data.frame.take([0 if rows is None else rows[0]])

    @cached_property
    def filled_frame(self) -> pd.DataFrame:
        """The predictors, with stand-ins for those that none of a row's answers needs."""
        frame = self.data.frame
        return self.schema.filled(frame)[0] if self.data.has_gaps else frame

    @cached_property
    def likelihood(self) -> Likelihood:
        """The kernel, with every group effect at zero and a row for every answer."""
        data, inputs = self.data, self.layout.inputs(self.filled_frame)
        return observed_likelihood(
            self.layout, inputs, data.answers, data.highest, data.weighting.scaled
        )

    @property
    def notes(self) -> list[str]:
        """What the user should know about suspect values, and columns that were dropped."""
        parts = dict(zip(("mean", "thresholds", "scale"), self.designs, strict=True))
        parts |= {f"effects of '{group.name}'": group.design for group in self.layout.groups}
        parts |= {f"level of '{name}'": own for name, own in self.layout.vignette_designs.items()}
        notes = [
            f"Dropped {listing(design.dropped)} from the {part}: constant in the rows used, or "
            "collinear with the columns before."
            for part, design in parts.items()
            if design.dropped
        ]
        if any(self._only_of_self):
            notes.append(
                "Some kinds of respondent rated only vignettes, so their own level is unknown. "
                "Their predictions are blank, and comparisons leave them out."
            )
        return suspect_notes(self.data.frame, self.spec.missing) + notes

    def unrated(self, inputs: Inputs) -> Array:
        """Say which rows are of a kind that rated only vignettes, and so have no known level."""
        broken = np.zeros(inputs.length, bool)
        for design, raw, relations in zip(
            self.designs, inputs[1:4], self._only_of_self, strict=True
        ):
            if relations:
                broken |= design.departs(raw, inputs.length, relations).any(axis=0)
        return broken

    def start(self) -> Array:
        """Return the cut points of the overall answer shares, and the other blocks' starts."""
        theta = self.layout.initial()
        for answer, cut_layout in self.layout.cuts.items():
            counts = np.full(cut_layout.count + 1, 0.1)
            for name, question in zip(self.spec.questions, self.likelihood.questions, strict=True):
                if name in self.spec.sharing(answer):
                    counts += question.answer_totals()
            cuts = self.layout.link.quantile(np.cumsum(counts)[:-1] / counts.sum())
            theta[cut_layout.table[:, 0]] = constants_of(cut_layout.form, cuts)
        basis = self.layout.basis
        return theta if basis is None else basis @ np.linalg.lstsq(basis, theta)[0]

    def crossed(self, theta: Array) -> int:
        """Count the people whose cut points are out of order."""
        return crossed_count(self.likelihood, self.data, theta)

    def detached(self) -> "Problem":
        """Return what an estimate keeps of this problem."""
        return self

    def ranges(self, question: str) -> tuple[Array, Array]:
        """Return the lowest and highest declared level that each respondent's answer allows."""
        lowest = self.data.answers[question]
        return lowest, lowest if self.data.highest is None else self.data.highest

    @cached_property
    def _groupings(self) -> list[tuple[GroupLayout, Array]]:
        return learn_groupings(self.spec, self.data, self.designs.thresholds)

    @cached_property
    def _only_of_self(self) -> list[dict[int, Array]]:
        """For each design, the collinearities that hold only among the self-assessments."""
        found: list[dict[int, Array]] = [{}, {}, {}]
        rows, length = _self_rows(self.spec, self.data), len(self.data)
        for place in (0, 2):
            design = self.designs[place]
            if rows is None or design.width == len(design.coding.names):
                continue
            raw = design.coding.columns(self.filled_frame)
            relations = design.relations(raw, length, rows)
            broken = design.departs(raw, length, relations)[:, self.data.complete].any(axis=1)
            found[place] = dict(compress(relations.items(), np.ravel(broken)))
        return found

    def _kept(self, answer: str) -> Array:
        count = len(self.data.levels[answer])
        # A set spacing places the cut points of unused answers too.
        if self.all_levels or self.spec.spacing != "flexible":
            return np.ones(count, bool)
        if self.data.highest is not None:
            return levels_with_mass(*self.ranges(answer), count)
        return np.any([self.data.answer_counts(name) for name in self.spec.sharing(answer)], axis=0)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "likelihood"}


def observed_likelihood(
    layout: ParameterLayout,
    inputs: Inputs,
    answers: dict[str, Array],
    highest: Array | None,
    weights: Array | None,
) -> Likelihood:
    """Join each question's equation to its answers, with the rows sorted by answer."""
    questions = []
    for question in layout.spec.questions:
        lowest, cut_layout = answers[question], layout.cut_layout(question)
        keys = lowest + 1 if highest is None else lowest * len(cut_layout.levels) + highest
        # NumPy sorts short integers by radix, in linear time.
        order = np.argsort(keys.astype(np.min_scalar_type(keys.max())), kind="stable")
        order = order[np.count_nonzero(lowest < 0) :]
        if len(order):
            low = lowest[order]
            edges = cut_layout.edges(low, low if highest is None else highest[order])
            equation = layout.equation(question, inputs, order)
            questions.append(
                Observed(equation, *edges, order, None if weights is None else weights[order])
            )
    return Likelihood(tuple(questions), layout.size, layout.banded_cuts)


def crossed_count(likelihood: Likelihood, data: ModelData, theta: Array) -> int:
    """Count the people whose cut points are out of order."""
    crossed = np.zeros(len(data), bool)
    for block in likelihood.blocks:
        crossed[block.respondents] |= block.equation.crossed(theta)
    return data.weighting[crossed].nobs


def _self_rows(spec: ModelSpec, data: ModelData) -> Array | None:
    """Return who gave a self-assessment, or None if everyone did."""
    if not spec.vignettes:
        return None
    return np.flatnonzero(data.answered(spec.answers))


def _learn(terms: Terms, data: ModelData, rows: Array | None) -> Design:
    frame, weights = data.frame, data.weighting.scaled
    if terms and rows is not None and len(rows) < len(data):
        frame = frame.take(rows).reset_index(drop=True)
        weights = None if weights is None else weights[rows]
    return Design.learn(terms, frame, weights, data.population_of(rows))
