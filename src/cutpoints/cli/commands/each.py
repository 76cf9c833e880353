"""`cutpoints fit-each`."""

import cutpoints as cp
from cutpoints import choices
from cutpoints.cli import columns, inputs, outputs
from cutpoints.cli.options import (
    Coding,
    Output,
    Reading,
    Saving,
    Surveying,
    check_confidence,
)


def fit_each(
    file: str,
    formula: str,
    /,
    *,
    adjust: choices.ItemAdjustment = "holm",
    link: choices.Link = "logit",
    confidence: float | None = None,
    robust: bool = False,
    no_small_sample: bool = False,
    bias_reduction: bool = False,
    plot: Output = None,
    json: bool = False,
    save: Saving = None,
    coding: Coding = Coding(),
    surveying: Surveying = Surveying(),
    reading: Reading = Reading(),
) -> None:
    """Fit the same regression to each of several items, and adjust for the number of tests.

    Parameters
    ----------
    file
        A text, Excel, SPSS, Stata or Parquet file.
    formula
        The items and their predictors: "a + b ~ age", or "Q3_* ~ age".
    adjust
        By default holm; fdr is for the false discovery rate.
    link
        By default logit.
    confidence
        The coverage of the intervals. By default 0.95.
    robust
        Use sandwich errors.
    no_small_sample
        Give the textbook errors and tests, as R does.
    bias_reduction
        Use Firth's adjusted scores, which keep estimates finite under separation.
    plot
        Also draw the coefficients, into a .png, .svg or .pdf file.
    json
        Print one JSON object.
    """
    check_confidence(confidence)
    picture = None if plot is None else outputs.checked("--plot", plot, outputs.PICTURES, file)
    document, data = outputs.document(save, file), inputs.read(file, reading)
    formula, items = columns.with_items_spelt_out(formula, data)
    found = cp.fit_each(
        formula,
        data,
        adjust=adjust,
        link=link,
        level=confidence or 0.95,
        robust=robust or None,
        small_sample=not no_small_sample,
        bias_reduction=bias_reduction,
        **inputs.design_for(data, surveying),
        **inputs.coding_for(data, items, coding),
    )
    outputs.save(document, found)
    if picture is not None:
        outputs.write_picture(picture, found.plot)
    if json:
        from cutpoints.cli import as_json

        as_json.print_json(as_json.of_analysis(found))
    else:
        print(found)
