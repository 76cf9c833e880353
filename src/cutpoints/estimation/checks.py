"""Refusals that need no fit: too little data, too many parameters, or terms that overlap."""

import numpy as np

from cutpoints.data.design import cross_products, independent_columns
from cutpoints.errors import DataError, ModelError, listing
from cutpoints.estimation.request import Request
from cutpoints.estimation.sample import Sample
from cutpoints.estimation.structure import Structure

MAX_PARAMETERS = 5_000
MAX_STRUCTURED_LEVELS = 101


def check_answers(request: Request, sample: Sample) -> None:
    """Refuse a question without two different answers, or a long scale in a rich model."""
    for name in request.questions:
        levels, counts = sample.levels[name], sample.answer_counts(name)
        if not counts.any():
            raise DataError(
                f"Column '{name}' has no answer in the rows that can be used. Leave it out."
            )
        if name in request.answers and np.count_nonzero(counts) < 2:
            raise DataError(
                f"Column '{name}' has only one answer, '{levels[counts.argmax()]}', in the rows "
                "that can be used. A model needs at least two different answers."
            )
        rich = request.thresholds or request.vignettes or request.highest or request.multilevel
        if rich and len(levels) > MAX_STRUCTURED_LEVELS:
            raise DataError(
                f"Column '{name}' has {len(levels):,} levels. With threshold covariates, "
                f"vignettes, ranges or group effects the limit is {MAX_STRUCTURED_LEVELS}. "
                "Put the answers into bands."
            )


def check_size(structure: Structure, sample: Sample) -> None:
    """Refuse more parameters than the limit, or than there are answers."""
    if structure.size - structure.banded_cuts > MAX_PARAMETERS:
        raise ModelError(
            f"The model has {structure.size:,} parameters, and the limit is {MAX_PARAMETERS:,}. "
            "Each threshold covariate counts once for every cut point: use fewer, or merge levels."
        )
    if any(layout.count < 1 for layout in structure.cuts.values()):
        raise DataError(
            f"Every range of '{structure.request.answers[0]}' allows the same answer, so the "
            "ranges say nothing about the predictors."
        )
    answers = sum(int(sample.answer_counts(name).sum()) for name in structure.request.questions)
    # Cut points never outnumber the answers, so they are left out of this count.
    wanted = sum(len(design.coding.names) for design in structure.designs) + 1
    if wanted >= answers:
        raise ModelError(
            f"There are only {answers:,} usable rows for {wanted - 1 + structure.layout().count:,} "
            f"parameters ({listing(structure.request.mean)}). Use fewer predictors, and leave out "
            "any column that identifies respondents."
        )


def check_overlap(structure: Structure, sample: Sample) -> None:
    """Without vignettes, refuse a predictor that could shift either the mean or every cut."""
    mean, thresholds, _ = structure.designs
    if not (mean.width and thresholds.width):
        return
    inputs = structure.inputs(sample.frame)
    for step in dict.fromkeys([max(1, len(sample) // 5_000), 1]):
        rows = np.arange(0, len(sample), step)
        pieces = [
            thresholds.columns(inputs.thresholds, len(sample), rows, constant=True),
            mean.columns(inputs.mean, len(sample), rows),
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
        "vignettes (Chopit, or --vignettes)."
    )
