"""`cutpoints table`."""

from typing import Any

import cutpoints as cp
from cutpoints.cli import inputs, lists, outputs
from cutpoints.cli.options import (
    Coding,
    Columns,
    Estimation,
    Modelling,
    Reading,
    Saving,
    check_confidence,
)
from cutpoints.cli.terminal import UsageError
from cutpoints.errors import listing


def table(
    file: str,
    /,
    *formulas: str,
    save: Saving = None,
    names: Columns = None,
    odds_ratios: bool = False,
    intervals: bool = False,
    confidence: float | None = None,
    no_stars: bool = False,
    digits: int = 3,
    omit: Columns = None,
    title: str | None = None,
    json: bool = False,
    coding: Coding = Coding(),
    modelling: Modelling = Modelling(),
    estimation: Estimation = Estimation(),
    reading: Reading = Reading(),
) -> None:
    """Set models side by side in a table for a paper.

    Parameters
    ----------
    file
        A text, Excel, SPSS, Stata or Parquet file.
    formulas
        One for each column. Each model uses all the rows that it can.
    names
        The columns' headings. By default (1), (2) and so on.
    odds_ratios
        Show odds ratios, with intervals.
    intervals
        Show intervals in place of standard errors.
    confidence
        Show intervals with this coverage. By default 0.95.
    no_stars
        Leave out the stars that mark small p-values.
    digits
        Decimal places. By default 3.
    omit
        Variables, or kinds such as cutpoints, to leave out.
    title
        By default it names the question.
    json
        Print one JSON object.
    """
    if not formulas:
        raise UsageError('Give one or more formulas, such as "y ~ age" "y ~ age + gender".')
    headings = lists.items("--names", names) or [f"({k + 1})" for k in range(len(formulas))]
    if not len(formulas) == len(headings) == len(set(headings)):
        raise UsageError(f"--names needs a different name for each of {len(formulas)} formulas.")
    if taken := set(headings) & set(cp.table.__kwdefaults__ or ()):
        raise UsageError(f"--names cannot be {listing(taken)}, which is an option. Capitalise it.")
    check_confidence(confidence)
    modelling.check()
    estimation.check()
    document = outputs.document(save, file)
    data = inputs.read(file, reading)
    models = [inputs.model_of(formula, data, coding, modelling) for formula in formulas]
    results: dict[str, Any] = {
        heading: inputs.estimated(model, estimation)
        for heading, model in zip(headings, models, strict=True)
    }
    shown = cp.table(
        odds_ratios=odds_ratios,
        intervals=True if intervals or confidence else None,
        level=confidence or 0.95,
        stars=not no_stars,
        digits=digits,
        omit=lists.items("--omit", omit, data.columns) or (),
        title=title,
        **results,
    )
    outputs.save(document, shown)
    if json:
        from cutpoints.cli import as_json

        each = list(map(as_json.of_result, results.values(), formulas))
        as_json.print_json({"table": shown.tidy(), "results": each})
    else:
        print(shown)
