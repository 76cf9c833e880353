"""`cutpoints plot`."""

from typing import Annotated

from cyclopts import Parameter

import cutpoints as cp
from cutpoints.cli import columns, inputs, lists, outputs
from cutpoints.cli.options import Codes, Coding, Columns, Reading
from cutpoints.cli.terminal import UsageError


def plot(
    file: str,
    /,
    *items: str,
    output: Annotated[str | None, Parameter(alias="-o", metavar="FILE")] = None,
    by: Columns = None,
    neutral: Codes = None,
    people: bool = False,
    coding: Coding = Coding(),
    reading: Reading = Reading(),
) -> None:
    """Draw the answers to rating-scale items as diverging stacked bars.

    Parameters
    ----------
    file
        A text, Excel, SPSS, Stata or Parquet file.
    items
        Columns of answers that share a scale: names, numbers, fragments, or a pattern in quotes.
    output
        The picture to write: .png, .svg or .pdf.
    by
        Grouping columns. A numeric one with many values is binned.
    neutral
        The level that straddles zero, or the two between which zero falls.
    people
        Show numbers of people instead of percentages.
    """
    if not items:
        raise UsageError("Name one or more columns of answers to draw, after the file.")
    if output is None:
        raise UsageError("Name the picture to write, such as --output chart.png.")
    path = outputs.checked("--output", output, outputs.PICTURES, file)
    middle = lists.items("--neutral", neutral)
    data = inputs.read(file, reading)
    names = columns.chosen("ITEMS", items, data) or []
    outputs.write_picture(
        path,
        cp.plot.likert,
        data,
        names,
        by=columns.chosen("--by", by, data),
        percent=not people,
        neutral=middle[0] if middle and len(middle) == 1 else middle,
        **inputs.coding_for(data, names, coding),
    )
