"""Refusals that need no fit: too little data, too many parameters, or terms that overlap."""

import numpy as np

from cutpoints.data.design import cross_products, independent_columns
from cutpoints.errors import DataError, ModelError, listing
from cutpoints.model.layout import ParameterLayout
from cutpoints.model.rows import ModelData
from cutpoints.model.spec import ModelSpec

MAX_PARAMETERS = 5_000
MAX_STRUCTURED_LEVELS = 101


def check_answers(spec: ModelSpec, data: ModelData) -> None:
    """Refuse a question without two different answers, or a long scale in a rich model."""
    for name in spec.questions:
        levels, counts = data.levels[name], data.answer_counts(name)
        if not counts.any() and (terms := spec.vignette_terms.get(name)):
            raise DataError(
                f"No usable row has both an answer to '{name}' and {listing(terms)}. Fill those "
                "in for everyone who was asked it, or take them out of vignette_means=."
            )
        if not counts.any():
            raise DataError(
                f"Column '{name}' has no answer in the rows that can be used. Leave it out."
            )
        if name in spec.answers and np.count_nonzero(counts) < 2:
            raise DataError(
                f"Column '{name}' has only one answer, '{levels[counts.argmax()]}', in the rows "
                "that can be used. A model needs at least two different answers."
            )
        rich = spec.thresholds or spec.vignettes or spec.highest or spec.multilevel or spec.items
        if rich and len(levels) > MAX_STRUCTURED_LEVELS:
            raise DataError(
                f"Column '{name}' has {len(levels):,} levels. With threshold covariates, "
                f"vignettes, ranges, group effects or a trait the limit is "
                f"{MAX_STRUCTURED_LEVELS}. Put the answers into bands."
            )


def check_size(layout: ParameterLayout, data: ModelData) -> None:
    """Refuse more parameters than the limit, or than there are answers."""
    if layout.size - layout.banded_cuts > MAX_PARAMETERS:
        raise ModelError(
            f"The model has {layout.size:,} parameters, and the limit is {MAX_PARAMETERS:,}. "
            "Each threshold covariate counts once for every cut point: use fewer, or merge levels."
        )
    if any(cut_layout.count < 1 for cut_layout in layout.cuts.values()):
        raise DataError(
            f"Every range of '{layout.spec.answer}' allows the same answer, so the "
            "ranges say nothing about the predictors."
        )
    answers = sum(int(data.answer_counts(name).sum()) for name in layout.spec.questions)
    # Cut points never outnumber the answers, so they are left out of this count.
    wanted = sum(len(design.coding.names) for design in layout.designs) + 1
    if wanted >= answers:
        raise ModelError(
            f"There are only {answers:,} usable rows for "
            f"{wanted - 1 + layout.cut_layout().count:,} "
            f"parameters ({listing(layout.spec.mean)}). Use fewer predictors, and leave out "
            "any column that identifies respondents."
        )


def check_anchors(layout: ParameterLayout) -> None:
    """Refuse a threshold covariate on which the level of every vignette depends too."""
    thresholds, levels = layout.designs.thresholds, layout.vignette_designs.values()
    terms = {
        term: None
        for name, term in zip(thresholds.names, thresholds.term_of, strict=True)
        if all(name in design.names for design in levels)
    }
    if terms:
        raise ModelError(
            f"The model is not identified: {listing(terms)} moves the cut points and the level of "
            "every vignette, and higher levels cannot be told from lower cut points. Leave it out "
            "of vignette_means= for at least one vignette, which then anchors the rest."
        )


def check_overlap(layout: ParameterLayout, data: ModelData) -> None:
    """Without vignettes, refuse a predictor that could shift either the mean or every cut."""
    mean, thresholds, _ = layout.designs
    if not (mean.width and thresholds.width):
        return
    inputs = layout.inputs(data.frame)
    for step in dict.fromkeys([max(1, len(data) // 5_000), 1]):
        rows = np.arange(0, len(data), step)
        pieces = [
            thresholds.columns(inputs.thresholds, len(data), rows, constant=True),
            mean.columns(inputs.mean, len(data), rows),
        ]
        gram = cross_products(pieces, len(rows))
        separate = independent_columns(gram, 1e-10 * gram.diagonal())[1 + thresholds.width :]
        if separate.all():
            return
    terms = dict.fromkeys(np.array(mean.term_of)[~separate])
    raise ModelError(
        f"The model is not identified: {listing(terms)} in the mean overlaps with the threshold "
        f"covariates ({listing(thresholds.terms)}), and a higher mean cannot be told from lower "
        "cut points. Keep each predictor in only one of the two formulas, or add anchoring "
        "vignettes (Chopit)."
    )
