"""`cutpoints shares`."""

from typing import Annotated, Any

from cyclopts import Parameter

import cutpoints as cp
from cutpoints.cli import columns, inputs, lists, outputs
from cutpoints.cli.options import (
    Codes,
    Coding,
    Columns,
    Reading,
    Saving,
    Surveying,
    check_confidence,
)
from cutpoints.cli.terminal import UsageError

Answer = Annotated[str | None, Parameter(allow_leading_hyphen=True, metavar="ANSWER")]


def shares(
    file: str,
    /,
    *items: str,
    by: Columns = None,
    at_least: Answer = None,
    at_most: Answer = None,
    scores: Codes = None,
    confidence: float | None = None,
    no_small_sample: bool = False,
    json: bool = False,
    save: Saving = None,
    coding: Coding = Coding(),
    surveying: Surveying = Surveying(),
    reading: Reading = Reading(),
) -> None:
    """Give the share of each answer, with intervals, and test whether groups differ.

    Parameters
    ----------
    file
        A text, Excel, SPSS, Stata or Parquet file.
    items
        Columns of answers that share a scale: names, numbers, fragments, or a pattern in quotes.
    by
        Grouping columns. A numeric one with many values is binned.
    at_least
        Give just the share at or above this answer.
    at_most
        Give just the share at or below this answer.
    scores
        Give just an average: mean, nps (Net Promoter Score), or a number for each answer.
    confidence
        The coverage of the intervals. By default 0.95.
    no_small_sample
        Give R's intervals and tests, with no correction for tiny groups or few clusters.
    json
        Print one JSON object.
    """
    if not items:
        raise UsageError("Name one or more columns of answers, after the file.")
    check_confidence(confidence)
    document, scored = outputs.document(save, file), lists.items("--scores", scores)
    data = inputs.read(file, reading)
    names = columns.chosen("ITEMS", items, data) or []
    table = cp.shares(
        data,
        names,
        columns.chosen("--by", by, data),
        at_least=at_least,
        at_most=at_most,
        scores=scored[0].lower() if scored and len(scored) == 1 else scored,
        level=confidence or 0.95,
        small_sample=not no_small_sample,
        **inputs.design_for(data, surveying),
        **inputs.coding_for(data, names, coding),
    )
    found: dict[str, Any] = {"shares": table} | ({"test": table.test()} if by else {})
    outputs.save(document, *found.values())
    if json:
        from cutpoints.cli import as_json

        as_json.print_json({name: as_json.of_analysis(one) for name, one in found.items()})
    else:
        print(*found.values(), sep="\n\n")
