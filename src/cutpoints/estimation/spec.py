"""A frozen specification: equations plus prepared data, which can be varied and fitted again."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.data.design import Design
from cutpoints.data.formula import Terms
from cutpoints.data.frames import as_frame
from cutpoints.data.missing import suspect_notes
from cutpoints.data.schema import Schema
from cutpoints.errors import listing
from cutpoints.estimation import checks
from cutpoints.estimation.cuts import CutLayout, levels_with_mass, median_cut
from cutpoints.estimation.groupings import learn_groupings
from cutpoints.estimation.request import Request
from cutpoints.estimation.sample import Sample, draw_sample, with_spelling_of
from cutpoints.estimation.structure import Designs, Inputs, Structure
from cutpoints.likelihood.kernel import Likelihood
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.observed import Observed
from cutpoints.likelihood.thresholds import constants_of


@dataclass(frozen=True)
class Spec:
    """A request applied to a sample.

    With `all_levels`, answers that nobody gave keep their cut points, as a prior allows.
    """

    request: Request
    sample: Sample
    designs: Designs
    all_levels: bool = False

    @classmethod
    def prepare(cls, request: Request, data: Any) -> "Spec":
        """Read the data, and refuse what cannot be estimated."""
        frame = as_frame(data)
        request = with_spelling_of(request, frame)
        return cls.of_sample(request, draw_sample(request, frame))

    @classmethod
    def of_sample(cls, request: Request, sample: Sample, known: Designs | None = None) -> "Spec":
        """Apply a request to rows already prepared, reusing the `known` designs that still fit."""
        checks.check_answers(request, sample)
        designs = []
        for place, terms in enumerate((request.mean, request.thresholds, request.scale)):
            if known is not None and known[place].terms == terms:
                designs.append(known[place])
            else:
                rows = None if place == 1 else _self_rows(request, sample)
                designs.append(_learn(terms, sample, rows))
        spec = cls(request, sample, Designs(*designs))
        checks.check_size(spec.structure, sample)
        if not request.vignettes:
            checks.check_overlap(spec.structure, sample)
        return spec

    def vary(self, *, sample: Sample | None = None, **changes: Any) -> "Spec":
        """Return this model with other fields of its request, on the same respondents.

        `sample` may be `self.sample.with_columns(...)`, to bring in new predictors.
        """
        request = replace(self.request, **changes)
        varied = Spec.of_sample(request, self.sample if sample is None else sample, self.designs)
        return varied.with_all_levels() if self.all_levels else varied

    def with_all_levels(self) -> "Spec":
        """Return this model with a cut point for every declared level."""
        if all(layout.kept.all() for layout in self.structure.cuts.values()):
            return self
        return replace(self, all_levels=True)

    @cached_property
    def structure(self) -> Structure:
        """The layout of the parameters."""
        request, sample, design = self.request, self.sample, self.designs.thresholds
        # Ranges leave gaps free to close, which only log gaps can follow to the limit.
        form = request.form if design.width else "exponential" if request.highest else "linear"
        cuts, start = {}, 0
        for answer in request.answers:
            layout = CutLayout(
                sample.levels[answer], self._kept(answer), start, design, form, request.spacing
            )
            if form == "linear" and request.spacing == "flexible":
                layout = replace(
                    layout, pivot=median_cut(sample.answer_counts(answer)[layout.kept])
                )
            cuts[answer], start = layout, layout.where.stop
        centre = 0.0
        if request.offset:
            centre = float(np.average(sample.frame[request.offset], weights=sample.weights))
        return Structure(request, self.designs, cuts, centre, tuple(self._groupings[0]))

    @property
    def members(self) -> list[Array]:
        """Each respondent's group in each grouping; -1 without a self-assessment."""
        return self._groupings[1]

    @cached_property
    def schema(self) -> Schema:
        """The types and levels that new rows must match."""
        return Schema.of(self.sample.frame, self.request.missing)

    def is_fitted(self, frame: pd.DataFrame) -> bool:
        """Say whether a table is the respondents' own predictors, and so already coded."""
        return frame is self.sample.frame

    @property
    def anyone(self) -> pd.DataFrame:
        """The predictors of one respondent who gave a self-assessment."""
        rows = _self_rows(self.request, self.sample)
        return self.sample.frame.take([0 if rows is None else rows[0]])

    @cached_property
    def filled_frame(self) -> pd.DataFrame:
        """The predictors, with stand-ins where only vignettes keep a row in the sample."""
        frame = self.sample.frame
        return frame if self.sample.complete.all() else self.schema.filled(frame)[0]

    @cached_property
    def likelihood(self) -> Likelihood:
        """The kernel, with every group effect at zero and a row for every answer."""
        sample, inputs = self.sample, self.structure.inputs(self.filled_frame)
        return observed_likelihood(
            self.structure, inputs, sample.answers, sample.highest, sample.term_weights
        )

    @property
    def notes(self) -> list[str]:
        """What the user should know about suspect values, and columns that were dropped."""
        parts = dict(zip(("mean", "thresholds", "scale"), self.designs, strict=True))
        parts |= {f"effects of '{group.name}'": group.design for group in self.structure.groups}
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
        return suspect_notes(self.sample.frame, self.request.missing) + notes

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
        """Return the cut points of the overall answer shares, with no effects."""
        theta = np.zeros(self.structure.size)
        for answer, layout in self.structure.cuts.items():
            counts = np.full(layout.count + 1, 0.1)
            for name, question in zip(
                self.request.questions, self.likelihood.questions, strict=True
            ):
                if self.request.scale_of(name) == answer:
                    counts += question.answer_totals()
            cuts = self.structure.link.quantile(np.cumsum(counts)[:-1] / counts.sum())
            theta[layout.table[:, 0]] = constants_of(layout.form, cuts)
        basis = self.structure.basis
        return theta if basis is None else basis @ np.linalg.lstsq(basis, theta)[0]

    def ranges(self, question: str) -> tuple[Array, Array]:
        """Return the lowest and highest declared level that each respondent's answer allows."""
        lowest = self.sample.answers[question]
        return lowest, lowest if self.sample.highest is None else self.sample.highest

    @cached_property
    def _groupings(self) -> tuple[list, list[Array]]:
        rows = _self_rows(self.request, self.sample)
        return learn_groupings(
            self.request, self.sample, np.arange(len(self.sample)) if rows is None else rows
        )

    @cached_property
    def _only_of_self(self) -> list[dict[int, Array]]:
        """For each design, the collinearities that hold only among the self-assessments."""
        found: list[dict[int, Array]] = [{}, {}, {}]
        rows, length = _self_rows(self.request, self.sample), len(self.sample)
        for place in (0, 2):
            design = self.designs[place]
            if rows is None or design.width == len(design.coding.names):
                continue
            raw = design.coding.columns(self.filled_frame)
            relations = design.relations(raw, length, rows)
            broken = design.departs(raw, length, relations)[:, self.sample.complete].any(axis=1)
            found[place] = dict(compress(relations.items(), np.ravel(broken)))
        return found

    def _kept(self, answer: str) -> Array:
        count = len(self.sample.levels[answer])
        # A set spacing places the cut points of unused answers too.
        if self.all_levels or self.request.spacing != "flexible":
            return np.ones(count, bool)
        if self.sample.highest is not None:
            return levels_with_mass(*self.ranges(answer), count)
        sharing = [name for name in self.request.questions if self.request.scale_of(name) == answer]
        return np.any([self.sample.answer_counts(name) for name in sharing], axis=0)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "likelihood"}


def observed_likelihood(
    structure: Structure,
    inputs: Inputs,
    answers: dict[str, Array],
    highest: Array | None,
    weights: Array | None,
) -> Likelihood:
    """Join each question's equation to its answers, with the rows sorted by answer."""
    questions = []
    for question in structure.request.questions:
        lowest, layout = answers[question], structure.layout(question)
        keys = lowest + 1 if highest is None else lowest * len(layout.levels) + highest
        # NumPy sorts short integers by radix, in linear time.
        order = np.argsort(keys.astype(np.min_scalar_type(keys.max())), kind="stable")
        order = order[np.count_nonzero(lowest < 0) :]
        if len(order):
            low = lowest[order]
            edges = layout.edges(low, low if highest is None else highest[order])
            equation = structure.equation(question, inputs, order)
            questions.append(
                Observed(equation, *edges, order, None if weights is None else weights[order])
            )
    return Likelihood(tuple(questions), structure.size, structure.banded_cuts)


def _self_rows(request: Request, sample: Sample) -> Array | None:
    """Return who gave a self-assessment, or None if everyone did."""
    if not request.vignettes:
        return None
    return np.flatnonzero(np.any([sample.answers[name] >= 0 for name in request.answers], axis=0))


def _learn(terms: Terms, sample: Sample, rows: Array | None) -> Design:
    frame, weights = sample.frame, sample.term_weights
    if terms and rows is not None and len(rows) < len(sample):
        frame = frame.take(rows).reset_index(drop=True)
        weights = None if weights is None else weights[rows]
    return Design.learn(terms, frame, weights, sample.population_of(rows))
